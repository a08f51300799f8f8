#include "nnet/nnet.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "compute/cpu/vector.h"

int32_t nnet_round_width(int32_t width)
{
    return (width + BACKEND_WIDTH_MULTIPLE - 1) / BACKEND_WIDTH_MULTIPLE * BACKEND_WIDTH_MULTIPLE;
}

int32_t layer_span(const struct layer_spec *spec)
{
    return spec->offsets[spec->taps - 1] - spec->offsets[0];
}

void nnet_context(const struct layer_spec *hidden, int32_t count, int32_t *left, int32_t *right)
{
    *left = *right = 0;
    for (int32_t i = 0; i < count; i++) {
        *left -= hidden[i].offsets[0];
        *right += hidden[i].offsets[hidden[i].taps - 1];
    }
}

int32_t nnet_bypass_source(const struct nnet *net, int32_t layer, int32_t *shift)
{
    int32_t source = layer - (layer > 0 && net->layers[layer - 1].spec.is_linear);
    *shift = 0;
    for (int32_t i = source; i <= layer; i++)
        *shift -= net->layers[i].spec.offsets[0];
    return source;
}

/* Everything but the two blocks of numbers. */
static struct nnet *lay_out(int32_t inputs, const struct layer_spec *hidden, int32_t hidden_count,
                            int32_t classes)
{
    struct nnet *net = mem_alloc(1, sizeof *net);
    net->inputs = inputs;
    net->classes = classes;
    net->layer_count = hidden_count + 1;
    nnet_context(hidden, hidden_count, &net->left, &net->right);
    int32_t in_dim = nnet_round_width(inputs);
    for (int32_t i = 0; i <= hidden_count; i++) {
        struct nnet_layer *layer = &net->layers[i];
        layer->spec = i < hidden_count ? hidden[i] : (struct layer_spec){.dim = classes, .taps = 1};
        layer->spec.dim = nnet_round_width(layer->spec.dim);
        layer->in_dim = in_dim;
        layer->weights_at = net->param_count;
        layer->bias_at = layer->weights_at + (int64_t)layer->spec.dim * layer->spec.taps * in_dim;
        layer->moments_at = net->moment_count;
        net->param_count = layer->end_at =
            layer->bias_at + (layer->spec.is_linear ? 0 : layer->spec.dim);
        net->moment_count += i < hidden_count && !layer->spec.is_linear ? 2 * layer->spec.dim : 0;
        in_dim = layer->spec.dim;
    }
    return net;
}

static void allocate(struct nnet *net)
{
    net->params = mem_alloc((size_t)net->param_count, sizeof(float));
    net->moments = mem_alloc((size_t)net->moment_count, sizeof(float));
}

struct nnet *nnet_new(int32_t inputs, const struct layer_spec *hidden, int32_t hidden_count,
                      int32_t classes, double range_min, uint64_t seed)
{
    struct nnet *net = lay_out(inputs, hidden, hidden_count, classes);
    allocate(net);
    struct rng rng = rng_stream(seed, 0);
    for (int32_t i = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        double limit = sqrt(3.0 / (layer->spec.taps * layer->in_dim));
        limit = i < hidden_count ? MAX(limit, range_min) : 0.1 * limit;
        for (int64_t at = layer->weights_at; at < layer->bias_at; at++)
            net->params[at] = (float)(limit * (2 * rng_uniform(&rng) - 1));
        for (int32_t unit = 0; i < hidden_count && !layer->spec.is_linear && unit < layer->spec.dim;
             unit++)
            net->moments[layer->moments_at + layer->spec.dim + unit] = 1;
    }
    return net;
}

void nnet_free(struct nnet *net)
{
    if (!net)
        return;
    free(net->params);
    free(net->moments);
    free(net);
}

bool nnet_is_finite(const struct nnet *net)
{
    return isfinite(vector_dot(net->params, net->params, (size_t)net->param_count) +
                    vector_dot(net->moments, net->moments, (size_t)net->moment_count));
}

void nnet_write(const struct nnet *net, struct buffer *out)
{
    put_i32(out, net->inputs);
    put_i32(out, net->classes);
    put_i32(out, net->layer_count - 1);
    for (int32_t i = 0; i + 1 < net->layer_count; i++) {
        const struct layer_spec *spec = &net->layers[i].spec;
        put_i32(out, spec->dim);
        put_i32(out, spec->taps);
        for (int32_t tap = 0; tap < spec->taps; tap++)
            put_i32(out, spec->offsets[tap]);
        put_i32(out, spec->is_linear);
        put_f64(out, spec->bypass);
    }
    put_array(out, net->params, (size_t)net->param_count, sizeof(float));
    put_array(out, net->moments, (size_t)net->moment_count, sizeof(float));
}

static bool can_bypass(const struct nnet *net, int32_t layer)
{
    int32_t shift = 0;
    int32_t source = nnet_bypass_source(net, layer, &shift);
    int32_t span = 0;
    for (int32_t i = source; i <= layer; i++)
        span += layer_span(&net->layers[i].spec);
    return source > 0 && !net->layers[layer].spec.is_linear &&
           net->layers[source].in_dim == net->layers[layer].spec.dim && shift >= 0 && shift <= span;
}

struct nnet *nnet_read(struct reader *in)
{
    int32_t inputs = get_bounded(in, 1, NNET_DIM_MAX);
    int32_t classes = get_bounded(in, 1, NNET_DIM_MAX);
    int32_t hidden_count = get_bounded(in, 1, NNET_HIDDEN_MAX);
    struct layer_spec hidden[NNET_HIDDEN_MAX] = {0};
    for (int32_t i = 0; i < hidden_count; i++) {
        hidden[i].dim = get_bounded(in, 1, NNET_DIM_MAX);
        hidden[i].taps = get_bounded(in, 1, TAPS_MAX);
        for (int32_t tap = 0; tap < hidden[i].taps; tap++)
            hidden[i].offsets[tap] = get_bounded(
                in, tap ? hidden[i].offsets[tap - 1] + 1 : -NNET_OFFSET_MAX, NNET_OFFSET_MAX);
        hidden[i].is_linear =
            get_bounded(in, 0, i > 0 && i + 1 < hidden_count && !hidden[i - 1].is_linear);
        double bypass = get_f64(in);
        hidden[i].bypass = reader_require(in, bypass >= 0 && bypass <= 1) ? (float)bypass : 0;
    }
    struct nnet *net = lay_out(inputs, hidden, hidden_count, classes);
    for (int32_t i = 0; i < hidden_count; i++)
        reader_require(in, hidden[i].bypass == 0 || can_bypass(net, i));
    const float *params = get_array(in, (size_t)net->param_count, sizeof(float));
    const float *moments = get_array(in, (size_t)net->moment_count, sizeof(float));
    if (in->failed) {
        nnet_free(net);
        return NULL;
    }
    allocate(net);
    memcpy(net->params, params, (size_t)net->param_count * sizeof(float));
    memcpy(net->moments, moments, (size_t)net->moment_count * sizeof(float));
    return net;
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
