/* The built-in model, and the prior that it gives. */
#include "gmm/built_in.h"
#include "gmm/prior.h"
#include "tests/support/testing.h"

enum { CEPSTRA = 13, DIM = 3 * CEPSTRA, WIDTH = 1 + 2 * DIM, LEVEL = 1, TILT = 2, SPEECH = 6 };
enum { PHONE_A = PHONES_BUILT_IN, PHONE_I, PHONE_S, PHONE_T, PHONE_M, PHONE_TS };

static const char *const IPA[SPEECH] = {"aː", "i", "s", "t̪", "m", "t͡s"};

static struct hmm hmm_of(const char *const *names)
{
    SCOPED(symbols_free) struct symbols phones = {0};
    for (int i = 0; i < PHONES_BUILT_IN + SPEECH; i++)
        symbols_add(&phones, i < PHONES_BUILT_IN ? arena_printf(&test_arena, "<%d>", i)
                                                 : names[i - PHONES_BUILT_IN]);
    struct hmm hmm = {0};
    hmm_init(&hmm, &phones, PHONES_BUILT_IN, 0.01);
    return hmm;
}

static const float *row_of(const float *rows, const struct hmm *hmm, int32_t phone, int32_t state)
{
    return rows + (size_t)(hmm->first_pdf[phone] + state) * WIDTH;
}

static void phones_are_expected_to_sound_as_they_are_named(void **state)
{
    SCOPED(hmm_free) struct hmm hmm = hmm_of(IPA);
    for (int top_hz = 4000; top_hz <= 8000; top_hz += 4000) {
        SCOPED_FREE float *rows = built_in_expect(&hmm, CEPSTRA, top_hz, 0.01);
        const float *a = row_of(rows, &hmm, PHONE_A, 1);
        assert_true(a[LEVEL] > row_of(rows, &hmm, PHONE_T, 1)[LEVEL] + 1);
        assert_true(row_of(rows, &hmm, PHONE_M, 1)[TILT] >
                    row_of(rows, &hmm, PHONE_S, 1)[TILT] + 1);
        assert_memory_equal(row_of(rows, &hmm, PHONE_TS, 0), row_of(rows, &hmm, PHONE_T, 0),
                            WIDTH * sizeof(float));
        assert_memory_equal(row_of(rows, &hmm, PHONE_TS, 2), row_of(rows, &hmm, PHONE_S, 2),
                            WIDTH * sizeof(float));
    }
}

static void codes_are_not_taken_for_sounds(void **state)
{
    SCOPED(hmm_free)
    struct hmm hmm = hmm_of((const char *const[]){"p1", "p2", "p3", "p4", "p5", "p6"});
    SCOPED_FREE float *rows = built_in_expect(&hmm, CEPSTRA, 8000, 0.01);
    for (int32_t phone = PHONE_A; phone <= PHONE_TS; phone++)
        assert_true(row_of(rows, &hmm, phone, 1)[DIM + LEVEL] == 0);
}

/* Every pdf of the corpus is 0.5 louder than expected, and /m/ is 3 louder still. Returns by how
 * much /m/ is then louder than expected, if it has so many frames. */
static double level_learnt(double frames)
{
    SCOPED(hmm_free) struct hmm hmm = hmm_of(IPA);
    SCOPED_FREE float *expected = built_in_expect(&hmm, CEPSTRA, 8000, 0.01);
    SCOPED(gmm_free) struct gmm gmm = {0};
    double flat[WIDTH] = {100};
    for (int i = 1; i <= DIM; i++)
        flat[DIM + i] = flat[0];
    gmm_flat_start(&gmm, &hmm, DIM, flat, flat, expected);
    SCOPED(statistics_free) struct statistics stats;
    statistics_init(&stats, &gmm);
    int32_t own = hmm.first_pdf[PHONE_M] + 1;
    for (int32_t pdf = 0; pdf < hmm.pdf_count; pdf++) {
        double *sums = stats.sums + (size_t)pdf * WIDTH;
        sums[0] = pdf == own ? frames : 1000;
        for (int i = 1; i <= DIM; i++) {
            double mean = expected[pdf * WIDTH + i] + (i != LEVEL ? 0 : pdf == own ? 3.5 : 0.5);
            sums[i] = sums[0] * mean;
            sums[DIM + i] = sums[0] * (mean * mean + 0.1);
        }
    }
    SCOPED_FREE float *prior = prior_fit(&gmm, &hmm, &stats, expected);
    gmm_update(&gmm, &hmm, &stats, prior, 0, 0);
    return gmm.parameters[own * WIDTH + LEVEL] - expected[own * WIDTH + LEVEL];
}

static void the_prior_follows_the_corpus_and_fades(void **state)
{
    assert_near(level_learnt(0), 0.5, 0.01);
    assert_near(level_learnt(PRIOR_MEAN_FRAMES), 2, 0.1);
    assert_near(level_learnt(10000), 3.5, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phones_are_expected_to_sound_as_they_are_named),
        cmocka_unit_test(codes_are_not_taken_for_sounds),
        cmocka_unit_test(the_prior_follows_the_corpus_and_fades)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
