#include "gmm/affine.h"

#include "compute/cpu/vector.h"
#include "gmm/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The pull towards the identity, in frames' worth. */
#define PRIOR_FRAMES 80.0

enum { SWEEPS = 8 };

void affine_identity(float *transform, int32_t dim)
{
    memset(transform, 0, affine_size(dim) * sizeof *transform);
    for (int32_t i = 0; i < dim; i++)
        transform[i * (dim + 2)] = 1;
}

struct solver {
    int32_t dim;
    double frames;
    double *inverses;      /* [dim][dim + 1][dim + 1]; of each row's quadratic */
    double *least_squares; /* [dim][dim + 1]; each row as it would be without the determinant */
    double *transform;
    double *cofactors; /* [dim][dim + 1]; the transposed inverse of the transform, padded with 0 */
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

/* The prior is PRIOR_FRAMES (log|det| - trace - |transform - identity|^2), which peaks at the
 * identity.
 */
static bool prepare_row(struct solver *v, const double *sums, int32_t row)
{
    int32_t size = v->dim + 1;
    double *inverse = v->inverses + row * size * size;
    const double *packed = sums + 1 + affine_size(v->dim) + row * affine_triangle_size(v->dim);
    for (int32_t i = 0; i < size; packed += ++i) {
        memcpy(inverse + i * size, packed, ((size_t)i + 1) * sizeof *packed);
        inverse[i * size + i] += 2 * PRIOR_FRAMES;
    }
    if (!algebra_invert_definite(inverse, size))
        return false;
    for (int32_t i = 0; i < size; i++)
        v->least_squares[row * size + i] = dot(inverse + i * size, sums + 1 + row * size, size) +
                                           inverse[i * size + row] * PRIOR_FRAMES;
    v->transform[row * size + row] = v->cofactors[row * size + row] = 1;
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
    double b = dot(v->least_squares + row * size, own, size);
    double step = (sqrt(b * b + 4 * a * v->frames) - b) / (2 * a);
    for (int32_t i = 0; i < size; i++) {
        double value = step * v->direction[i] + v->least_squares[row * size + i];
        v->change[i] = value - v->transform[row * size + i];
        v->transform[row * size + i] = value;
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

void affine_solve(const double *sums, int32_t dim, float *transform)
{
    struct arena scratch = {0};

    size_t size = affine_size(dim);
    struct solver v = {dim,
                       sums[0] + PRIOR_FRAMES,
                       arena_new(&scratch, double, (size * ((size_t)dim + 1))),
                       arena_new(&scratch, double, size),
                       arena_new(&scratch, double, size),
                       arena_new(&scratch, double, size),
                       arena_new(&scratch, double, dim + 1),
                       arena_new(&scratch, double, dim + 1)};
    bool good = sums[0] > 0;
    for (int32_t row = 0; row < dim && good; row++)
        good = prepare_row(&v, sums, row);
    for (int32_t step = 0; step < SWEEPS * dim && good; step++)
        improve_row(&v, step % dim);
    for (size_t i = 0; i < size; i++) {
        transform[i] = (float)v.transform[i];
        good &= isfinite(transform[i]) != 0;
    }
    if (!good)
        affine_identity(transform, dim);
    arena_free(&scratch);
}

void affine_rotate_model(const float *transform, struct gmm *gmm, float *projection,
                         int32_t columns)
{
    int32_t dim = gmm->dim;
    float *old = mem_copy(projection, (size_t)dim * (size_t)columns, sizeof *old);
    for (int32_t i = 0; i < dim; i++)
        vector_product_tn(1, columns, dim, transform + i * (dim + 1), old,
                          projection + i * columns);
    for (size_t g = 0; g < (size_t)gmm_size(gmm); g++) {
        float *mean = gmm->parameters + g * gmm_width(dim) + 1;
        memcpy(old, mean, (size_t)dim * sizeof *mean);
        for (int32_t i = 0; i < dim; i++)
            mean[i] = vector_dot(transform + i * (dim + 1), old, (size_t)dim);
    }
    free(old);
    free(gmm->linear);
    gmm_init(gmm, dim, gmm->pdf_count, gmm->first, gmm->parameters);
}
