#include "compute/cpu/update.h"

#include "base/memory.h"
#include "compute/cpu/vector.h"

#include <string.h>

/* Small enough to stay in cache from one loop to the next. */
enum { BLOCK = 2048 };

/* Replaces a block of the gradient with its change. */
VECTORISED static void find_change(const struct update_op *op, float shrink, int64_t first,
                                   size_t count)
{
    float trial[2][BLOCK];
    float *change = op->gradient + first;
    const float *w = op->params + first;
    float *m = op->is_trial ? memcpy(trial[0], op->m + first, count * sizeof *m) : op->m + first;
    const float rate = op->now->rate;
    const float beta1 = op->beta1;
    const float beta2 = op->beta2;
    const float l2 = op->l2;
    if (!op->v) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            m[i] = beta1 * m[i] + shrink * change[i];
            change[i] = rate * (m[i] + l2 * w[i]);
        }
        return;
    }
    float *v = op->is_trial ? memcpy(trial[1], op->v + first, count * sizeof *v) : op->v + first;
    const float unbias = 1 / op->now->v_scale;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float g = shrink * change[i];
        m[i] = beta1 * m[i] + (1 - beta1) * g;
        v[i] = beta2 * v[i] + (1 - beta2) * g * g;
        change[i] = rate * (m[i] / (sqrtf(v[i] * unbias) + ADAM_EPSILON) + l2 * w[i]);
    }
}

VECTORISED static void apply_change(const struct update_op *op, float factor, int64_t first,
                                    int64_t end)
{
    float *working = op->working;
    float *params = op->params;
    const float *change = op->gradient;
#pragma omp simd
    for (int64_t i = first; i < end; i++)
        working[i] = params[i] -= factor * change[i];
}

void cpu_update(struct backend *b, const struct update_op *op)
{
    (void)b;
    float norm = sqrtf(vector_dot(op->gradient, op->gradient, (size_t)op->count));
    float shrink = norm > op->norm_max ? op->norm_max / norm : 1;
    for (int64_t first = 0; first < op->count; first += BLOCK) {
        int64_t end = MIN(first + BLOCK, op->count);
        find_change(op, shrink, first, (size_t)(end - first));
        if (!update_is_limited(op))
            apply_change(op, op->gain, first, end);
    }
    if (!update_is_limited(op))
        return;
    float factors[SEGMENTS_MAX];
    for (int64_t i = 0, first = 0; i < op->segments; first = op->segment_ends[i++])
        factors[i] = vector_dot(op->gradient + first, op->gradient + first,
                                (size_t)(op->segment_ends[i] - first));
    update_factors(op, factors);
    for (int64_t i = 0, first = 0; i < op->segments; first = op->segment_ends[i++])
        apply_change(op, factors[i], first, op->segment_ends[i]);
}

void cpu_orthogonal_step(struct backend *b, const float *products, int32_t dim, void *out)
{
    (void)b;
    size_t count = (size_t)dim * (size_t)dim;
    float trace = 0;
    for (size_t at = 0; at < count; at += (size_t)dim + 1)
        trace += products[at];
    float squares = vector_dot(products, products, count);
    float speed = orthogonal_speed(trace, squares, dim);
    for (size_t at = 0; at < count; at++)
        ((float *)out)[at] =
            -speed * (products[at] * trace / squares - (float)(at % ((size_t)dim + 1) == 0));
}
