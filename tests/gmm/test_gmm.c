#include "base/random.h"
#include "gmm/estimate.h"
#include "tests/support/testing.h"

enum { DIM = 2, WIDTH = 1 + 2 * DIM, FRAMES = 4000 };

static struct gmm make_gmm(const int32_t *first, int32_t pdfs, const float *parameters)
{
    struct gmm gmm;
    size_t first_bytes = (size_t)(pdfs + 1) * sizeof *first;
    size_t bytes = (size_t)first[pdfs] * WIDTH * sizeof *parameters;
    gmm_init(&gmm, DIM, pdfs, memcpy(mem_alloc(first_bytes, 1), first, first_bytes),
             memcpy(mem_alloc(bytes, 1), parameters, bytes));
    return gmm;
}

static void scores_match_the_density_after_a_round_trip(void **state)
{
    const int32_t first[] = {0, 1, 2, 4};
    const float parameters[][WIDTH] = {
        {1, 0, 0, 1, 1}, {1, 9, 9, 9, 9}, {0.3F, 1, -2, 0.5F, 2}, {0.7F, -1, 0.5F, 3, 0.25F}};
    struct gmm made = make_gmm(first, 3, &parameters[0][0]);
    struct gmm gmm = {0};
    struct buffer stored = {0};
    gmm_write(&made, &stored);
    struct reader in = reader_of(&stored);
    gmm_read(&gmm, &in);
    require(!in.failed);

    enum { COUNT = 300 };
    const int32_t pdfs[] = {0, 2};
    float features[COUNT][DIM];
    float scores[COUNT][2];
    struct rng rng = {1};
    for (int i = 0; i < COUNT * DIM; i++)
        features[i / DIM][i % DIM] = (float)(2 * rng_normal(&rng));
    gmm_score(&gmm, &features[0][0], COUNT, pdfs, 2, &scores[0][0]);
    for (int i = 0; i < COUNT * 2; i++) {
        double density = 0;
        for (int g = first[pdfs[i % 2]]; g < first[pdfs[i % 2] + 1]; g++) {
            double product = parameters[g][0];
            for (int d = 0; d < DIM; d++) {
                double variance = parameters[g][1 + DIM + d];
                product *=
                    exp(-pow(features[i / 2][d] - parameters[g][1 + d], 2) / (2 * variance)) /
                    sqrt(2 * M_PI * variance);
            }
            density += product;
        }
        assert_near(scores[i / 2][i % 2], log(density), 1e-4);
    }
    struct gmm coarse;
    float listed[2][COUNT][3];
    gmm_coarsen(&coarse, &gmm);
    static const uint8_t loudness[COUNT] = {0};
    for (int i = 0; i < 2; i++) {
        struct score_span span = {COUNT,           3,        NULL,
                                  &features[0][0], loudness, .scores = &listed[i][0][0]};
        cpu_combine(NULL, &(struct score_op){1, COUNT, &span, gmm, .pdf_count = 3, .gmm_weight = 1,
                                             .log_priors = (float[3]){0}, .phone_count = 1,
                                             .first_pdf = (int32_t[]){0, 3}, .coarse = coarse,
                                             .shortlist_beam = i ? -1 : INFINITY, .period = 1});
    }
    const double variances[DIM] = {0.3 * 0.5 + 0.7 * 3 + 0.21 * 4,
                                   0.3 * 2 + 0.7 * 0.25 + 0.21 * 6.25};
    for (int t = 0; t < COUNT; t++) {
        double distance = pow(features[t][0] + 0.4, 2) / variances[0] +
                          pow(features[t][1] + 0.25, 2) / variances[1];
        /* The first pdf is scored exactly either way, and gives away the frame's normaliser. */
        assert_near(listed[0][t][2] - listed[0][t][0] + scores[t][0], scores[t][1], 1e-4);
        assert_near(listed[1][t][2] - listed[1][t][0] + scores[t][0],
                    -(distance + log(4 * M_PI * M_PI * variances[0] * variances[1])) / 2, 1e-4);
    }
    gmm_free(&coarse);
    buffer_free(&stored);
    gmm_free(&made);
    gmm_free(&gmm);
}

static void training_splits_and_finds_two_clusters(void **state)
{
    const int32_t first[] = {0, 1, 2};
    const float parameters[][WIDTH] = {{1, 0, 0, 1, 1}, {1, 7, 7, 2, 2}};
    struct gmm gmm = make_gmm(first, 2, &parameters[0][0]);
    for (uint64_t pass = 0; pass < 60; pass++) {
        struct statistics stats;
        struct rng rng = {1};
        statistics_init(&stats, &gmm);
        for (int t = 0; t < FRAMES; t++) {
            double centre = t % 4 ? -2 : 3;
            float frame[DIM] = {(float)(centre + 0.5 * rng_normal(&rng)),
                                (float)(centre + rng_normal(&rng))};
            float expanded[WIDTH];
            gmm_expand(frame, 1, DIM, expanded);
            statistics_add_frame(&stats, &gmm, 0, expanded, 1);
        }
        gmm_update(&gmm, &(struct hmm){.first_pdf = (int32_t[]){0, 2}}, &stats, NULL, 2, pass);
        statistics_free(&stats);
    }
    assert_int_equal(gmm.first[1], 2);
    const float *small = gmm.parameters + (gmm.parameters[0] < 0.5 ? 0 : WIDTH);
    const float expected[WIDTH] = {0.25F, 3, 3, 0.25F, 1};
    for (int i = 0; i < WIDTH; i++)
        assert_near(small[i], expected[i], 0.1 * expected[i]);
    /* A pdf that saw nothing is left as it was. */
    assert_memory_equal(gmm.parameters + (size_t)2 * WIDTH, parameters[1], sizeof parameters[1]);
    gmm_free(&gmm);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_match_the_density_after_a_round_trip),
        cmocka_unit_test(training_splits_and_finds_two_clusters)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
