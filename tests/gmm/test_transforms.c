/* fMLLR, MLLT, LDA and tying, on frames drawn from known distributions. */
#include "base/random.h"
#include "gmm/affine.h"
#include "gmm/occupancy.h"
#include "gmm/tying.h"
#include "tests/support/testing.h"

#include <stdlib.h>

enum { DIM = 2, PDFS = 3, FRAMES = 60000 };

static const float GAUSSIANS[PDFS][1 + 2 * DIM] = {
    {1, 3, 0, 1, 0.25F}, {1, -2, 2, 0.25F, 4}, {1, 0, -3, 2, 0.5F}};

struct sample {
    struct gmm gmm;
    struct occupancies occupancies;
    float *clean, *mixed;
};

/* Frames of the Gaussians, and the same through a map. */
static struct sample draw_sample(const float *map)
{
    struct sample s = {.clean = arena_new(&test_arena, float, (FRAMES * DIM)),
                       .mixed = arena_new(&test_arena, float, (FRAMES * DIM))};
    gmm_init(&s.gmm, DIM, PDFS, mem_copy((int32_t[]){0, 1, 2, 3}, PDFS + 1, sizeof(int32_t)),
             mem_copy(GAUSSIANS, 1, sizeof GAUSSIANS));
    struct rng rng = {1};
    for (int t = 0; t < FRAMES; t++) {
        const float *g = GAUSSIANS[t % PDFS];
        for (int i = 0; i < DIM; i++)
            s.clean[t * DIM + i] = g[1 + i] + sqrtf(g[1 + DIM + i]) * (float)rng_normal(&rng);
        vector_push(&s.occupancies.shares, (struct pdf_share){t, t % PDFS, 1});
    }
    affine_apply(map, DIM, s.clean, FRAMES, s.mixed);
    return s;
}

static void solve(struct sample *s, enum affine_kind kind, size_t frames, float *map)
{
    struct affine_sums *sums = affine_sums_new(kind, DIM);
    affine_sums_add(sums, &s->gmm, s->occupancies.shares.items, frames, s->mixed, s->mixed);
    affine_solve(affine_sums_totals(sums), DIM, map);
    affine_sums_free(sums);
}

static void free_sample(struct sample *s)
{
    gmm_free(&s->gmm);
    free(s->occupancies.shares.items);
}

static void fmllr_undoes_a_speaker_given_enough_frames(void **state)
{
    struct sample s = draw_sample((float[]){1.3F, 0.4F, 1, -0.2F, 0.8F, -0.5F});
    float map[DIM * (DIM + 1)];
    float restored[100 * DIM];
    solve(&s, AFFINE_FMLLR, FRAMES, map);
    affine_apply(map, DIM, s.mixed, 100, restored);
    for (size_t i = 0; i < COUNT_OF(restored); i++)
        assert_near(restored[i], s.clean[i], 0.05);
    solve(&s, AFFINE_FMLLR, 1, map);
    for (size_t i = 0; i < COUNT_OF(map); i++)
        assert_near(map[i], i % (DIM + 2) == 0, 0.25);
    free_sample(&s);
}

static void mllt_finds_the_axes_of_the_gaussians(void **state)
{
    float projection[DIM * DIM] = {0.9F, 0.4F, -0.3F, 0.9F};
    float map[DIM * (DIM + 1)] = {projection[0], projection[1], 0, projection[2], projection[3], 0};
    struct sample s = draw_sample(map);
    float unused[DIM * DIM] = {0};
    affine_rotate_model(map, &s.gmm, unused, DIM);
    solve(&s, AFFINE_MLLT, FRAMES, map);
    affine_rotate_model(map, &s.gmm, projection, DIM);
    for (int i = 0; i < DIM * DIM; i++)
        assert_near(projection[i], i % (DIM + 1) == 0, 0.03);
    for (int i = 1; i <= DIM; i++)
        assert_near(s.gmm.parameters[i], GAUSSIANS[0][i], 0.1);
    free_sample(&s);
}

/* Phones 3 and 4 sound alike, and so do 5 and 6. The first state of 7 is moved by a 5 or a 6 before
 * it. Only the first of the three columns tells phones apart. */
static void trees_ask_about_the_phones_that_matter(void **state)
{
    enum { PHONES = 8, SEGMENTS = 3000, STATES = 3, COLUMNS = 3 };
    static const float means[PHONES] = {0, 0, 0, 10, 10, -10, -10, 30};
    struct symbols phones = {0};
    for (int i = 0; i < PHONES; i++)
        symbols_add(&phones, arena_printf(&test_arena, "%d", i));
    struct hmm hmm = {0};
    hmm_init(&hmm, &phones, PHONES_BUILT_IN, 0.01);
    struct segment *segments = arena_new(&test_arena, struct segment, SEGMENTS);
    int32_t *pdfs = arena_new(&test_arena, int32_t, (SEGMENTS * STATES));
    float *features = arena_new(&test_arena, float, (SEGMENTS * STATES * COLUMNS));
    struct rng rng = {1};
    for (int i = 0, before = 0; i < SEGMENTS; i++) {
        int phone = PHONES_BUILT_IN + rng_below(&rng, PHONES - PHONES_BUILT_IN);
        segments[i] = (struct segment){.label = phone_label(phone, PLACE_INSIDE),
                                       .path_end = (i + 1) * STATES};
        for (int t = i * STATES; t < (i + 1) * STATES; t++) {
            pdfs[t] = hmm.first_pdf[phone] + t % STATES;
            for (int c = 0; c < COLUMNS; c++)
                features[t * COLUMNS + c] = (float)(rng_normal(&rng) * (1 + 4 * c));
            features[(size_t)t * COLUMNS] +=
                means[phone] + (phone == 7 && t % STATES == 0 && means[before] < 0 ? 5.0F : 0);
        }
        before = phone;
    }
    struct tree_stats sums = {.dim = COLUMNS};
    tree_stats_add(&sums, &hmm, &(struct alignment){SEGMENTS, SEGMENTS * STATES, segments, pdfs},
                   features, 0, SEGMENTS * STATES);
    struct gmm gmm = {0};
    float projection[COLUMNS];
    int32_t root = hmm.first_pdf[7];
    tie_states(&hmm, &gmm, &sums, (struct tying){hmm.root_count + 1, true}, 1, projection);
    assert_int_equal(hmm.pdf_count, hmm.root_count + 1);
    assert_near(fabsf(projection[0]), 1, 0.05);
    assert_near(fabsf(projection[1]) + fabsf(projection[2]), 0, 0.02);
    for (int left = PHONES_BUILT_IN; left < PHONES; left++) {
        size_t pdf = (size_t)tree_pdf(&hmm.tree, root, &(struct context){{left, 3, PLACE_INSIDE}});
        assert_near(gmm.parameters[pdf * gmm_width(1) + 1] / projection[0],
                    means[left] < 0 ? 35 : 30, 0.3);
    }
    tree_stats_free(&sums);
    gmm_free(&gmm);
    hmm_free(&hmm);
    symbols_free(&phones);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fmllr_undoes_a_speaker_given_enough_frames),
                                       cmocka_unit_test(mllt_finds_the_axes_of_the_gaussians),
                                       cmocka_unit_test(trees_ask_about_the_phones_that_matter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
