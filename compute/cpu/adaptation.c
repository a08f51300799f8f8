/* The statistics of fMLLR and MLLT; see gmm/affine.h. */
#include "compute/cpu/speech.h"
#include "compute/cpu/vector.h"

#include <string.h>

enum { BATCH_FRAMES = 128 };

/* The outer products of a batch of frames are summed for all rows by one matrix product. */
struct affine_sums {
    enum affine_kind kind;
    int32_t dim, packed; /* the values in the lower triangle of [dim + 1][dim + 1] */
    double *totals;
    int32_t batched;
    float *points, *outers, *precisions, *targets; /* [BATCH_FRAMES] by dim + 1, packed, dim, dim */
    float *product;
    struct arena arena;
};

struct affine_sums *affine_sums_new(enum affine_kind kind, int32_t dim)
{
    struct affine_sums *s = mem_alloc(1, sizeof *s);
    *s = (struct affine_sums){.kind = kind, .dim = dim, .packed = affine_triangle_size(dim)};
    s->totals = arena_new(&s->arena, double, affine_sums_length(dim));
    s->product = arena_new(&s->arena, float, (s->dim * s->packed));
    s->points = arena_new(&s->arena, float, (BATCH_FRAMES * (s->dim + 1)));
    s->outers = arena_new(&s->arena, float, (BATCH_FRAMES * s->packed));
    s->precisions = arena_new(&s->arena, float, (BATCH_FRAMES * s->dim));
    s->targets = arena_new(&s->arena, float, (BATCH_FRAMES * s->dim));
    return s;
}

void affine_sums_free(struct affine_sums *sums)
{
    if (sums)
        arena_free(&sums->arena);
    free(sums);
}

VECTORISED static void outer_product(const float *restrict point, int32_t size, float *restrict out)
{
    for (int32_t i = 0; i < size; out += ++i) {
        for (int32_t j = 0; j <= i; j++)
            out[j] = point[i] * point[j];
    }
}

static void flush(struct affine_sums *s)
{
    if (s->batched == 0)
        return;
    for (int32_t t = 0; t < s->batched; t++)
        outer_product(s->points + t * (s->dim + 1), s->dim + 1, s->outers + t * s->packed);
    vector_product_tn(s->dim, s->packed, s->batched, s->precisions, s->outers, s->product);
    vector_add_scaled(s->totals + 1 + affine_size(s->dim), s->product, 1,
                      (size_t)s->dim * (size_t)s->packed);
    vector_product_tn(s->dim, s->dim + 1, s->batched, s->targets, s->points, s->product);
    vector_add_scaled(s->totals + 1, s->product, 1, affine_size(s->dim));
    s->batched = 0;
}

/* Returns the new point, for the caller to fill. */
static float *add_point(struct affine_sums *s)
{

    if (s->batched == BATCH_FRAMES)
        flush(s);
    memset(s->precisions + s->batched * s->dim, 0, (size_t)s->dim * sizeof(float));
    memset(s->targets + s->batched * s->dim, 0, (size_t)s->dim * sizeof(float));
    return s->points + s->batched++ * (s->dim + 1);
}

/* For fMLLR a frame is one point. For MLLT its offset from each Gaussian's mean is one. */
VECTORISED static void add_gaussian(struct affine_sums *s, const struct gmm *gmm, size_t gaussian,
                                    const float *frame, float weight)
{
    int32_t dim = s->dim;
    const float *linear = gmm->linear + gaussian * gmm_width(dim) + 1;
    if (s->kind == AFFINE_MLLT) {
        float *point = add_point(s);
        for (int32_t i = 0; i < dim; i++)
            point[i] = frame[i] - gmm->parameters[gaussian * gmm_width(dim) + 1 + (size_t)i];
    }
    float *restrict precisions = s->precisions + (s->batched - 1) * dim;
    float *restrict targets = s->targets + (s->batched - 1) * dim;
    float target_weight = s->kind == AFFINE_FMLLR ? weight : 0;
    for (int32_t i = 0; i < dim; i++) {
        precisions[i] -= 2 * weight * linear[dim + i];
        targets[i] += target_weight * linear[i];
    }
    s->totals[0] += weight;
}

void affine_sums_add(struct affine_sums *sums, const struct gmm *gmm,
                     const struct pdf_share *shares, size_t count, const float *seen,
                     const float *raw)
{
    size_t dim = (size_t)sums->dim;
    float *expanded = mem_alloc(gmm_width(sums->dim), sizeof *expanded);
    float posteriors[MIXTURE_MAX];
    for (size_t i = 0; i < count; i++) {
        const struct pdf_share *share = &shares[i];
        const float *frame = raw + (size_t)share->frame * dim;
        if (i == 0 || share[-1].frame != share->frame) {
            gmm_expand(seen + (size_t)share->frame * dim, 1, sums->dim, expanded);
            if (sums->kind == AFFINE_FMLLR)
                ((float *)memcpy(add_point(sums), frame, dim * sizeof *frame))[dim] = 1;
        }
        if (share->weight < AFFINE_SHARE_MIN)
            continue;
        gmm_shares(gmm, share->pdf, expanded, posteriors);
        for (int32_t g = gmm->first[share->pdf]; g < gmm->first[share->pdf + 1]; g++) {
            float weight = share->weight * posteriors[g - gmm->first[share->pdf]];
            if (weight >= AFFINE_SHARE_MIN)
                add_gaussian(sums, gmm, (size_t)g, frame, weight);
        }
    }
    free(expanded);
}

double *affine_sums_totals(struct affine_sums *sums)
{
    flush(sums);
    return sums->totals;
}

void cpu_adaptation(struct backend *b, const struct adaptation_op *op)
{
    (void)b;
    int32_t dim = op->gmm.dim;
    for (const struct adaptation_group *g = op->groups; g < op->groups + op->group_count; g++) {
        struct affine_sums *sums = affine_sums_new(AFFINE_FMLLR, dim);
        affine_apply(g->fmllr_transform, dim, g->features, g->frames, g->scratch);
        affine_sums_add(sums, &op->gmm, g->shares, (size_t)g->share_count, g->scratch, g->features);
        memcpy(g->sums, affine_sums_totals(sums), affine_sums_length(dim) * sizeof *g->sums);
        affine_sums_free(sums);
    }
}
