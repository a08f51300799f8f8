#include "gmm/affine.h"

#include "compute/cpu/vector.h"
#include "compute/speech.h"
#include "gmm/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The pull towards the identity, in frames' worth. */
#define PRIOR_FRAMES 80.0

enum { BATCH_FRAMES = 128, SWEEPS = 8 };

/* The outer products of a batch of frames are summed for all rows by one matrix product. */
struct affine_sums {
    enum affine_kind kind;
    int32_t dim, packed; /* the values in the lower triangle of [dim + 1][dim + 1] */
    double frames;
    double *linear, *quadratic; /* [dim][dim + 1], [dim][packed] */
    int32_t batched;
    float *points, *outers, *precisions, *targets; /* [BATCH_FRAMES] by dim + 1, packed, dim, dim */
    float *product;
    struct arena arena;
};

struct affine_sums *affine_sums_new(enum affine_kind kind, int32_t dim)
{
    struct affine_sums *s = mem_alloc(1, sizeof *s);
    *s = (struct affine_sums){.kind = kind, .dim = dim, .packed = (dim + 1) * (dim + 2) / 2};
    s->linear = arena_new(&s->arena, double, affine_size(dim));
    s->quadratic = arena_new(&s->arena, double, (dim * s->packed));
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
    vector_add_scaled(s->quadratic, s->product, 1, (size_t)s->dim * (size_t)s->packed);
    vector_product_tn(s->dim, s->dim + 1, s->batched, s->targets, s->points, s->product);
    vector_add_scaled(s->linear, s->product, 1, affine_size(s->dim));
    s->batched = 0;
}

static void open_batch(struct affine_sums *s)
{
    s->product = arena_new(&s->arena, float, (s->dim * s->packed));
    s->points = arena_new(&s->arena, float, (BATCH_FRAMES * (s->dim + 1)));
    s->outers = arena_new(&s->arena, float, (BATCH_FRAMES * s->packed));
    s->precisions = arena_new(&s->arena, float, (BATCH_FRAMES * s->dim));
    s->targets = arena_new(&s->arena, float, (BATCH_FRAMES * s->dim));
}

/* Returns the new point, for the caller to fill. */
static float *add_point(struct affine_sums *s)
{
    if (!s->points)
        open_batch(s);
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
    s->frames += weight;
}

void affine_sums_add(struct affine_sums *sums, const struct gmm *gmm,
                     const struct occupancies *occupancies, const float *seen, const float *raw)
{
    size_t dim = (size_t)sums->dim;
    float *expanded = mem_alloc(gmm_width(sums->dim), sizeof *expanded);
    float shares[MIXTURE_MAX];
    for (size_t i = 0; i < occupancies->shares.count; i++) {
        const struct pdf_share *share = &occupancies->shares.items[i];
        const float *frame = raw + (size_t)share->frame * dim;
        if (i == 0 || share[-1].frame != share->frame) {
            gmm_expand(seen + (size_t)share->frame * dim, 1, sums->dim, expanded);
            if (sums->kind == AFFINE_FMLLR)
                ((float *)memcpy(add_point(sums), frame, dim * sizeof *frame))[dim] = 1;
        }
        if (share->weight < AFFINE_SHARE_MIN)
            continue;
        gmm_shares(gmm, share->pdf, expanded, shares);
        for (int32_t g = gmm->first[share->pdf]; g < gmm->first[share->pdf + 1]; g++) {
            float weight = share->weight * shares[g - gmm->first[share->pdf]];
            if (weight >= AFFINE_SHARE_MIN)
                add_gaussian(sums, gmm, (size_t)g, frame, weight);
        }
    }
    free(expanded);
}

void affine_sums_add_rows(struct affine_sums *sums, const float *rows)
{
    size_t dim = (size_t)sums->dim;
    size_t packed = (size_t)sums->packed;
    sums->frames += rows[packed + dim + 1];
    for (size_t i = 0; i < dim; i++, rows += adaptation_row_length(sums->dim)) {
        vector_add_scaled(sums->quadratic + i * packed, rows, 1, packed);
        vector_add_scaled(sums->linear + i * (dim + 1), rows + packed, 1, dim + 1);
    }
}

void affine_sums_write(struct affine_sums *sums, struct buffer *out)
{
    flush(sums);
    put_f64(out, sums->frames);
    put_array(out, sums->linear, affine_size(sums->dim), sizeof(double));
    put_array(out, sums->quadratic, (size_t)sums->dim * (size_t)sums->packed, sizeof(double));
}

void affine_sums_add_stored(struct affine_sums *sums, struct reader *in)
{
    sums->frames += get_f64(in);
    get_and_add(in, sums->linear, affine_size(sums->dim));
    get_and_add(in, sums->quadratic, (size_t)sums->dim * (size_t)sums->packed);
}

void affine_identity(float *map, int32_t dim)
{
    memset(map, 0, affine_size(dim) * sizeof *map);
    for (int32_t i = 0; i < dim; i++)
        map[i * (dim + 2)] = 1;
}

struct solver {
    int32_t dim;
    double frames;
    double *inverses; /* [dim][dim + 1][dim + 1]; of each row's quadratic */
    double *plain;    /* [dim][dim + 1]; each row as it would be without the determinant */
    double *map;
    double *cofactors; /* [dim][dim + 1]; the transposed inverse of the map, padded with 0 */
    double *direction, *change;
};

VECTORISED static double dot(const double *a, const double *b, int32_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The prior is PRIOR_FRAMES (log|det| - trace - |map - identity|^2), which peaks at the identity.
 */
static bool prepare_row(struct solver *v, const struct affine_sums *s, int32_t row)
{
    int32_t size = s->dim + 1;
    double *inverse = v->inverses + row * size * size;
    const double *packed = s->quadratic + row * s->packed;
    for (int32_t i = 0; i < size; packed += ++i) {
        memcpy(inverse + i * size, packed, ((size_t)i + 1) * sizeof *packed);
        inverse[i * size + i] += 2 * PRIOR_FRAMES;
    }
    if (!algebra_invert_definite(inverse, size))
        return false;
    for (int32_t i = 0; i < size; i++)
        v->plain[row * size + i] = dot(inverse + i * size, s->linear + row * size, size) +
                                   inverse[i * size + row] * PRIOR_FRAMES;
    v->map[row * size + row] = v->cofactors[row * size + row] = 1;
    return true;
}

/* The best row, given the others; the cofactors follow by the Sherman-Morrison formula. */
VECTORISED static void improve_row(struct solver *v, int32_t row)
{
    int32_t size = v->dim + 1;
    double *own = v->cofactors + row * size;
    for (int32_t i = 0; i < size; i++)
        v->direction[i] = dot(v->inverses + (row * size + i) * size, own, size);
    double a = dot(v->direction, own, size);
    double b = dot(v->plain + row * size, own, size);
    double step = (sqrt(b * b + 4 * a * v->frames) - b) / (2 * a);
    for (int32_t i = 0; i < size; i++) {
        double value = step * v->direction[i] + v->plain[row * size + i];
        v->change[i] = value - v->map[row * size + i];
        v->map[row * size + i] = value;
    }
    double growth = 1 + dot(v->change, own, size);
    for (int32_t i = 0; i < size; i++)
        own[i] /= growth;
    for (int32_t other = 0; other < v->dim; other++) {
        double *cofactors = v->cofactors + other * size;
        double factor = other == row ? 0 : dot(v->change, cofactors, size);
        for (int32_t i = 0; i < size; i++)
            cofactors[i] -= factor * own[i];
    }
}

void affine_solve(struct affine_sums *sums, float *map)
{
    flush(sums);
    struct arena scratch = {0};
    int32_t dim = sums->dim;
    size_t size = affine_size(dim);
    struct solver v = {dim,
                       sums->frames + PRIOR_FRAMES,
                       arena_new(&scratch, double, (size * ((size_t)dim + 1))),
                       arena_new(&scratch, double, size),
                       arena_new(&scratch, double, size),
                       arena_new(&scratch, double, size),
                       arena_new(&scratch, double, dim + 1),
                       arena_new(&scratch, double, dim + 1)};
    bool good = sums->frames > 0;
    for (int32_t row = 0; row < dim && good; row++)
        good = prepare_row(&v, sums, row);
    for (int32_t step = 0; step < SWEEPS * dim && good; step++)
        improve_row(&v, step % dim);
    for (size_t i = 0; i < size; i++) {
        map[i] = (float)v.map[i];
        good &= isfinite(map[i]) != 0;
    }
    if (!good)
        affine_identity(map, dim);
    arena_free(&scratch);
}

void affine_apply(const float *map, int32_t dim, const float *features, int32_t frames, float *out)
{
    float *square = mem_alloc((size_t)dim * (size_t)dim, sizeof *square);
    for (int32_t i = 0; i < dim; i++)
        memcpy(square + i * dim, map + i * (dim + 1), (size_t)dim * sizeof *map);
    vector_product_nt(frames, dim, dim, features, square, out);
    for (int32_t t = 0; t < frames; t++, out += dim) {
        for (int32_t i = 0; i < dim; i++)
            out[i] += map[i * (dim + 1) + dim];
    }
    free(square);
}

void affine_rotate_model(const float *map, struct gmm *gmm, float *projection, int32_t columns)
{
    int32_t dim = gmm->dim;
    float *old = mem_copy(projection, (size_t)dim * (size_t)columns, sizeof *old);
    for (int32_t i = 0; i < dim; i++)
        vector_product_tn(1, columns, dim, map + i * (dim + 1), old, projection + i * columns);
    for (size_t g = 0; g < (size_t)gmm_size(gmm); g++) {
        float *mean = gmm->parameters + g * gmm_width(dim) + 1;
        memcpy(old, mean, (size_t)dim * sizeof *mean);
        for (int32_t i = 0; i < dim; i++)
            mean[i] = vector_dot(map + i * (dim + 1), old, (size_t)dim);
    }
    free(old);
    free(gmm->linear);
    gmm_init(gmm, dim, gmm->pdf_count, gmm->first, gmm->parameters);
}
