/* A GPU's features against the CPU's. */
#include "base/random.h"
#include "corpus/features/feature_batch.h"
#include "tests/support/backends.h"

enum { CEPSTRA = 13, BINS = 40, ROW = CEPSTRA + BINS + 1 };

/* No frame, less than a window, ordinary, and several times the space. */
static const size_t LENGTHS[] = {10, 90, 16001, 5000079, 400, 3333};

static void compare(const struct feature_batch *batch, struct extractor *x, float *samples,
                    size_t index, size_t place)
{
    size_t frames = (size_t)extractor_frames(x, LENGTHS[index]);
    float *cpu = mem_alloc(frames * ROW, sizeof *cpu);
    float *gpu = mem_alloc(frames * ROW, sizeof *gpu);
    extractor_run(x, samples, LENGTHS[index], index, cpu, cpu + frames * CEPSTRA,
                  cpu + frames * (ROW - 1));
    feature_batch_take(batch, place, (int32_t)frames, gpu, gpu + frames * CEPSTRA,
                       gpu + frames * (ROW - 1));
    for (size_t i = 0; i < frames * ROW; i++)
        assert_near(gpu[i], cpu[i], 0.02);
    free(cpu);
    free(gpu);
}

static void recordings_of_any_length_get_the_cpus_features(void **state)
{
    struct backend *b = backend_of(state);
    b->budget_bytes = (size_t)16 << 20;
    struct rng rng = {1};
    for (int snips = 0; snips < 2; snips++) {
        /* The dither is as loud as the signal, so that any slip in it shows. */
        struct feature_options options = {16000, 10, 25, CEPSTRA, 23,   BINS,
                                          20,    0,  50, snips,   snips};
        struct extractor *x = extractor_new(&options, &test_error);
        struct feature_batch batch = {0};
        require(x);
        assert_ok(feature_batch_open(&batch, x, b, &test_error));
        float *samples[COUNT_OF(LENGTHS)];
        size_t places[COUNT_OF(LENGTHS)];
        for (size_t i = 0; i < COUNT_OF(LENGTHS); i++) {
            samples[i] = arena_new(&test_arena, float, LENGTHS[i]);
            for (size_t at = 0; at < LENGTHS[i]; at++)
                samples[i][at] = (float)rng_below(&rng, 200);
            assert_ok(
                feature_batch_add(&batch, samples[i], LENGTHS[i], i, &places[i], &test_error));
        }
        assert_ok(feature_batch_run(&batch, &test_error));
        for (size_t i = 0; i < COUNT_OF(LENGTHS); i++)
            compare(&batch, x, samples[i], i, places[i]);
        feature_batch_close(&batch);
        extractor_free(x);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup_teardown(
        recordings_of_any_length_get_the_cpus_features, open_cuda, close_backend)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
