#include "nnet/pass.h"

#include "base/memory.h"

static void *alloc_reals(struct pass *pass, int64_t count)
{
    return pass->backend->ops->alloc(pass->backend, (size_t)count * pass->backend->ops->real_bytes);
}

static float *alloc_floats(struct pass *pass, int64_t count, const float *host)
{
    struct backend *b = pass->backend;
    float *memory = b->ops->alloc(b, (size_t)count * sizeof(float));
    if (host)
        b->ops->upload(b, memory, host, (size_t)count * sizeof(float));
    return memory;
}

static void *real_at(const struct pass *pass, void *base, int64_t index)
{
    return (char *)base + index * (int64_t)pass->backend->ops->real_bytes;
}

struct pass *pass_new(struct backend *backend, const struct nnet *net, int32_t chunks,
                      int32_t frames, enum pass_purpose purpose, struct error *err)
{
    struct pass *pass = mem_alloc(1, sizeof *pass);
    *pass = (struct pass){.backend = backend, .net = net, .chunks = chunks, .frames = frames};
    pass->params = alloc_floats(pass, net->param_count, net->params);
    pass->moments = alloc_floats(pass, net->moment_count, net->moments);
    pass->working = alloc_reals(pass, net->param_count);
    backend->ops->to_real(backend, pass->params, net->param_count, pass->working);

    int64_t rows = (int64_t)(net->left + frames + net->right) * chunks;
    int64_t widest = 0;
    for (int32_t i = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        int64_t rows_out = rows - (int64_t)layer_span(&layer->spec) * chunks;
        int64_t inputs = (i == 0 ? rows_out * layer->spec.taps : rows) * layer->in_dim;
        pass->layers[i].rows = (int32_t)rows_out;
        pass->layers[i].input = alloc_reals(pass, inputs);
        pass->layers[i].z = alloc_reals(pass, rows_out * layer->spec.dim);
        widest = i == 0 ? 0 : MAX(widest, inputs);
        rows = rows_out;
    }
    if (purpose == PASS_TRAIN) {
        pass->gradient = alloc_floats(pass, net->param_count, NULL);
        pass->flowing[0] = alloc_reals(pass, widest);
        pass->flowing[1] = alloc_reals(pass, widest);
        pass->totals = backend->ops->alloc(backend, sizeof *pass->totals);
    }
    if (backend->ops->finish(backend, err) == 0)
        return pass;
    pass_free(pass);
    return NULL;
}

void pass_free(struct pass *pass)
{
    if (!pass)
        return;
    struct backend *b = pass->backend;
    void *blocks[] = {pass->params,     pass->moments,    pass->gradient, pass->working,
                      pass->flowing[0], pass->flowing[1], pass->totals};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        b->ops->release(b, blocks[i]);
    for (int32_t i = 0; i < pass->net->layer_count; i++) {
        b->ops->release(b, pass->layers[i].input);
        b->ops->release(b, pass->layers[i].z);
    }
    free(pass);
}

size_t pass_chunk_values(const struct pass *pass)
{
    const struct nnet *net = pass->net;
    return (size_t)(net->left + pass->frames + net->right) * (size_t)net->layers[0].in_dim;
}

/* A layer as its products see it. The first layer's input is narrow, so it is spliced on arrival
 * and makes one product with one wide tap. */
struct taps {
    int32_t count, in_dim, row_length; /* of a row of the weights */
    int64_t input_at[TAPS_MAX];
    bool evenly_spaced;
};

static struct taps layer_taps(const struct pass *pass, int32_t index)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    int32_t row_length = layer->spec.taps * layer->in_dim;
    if (index == 0)
        return (struct taps){1, row_length, row_length, {0}, true};
    struct taps taps = {layer->spec.taps, layer->in_dim, row_length, {0}, true};
    for (int32_t tap = 1; tap < taps.count; tap++) {
        taps.input_at[tap] = (int64_t)(layer->spec.offsets[tap] - layer->spec.offsets[0]) *
                             pass->chunks * layer->in_dim;
        taps.evenly_spaced &= taps.input_at[tap] == tap * taps.input_at[1];
    }
    return taps;
}

static void *tap_weights(const struct pass *pass, int32_t index, int32_t tap)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    return real_at(pass, pass->working, layer->weights_at + (int64_t)tap * layer->in_dim);
}

static struct norm_op layer_norm(const struct pass *pass, int32_t index)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    return (struct norm_op){pass->layers[index].rows, layer->spec.dim, pass->layers[index].z,
                            pass->params + layer->bias_at, pass->moments + layer->moments_at};
}

static struct softmax_op output_softmax(const struct pass *pass)
{
    int32_t last = pass->net->layer_count - 1;
    const struct nnet_layer *layer = &pass->net->layers[last];
    return (struct softmax_op){pass->layers[last].rows, layer->spec.dim, pass->net->classes,
                               pass->layers[last].z, pass->params + layer->bias_at};
}

static void splice_input(struct pass *pass, const int16_t *input)
{
    const struct nnet *net = pass->net;
    const struct layer_spec *spec = &net->layers[0].spec;
    struct splice_op op = {.chunks = pass->chunks,
                           .frames_in = net->left + pass->frames + net->right,
                           .frames_out = pass->layers[0].rows / pass->chunks,
                           .dim = net->layers[0].in_dim,
                           .taps = spec->taps};
    for (int32_t tap = 0; tap < spec->taps; tap++)
        op.shifts[tap] = spec->offsets[tap] - spec->offsets[0];
    pass->backend->ops->splice(pass->backend, &op, input, pass->layers[0].input);
}

static void affine_forward(struct pass *pass, int32_t index)
{
    struct taps taps = layer_taps(pass, index);
    int32_t dim = pass->net->layers[index].spec.dim;
    struct product_op op = {.m = pass->layers[index].rows,
                            .n = dim,
                            .k = taps.in_dim,
                            .lda = taps.in_dim,
                            .ldb = taps.row_length,
                            .ldc = dim,
                            .batch = 1,
                            .transpose_b = true};
    for (int32_t tap = 0; tap < taps.count; tap++, op.accumulate = true)
        pass->backend->ops->product(pass->backend, &op,
                                    real_at(pass, pass->layers[index].input, taps.input_at[tap]),
                                    tap_weights(pass, index, tap), pass->layers[index].z);
}

void pass_forward(struct pass *pass, const int16_t *input, enum pass_moments moments)
{
    struct backend *b = pass->backend;
    int32_t last = pass->net->layer_count - 1;
    splice_input(pass, input);
    for (int32_t i = 0; i < last; i++) {
        struct norm_op norm = layer_norm(pass, i);
        affine_forward(pass, i);
        if (moments == MOMENTS_MEASURED)
            b->ops->norm_measure(b, &norm);
        b->ops->norm_apply(b, &norm, pass->layers[i + 1].input);
    }
    affine_forward(pass, last);
}

void pass_log_posteriors(struct pass *pass, float *out)
{
    struct softmax_op op = output_softmax(pass);
    pass->backend->ops->log_softmax(pass->backend, &op, out);
}

void pass_objective(struct pass *pass, const int32_t *labels)
{
    struct softmax_op op = output_softmax(pass);
    float *bias_gradient = pass->gradient + pass->net->layers[pass->net->layer_count - 1].bias_at;
    pass->backend->ops->cross_entropy(pass->backend, &op, labels, bias_gradient, pass->totals);
}

/* One tap's result is too small to fill a GPU, so evenly spaced taps go as one batch. */
static void weight_gradient(struct pass *pass, int32_t index, const void *z_gradient)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    struct taps taps = layer_taps(pass, index);
    struct product_op op = {.m = layer->spec.dim,
                            .n = taps.in_dim,
                            .k = pass->layers[index].rows,
                            .lda = layer->spec.dim,
                            .ldb = taps.in_dim,
                            .ldc = taps.row_length,
                            .batch = taps.evenly_spaced ? taps.count : 1,
                            .stride_b = taps.input_at[1],
                            .stride_c = taps.in_dim,
                            .transpose_a = true,
                            .float_result = true};
    for (int32_t tap = 0; tap < taps.count; tap += op.batch)
        pass->backend->ops->product(pass->backend, &op, z_gradient,
                                    real_at(pass, pass->layers[index].input, taps.input_at[tap]),
                                    pass->gradient + layer->weights_at +
                                        (int64_t)tap * taps.in_dim);
}

static void input_gradient(struct pass *pass, int32_t index, const void *z_gradient, void *out)
{
    struct backend *b = pass->backend;
    struct taps taps = layer_taps(pass, index);
    int32_t dim = pass->net->layers[index].spec.dim;
    struct product_op op = {.m = pass->layers[index].rows,
                            .n = taps.in_dim,
                            .k = dim,
                            .lda = dim,
                            .ldb = taps.row_length,
                            .ldc = taps.in_dim,
                            .batch = 1};
    /* The first tap overwrites its rows; the others also add to the rows after those. */
    if (taps.count > 1)
        b->ops->zero(b, real_at(pass, out, (int64_t)op.m * op.n),
                     (size_t)taps.input_at[taps.count - 1] * b->ops->real_bytes);
    for (int32_t tap = 0; tap < taps.count; tap++, op.accumulate = true)
        b->ops->product(b, &op, z_gradient, tap_weights(pass, index, tap),
                        real_at(pass, out, taps.input_at[tap]));
}

void pass_backward(struct pass *pass)
{
    int32_t last = pass->net->layer_count - 1;
    const void *z_gradient = pass->layers[last].z;
    for (int32_t i = last; i > 0; i--) {
        void *below = pass->flowing[i % 2];
        struct norm_op norm = layer_norm(pass, i - 1);
        weight_gradient(pass, i, z_gradient);
        input_gradient(pass, i, z_gradient, below);
        pass->backend->ops->norm_backward(pass->backend, &norm, below,
                                          pass->gradient + pass->net->layers[i - 1].bias_at);
        z_gradient = below;
    }
    weight_gradient(pass, 0, z_gradient);
}

int pass_take_totals(struct pass *pass, struct objective_totals *totals, struct error *err)
{
    struct backend *b = pass->backend;
    b->ops->download(b, totals, pass->totals, sizeof *totals);
    b->ops->zero(b, pass->totals, sizeof *totals);
    return b->ops->finish(b, err);
}
