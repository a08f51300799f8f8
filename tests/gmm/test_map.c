/* MAP adaptation is estimation from the new frames together with some of the old model's. */
#include "gmm/map.h"
#include "tests/support/languages.h"
#include "tests/support/testing.h"

static void gaussians_move_by_the_frames_that_they_see(void **state)
{
    struct language language;
    language_make(&language, 3, 2, 1);
    struct hmm *hmm = &language.hmm;
    size_t pdfs = (size_t)hmm->pdf_count;
    int32_t *first = mem_alloc(pdfs + 1, sizeof *first);
    float(*parameters)[2][3] = mem_alloc(pdfs, sizeof *parameters);
    for (size_t pdf = 0; pdf < pdfs; pdf++) {
        first[pdf + 1] = first[pdf] + 2;
        memcpy(parameters[pdf], (float[2][3]){{0.5F, 0, 1}, {0.5F, 100, 4}}, sizeof *parameters);
    }
    struct gmm gmm;
    gmm_init(&gmm, 1, hmm->pdf_count, first, parameters[0][0]);
    SCOPED(statistics_free) struct statistics stats;
    statistics_init(&stats, &gmm);
    for (int i = 0; i < 10; i++)
        statistics_add_frame(&stats, &gmm, 0, i % 2 ? (float[]){1, 1, 1} : (float[]){1, 3, 9}, 1);
    stats.counts[0].frames = 10;
    float prior = hmm->priors[1];

    gmm_map_update(&gmm, hmm, &stats, 10);
    /* Ten frames of mean 2 and variance 1 join ten of mean 0 and variance 1. */
    const float expected[] = {2 / 3.0F, 1, 2, 1 / 3.0F, 100, 4, 0.5F, 0, 1, 0.5F, 100, 4};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_near(gmm.parameters[i], expected[i], 1e-5);
    assert_near(hmm->priors[1], prior * (double)pdfs / ((double)pdfs + 1), 1e-6);
    gmm_free(&gmm);
    language_free(&language);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaussians_move_by_the_frames_that_they_see)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
