#include "nnet/optimizer.h"

#include "base/memory.h"
#include "compute/cpu/vector.h"

#define ADAM_SECOND_MOMENTUM 0.99F

static size_t gram_count(const struct nnet *net)
{
    size_t dim = 0;
    for (const struct nnet_layer *l = net->layers; l < net->layers + net->layer_count; l++)
        dim = MAX(dim, l->spec.kind == LAYER_LINEAR ? (size_t)l->spec.dim : 0);
    return dim * dim;
}

static int64_t state_count(const struct nnet *net, const struct optimizer_settings *settings)
{
    return net->param_count * (settings->is_adam ? 2 : 1);
}

size_t optimizer_bytes(const struct nnet *net, const struct optimizer_settings *settings)
{
    int64_t count = state_count(net, settings) +
                    net->param_count * ((settings->levelling > 1) + settings->has_anchor +
                                        (settings->gang_momentum > 0));
    return ((size_t)count + 2 * gram_count(net)) * sizeof(float);
}

static float limit(float value)
{
    return value > 0 ? value : INFINITY;
}

void optimizer_open(struct optimizer *o, struct pass *pass,
                    const struct optimizer_settings *settings)
{
    struct backend *b = pass->backend;
    const struct nnet *net = pass->net;
    *o = (struct optimizer){pass, .state_count = state_count(net, settings),
                            .block = b->ops->alloc(b, optimizer_bytes(net, settings))};
    if (!o->block)
        return;
    o->gram = o->block + o->state_count;
    o->correction = o->gram + gram_count(net);
    float *rest = o->gram + 2 * gram_count(net);
    o->levelled = settings->levelling > 1 ? rest : NULL;
    float *anchor = o->levelled ? rest + net->param_count : rest;
    o->change = (struct bfloat16_op){
        .count = net->param_count,
        .values = pass->params,
        .packed = (uint16_t *)pass->gradient,
        .base = settings->has_anchor ? anchor : NULL,
        .velocity = settings->gang_momentum > 0 ? anchor + net->param_count : NULL,
        .momentum = settings->gang_momentum};
    o->op = (struct update_op){.count = net->param_count,
                               .params = pass->params,
                               .m = o->block,
                               .v = settings->is_adam ? o->block + net->param_count : NULL,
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
}

static struct bfloat16_op state_op(const struct optimizer *o)
{
    return (struct bfloat16_op){
        .count = o->state_count, .values = o->block, .packed = o->change.packed};
}

/* Appends room for the packed values, and returns it. */
static void *pack(struct backend *b, const struct bfloat16_op *op, struct buffer *out)
{
    b->ops->to_bfloat16(b, op);
    put_array(out, NULL, 0, 1);
    return buffer_extend(out, (size_t)op->count * sizeof *op->packed);
}

void *optimizer_pack_state(struct optimizer *o, uint16_t *packed, struct buffer *out)
{
    struct backend *b = o->pass->backend;
    struct bfloat16_op op = state_op(o);
    op.packed = packed;
    put_i64(out, o->steps);
    void *room = pack(b, &op, out);
    b->ops->from_bfloat16(b, &op);
    return room;
}

void optimizer_write_state(struct optimizer *o, struct buffer *out)
{
    struct backend *b = o->pass->backend;
    uint16_t *packed = o->change.packed;
    b->ops->download(b, optimizer_pack_state(o, packed, out), packed,
                     (size_t)o->state_count * sizeof *packed);
}

void optimizer_read_state(struct optimizer *o, struct reader *in)
{
    struct backend *b = o->pass->backend;
    struct bfloat16_op op = state_op(o);
    o->steps = in ? get_i64(in) : 0;
    const uint16_t *packed = in ? get_array(in, (size_t)op.count, sizeof *packed) : NULL;
    if (packed)
        b->ops->upload(b, op.packed, packed, (size_t)op.count * sizeof *packed);
    else
        b->ops->zero(b, op.packed, (size_t)op.count * sizeof *packed);
    b->ops->from_bfloat16(b, &op);
}

struct step_values optimizer_values(const struct optimizer *o, double rate, int64_t step)
{
    return (struct step_values){
        .rate = (float)(o->op.v ? rate / (1 - pow(o->op.beta1, (double)step)) : rate),
        .v_scale = (float)(1 - pow(o->op.beta2, (double)step))};
}

void optimizer_constrain(struct optimizer *o)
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

void optimizer_set_anchor(struct optimizer *o)
{
    struct backend *b = o->pass->backend;
    if (o->levelled)
        b->ops->blend(b, o->op.count, 1, o->op.params, 0, o->levelled);
    if (o->change.base)
        b->ops->blend(b, o->op.count, 1, o->op.params, 0, o->change.base);
    if (o->change.velocity)
        b->ops->zero(b, o->change.velocity, (size_t)o->op.count * sizeof(float));
}

VECTORISED static bool are_finite(const uint16_t *values, int64_t count)
{
    enum { EXPONENT = 0x7f80 };
    uint16_t largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = MAX(largest, (uint16_t)(values[i] & EXPONENT));
    return largest < EXPONENT;
}

bool optimizer_write_change(struct optimizer *o, struct buffer *out)
{
    struct backend *b = o->pass->backend;
    uint16_t *change = pack(b, &o->change, out);
    b->ops->download(b, change, o->change.packed, (size_t)o->change.count * sizeof *change);
    return are_finite(change, o->change.count);
}

/* Each rank appends a "still training" flag to its change, so that one all-reduce tells both. */
bool optimizer_average(struct optimizer *o, bool is_training)
{
    struct backend *b = o->pass->backend;
    uint16_t flag = bfloat16_of(is_training);
    b->ops->to_bfloat16(b, &o->change);
    b->ops->upload(b, o->change.packed + o->change.count, &flag, sizeof flag);
    b->ops->gang->average(b, o->change.packed, o->change.count + 1);
    flag = 0; /* as it stays if the back end has failed */
    b->ops->download(b, &flag, o->change.packed + o->change.count, sizeof flag);
    /* The spectral update must not see this move: its gain would feed the momentum's back. */
    if (o->levelled)
        b->ops->blend(b, o->op.count, -1, o->op.params, 1, o->levelled);
    b->ops->from_bfloat16(b, &o->change);
    if (o->levelled)
        b->ops->blend(b, o->op.count, 1, o->op.params, 1, o->levelled);
    b->ops->to_real(b, o->op.params, o->op.count, o->op.working);
    return flag != 0;
}
