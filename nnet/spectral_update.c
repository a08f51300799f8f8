#include "nnet/spectral_update.h"

#include "base/memory.h"
#include "base/progress.h"

/* x - CUBIC x^3 leaves a small x alone, and keeps any from 1/2 to 1 within 0.4 to 1/2. */
#define CUBIC (16.0F / 27)
/* A smaller change is none to speak of, and its squares would underflow. */
#define NORM_MIN 1e-10F

/* Halves a bound on the singular values of the matrix M, by taking a
 * multiple of M M' M from it. Products alone do this, and bfloat16 is exact enough for them. */
static void newton_schulz_step(struct pass *pass, float *values, int32_t rows, int32_t columns,
                               float bound)
{
    struct backend *b = pass->backend;
    bool is_tall = rows > columns;
    int32_t side = MIN(rows, columns);
    void *matrix = pass->working;
    void *gram = pass->gradient;
    b->ops->to_real(b, values, (int64_t)rows * columns, matrix);
    struct product_op op = dense_product(side, side, MAX(rows, columns), is_tall, !is_tall);
    b->ops->product(b, &op, matrix, matrix, gram);
    struct add_op scaling = {
        .rows = 1, .columns = (int64_t)side * side, .scale = -CUBIC / (bound * bound) - 1};
    b->ops->add_scaled(b, &scaling, gram, gram);
    op = dense_product(rows, columns, side, false, false);
    op.accumulate = op.float_result = true;
    b->ops->product(b, &op, is_tall ? matrix : gram, is_tall ? gram : matrix, values);
    progress_tick();
}

/* `before` serves as room for the change. */
static void update_layer(struct pass *pass, float *weights, float *before, int32_t rows,
                         int32_t columns, float gain)
{
    struct backend *b = pass->backend;
    int64_t count = (int64_t)rows * columns;
    float *change = before;
    b->ops->blend(b, count, 1, weights, -1, change);
    float norm = b->ops->length(b, change, count);
    if (!isfinite(norm) || norm < NORM_MIN)
        return;
    b->ops->blend(b, count, -1, change, 1, weights);
    float ceiling = norm / sqrtf(gain * (float)MIN(rows, columns));
    for (int steps = (int)ceilf(log2f(norm / ceiling)); steps > 0; steps--)
        newton_schulz_step(pass, change, rows, columns, ldexpf(ceiling, steps));
    b->ops->blend(b, count, gain, change, 1, weights);
}

void spectral_update(struct pass *pass, float *before, float gain)
{
    const struct nnet *net = pass->net;
    struct backend *b = pass->backend;
    for (const struct nnet_layer *layer = net->layers; layer < net->layers + net->layer_count;
         layer++) {
        /* A kernel is small, and its rows need not have a width that the back end can take. */
        if (layer->spec.height == 0)
            update_layer(pass, pass->params + layer->weights_at, before + layer->weights_at,
                         layer->spec.dim, layer->spec.taps * layer->in_dim, gain);
    }
    b->ops->blend(b, net->param_count, 1, pass->params, 0, before);
    b->ops->to_real(b, pass->params, net->param_count, pass->working);
}
