#include "nnet/spectral_update.h"

#include "base/memory.h"
#include "base/progress.h"
#include "compute/cpu/vector.h"

/* x - CUBIC x^3 leaves a small x alone, and keeps any from 1/2 to 1 within 0.4 to 1/2. */
#define CUBIC (16.0F / 27)
/* A smaller change is none to speak of, and its squares would underflow. */
#define NORM_MIN 1e-10F

/* Halves a bound on the singular values of the matrix M in the pass's parameters, by taking a
 * multiple of M M' M from it. Products alone do this, and bfloat16 is exact enough for them. */
static void newton_schulz_step(struct pass *pass, int32_t rows, int32_t columns, float bound)
{
    struct backend *b = pass->backend;
    bool is_tall = rows > columns;
    int32_t side = MIN(rows, columns);
    void *matrix = pass->working;
    void *gram = pass->gradient;
    b->ops->to_real(b, pass->params, (int64_t)rows * columns, matrix);
    struct product_op op = dense_product(side, side, MAX(rows, columns), is_tall, !is_tall);
    b->ops->product(b, &op, matrix, matrix, gram);
    struct add_op scaling = {
        .rows = 1, .columns = (int64_t)side * side, .scale = -CUBIC / (bound * bound) - 1};
    b->ops->add_scaled(b, &scaling, gram, gram);
    op = dense_product(rows, columns, side, false, false);
    op.accumulate = op.float_result = true;
    b->ops->product(b, &op, is_tall ? matrix : gram, is_tall ? gram : matrix, pass->params);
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

static void update_layer(struct pass *pass, float *weights, const float *before, int32_t rows,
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
        for (int steps = (int)ceilf(log2f(norm / ceiling)); steps > 0; steps--)
            newton_schulz_step(pass, rows, columns, ldexpf(ceiling, steps));
        b->ops->download(b, change, pass->params, count * sizeof *change);
    }
    add(weights, before, gain, change, count);
}

void spectral_update(struct pass *pass, struct nnet *net, const struct nnet *before, float gain)
{
    for (const struct nnet_layer *layer = net->layers; layer < net->layers + net->layer_count;
         layer++)
        update_layer(pass, net->params + layer->weights_at, before->params + layer->weights_at,
                     layer->spec.dim, layer->spec.taps * layer->in_dim, gain);
}
