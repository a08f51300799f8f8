#include "corpus/features/typical_speech.h"
#include "tests/support/testing.h"

enum { CEPSTRA = 13, BINS = 40 };

static const struct feature_options OPTIONS = {16000, 10, 25, CEPSTRA, 23, BINS, .low_hz = 20};

struct transforms {
    float mfcc[2 * CEPSTRA], fbank[2 * BINS];
};

/* Of a steady sound with a flat spectrum. */
static struct transforms smoothed(const struct feature_options *options, double frames, float level)
{
    struct transforms t = {.mfcc = {level}};
    for (int i = 0; i < CEPSTRA; i++)
        t.mfcc[CEPSTRA + i] = 2;
    for (int i = 0; i < BINS; i++) {
        t.fbank[i] = level;
        t.fbank[BINS + i] = 2;
    }
    typical_speech_smooth(options, frames, t.mfcc, t.fbank);
    return t;
}

static void the_prior_fades_out(void **state)
{
    require(smoothed(&OPTIONS, 40, 9).fbank[BINS + 10] < 0.5);
    require(smoothed(&OPTIONS, 40, 9).fbank[0] < 8.5);
    require(smoothed(&OPTIONS, 40, 9).mfcc[CEPSTRA + 1] < 0.1);
    assert_near(smoothed(&OPTIONS, 499, 9).fbank[BINS + 10], 2, 0.05);
    assert_near(smoothed(&OPTIONS, 500, 9).fbank[BINS + 10], 2, 0);
    assert_near(typical_speech_scarcity(&OPTIONS, 1000), 0, 0);
}

static void a_recordings_gain_does_not_matter(void **state)
{
    struct transforms quiet = smoothed(&OPTIONS, 40, 5);
    struct transforms loud = smoothed(&OPTIONS, 40, 15);
    assert_near(loud.mfcc[0] - quiet.mfcc[0], 10, 1e-4);
    for (int i = 0; i < BINS; i++)
        assert_near(loud.fbank[i] - quiet.fbank[i], 10, 1e-4);
}

static void kaldis_normalisation_is_left_alone(void **state)
{
    struct feature_options options = OPTIONS;
    options.cmvn = CMVN_MEAN;
    assert_near(smoothed(&options, 40, 9).mfcc[CEPSTRA + 1], 2, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_prior_fades_out),
                                       cmocka_unit_test(a_recordings_gain_does_not_matter),
                                       cmocka_unit_test(kaldis_normalisation_is_left_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
