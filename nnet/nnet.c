#include "nnet/nnet.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "compute/cpu/vector.h"

/* One stored word has a layer's kind, then a bit for the branch point, then its stride less 1, and
 * then its height. */
enum {
    STORED_BRANCH_POINT = 4,
    STORED_STRIDE = 8,
    STORED_HEIGHT = STORED_STRIDE * NNET_STRIDE_MAX
};
/* A convolution's reach over the features' bands, and over another convolution's heights. */
enum { FEATURE_REACH = 2, HIDDEN_REACH = 1 };

int32_t nnet_round_width(int32_t width)
{
    return (width + BACKEND_WIDTH_MULTIPLE - 1) / BACKEND_WIDTH_MULTIPLE * BACKEND_WIDTH_MULTIPLE;
}

int32_t nnet_output_frames(const struct nnet *net, int32_t frames)
{
    return (frames + net->subsampling - 1) / net->subsampling;
}

/* The bottleneck takes the offsets up to 0, and the layer above it those from 0. */
int32_t layers_append(struct layer_spec *specs, int32_t count, struct layer_spec spec,
                      int32_t bottleneck)
{
    if (bottleneck > 0) {
        struct layer_spec linear = {.dim = bottleneck, .kind = LAYER_LINEAR, .stride = spec.stride};
        struct layer_spec whole = spec;
        spec.taps = spec.stride = 0;
        for (int32_t tap = 0; tap < whole.taps; tap++) {
            if (whole.offsets[tap] <= 0)
                linear.offsets[linear.taps++] = whole.offsets[tap];
            if (whole.offsets[tap] >= 0)
                spec.offsets[spec.taps++] = whole.offsets[tap];
        }
        specs[count++] = linear;
    }
    specs[count] = spec;
    return count + 1;
}

int32_t layer_span(const struct layer_spec *spec)
{
    return spec->offsets[spec->taps - 1] - spec->offsets[0];
}

void nnet_context(const struct layer_spec *specs, int32_t count, int32_t *left, int32_t *right)
{
    *left = *right = 0;
    for (int32_t i = 0; i < count; i++) {
        *left -= specs[i].offsets[0];
        *right += specs[i].offsets[specs[i].taps - 1];
    }
}

int32_t nnet_bypass_source(const struct nnet *net, int32_t layer, int32_t *shift)
{
    int32_t source = layer - (layer > 0 && net->layers[layer - 1].spec.kind == LAYER_LINEAR);
    *shift = 0;
    for (int32_t i = source; i <= layer; i++)
        *shift -= net->layers[i].spec.offsets[0] / net->layers[i].period;
    return source;
}

static bool can_bypass(const struct nnet *net, int32_t index)
{
    const struct nnet_layer *layer = &net->layers[index];
    int32_t shift = 0;
    const struct nnet_layer *source = &net->layers[nnet_bypass_source(net, index, &shift)];
    int32_t span = layer_span(&layer->spec) + (source < layer ? layer_span(&source->spec) : 0);
    return source > net->layers && layer->spec.kind == LAYER_RELU_BATCHNORM &&
           source->in_dim == layer->spec.dim && source->period == layer->period && shift >= 0 &&
           shift <= span / layer->period;
}

/* Whether the newest layer can follow those before it. */
static bool is_valid_layer(const struct nnet *net, int32_t index, bool is_in_head)
{
    const struct layer_spec *spec = &net->layers[index].spec;
    bool is_valid = net->subsampling <= NNET_STRIDE_MAX;
    for (int32_t tap = 0; tap < spec->taps; tap++)
        is_valid &= spec->offsets[tap] % net->subsampling == 0;
    if (index == 0)
        is_valid &= spec->kind == LAYER_RELU_BATCHNORM && spec->stride == 1;
    else if (spec->kind == LAYER_LINEAR)
        is_valid &= net->layers[index - 1].spec.kind != LAYER_LINEAR;
    if (is_in_head || spec->kind == LAYER_OUTPUT)
        is_valid &=
            spec->taps == 1 && spec->offsets[0] == 0 && spec->stride == 1 && !spec->is_branch_point;
    return is_valid && (spec->bypass == 0 || can_bypass(net, index));
}

/* False if the layer cannot be one. */
static bool lay_out_convolution(const struct nnet *net, struct nnet_layer *layer)
{
    const struct layer_spec *spec = &layer->spec;
    bool is_first = layer->source < 0;
    int32_t below = is_first ? net->inputs : net->layers[layer->source].spec.height;
    if (below == 0 || spec->kind != LAYER_RELU_BATCHNORM ||
        spec->dim % (spec->height * BACKEND_WIDTH_MULTIPLE) != 0)
        return false;
    layer->convolution = (struct convolution){.height_in = below,
                                              .filters_in = is_first ? 1 : layer->in_dim / below,
                                              .in_dim = layer->in_dim,
                                              .height = spec->height,
                                              .filters = spec->dim / spec->height,
                                              .taps = spec->taps,
                                              .stride = (below + spec->height - 1) / spec->height,
                                              .reach = is_first ? FEATURE_REACH : HIDDEN_REACH};
    return (spec->height - 1) * layer->convolution.stride < below;
}

int64_t nnet_dense_size(const struct nnet_layer *layer)
{
    return (int64_t)layer->spec.dim * layer->spec.taps * layer->in_dim;
}

/* Sets everything but the two blocks of numbers. False if the layers make no network. */
static bool lay_out(struct nnet *net, int32_t inputs, const struct layer_spec *specs, int32_t count)
{
    *net = (struct nnet){.inputs = inputs, .subsampling = 1, .layer_count = count};
    nnet_context(specs, count, &net->left, &net->right);
    int32_t branch_point = -1;
    for (int32_t i = 0; i < count; i++) {
        struct nnet_layer *layer = &net->layers[i];
        struct layer_spec *spec = &layer->spec;
        *layer = (struct nnet_layer){.spec = specs[i], .classes = specs[i].dim};
        spec->dim = nnet_round_width(spec->dim);
        spec->stride = MAX(spec->stride, 1);
        layer->source = i > 0 && specs[i - 1].kind == LAYER_OUTPUT ? branch_point : i - 1;
        layer->period = net->subsampling *= spec->stride;
        layer->in_dim = nnet_round_width(layer->source < 0 ? inputs : specs[layer->source].dim);
        if (spec->height > 0 && !lay_out_convolution(net, layer))
            return false;
        layer->weights_at = net->param_count;
        layer->bias_at =
            layer->weights_at + (spec->height > 0 ? convolution_kernel_size(&layer->convolution)
                                                  : nnet_dense_size(layer));
        layer->end_at = layer->bias_at + (spec->kind == LAYER_LINEAR ? 0 : spec->dim);
        layer->moments_at = net->moment_count;
        net->param_count = layer->end_at;
        net->moment_count += spec->kind == LAYER_RELU_BATCHNORM ? 2 * spec->dim : 0;
        if ((i > 0 && layer->source < 0) || net->output_count == NNET_OUTPUTS_MAX ||
            !is_valid_layer(net, i, branch_point >= 0))
            return false;
        branch_point = spec->is_branch_point ? i : branch_point;
        if (spec->kind == LAYER_OUTPUT)
            net->outputs[net->output_count++] = i;
    }
    net->classes = specs[net->outputs[0]].dim;
    return specs[count - 1].kind == LAYER_OUTPUT;
}

struct nnet *nnet_new(int32_t inputs, const struct layer_spec *specs, int32_t count,
                      double range_min, uint64_t seed)
{
    struct nnet shape;
    if (!lay_out(&shape, inputs, specs, count))
        return NULL;
    struct nnet *net = mem_copy(&shape, 1, sizeof shape);
    net->params = mem_alloc((size_t)net->param_count, sizeof(float));
    net->moments = mem_alloc((size_t)net->moment_count, sizeof(float));
    struct rng rng = rng_stream(seed, 0);
    for (const struct nnet_layer *layer = net->layers; layer < net->layers + count; layer++) {
        const struct layer_spec *spec = &layer->spec;
        double limit = sqrt(3.0 / (spec->taps * layer->in_dim));
        limit = spec->kind == LAYER_OUTPUT ? 0.1 * limit : MAX(limit, range_min);
        for (int64_t at = layer->weights_at; at < layer->bias_at; at++)
            net->params[at] = (float)(limit * (2 * rng_uniform(&rng) - 1));
        for (int32_t unit = 0; spec->kind == LAYER_RELU_BATCHNORM && unit < spec->dim; unit++)
            net->moments[layer->moments_at + spec->dim + unit] = 1;
    }
    return net;
}

struct nnet *nnet_of_output(const struct nnet *net, int32_t output)
{
    int32_t count = 0;
    for (int32_t i = net->outputs[output]; i >= 0; i = net->layers[i].source)
        count++;
    struct layer_spec specs[NNET_LAYERS_MAX] = {0};
    for (int32_t i = net->outputs[output], at = count - 1; i >= 0;
         i = net->layers[i].source, at--) {
        specs[at] = net->layers[i].spec;
        specs[at].dim = net->layers[i].classes;
    }
    struct nnet *made = mem_alloc(1, sizeof *made);
    lay_out(made, net->inputs, specs, count);
    made->params = mem_alloc((size_t)made->param_count, sizeof(float));
    made->moments = mem_alloc((size_t)made->moment_count, sizeof(float));
    for (int32_t i = net->outputs[output], at = count - 1; i >= 0;
         i = net->layers[i].source, at--) {
        const struct nnet_layer *from = &net->layers[i];
        memcpy(made->params + made->layers[at].weights_at, net->params + from->weights_at,
               (size_t)(from->end_at - from->weights_at) * sizeof(float));
        if (from->spec.kind == LAYER_RELU_BATCHNORM)
            memcpy(made->moments + made->layers[at].moments_at, net->moments + from->moments_at,
                   2 * (size_t)from->spec.dim * sizeof(float));
    }
    return made;
}

void nnet_free(struct nnet *net)
{
    if (!net)
        return;
    free(net->params);
    free(net->moments);
    free(net);
}

float *nnet_dense_weights(const struct nnet_layer *layer, const float *params)
{
    size_t count = (size_t)nnet_dense_size(layer);
    if (layer->spec.height == 0)
        return mem_copy(params + layer->weights_at, count, sizeof *params);
    float *dense = mem_alloc(count, sizeof *dense);
    convolution_spread(&layer->convolution, params + layer->weights_at, dense);
    return dense;
}

/* Of the last layer, an output, only the classes are stored. */
void nnet_write(const struct nnet *net, struct buffer *out)
{
    put_i32(out, net->inputs);
    put_i32(out, net->layers[net->layer_count - 1].classes);
    put_i32(out, net->layer_count - 1);
    for (int32_t i = 0; i + 1 < net->layer_count; i++) {
        const struct layer_spec *spec = &net->layers[i].spec;
        put_i32(out, spec->kind == LAYER_OUTPUT ? net->layers[i].classes : spec->dim);
        put_i32(out, spec->taps);
        buffer_add(out, spec->offsets, (size_t)spec->taps * sizeof *spec->offsets);
        put_i32(out, (int32_t)spec->kind + STORED_BRANCH_POINT * spec->is_branch_point +
                         STORED_STRIDE * (spec->stride - 1) + STORED_HEIGHT * spec->height);
        put_f64(out, spec->bypass);
    }
    put_array(out, net->params, (size_t)net->param_count, sizeof(float));
    put_array(out, net->moments, (size_t)net->moment_count, sizeof(float));
}

struct nnet *nnet_read(struct reader *in)
{
    int32_t inputs = get_bounded(in, 1, NNET_DIM_MAX);
    int32_t classes = get_bounded(in, 1, NNET_DIM_MAX);
    int32_t last = get_bounded(in, 1, NNET_LAYERS_MAX - 1);
    struct layer_spec specs[NNET_LAYERS_MAX] = {0};
    specs[last] = (struct layer_spec){.dim = classes, .taps = 1, .kind = LAYER_OUTPUT};
    for (struct layer_spec *spec = specs; spec < specs + last; spec++) {
        spec->dim = get_bounded(in, 1, NNET_DIM_MAX);
        spec->taps = get_bounded(in, 1, TAPS_MAX);
        for (int32_t tap = 0; tap < spec->taps; tap++)
            spec->offsets[tap] = get_bounded(
                in, tap ? spec->offsets[tap - 1] + 1 : -NNET_OFFSET_MAX, NNET_OFFSET_MAX);
        int32_t word = get_bounded(in, 0, STORED_HEIGHT * spec->dim);
        spec->kind = (enum layer_kind)(word % STORED_BRANCH_POINT);
        spec->is_branch_point = word & STORED_BRANCH_POINT;
        spec->stride = word % STORED_HEIGHT / STORED_STRIDE + 1;
        spec->height = word / STORED_HEIGHT;
        double bypass = get_f64(in);
        if (reader_require(in, bypass >= 0 && bypass <= 1 && spec->kind <= LAYER_OUTPUT))
            spec->bypass = (float)bypass;
    }
    struct nnet net;
    reader_require(in, lay_out(&net, inputs, specs, last + 1));
    const float *params = get_array(in, (size_t)net.param_count, sizeof(float));
    const float *moments = get_array(in, (size_t)net.moment_count, sizeof(float));
    if (in->failed)
        return NULL;
    net.params = mem_copy(params, (size_t)net.param_count, sizeof(float));
    net.moments = mem_copy(moments, (size_t)net.moment_count, sizeof(float));
    return mem_copy(&net, 1, sizeof net);
}

VECTORISED void nnet_quantise(const float *features, int32_t frames, int32_t dim, int16_t *out)
{
    int32_t width = nnet_round_width(dim);
    for (int32_t t = 0; t < frames; t++, features += dim, out += width) {
        for (int32_t i = 0; i < dim; i++) {
            float scaled = features[i] * INPUT_SCALE;
            out[i] = (int16_t)rintf(CLAMP(scaled, -32767.0F, 32767.0F));
        }
        for (int32_t i = dim; i < width; i++)
            out[i] = 0;
    }
}

void nnet_copy_frames(const int16_t *rows, int32_t frames, int32_t width, int32_t first,
                      int32_t count, int16_t *out)
{
    for (int32_t t = first; t < first + count; t++, out += width)
        memcpy(out, rows + (size_t)CLAMP(t, 0, frames - 1) * width, (size_t)width * sizeof *out);
}
