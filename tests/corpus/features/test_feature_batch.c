/* The features of several recordings at once, against those of each alone on the CPU. */
#include "corpus/features/features.h"
#include "tests/support/backends.h"

enum { CEPSTRA = 13, BINS = 40, ROW = CEPSTRA + BINS + 1 };

static struct feature_rows extract(const struct extractor *x, struct backend *b,
                                   const struct waveform *waves, size_t count)
{
    size_t frames = 0;
    for (size_t i = 0; i < count; i++)
        frames += (size_t)extractor_frames(x, waves[i].count);
    float *all = arena_new(&test_arena, float, (frames * ROW + 1));
    struct feature_rows rows = {all, all + frames * CEPSTRA, all + frames * (ROW - 1)};
    struct workspace space;
    assert_ok(extractor_open_space(x, &space, b, &test_error));
    require(!b || space.backend == b);
    assert_ok(extractor_run(x, &space, waves, count, rows, &test_error));
    workspace_close(&space);
    return rows;
}

static void expect_near(const float *found, const float *expected, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_near(found[i], expected[i], 0.02);
}

static struct waveform noise(size_t count)
{
    struct rng rng = {count};
    struct waveform wave = {arena_new(&test_arena, float, count), count, count};
    for (size_t i = 0; i < count; i++)
        wave.samples[i] = (float)rng_below(&rng, 200);
    return wave;
}

static void recordings_of_any_length_share_a_batch(void **state)
{
    struct backend *b = backend_of(state);
    b->budget_bytes = (size_t)16 << 20;
    /* No frame, less than a window, ordinary, and several times a GPU's workspace. */
    const size_t lengths[] = {10, 90, 16001, is_cuda(b) ? 5000079 : 5079, 400, 3333};
    for (int snips = 0; snips < 2; snips++) {
        /* The dither is as loud as the signal, so that any slip in it shows. */
        struct feature_options options = {
            16000, 10, 25, CEPSTRA, 23, BINS, 20, 0, 50, snips, .snip_edges = snips};
        struct extractor *x = extractor_new(&options, &test_error);
        require(x);
        struct waveform waves[COUNT_OF(lengths)];
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            waves[i] = noise(lengths[i]);
        struct feature_rows all = extract(x, b, waves, COUNT_OF(waves));
        for (size_t i = 0, row = 0; i < COUNT_OF(lengths); i++) {
            struct waveform wave = noise(lengths[i]);
            struct feature_rows alone = extract(x, NULL, &wave, 1);
            size_t frames = (size_t)extractor_frames(x, wave.count);
            expect_near(all.mfcc + row * CEPSTRA, alone.mfcc, frames * CEPSTRA);
            expect_near(all.fbank + row * BINS, alone.fbank, frames * BINS);
            expect_near(all.log_energy + row, alone.log_energy, frames);
            row += frames;
        }
        extractor_free(x);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EACH_BACKEND(recordings_of_any_length_share_a_batch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
