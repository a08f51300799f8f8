#include "nnet/optimizer.h"

#include "base/memory.h"

#define ADAM_SECOND_MOMENTUM 0.99F

_Static_assert(NNET_HIDDEN_MAX + 1 <= SEGMENTS_MAX, "each layer is a segment");

static size_t state_count(const struct checkpoint *checkpoint)
{
    return (size_t)checkpoint->net->param_count * (checkpoint->v ? 2 : 1);
}

static size_t products_count(const struct nnet *net)
{
    size_t dim = 0;
    for (int32_t i = 0; i < net->layer_count; i++)
        dim = MAX(dim, net->layers[i].spec.is_linear ? (size_t)net->layers[i].spec.dim : 0);
    return dim * dim;
}

size_t optimizer_bytes(const struct checkpoint *checkpoint)
{
    return (state_count(checkpoint) + BACKEND_WIDTH_MULTIPLE +
            2 * products_count(checkpoint->net)) *
           sizeof(float);
}

static float limit(float value)
{
    return value > 0 ? value : INFINITY;
}

void optimizer_open(struct optimizer_state *o, struct pass *pass,
                    const struct checkpoint *checkpoint, const struct optimizer_settings *settings)
{
    struct backend *b = pass->backend;
    const struct nnet *net = checkpoint->net;
    *o = (struct optimizer_state){.pass = pass,
                                  .block = b->ops->alloc(b, optimizer_bytes(checkpoint))};
    if (!o->block)
        return;
    o->shared = o->block + state_count(checkpoint);
    o->products = o->shared + BACKEND_WIDTH_MULTIPLE;
    o->step = o->products + products_count(net);
    o->op = (struct update_op){.count = net->param_count,
                               .params = pass->params,
                               .m = o->block,
                               .v = checkpoint->v ? o->block + net->param_count : NULL,
                               .gradient = pass->gradient,
                               .working = pass->working,
                               .beta1 = settings->momentum,
                               .beta2 = ADAM_SECOND_MOMENTUM,
                               .norm_max = limit(settings->gradient_norm_max),
                               .l2 = settings->l2,
                               .segment_change_max = limit(settings->layer_change_max),
                               .change_max = limit(settings->change_max),
                               .segments = net->layer_count};
    for (int32_t i = 0; i < net->layer_count; i++)
        o->op.segment_ends[i] = net->layers[i].end_at;
    b->ops->upload(b, o->op.m, checkpoint->m, (size_t)net->param_count * sizeof(float));
    if (checkpoint->v)
        b->ops->upload(b, o->op.v, checkpoint->v, (size_t)net->param_count * sizeof(float));
}

void optimizer_close(struct optimizer_state *o)
{
    if (o->block)
        o->pass->backend->ops->release(o->pass->backend, o->block);
    o->block = NULL;
}

void optimizer_save(const struct optimizer_state *o, struct checkpoint *checkpoint)
{
    struct backend *b = o->pass->backend;
    size_t bytes = (size_t)o->op.count * sizeof(float);
    b->ops->download(b, checkpoint->net->params, o->op.params, bytes);
    b->ops->download(b, checkpoint->m, o->op.m, bytes);
    if (o->op.v)
        b->ops->download(b, checkpoint->v, o->op.v, bytes);
}

struct step_values optimizer_values(const struct optimizer_state *o, double rate, int64_t step)
{
    return (struct step_values){
        .rate = (float)(o->op.v ? rate / (1 - pow(o->op.beta1, (double)step)) : rate),
        .v_scale = (float)(1 - pow(o->op.beta2, (double)step))};
}

void optimizer_step(struct optimizer_state *o, const struct step_values *now, float gain,
                    bool is_trial)
{
    o->op.now = now;
    o->op.gain = gain;
    o->op.is_trial = is_trial;
    o->pass->backend->ops->update(o->pass->backend, &o->op);
}

void optimizer_constrain(struct optimizer_state *o)
{
    struct backend *b = o->pass->backend;
    const struct nnet *net = o->pass->net;
    for (const struct nnet_layer *layer = net->layers; layer < net->layers + net->layer_count;
         layer++) {
        if (!layer->spec.is_linear)
            continue;
        int32_t dim = layer->spec.dim;
        int32_t length = layer->spec.taps * layer->in_dim;
        float *params = o->op.params + layer->weights_at;
        void *working = (char *)o->op.working + (size_t)layer->weights_at * b->ops->real_bytes;
        b->ops->product(b,
                        &(struct product_op){.m = dim,
                                             .n = dim,
                                             .k = length,
                                             .lda = length,
                                             .ldb = length,
                                             .ldc = dim,
                                             .batch = 1,
                                             .transpose_b = true,
                                             .float_result = true,
                                             .is_tuned = true},
                        working, working, o->products);
        b->ops->orthogonal_step(b, o->products, dim, o->step);
        b->ops->product(b,
                        &(struct product_op){.m = dim,
                                             .n = length,
                                             .k = dim,
                                             .lda = dim,
                                             .ldb = length,
                                             .ldc = length,
                                             .batch = 1,
                                             .accumulate = true,
                                             .float_result = true},
                        o->step, working, params);
        b->ops->to_real(b, params, (int64_t)dim * length, working);
    }
}

float optimizer_average(struct optimizer_state *o, float value)
{
    struct backend *b = o->pass->backend;
    b->ops->upload(b, o->shared, &value, sizeof value);
    b->ops->gang->average(b, o->op.params, o->op.count);
    b->ops->gang->average(b, o->block, o->products - o->block);
    b->ops->to_real(b, o->op.params, o->op.count, o->op.working);
    b->ops->download(b, &value, o->shared, sizeof value);
    return value;
}
