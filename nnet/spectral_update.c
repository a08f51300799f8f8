#include "nnet/spectral_update.h"

#include "base/memory.h"
#include "base/progress.h"
#include "compute/cpu/vector.h"

/* x - FOLD x^3 leaves a small x alone, and keeps any from 1/2 to 1 within 0.4 to 1/2. */
#define FOLD (16.0F / 27)
/* A smaller change is none to speak of, and its squares would underflow. */
#define NORM_MIN 1e-10F

/* Halves a bound on the singular values of the matrix M in the pass's parameters, by taking a
 * multiple of M M' M from it. Products alone do this, and bfloat16 is exact enough for them. */
static void fold(struct pass *pass, int32_t rows, int32_t columns, float bound)
{
    struct backend *b = pass->backend;
    bool is_tall = rows > columns;
    int32_t side = MIN(rows, columns);
    void *matrix = pass->working;
    void *square = pass->gradient;
    b->ops->to_real(b, pass->params, (int64_t)rows * columns, matrix);
    b->ops->product(b,
                    &(struct product_op){.m = side,
                                         .n = side,
                                         .k = MAX(rows, columns),
                                         .lda = columns,
                                         .ldb = columns,
                                         .ldc = side,
                                         .batch = 1,
                                         .transpose_a = is_tall,
                                         .transpose_b = !is_tall},
                    matrix, matrix, square);
    float scale = -FOLD / (bound * bound);
    b->ops->add_scaled(b, square, scale - 1, (int64_t)side * side, square);
    b->ops->product(b,
                    &(struct product_op){.m = rows,
                                         .n = columns,
                                         .k = side,
                                         .lda = is_tall ? columns : side,
                                         .ldb = is_tall ? side : columns,
                                         .ldc = columns,
                                         .batch = 1,
                                         .accumulate = true,
                                         .float_result = true},
                    is_tall ? matrix : square, is_tall ? square : matrix, pass->params);
    progress_tick();
}

/* out = base + scale values, where `out` may be either. */
VECTORISED static void add(float *out, const float *base, float scale, const float *values,
                           size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = base[i] + scale * values[i];
}

static void level(struct pass *pass, float *weights, const float *before, int32_t rows,
                  int32_t columns, float gain)
{
    struct backend *b = pass->backend;
    size_t count = (size_t)rows * (size_t)columns;
    float *change = weights;
    add(change, weights, -1, before, count);
    float norm = sqrtf(vector_dot(change, change, count));
    if (norm > NORM_MIN) {
        float ceiling = norm / sqrtf(gain * (float)MIN(rows, columns));
        b->ops->upload(b, pass->params, change, count * sizeof *change);
        for (int folds = (int)ceilf(log2f(norm / ceiling)); folds > 0; folds--)
            fold(pass, rows, columns, ldexpf(ceiling, folds));
        b->ops->download(b, change, pass->params, count * sizeof *change);
    }
    add(weights, before, gain, change, count);
}

void levelling_apply(struct pass *pass, struct nnet *net, const struct nnet *before, float gain)
{
    for (const struct nnet_layer *layer = net->layers; layer < net->layers + net->layer_count;
         layer++)
        level(pass, net->params + layer->weights_at, before->params + layer->weights_at,
              layer->spec.dim, layer->spec.taps * layer->in_dim, gain);
}
