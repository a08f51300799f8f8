/* The scores of mixtures of uneven sizes on each back end, against their densities. */
#include "gmm/gmm.h"
#include "tests/support/backends.h"

enum { PDFS = 301, FRAMES = 333, GAP_PDFS = 4, HELD_LOUDNESS = 2, PENALTY = 10 };

static struct gmm random_gmm(int32_t dim, struct rng *rng)
{
    int32_t *first = mem_alloc(PDFS + 1, sizeof *first);
    for (int32_t pdf = 0; pdf < PDFS; pdf++)
        first[pdf + 1] = first[pdf] + (pdf == 3 ? MIXTURE_MAX : 1 + (int32_t)(rng_next(rng) % 9));
    float *parameters = mem_alloc((size_t)first[PDFS] * gmm_width(dim), sizeof *parameters);
    for (size_t i = 0; i < (size_t)first[PDFS] * gmm_width(dim); i++) {
        bool is_mean = is_index((int32_t)(i % gmm_width(dim)) - 1, (size_t)dim);
        parameters[i] = (float)(is_mean ? rng_normal(rng) : 0.2 + rng_uniform(rng));
    }
    struct gmm gmm = {0};
    gmm_init(&gmm, dim, PDFS, first, parameters);
    return gmm;
}

static double log_density(const struct gmm *gmm, int32_t pdf, const float *x)
{
    double sum = 0;
    for (int32_t g = gmm->first[pdf]; g < gmm->first[pdf + 1]; g++) {
        const float *mean = gmm->parameters + (size_t)g * gmm_width(gmm->dim) + 1;
        const float *variance = mean + gmm->dim;
        double exponent = 0;
        double scale = 1;
        for (int32_t i = 0; i < gmm->dim; i++) {
            exponent -= 0.5 * (x[i] - mean[i]) * (x[i] - mean[i]) / variance[i];
            scale *= 2 * M_PI * variance[i];
        }
        sum += mean[-1] * exp(exponent) / sqrt(scale);
    }
    return log(sum);
}

static void check_scores(struct backend *b, int32_t dim, int32_t pdf_step)
{
    struct rng rng = {(uint64_t)dim};
    struct gmm gmm = random_gmm(dim, &rng);
    float *features = arena_new(&test_arena, float, (FRAMES * dim));
    for (int32_t i = 0; i < FRAMES * dim; i++)
        features[i] = (float)rng_normal(&rng);
    uint8_t loudness[FRAMES] = {[200] = HELD_LOUDNESS};
    int32_t pdfs[PDFS];
    int32_t count = 0;
    for (int32_t pdf = 0; pdf < PDFS; pdf += pdf_step)
        pdfs[count++] = pdf;

    struct workspace space;
    assert_ok(workspace_open(&space, b, 0, 8 << 20, &test_error));
    size_t bytes = (size_t)FRAMES * (size_t)count * sizeof(float);
    float *scores = arena_alloc(&test_arena, bytes, 1);
    struct score_span span = {FRAMES, count, .scores = workspace_take_for(&space, scores, bytes)};
    span.pdfs = workspace_put(&space, pdfs, (size_t)count, sizeof *pdfs);
    span.features = workspace_put(&space, features, FRAMES, (size_t)dim * sizeof *features);
    span.loudness = workspace_put(&space, loudness, FRAMES, 1);
    struct score_op op = {1, FRAMES, .gap_pdfs = GAP_PDFS, .held_loudness = HELD_LOUDNESS,
                          .held_penalty = PENALTY};
    op.gmm = gmm_send(&gmm, &space);
    op.spans = workspace_put(&space, &span, 1, sizeof span);
    workspace_ops(&space)->mixtures(b, &op);
    assert_ok(workspace_get(&space, scores, span.scores, bytes, &test_error));
    for (int32_t at = 0; at < FRAMES * count; at++) {
        int32_t t = at / count;
        int32_t pdf = pdfs[at % count];
        double penalty = loudness[t] == HELD_LOUDNESS && pdf < GAP_PDFS ? PENALTY : 0;
        assert_near(scores[at], log_density(&gmm, pdf, features + t * dim) - penalty, 5e-3);
    }
    workspace_close(&space);
    gmm_free(&gmm);
}

static void scores_are_log_densities(void **state)
{
    check_scores(backend_of(state), SPEECH_DIM_MAX, 1);
    check_scores(backend_of(state), 13, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_EACH_BACKEND(scores_are_log_densities)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
