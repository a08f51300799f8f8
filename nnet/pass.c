#include "nnet/pass.h"

#include "base/memory.h"
#include "compute/workspace.h"

static void *real_at(const struct pass *pass, const void *base, int64_t index)
{
    return (char *)base + index * (int64_t)pass->backend->ops->real_bytes;
}

/* The next part of the pass's block. With no block yet, this only counts its bytes. */
static void *reserve(const struct pass *pass, size_t *used, int64_t count, size_t size)
{
    void *part = pass->block ? pass->block + *used : NULL;
    *used += workspace_aligned((size_t)count * size);
    return part;
}

static void lay_out_gradients(struct pass *pass, size_t *used)
{
    const struct nnet *net = pass->net;
    size_t real = pass->backend->ops->real_bytes;
    pass->gradient = reserve(pass, used, net->param_count, sizeof(float));
    pass->gradient_means = reserve(pass, used, net->moment_count, sizeof(float));
    /* Most output gradients are needed only until the next is made, so two buffers take turns. */
    int64_t widest = 0;
    for (int32_t i = 1; i < net->layer_count; i++)
        widest =
            MAX(widest, (int64_t)pass->layers[net->layers[i].source].rows * net->layers[i].in_dim);
    void *shared[2] = {reserve(pass, used, widest, real), reserve(pass, used, widest, real)};
    for (int32_t i = 0, turn = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        struct pass_layer *own = &pass->layers[i];
        if (layer->spec.kind == LAYER_LINEAR || layer->spec.is_branch_point)
            own->output_gradient = reserve(pass, used, (int64_t)own->rows * layer->spec.dim, real);
        else if (layer->spec.kind == LAYER_RELU_BATCHNORM)
            own->output_gradient = shared[turn++ % 2];
        if (layer->spec.height > 0)
            own->weight_gradient = reserve(pass, used, nnet_dense_size(layer), sizeof(float));
        else if (pass->block)
            own->weight_gradient = pass->gradient + layer->weights_at;
        own->z_gradient = layer->spec.kind == LAYER_LINEAR ? own->output_gradient : own->z;
        if (layer->spec.stride > 1)
            own->input_gradient = reserve(pass, used, (int64_t)own->rows_in * layer->in_dim, real);
        else if (i > 0)
            own->input_gradient = pass->layers[layer->source].output_gradient;
    }
}

static size_t lay_out(struct pass *pass, enum pass_purpose purpose)
{
    const struct nnet *net = pass->net;
    size_t real = pass->backend->ops->real_bytes;
    size_t used = 0;
    pass->layer_count = purpose == PASS_TRAIN ? net->layer_count : net->outputs[0] + 1;
    pass->params = reserve(pass, &used, net->param_count, sizeof(float));
    pass->moments = reserve(pass, &used, net->moment_count, sizeof(float));
    pass->working = reserve(pass, &used, net->param_count, real);
    for (int32_t i = 0; i < pass->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        const struct layer_spec *spec = &layer->spec;
        struct pass_layer *own = &pass->layers[i];
        int32_t frames = i == 0 ? net->left + pass->frames + net->right
                                : pass->layers[layer->source].rows / pass->chunks;
        own->rows_in = (frames + spec->stride - 1) / spec->stride * pass->chunks;
        own->rows = own->rows_in - layer_span(spec) / layer->period * pass->chunks;
        int64_t copied_rows = i == 0 ? (int64_t)own->rows * spec->taps : own->rows_in;
        own->input = i == 0 || spec->stride > 1
                         ? reserve(pass, &used, copied_rows * layer->in_dim, real)
                         : pass->layers[layer->source].output;
        if (spec->height > 0)
            own->weights = reserve(pass, &used, nnet_dense_size(layer), real);
        else if (pass->block)
            own->weights = real_at(pass, pass->working, layer->weights_at);
        own->output = own->z = reserve(pass, &used, (int64_t)own->rows * spec->dim, real);
        if (spec->kind == LAYER_RELU_BATCHNORM)
            own->output = reserve(pass, &used, (int64_t)own->rows * spec->dim, real);
    }
    if (purpose == PASS_TRAIN)
        lay_out_gradients(pass, &used);
    return used;
}

size_t pass_bytes(struct backend *backend, const struct nnet *net, int32_t chunks, int32_t frames,
                  enum pass_purpose purpose)
{
    struct pass unplaced = {.backend = backend, .net = net, .chunks = chunks, .frames = frames};
    return lay_out(&unplaced, purpose);
}

void pass_load(struct pass *pass)
{
    const struct nnet *net = pass->net;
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
        pass_load(pass);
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

/* The first layer's input is narrow, so it is spliced on arrival and has one wide tap. */
static struct taps_op layer_taps(const struct pass *pass, int32_t index)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    struct taps_op op = {.rows = pass->layers[index].rows,
                         .rows_in = index == 0 ? pass->layers[0].rows : pass->layers[index].rows_in,
                         .in_dim = layer->in_dim * (index == 0 ? layer->spec.taps : 1),
                         .out_dim = layer->spec.dim,
                         .taps = index == 0 ? 1 : layer->spec.taps,
                         .weights = pass->layers[index].weights};
    for (int32_t tap = 0; tap < op.taps; tap++)
        op.shifts[tap] =
            (layer->spec.offsets[tap] - layer->spec.offsets[0]) / layer->period * pass->chunks;
    return op;
}

static struct norm_op layer_norm(const struct pass *pass, int32_t index)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    const struct pass_layer *own = &pass->layers[index];
    float *bias = pass->params + layer->bias_at;
    float *moments = pass->moments + layer->moments_at;
    float *means = pass->gradient_means ? pass->gradient_means + layer->moments_at : NULL;
    return (struct norm_op){
        own->rows,     layer->spec.dim, own->z,
        bias,          moments,         means,
        pass->dropout, (uint32_t)index, pass->drops_by_chunk ? pass->chunks : own->rows};
}

struct softmax_op pass_output(const struct pass *pass, int32_t output)
{
    const struct nnet_layer *layer = &pass->net->layers[pass->net->outputs[output]];
    const struct pass_layer *own = &pass->layers[pass->net->outputs[output]];
    float *bias = pass->params + layer->bias_at;
    float *gradient = pass->gradient ? pass->gradient + layer->bias_at : NULL;
    return (struct softmax_op){own->rows, layer->spec.dim, layer->classes, own->z, bias, gradient};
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

/* Some of a layer's units, and the inputs that they read. */
struct band {
    int32_t first_unit, units, first_input, inputs;
};

/* A CPU takes a convolution one height at a time, and so skips the zeros of its weights. A GPU is
 * faster with one wide product. The first layer's taps are spliced, which parts its windows. */
static int32_t band_count(const struct pass *pass, int32_t index)
{
    bool is_whole = index == 0 || pass->backend->has_own_memory;
    return is_whole ? 1 : MAX(pass->net->layers[index].spec.height, 1);
}

static struct band band_of(const struct pass *pass, int32_t index, const struct taps_op *taps,
                           int32_t h)
{
    if (band_count(pass, index) == 1)
        return (struct band){0, taps->out_dim, 0, taps->in_dim};
    const struct convolution *c = &pass->net->layers[index].convolution;
    int32_t first = convolution_first_column(c, h);
    int32_t end = MIN(first + convolution_window(c) * c->filters_in, c->in_dim);
    return (struct band){h * c->filters, c->filters, MAX(first, 0), end - MAX(first, 0)};
}

/* Where a band's weights for one tap start. */
static int64_t band_weights_at(const struct taps_op *taps, struct band band, int32_t tap)
{
    return ((int64_t)band.first_unit * taps->taps + tap) * taps->in_dim + band.first_input;
}

static void *band_input(const struct pass *pass, const void *x, const struct taps_op *taps,
                        struct band band, int32_t tap)
{
    return real_at(pass, x, (int64_t)taps->shifts[tap] * taps->in_dim + band.first_input);
}

/* A layer's affine map, or backward its transpose, from z's gradient to the input's. It `adds` to
 * the result or sets it. Returns whether it also measured it for `norm`, which may be NULL. */
static bool apply_taps(struct pass *pass, int32_t index, bool is_backward, bool adds,
                       const struct norm_op *norm)
{
    struct backend *b = pass->backend;
    const struct pass_layer *own = &pass->layers[index];
    struct taps_op taps = layer_taps(pass, index);
    void *x = is_backward ? own->input_gradient : own->input;
    void *z = is_backward ? own->z_gradient : own->z;
    if (!adds && b->ops->taps_forward &&
        (is_backward ? b->ops->taps_backward(b, &taps, z, x, norm)
                     : b->ops->taps_forward(b, &taps, x, z, norm)))
        return norm != NULL;
    /* Backward, the first tap overwrites its rows; the others also add to the rows after those.
     * Bands overlap there, so all of theirs add. */
    int32_t bands = band_count(pass, index);
    int32_t overwritten = is_backward && bands > 1 && !adds ? 0 : own->rows;
    if (is_backward)
        b->ops->zero(b, real_at(pass, x, (int64_t)overwritten * taps.in_dim),
                     (size_t)(own->rows_in - overwritten) * (size_t)taps.in_dim *
                         b->ops->real_bytes);
    for (int32_t h = 0; h < bands; h++) {
        struct band band = band_of(pass, index, &taps, h);
        struct product_op op = is_backward
                                   ? dense_product(taps.rows, band.inputs, band.units, false, false)
                                   : dense_product(taps.rows, band.units, band.inputs, false, true);
        op.lda = is_backward ? taps.out_dim : taps.in_dim;
        op.ldb = taps.taps * taps.in_dim;
        op.ldc = is_backward ? taps.in_dim : taps.out_dim;
        op.accumulate = adds || overwritten == 0;
        op.is_tuned = pass->gradient != NULL; /* tuning takes longer than inference would gain */
        void *units = real_at(pass, z, band.first_unit);
        for (int32_t tap = 0; tap < taps.taps; tap++, op.accumulate = true) {
            void *inputs = band_input(pass, x, &taps, band, tap);
            b->ops->product(b, &op, is_backward ? units : inputs,
                            real_at(pass, taps.weights, band_weights_at(&taps, band, tap)),
                            is_backward ? inputs : units);
        }
    }
    return false;
}

/* Adds a layer's bypass to its output; or, backward, its output's gradient to its source's. */
static void add_bypass(struct pass *pass, int32_t index, bool is_backward)
{
    const struct layer_spec *spec = &pass->net->layers[index].spec;
    const struct pass_layer *own = &pass->layers[index];
    int32_t shift = 0;
    const struct pass_layer *source = &pass->layers[nnet_bypass_source(pass->net, index, &shift)];
    void *below = real_at(pass, is_backward ? source->input_gradient : source->input,
                          (int64_t)shift * pass->chunks * spec->dim);
    struct add_op op = {
        .rows = 1, .columns = (int64_t)own->rows * spec->dim, .scale = spec->bypass};
    pass->backend->ops->add_scaled(pass->backend, &op, is_backward ? own->output_gradient : below,
                                   is_backward ? below : own->output);
}

/* Copies every stride-th frame of the source's output to a layer's input; or, backward, spreads
 * the input's gradient over the source's. The layer itself then needs no stride. */
static void subsample(struct pass *pass, int32_t index, bool is_backward)
{
    struct backend *b = pass->backend;
    const struct nnet_layer *layer = &pass->net->layers[index];
    const struct pass_layer *own = &pass->layers[index];
    const struct pass_layer *source = &pass->layers[layer->source];
    int64_t frame = (int64_t)pass->chunks * layer->in_dim;
    struct add_op op = {own->rows_in / pass->chunks, frame, frame, frame, 1};
    *(is_backward ? &op.target_stride : &op.source_stride) *= layer->spec.stride;
    void *target = is_backward ? source->output_gradient : own->input;
    size_t rows = (size_t)(is_backward ? source->rows : own->rows_in);
    b->ops->zero(b, target, rows * (size_t)layer->in_dim * b->ops->real_bytes);
    b->ops->add_scaled(b, &op, is_backward ? own->input_gradient : source->output, target);
}

void pass_forward(struct pass *pass, const int16_t *input, enum pass_moments moments)
{
    splice_input(pass, input);
    for (int32_t i = 0; i < pass->layer_count; i++) {
        const struct nnet_layer *layer = &pass->net->layers[i];
        const struct layer_spec *spec = &layer->spec;
        bool has_norm = spec->kind == LAYER_RELU_BATCHNORM;
        struct norm_op norm = layer_norm(pass, i);
        if (spec->height > 0)
            pass->backend->ops->spread(pass->backend, &layer->convolution,
                                       real_at(pass, pass->working, layer->weights_at),
                                       pass->layers[i].weights);
        if (spec->stride > 1)
            subsample(pass, i, false);
        bool measures = has_norm && moments == MOMENTS_MEASURED;
        if (!apply_taps(pass, i, false, false, measures ? &norm : NULL) && measures)
            pass->backend->ops->norm_measure(pass->backend, &norm);
        if (has_norm)
            pass->backend->ops->norm_apply(pass->backend, &norm, pass->layers[i].output);
        if (spec->bypass > 0)
            add_bypass(pass, i, false);
    }
}

void pass_log_posteriors(struct pass *pass, float *out)
{
    struct softmax_op op = pass_output(pass, 0);
    pass->backend->ops->log_softmax(pass->backend, &op, out);
}

/* One tap's result is too small to fill a GPU, so evenly spaced taps go as one batch. Nothing waits
 * for it before the update. */
static void weight_gradient(struct pass *pass, int32_t index)
{
    struct taps_op taps = layer_taps(pass, index);
    bool is_even = true;
    for (int32_t tap = 1; tap < taps.taps; tap++)
        is_even &= taps.shifts[tap] == tap * taps.shifts[1];
    const struct pass_layer *own = &pass->layers[index];
    for (int32_t h = 0; h < band_count(pass, index); h++) {
        struct band band = band_of(pass, index, &taps, h);
        struct product_op op = dense_product(band.units, band.inputs, taps.rows, true, false);
        op.lda = taps.out_dim;
        op.ldb = taps.in_dim;
        op.ldc = taps.taps * taps.in_dim;
        op.batch = is_even ? taps.taps : 1;
        op.stride_b = (int64_t)taps.shifts[1] * taps.in_dim;
        op.stride_c = taps.in_dim;
        op.float_result = op.is_tuned = true;
        for (int32_t tap = 0; tap < taps.taps; tap += op.batch)
            pass->backend->ops->product_async(
                pass->backend, &op, real_at(pass, own->z_gradient, band.first_unit),
                band_input(pass, own->input, &taps, band, tap),
                own->weight_gradient + band_weights_at(&taps, band, tap));
    }
}

/* Passes a layer's gradient to its source. Returns whether that has its gradient's means too. */
static bool input_gradient(struct pass *pass, int32_t index)
{
    const struct nnet *net = pass->net;
    const struct nnet_layer *layer = &net->layers[index];
    const struct layer_spec *source = &net->layers[layer->source].spec;
    int32_t above = index + (layer->spec.kind == LAYER_LINEAR);
    bool has_bypass = net->layers[above].spec.bypass > 0 && layer[-1].spec.kind != LAYER_LINEAR;
    /* The last head sets the branch point's gradient, and the others add to it. */
    bool is_shared = source->is_branch_point && net->output_count > 1;
    bool adds = is_shared && index <= net->outputs[net->output_count - 2];
    bool is_whole = !is_shared && !has_bypass && layer->spec.stride == 1;
    struct norm_op norm = layer_norm(pass, layer->source);
    bool can_measure = is_whole && source->kind == LAYER_RELU_BATCHNORM && !norm.dropout;
    bool is_measured = apply_taps(pass, index, true, adds, can_measure ? &norm : NULL);
    if (has_bypass)
        add_bypass(pass, above, true);
    if (layer->spec.stride > 1)
        subsample(pass, index, true);
    return is_measured;
}

void pass_backward(struct pass *pass)
{
    struct backend *b = pass->backend;
    bool is_measured = false;
    for (int32_t i = pass->layer_count - 1; i >= 0; i--) {
        const struct nnet_layer *layer = &pass->net->layers[i];
        if (layer->spec.kind == LAYER_RELU_BATCHNORM) {
            struct norm_op norm = layer_norm(pass, i);
            const void *gradient = pass->layers[i].output_gradient;
            if (!is_measured)
                b->ops->norm_measure_gradient(b, &norm, gradient);
            b->ops->norm_backward(b, &norm, gradient, pass->gradient + layer->bias_at);
        }
        weight_gradient(pass, i);
        is_measured = i > 0 && input_gradient(pass, i);
    }
    b->ops->join_async(b);
    for (int32_t i = 0; i < pass->layer_count; i++) {
        const struct nnet_layer *layer = &pass->net->layers[i];
        if (layer->spec.height > 0)
            b->ops->fold(b, &layer->convolution, pass->layers[i].weight_gradient,
                         pass->gradient + layer->weights_at);
    }
}
