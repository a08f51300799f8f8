#include "nnet/optimizer.h"

#include "base/memory.h"

#define ADAM_SECOND_MOMENTUM 0.99F

static size_t gram_count(const struct nnet *net)
{
    size_t dim = 0;
    for (const struct nnet_layer *l = net->layers; l < net->layers + net->layer_count; l++)
        dim = MAX(dim, l->spec.kind == LAYER_LINEAR ? (size_t)l->spec.dim : 0);
    return dim * dim;
}

size_t optimizer_bytes(const struct checkpoint *checkpoint)
{
    size_t averaged = (size_t)checkpoint->state_count + BACKEND_WIDTH_MULTIPLE;
    return (averaged + 2 * gram_count(checkpoint->net)) * sizeof(float);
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
    *o = (struct optimizer_state){pass, .block = b->ops->alloc(b, optimizer_bytes(checkpoint))};
    if (!o->block)
        return;
    o->flag = o->block + checkpoint->state_count;
    o->gram = o->flag + BACKEND_WIDTH_MULTIPLE;
    o->correction = o->gram + gram_count(net);
    bool is_adam = checkpoint->optimizer == OPTIMIZER_ADAM;
    o->op = (struct update_op){.count = net->param_count,
                               .params = pass->params,
                               .m = o->block,
                               .v = is_adam ? o->block + net->param_count : NULL,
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
    b->ops->upload(b, o->block, checkpoint->state, (size_t)checkpoint->state_count * sizeof(float));
}

void optimizer_save(const struct optimizer_state *o, struct checkpoint *c)
{
    struct backend *b = o->pass->backend;
    b->ops->download(b, c->net->params, o->op.params, (size_t)o->op.count * sizeof(float));
    b->ops->download(b, c->state, o->block, (size_t)c->state_count * sizeof(float));
}

struct step_values optimizer_values(const struct optimizer_state *o, double rate, int64_t step)
{
    return (struct step_values){
        .rate = (float)(o->op.v ? rate / (1 - pow(o->op.beta1, (double)step)) : rate),
        .v_scale = (float)(1 - pow(o->op.beta2, (double)step))};
}

void optimizer_constrain(struct optimizer_state *o)
{
    struct backend *b = o->pass->backend;
    const struct nnet *net = o->pass->net;
    for (const struct nnet_layer *layer = net->layers; layer < net->layers + net->layer_count;
         layer++) {
        if (layer->spec.kind != LAYER_LINEAR)
            continue;
        int32_t dim = layer->spec.dim;
        int32_t length = layer->spec.taps * layer->in_dim;
        float *params = o->op.params + layer->weights_at;
        void *working = (char *)o->op.working + (size_t)layer->weights_at * b->ops->real_bytes;
        struct product_op op = dense_product(dim, dim, length, false, true);
        op.float_result = op.is_tuned = true;
        b->ops->product(b, &op, working, working, o->gram);
        b->ops->orthogonal_step(b, o->gram, dim, o->correction);
        op = dense_product(dim, length, dim, false, false);
        op.float_result = op.accumulate = true;
        b->ops->product(b, &op, o->correction, working, params);
        b->ops->to_real(b, params, (int64_t)dim * length, working);
    }
}

float optimizer_average(struct optimizer_state *o, float value)
{
    struct backend *b = o->pass->backend;
    b->ops->upload(b, o->flag, &value, sizeof value);
    b->ops->gang->average(b, o->op.params, o->op.count);
    b->ops->gang->average(b, o->block, o->gram - o->block);
    b->ops->to_real(b, o->op.params, o->op.count, o->op.working);
    b->ops->download(b, &value, o->flag, sizeof value);
    return value;
}
