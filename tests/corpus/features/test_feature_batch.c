/* The features of several recordings at once, against those of each alone on the CPU. */
#include "corpus/features/features.h"
#include "corpus/features/voicing.h"
#include "tests/support/backends.h"

enum { CEPSTRA = 13, BINS = 40, ROW = CEPSTRA + BINS + 1 };

static struct feature_rows extract(const struct extractor *x, struct backend *b,
                                   const struct waveform *waves, size_t count)
{
    size_t frames = 0;
    for (size_t i = 0; i < count; i++)
        frames += (size_t)extractor_frames(x, waves[i].count);
    float *all = arena_new(&test_arena, float, (frames * ROW + 1));
    struct feature_rows rows = {all, all + frames * CEPSTRA, all + frames * (ROW - 1),
                                arena_new(&test_arena, bool, frames)};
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

/* Every third quarter of a second is noise alone, and the others have a note of their own. */
static struct waveform notes(size_t count, int32_t rate)
{
    struct waveform wave = noise(count);
    for (size_t i = 0; i < count; i++) {
        size_t note = 4 * i / (size_t)rate;
        double cycles = (double)i * (double)(70 + note * 37 % 300) / rate;
        wave.samples[i] += note % 3 ? (float)(3000 * sin(2 * M_PI * cycles)) : 0;
    }
    return wave;
}

static void a_batch_has_pitch_where_single_frames_do(void **state)
{
    struct backend *b = backend_of(state);
    b->budget_bytes = (size_t)16 << 20;
    const int32_t rates[] = {7999, 16000, 44100};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct feature_options options = {rates[i], 10, 25, CEPSTRA, 23, BINS, .snip_edges = i % 2};
        struct extractor *x = extractor_new(&options, &test_error);
        require(x);
        struct waveform waves[] = {notes(30011, rates[i]),
                                   notes(is_cuda(b) ? 5000079 : 100079, rates[i])};
        const bool *found = extract(x, b, waves, COUNT_OF(waves)).has_pitch;
        for (const struct waveform *wave = waves; wave < waves + COUNT_OF(waves); wave++) {
            struct pitch_detector alone = {wave->samples, wave->count, rates[i],
                                           extractor_frames(x, wave->count), NULL};
            int32_t voiced = 0;
            int32_t differing = 0;
            for (int32_t t = 0; t < alone.frames; t++, found++) {
                voiced += *found;
                differing += *found != pitch_is_present(&alone, t);
            }
            assert_in_range(voiced, alone.frames / 2, alone.frames * 3 / 4);
            assert_in_range(differing, 0, alone.frames / 5000);
        }
        extractor_free(x);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EACH_BACKEND(recordings_of_any_length_share_a_batch),
                                       ON_EACH_BACKEND(a_batch_has_pitch_where_single_frames_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
