#include "nnet/pass.h"

#include "base/memory.h"
#include "compute/workspace.h"

static void *real_at(const struct pass *pass, void *base, int64_t index)
{
    return (char *)base + index * (int64_t)pass->backend->ops->real_bytes;
}

/* With no block yet, this only counts. */
static void *carve(const struct pass *pass, size_t *used, int64_t count, size_t size)
{
    void *part = pass->block ? pass->block + *used : NULL;
    *used += workspace_aligned((size_t)count * size);
    return part;
}

static size_t lay_out(struct pass *pass, enum pass_purpose purpose)
{
    const struct nnet *net = pass->net;
    size_t real = pass->backend->ops->real_bytes;
    size_t used = 0;
    pass->params = carve(pass, &used, net->param_count, sizeof(float));
    pass->moments = carve(pass, &used, net->moment_count, sizeof(float));
    pass->working = carve(pass, &used, net->param_count, real);
    int64_t rows = (int64_t)(net->left + pass->frames + net->right) * pass->chunks;
    int64_t widest = 0;
    for (int32_t i = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        int64_t rows_out = rows - (int64_t)layer_span(&layer->spec) * pass->chunks;
        int64_t inputs = (i == 0 ? rows_out * layer->spec.taps : rows) * layer->in_dim;
        pass->layers[i].rows = (int32_t)rows_out;
        pass->layers[i].input = i > 0 && layer[-1].spec.is_linear
                                    ? pass->layers[i - 1].z
                                    : carve(pass, &used, inputs, real);
        pass->layers[i].z_gradient = pass->layers[i].z =
            carve(pass, &used, rows_out * layer->spec.dim, real);
        if (layer->spec.is_linear && purpose == PASS_TRAIN)
            pass->layers[i].z_gradient = carve(pass, &used, rows_out * layer->spec.dim, real);
        widest = i == 0 ? 0 : MAX(widest, inputs);
        rows = rows_out;
    }
    if (purpose == PASS_TRAIN) {
        pass->gradient = carve(pass, &used, net->param_count, sizeof(float));
        pass->gradient_means = carve(pass, &used, net->moment_count, sizeof(float));
        pass->flowing[0] = carve(pass, &used, widest, real);
        pass->flowing[1] = carve(pass, &used, widest, real);
        pass->totals = carve(pass, &used, 1, sizeof *pass->totals);
    }
    return used;
}

size_t pass_bytes(struct backend *backend, const struct nnet *net, int32_t chunks, int32_t frames,
                  enum pass_purpose purpose)
{
    return lay_out(
        &(struct pass){.backend = backend, .net = net, .chunks = chunks, .frames = frames},
        purpose);
}

void pass_load(struct pass *pass, const struct nnet *net)
{
    struct backend *b = pass->backend;
    b->ops->upload(b, pass->params, net->params, (size_t)net->param_count * sizeof(float));
    b->ops->upload(b, pass->moments, net->moments, (size_t)net->moment_count * sizeof(float));
    b->ops->to_real(b, pass->params, net->param_count, pass->working);
}

struct pass *pass_new(struct backend *backend, const struct nnet *net, int32_t chunks,
                      int32_t frames, enum pass_purpose purpose, struct error *err)
{
    struct pass *pass = mem_alloc(1, sizeof *pass);
    *pass = (struct pass){.backend = backend, .net = net, .chunks = chunks, .frames = frames};
    pass->block = backend->ops->alloc(backend, lay_out(pass, purpose));
    if (pass->block) {
        lay_out(pass, purpose);
        pass_load(pass, net);
    }
    if (backend->ops->finish(backend, err) == 0)
        return pass;
    pass_free(pass);
    return NULL;
}

void pass_free(struct pass *pass)
{
    if (pass)
        pass->backend->ops->release(pass->backend, pass->block);
    free(pass);
}

size_t pass_chunk_values(const struct pass *pass)
{
    const struct nnet *net = pass->net;
    return (size_t)(net->left + pass->frames + net->right) * (size_t)net->layers[0].in_dim;
}

/* The first layer's input is narrow, so it is spliced on arrival and has one wide tap. */
static struct taps_op layer_taps(const struct pass *pass, int32_t index)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    struct taps_op op = {.rows = pass->layers[index].rows,
                         .rows_in = pass->layers[MAX(index - 1, 0)].rows,
                         .in_dim = layer->in_dim * (index == 0 ? layer->spec.taps : 1),
                         .out_dim = layer->spec.dim,
                         .taps = index == 0 ? 1 : layer->spec.taps,
                         .weights = real_at(pass, pass->working, layer->weights_at)};
    for (int32_t tap = 0; tap < op.taps; tap++)
        op.shifts[tap] = (layer->spec.offsets[tap] - layer->spec.offsets[0]) * pass->chunks;
    return op;
}

static void *tap_weights(const struct pass *pass, const struct taps_op *op, int32_t tap)
{
    return real_at(pass, (void *)op->weights, (int64_t)tap * op->in_dim);
}

static void *tap_input(const struct pass *pass, const struct taps_op *op, void *input, int32_t tap)
{
    return real_at(pass, input, (int64_t)op->shifts[tap] * op->in_dim);
}

static struct norm_op layer_norm(const struct pass *pass, int32_t index)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    return (struct norm_op){pass->layers[index].rows,
                            layer->spec.dim,
                            pass->layers[index].z,
                            pass->params + layer->bias_at,
                            pass->moments + layer->moments_at,
                            pass->gradient_means ? pass->gradient_means + layer->moments_at : NULL,
                            pass->dropout,
                            (uint32_t)index};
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

/* `measured` may be NULL. */
static void affine_forward(struct pass *pass, int32_t index, const struct norm_op *measured)
{
    struct backend *b = pass->backend;
    struct taps_op taps = layer_taps(pass, index);
    void *input = pass->layers[index].input;
    if (b->ops->taps_forward &&
        b->ops->taps_forward(b, &taps, input, pass->layers[index].z, measured))
        return;
    struct product_op op = {.m = taps.rows,
                            .n = taps.out_dim,
                            .k = taps.in_dim,
                            .lda = taps.in_dim,
                            .ldb = taps.taps * taps.in_dim,
                            .ldc = taps.out_dim,
                            .batch = 1,
                            .transpose_b = true,
                            /* Tuning takes longer than scoring would gain. */
                            .is_tuned = pass->gradient != NULL};
    for (int32_t tap = 0; tap < taps.taps; tap++, op.accumulate = true)
        b->ops->product(b, &op, tap_input(pass, &taps, input, tap), tap_weights(pass, &taps, tap),
                        pass->layers[index].z);
    if (measured)
        b->ops->norm_measure(b, measured);
}

/* The part of a bypass's source, or of its gradient, that lines up with the layer's output. */
static void *bypassed(const struct pass *pass, int32_t index, void *gradient)
{
    int32_t shift = 0;
    int32_t source = nnet_bypass_source(pass->net, index, &shift);
    return real_at(pass, gradient ? gradient : pass->layers[source].input,
                   (int64_t)shift * pass->chunks * pass->net->layers[index].spec.dim);
}

static void add_bypass(struct pass *pass, int32_t index, const void *source, void *target)
{
    const struct layer_spec *spec = &pass->net->layers[index].spec;
    pass->backend->ops->add_scaled(pass->backend, source, spec->bypass,
                                   (int64_t)pass->layers[index].rows * spec->dim, target);
}

void pass_forward(struct pass *pass, const int16_t *input, enum pass_moments moments)
{
    struct backend *b = pass->backend;
    int32_t last = pass->net->layer_count - 1;
    splice_input(pass, input);
    for (int32_t i = 0; i < last; i++) {
        const struct layer_spec *spec = &pass->net->layers[i].spec;
        struct norm_op norm = layer_norm(pass, i);
        affine_forward(pass, i, moments == MOMENTS_MEASURED && !spec->is_linear ? &norm : NULL);
        if (!spec->is_linear)
            b->ops->norm_apply(b, &norm, pass->layers[i + 1].input);
        if (spec->bypass > 0)
            add_bypass(pass, i, bypassed(pass, i, NULL), pass->layers[i + 1].input);
    }
    affine_forward(pass, last, NULL);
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

/* One tap's result is too small to fill a GPU, so evenly spaced taps go as one batch. Nothing waits
 * for it before the update. */
static void weight_gradient(struct pass *pass, int32_t index)
{
    struct taps_op taps = layer_taps(pass, index);
    bool is_even = true;
    for (int32_t tap = 1; tap < taps.taps; tap++)
        is_even &= taps.shifts[tap] == tap * taps.shifts[1];
    struct product_op op = {.m = taps.out_dim,
                            .n = taps.in_dim,
                            .k = taps.rows,
                            .lda = taps.out_dim,
                            .ldb = taps.in_dim,
                            .ldc = taps.taps * taps.in_dim,
                            .batch = is_even ? taps.taps : 1,
                            .stride_b = (int64_t)taps.shifts[1] * taps.in_dim,
                            .stride_c = taps.in_dim,
                            .transpose_a = true,
                            .float_result = true,
                            .is_tuned = true};
    for (int32_t tap = 0; tap < taps.taps; tap += op.batch)
        pass->backend->ops->product_aside(pass->backend, &op, pass->layers[index].z_gradient,
                                          tap_input(pass, &taps, pass->layers[index].input, tap),
                                          pass->gradient + pass->net->layers[index].weights_at +
                                              (int64_t)tap * taps.in_dim);
}

/* Returns whether it has also measured the result for `measured`, which may be NULL. */
static bool input_gradient(struct pass *pass, int32_t index, void *out,
                           const struct norm_op *measured)
{
    struct backend *b = pass->backend;
    struct taps_op taps = layer_taps(pass, index);
    const void *z_gradient = pass->layers[index].z_gradient;
    if (b->ops->taps_backward && b->ops->taps_backward(b, &taps, z_gradient, out, measured))
        return measured != NULL;
    struct product_op op = {.m = taps.rows,
                            .n = taps.in_dim,
                            .k = taps.out_dim,
                            .lda = taps.out_dim,
                            .ldb = taps.taps * taps.in_dim,
                            .ldc = taps.in_dim,
                            .batch = 1,
                            .is_tuned = true};
    /* The first tap overwrites its rows; the others also add to the rows after those. */
    b->ops->zero(b, real_at(pass, out, (int64_t)op.m * op.n),
                 (size_t)(taps.rows_in - taps.rows) * (size_t)op.n * b->ops->real_bytes);
    for (int32_t tap = 0; tap < taps.taps; tap++, op.accumulate = true)
        b->ops->product(b, &op, z_gradient, tap_weights(pass, &taps, tap),
                        tap_input(pass, &taps, out, tap));
    return false;
}

void pass_backward(struct pass *pass)
{
    struct backend *b = pass->backend;
    const struct nnet_layer *layers = pass->net->layers;
    int turn = 0;
    for (int32_t i = pass->net->layer_count - 1; i > 0; i--) {
        weight_gradient(pass, i);
        if (layers[i - 1].spec.is_linear) {
            input_gradient(pass, i, pass->layers[i - 1].z_gradient, NULL);
            continue;
        }
        int32_t above = i + layers[i].spec.is_linear;
        bool has_bypass = layers[above].spec.bypass > 0;
        struct norm_op norm = layer_norm(pass, i - 1);
        turn = 1 - turn;
        void *below = pass->flowing[turn];
        bool is_measured =
            input_gradient(pass, i, below, has_bypass || norm.dropout ? NULL : &norm);
        if (has_bypass)
            add_bypass(pass, above, pass->flowing[1 - turn], bypassed(pass, above, below));
        if (!is_measured)
            b->ops->norm_measure_gradient(b, &norm, below);
        b->ops->norm_backward(b, &norm, below, pass->gradient + layers[i - 1].bias_at);
    }
    weight_gradient(pass, 0);
    b->ops->rejoin(b);
}

int pass_take_totals(struct pass *pass, struct objective_totals *totals, struct error *err)
{
    struct backend *b = pass->backend;
    b->ops->download(b, totals, pass->totals, sizeof *totals);
    b->ops->zero(b, pass->totals, sizeof *totals);
    return b->ops->finish(b, err);
}
