/* A perturbed copy's labels still go with its sound, and its copies hold out the same speech. */
#include "acoustic/augment/augmenter.h"
#include "nnet/egs_sampler.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

#include <sndfile.h>

enum { RATE = 16000, CEPSTRA = 13, BINS = 40, PHONES = 12, PHONE_FRAMES = 25, SHIFT = 160 };
enum { FRAMES = PHONES * PHONE_FRAMES, SAMPLES = FRAMES * SHIFT };

static const struct feature_options FEATURES = {RATE, 10, 25, CEPSTRA, 23, BINS, .low_hz = 20};

/* Even phones are a low tone and odd ones a high one. Each has the pdf of its number. */
static struct utterance tones(float level, struct audio_source *source)
{
    float *samples = arena_new(&test_arena, float, SAMPLES);
    struct rng rng = {1};
    for (int i = 0; i < SAMPLES; i++)
        samples[i] =
            level * (float)(sin(2 * M_PI * (i / SHIFT / PHONE_FRAMES % 2 ? 3000 : 400) * i / RATE) +
                            0.01 * rng_normal(&rng));
    *source = (struct audio_source){.path = write_audio(scratch("%g.wav", level), samples, SAMPLES,
                                                        1, RATE, SF_FORMAT_WAV | SF_FORMAT_FLOAT)};
    for (int i = 0; i < SAMPLES; i++)
        samples[i] *= 32768;
    struct feature_rows rows = {arena_new(&test_arena, float, (FRAMES * CEPSTRA)),
                                arena_new(&test_arena, float, (FRAMES * BINS)),
                                arena_new(&test_arena, float, FRAMES), NULL};
    struct extractor *extractor = extractor_new(&FEATURES, &test_error);
    struct workspace space;
    assert_ok(extractor_open_space(extractor, &space, NULL, &test_error));
    assert_ok(extractor_run(extractor, &space, &(struct waveform){samples, SAMPLES, 0}, 1, rows,
                            &test_error));
    workspace_close(&space);
    extractor_free(extractor);

    struct segment *segments = arena_new(&test_arena, struct segment, PHONES);
    int32_t *pdfs = arena_new(&test_arena, int32_t, FRAMES);
    for (int t = 0; t < FRAMES; t++) {
        pdfs[t] = t / PHONE_FRAMES;
        segments[pdfs[t]] = (struct segment){.path_end = t + 1, .end_frame = t + 1};
    }
    float *cmvn = arena_new(&test_arena, float, 2 * BINS);
    for (int i = 0; i < 2 * BINS; i++)
        cmvn[i] = 1;
    return (struct utterance){.frames = FRAMES,
                              .mfcc = rows.mfcc,
                              .fbank = rows.fbank,
                              .loudness =
                                  memset(arena_new(&test_arena, uint8_t, FRAMES), 1, FRAMES),
                              .mfcc_cmvn = cmvn,
                              .fbank_cmvn = cmvn,
                              .alignment = {PHONES, FRAMES, segments, pdfs}};
}

static struct utterance copy_of(struct utterance u, const struct audio_source *source,
                                struct augment_options options, int32_t variant)
{
    struct augmenter *augmenter = augmenter_new(&options, &FEATURES, &test_error);
    require(augmenter);
    assert_ok(augmenter_apply(augmenter, variant, source, &u, &test_arena, &test_error));
    augmenter_free(augmenter);
    return u;
}

/* Frames beside a boundary hear both tones. */
static void expect_labels_to_fit(const struct utterance *u)
{
    const int32_t *pdfs = u->alignment.pdfs;
    assert_int_equal(u->alignment.frames, u->frames);
    assert_int_equal(u->alignment.segments[PHONES - 1].path_end, u->frames);
    for (int32_t t = 1; t < u->frames - 1; t++) {
        const float *row = u->fbank + (size_t)t * BINS;
        int32_t peak = 0;
        for (int32_t bin = 0; bin < BINS; bin++)
            peak = row[bin] > row[peak] ? bin : peak;
        if (pdfs[t - 1] == pdfs[t + 1] && (peak > BINS / 2) != pdfs[t] % 2)
            fail_test("at speed %g, frame %d has the label %d", u->speed, t, pdfs[t]);
    }
}

static double normalised_mean(const struct utterance *u, int32_t bin)
{
    double sum = 0;
    for (size_t t = 0; t < (size_t)u->frames; t++)
        sum += (u->fbank[t * BINS + (size_t)bin] - u->fbank_cmvn[bin]) * u->fbank_cmvn[BINS + bin];
    return sum / u->frames;
}

static void labels_follow_the_speed(void **state)
{
    static const double speeds[] = {1, 0.9, 1.1, 0.8, 1.2};
    struct audio_source source;
    struct utterance u = tones(0.1F, &source);
    for (int32_t variant = 0; variant < 5; variant++) {
        struct utterance copy =
            copy_of(u, &source, (struct augment_options){5, .speed = 0.2}, variant);
        assert_near(copy.frames, FRAMES / speeds[variant], 1);
        assert_near(copy.alignment.segments[5].end_frame, 6 * PHONE_FRAMES / speeds[variant], 0.5);
        expect_labels_to_fit(&copy);
        for (int32_t bin = 0; bin < BINS; bin++)
            assert_near(normalised_mean(&copy, bin), normalised_mean(&u, bin), 1e-3);
    }
}

/* The first phone keeps a fifth of its frames. */
static void a_copy_is_squeezed_as_its_original(void **state)
{
    enum { DROPPED = 20, KEPT = FRAMES - DROPPED };
    struct audio_source source;
    struct utterance u = tones(0.1F, &source);
    int32_t ends[KEPT];
    for (int32_t t = 0; t < KEPT; t++)
        ends[t] = MIN(5 * (t + 1), t + 1 + DROPPED);
    for (int32_t i = 0; i < PHONES; i++)
        ((struct segment *)u.alignment.segments)[i].path_end -= DROPPED;
    u.alignment.pdfs += DROPPED;
    u.frames = u.alignment.frames = KEPT;
    u.squeeze = (struct squeeze){KEPT, ends};
    for (int32_t variant = 1; variant < 3; variant++) {
        struct utterance copy =
            copy_of(u, &source, (struct augment_options){3, .speed = 0.1}, variant);
        assert_near(copy.frames, KEPT / copy.speed, 1.5);
        expect_labels_to_fit(&copy);
    }
}

static void volume_is_a_gain_on_the_samples(void **state)
{
    struct audio_source source;
    struct utterance u = tones(0.1F, &source);
    struct utterance copy = copy_of(u, &source, (struct augment_options){3, .volume = 10}, 0);
    float gain = expf((copy.fbank[0] - u.fbank[0]) / 2);
    require(fabsf(20 * log10f(gain)) > 0.1F && fabsf(20 * log10f(gain)) <= 10);
    struct utterance scaled = tones(0.1F * gain, &source);
    for (int i = 0; i < FRAMES * CEPSTRA; i++)
        assert_near(copy.mfcc[i], scaled.mfcc[i], 0.02);
    for (int i = 0; i < FRAMES * BINS; i++)
        assert_near(copy.fbank[i], scaled.fbank[i], 0.02);
}

static void a_changed_recording_is_not_used(void **state)
{
    struct audio_source source;
    struct utterance u = tones(0.1F, &source);
    source.end = 2;
    struct augmenter *augmenter =
        augmenter_new(&(struct augment_options){3, .speed = 0.1}, &FEATURES, &test_error);
    require(augmenter_apply(augmenter, 1, &source, &u, &test_arena, &test_error));
    assert_contains(test_error.message, "changed during the run");
    assert_int_equal(u.frames, FRAMES);
    augmenter_free(augmenter);
}

static void copies_hold_out_the_same_speech(void **state)
{
    enum { CHUNK = 20, LENGTH = 20000 };
    struct egs_sampler samplers[2] = {{.held_out_share = 0.3, .training.shape.frames = CHUNK},
                                      {.held_out_share = 0.3, .training.shape.frames = CHUNK}};
    int held_out = 0;
    for (int utterance = 0; utterance < 5; utterance++) {
        egs_sampler_begin(&samplers[0], 0);
        egs_sampler_begin(&samplers[1], 0.8);
        for (int32_t t = 0; t < LENGTH; t += CHUNK) {
            bool is_held_out = egs_sampler_builder(&samplers[0], t) == &samplers[0].held_out;
            require(is_held_out ==
                    (egs_sampler_builder(&samplers[1], t * 5 / 4) == &samplers[1].held_out));
            held_out += is_held_out;
        }
    }
    assert_near(held_out / (5.0 * LENGTH / CHUNK), 0.3, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(labels_follow_the_speed),
                                       cmocka_unit_test(a_copy_is_squeezed_as_its_original),
                                       cmocka_unit_test(volume_is_a_gain_on_the_samples),
                                       cmocka_unit_test(a_changed_recording_is_not_used),
                                       cmocka_unit_test(copies_hold_out_the_same_speech)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
