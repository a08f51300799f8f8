#include "base/random.h"
#include "corpus/features/cmvn.h"
#include "corpus/features/features.h"
#include "corpus/features/squeeze.h"
#include "tests/support/testing.h"

enum { SAMPLES = 4000, LENGTH = 400, SHIFT = 160, PADDED = 512, BINS = 23, CEPSTRA = 13 };

static const struct feature_options OPTIONS = {16000, 10, 25,    CEPSTRA,           BINS, BINS, 20,
                                               0,     0,  false, .snip_edges = true};

struct features {
    int32_t frames;
    float *mfcc, *fbank, *energy;
};

static void run_on_cpu(const struct extractor *x, struct waveform wave, struct feature_rows out)
{
    struct workspace space;
    assert_ok(extractor_open_space(x, &space, NULL, &test_error));
    assert_ok(extractor_run(x, &space, &wave, 1, out, &test_error));
    workspace_close(&space);
}

static struct features extract(const struct feature_options *options, float *samples)
{
    struct extractor *extractor = extractor_new(options, &test_error);
    require(extractor);
    int32_t frames = extractor_frames(extractor, SAMPLES);
    struct features f = {frames, arena_new(&test_arena, float, frames *CEPSTRA),
                         arena_new(&test_arena, float, frames *BINS),
                         arena_new(&test_arena, float, frames)};
    run_on_cpu(extractor, (struct waveform){samples, SAMPLES, 1},
               (struct feature_rows){f.mfcc, f.fbank, f.energy, NULL});
    extractor_free(extractor);
    return f;
}

static double mel(double hz)
{
    return 2595 * log10(1 + hz / 700);
}

/* The definition, with a direct Fourier sum. */
static void log_mel_by_definition(const float *samples, double *out)
{
    double mean = 0;
    for (int i = 0; i < LENGTH; i++)
        mean += (double)samples[i] / LENGTH;
    memset(out, 0, BINS * sizeof *out);
    for (int k = 0; k < PADDED / 2; k++) {
        double re = 0;
        double im = 0;
        for (int i = 0; i < LENGTH; i++) {
            double value = (samples[i] - mean) - 0.97 * (samples[MAX(i - 1, 0)] - mean);
            value *= pow(sin(M_PI * i / (LENGTH - 1)), 1.7);
            re += value * cos(2 * M_PI * k * i / PADDED);
            im += value * sin(2 * M_PI * k * i / PADDED);
        }
        double place = (mel(16000.0 * k / PADDED) - mel(20)) / (mel(8000) - mel(20)) * (BINS + 1);
        for (int bin = 0; bin < BINS; bin++)
            out[bin] += fmax(0, fmin(place - bin, bin + 2 - place)) * (re * re + im * im);
    }
    for (int bin = 0; bin < BINS; bin++)
        out[bin] = log(out[bin]);
}

static void features_match_their_definition(void **state)
{
    float samples[SAMPLES];
    struct rng rng = {1};
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = (float)(50 + 300 * rng_normal(&rng) + 2000 * sin(i * (0.1 + i * 1e-4)));
    struct features f = extract(&OPTIONS, samples);
    assert_int_equal(f.frames, 23);
    for (int t = 0; t < f.frames; t += 11) {
        double expected[BINS];
        log_mel_by_definition(samples + (size_t)t * SHIFT, expected);
        for (int bin = 0; bin < BINS; bin++)
            assert_near(f.fbank[t * BINS + bin], expected[bin], 1e-3);
        for (int c = 0; c < CEPSTRA; c++) {
            double sum = 0;
            for (int bin = 0; bin < BINS; bin++)
                sum += expected[bin] * cos(M_PI * c * (2 * bin + 1) / (2 * BINS));
            assert_near(f.mfcc[t * CEPSTRA + c],
                        sum * sqrt((c ? 2.0 : 1.0) / BINS) * (1 + 11 * sin(M_PI * c / 22)), 5e-3);
        }
    }
}

static void a_click_on_a_frame_edge_is_shared_evenly(void **state)
{
    float samples[SAMPLES] = {0};
    samples[10 * SHIFT - 1] = 10000;
    struct feature_options options = OPTIONS;
    options.snip_edges = false;
    struct features f = extract(&options, samples);
    assert_int_equal(f.frames, SAMPLES / SHIFT);
    assert_near(f.energy[9], f.energy[10], 0.01);
    require(f.energy[9] > f.energy[8] + 5 && f.energy[10] > f.energy[11] + 5);
}

static void impossible_options_name_their_key(void **state)
{
    struct feature_options options = OPTIONS;
    options.fbank_bins = 128;
    options.frame_length_ms = 10;
    assert_null(extractor_new(&options, &test_error));
    assert_contains(test_error.message, "features.fbank_bins");
}

static void speech_is_normalised_and_gets_slopes(void **state)
{
    enum { FRAMES = 200 };
    float ramp[FRAMES];
    float energy[FRAMES];
    uint8_t speech[FRAMES];
    for (int t = 0; t < FRAMES; t++) {
        ramp[t] = 3.0F * (float)t;
        energy[t] = t >= 50 && t <= 150 ? 20 : 8;
    }
    detect_speech(energy, FRAMES, speech);
    double sums[3] = {0};
    cmvn_sums_add(sums, ramp, FRAMES, 1, speech, 1);
    assert_near(sums[0], 101, 0);
    float transform[2];
    float out[FRAMES][3];
    cmvn_from_sums(sums, sums, 1, transform);
    cmvn_apply(ramp, FRAMES, 1, transform, 3, &out[0][0]);
    assert_near(out[100][0], 0, 1e-5);
    assert_near(out[100][1], 1 / sqrt((101 * 101 - 1) / 12.0), 1e-5);
    assert_near(out[100][2], 0, 1e-5);
}

/* Half a second each of a tone, of noise, and of tones too short to be held. */
static void only_a_lasting_pitch_is_held(void **state)
{
    enum { RATE = 16000, FRAMES = 150, COUNT = FRAMES * RATE / 100 };
    static float samples[COUNT];
    uint8_t loudness[FRAMES];
    struct rng rng = {1};
    for (int i = 0; i < COUNT; i++) {
        bool voiced = i < COUNT / 3 || (i >= 2 * COUNT / 3 && i / 2400 % 2);
        samples[i] = (float)(voiced ? 1000 * (i % 123 / 123.0) : 300 * rng_normal(&rng));
    }
    memset(loudness, LOUD, sizeof loudness);
    struct pitch_detector detector = {samples, COUNT, RATE, FRAMES, NULL};
    pitch_mark_held(&detector, loudness);
    for (int t = 4; t < FRAMES; t += t == 45 ? 10 : 1)
        assert_int_equal(loudness[t], t < 50 ? HELD : LOUD);
}

/* A second each of a note, of a note with another spectrum, and of steady noise. */
static void still_notes_are_squeezed_and_their_edge_and_noise_are_not(void **state)
{
    enum { RATE = 16000, FRAMES = 300, COUNT = FRAMES * RATE / 100 };
    static float samples[COUNT];
    static float mfcc[FRAMES * CEPSTRA];
    float energy[FRAMES];
    uint8_t loudness[FRAMES];
    struct rng rng = {1};
    for (int i = 0; i < COUNT; i++)
        samples[i] = (float)(i < RATE       ? 10 * (i % 100)
                             : i < 2 * RATE ? 1000 * sin(i * M_PI / 20)
                                            : 300 * rng_normal(&rng));
    struct extractor *x = extractor_new(
        &(struct feature_options){RATE, 10, 25, CEPSTRA, BINS, .low_hz = 20, .dither = 1},
        &test_error);
    require(x);
    run_on_cpu(x, (struct waveform){samples, COUNT, 1},
               (struct feature_rows){mfcc, energy, energy, NULL});
    memset(loudness, LOUD, sizeof loudness);
    struct pitch_detector detector = {samples, COUNT, RATE, FRAMES, NULL};
    struct squeeze squeeze = squeeze_plan(x, &detector, mfcc, loudness, false, &test_arena);
    assert_in_range(squeeze.kept, 125, 145);
    assert_near(squeeze_place(squeeze, squeeze.kept), FRAMES, 0);
    for (int i = 0; i < squeeze.kept; i++) {
        double start = squeeze_place(squeeze, i);
        double end = squeeze_place(squeeze, i + 1);
        require(end == start + 1 || end < 98 || (start > 102 && end < 198));
    }
    /* For recognition, the notes are squeezed still, but not a vowel of 0.2 s. */
    assert_int_equal(squeeze_plan(x, &detector, mfcc, loudness, true, &test_arena).kept,
                     squeeze.kept);
    memset(loudness, QUIET, sizeof loudness);
    memset(loudness + 40, LOUD, 20);
    require(squeeze_plan(x, &detector, mfcc, loudness, false, &test_arena).kept > 0);
    assert_int_equal(squeeze_plan(x, &detector, mfcc, loudness, true, &test_arena).kept, 0);
    memset(loudness, LOUD, sizeof loudness);
    /* A note alone would be left with no room for its transcript. */
    detector.frames = FRAMES / 3;
    assert_int_equal(squeeze_plan(x, &detector, mfcc, loudness, false, &test_arena).kept, 0);
    extractor_free(x);
}

static void loudness_is_judged_between_the_extremes_less_a_fiftieth(void **state)
{
    enum { FRAMES = 500 };
    int32_t order[FRAMES];
    float energy[FRAMES];
    uint8_t loudness[FRAMES];
    for (uint64_t seed = 0; seed < 20; seed++) {
        /* Levels from 0 to 12 in pairs, so those at the ranks 10 and 489 are 0.24 and 11.76. */
        rng_permutation(&(struct rng){seed}, order, FRAMES);
        for (int t = 0; t < FRAMES; t++)
            energy[t] = (float)(order[t] >> 1) * 12 / 249;
        detect_speech(energy, FRAMES, loudness);
        for (int t = 0; t < FRAMES; t++)
            assert_int_equal(loudness[t], order[t] >= 274   ? LOUD
                                          : order[t] >= 154 ? AUDIBLE
                                                            : QUIET);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_match_their_definition),
        cmocka_unit_test(a_click_on_a_frame_edge_is_shared_evenly),
        cmocka_unit_test(impossible_options_name_their_key),
        cmocka_unit_test(speech_is_normalised_and_gets_slopes),
        cmocka_unit_test(loudness_is_judged_between_the_extremes_less_a_fiftieth),
        cmocka_unit_test(only_a_lasting_pitch_is_held),
        cmocka_unit_test(still_notes_are_squeezed_and_their_edge_and_noise_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
