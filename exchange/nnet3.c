#include "exchange/nnet3.h"

#include "base/memory.h"

#define LEARNING_RATE 0.001F

struct writer {
    const struct nnet *net;
    const float *transform;
    float output_scale;
    bool has_softmax;
    int32_t unused_inputs;
    struct arena arena;
    struct buffer nodes;
    struct kaldi_stream components;
    int32_t component_count;
};

/* Adds a node, and opens its component. Returns its name. */
static const char *begin(struct writer *w, const char *kind, int32_t layer, const char *type,
                         const char *input)
{
    const char *name = arena_printf(&w->arena, "layer%d.%s", layer + 1, kind);
    buffer_printf(&w->nodes, "component-node name=%s component=%s input=%s\n", name, name, input);
    kaldi_put_tokens(w->components,
                     arena_printf(&w->arena, "<ComponentName> %s <%sComponent>", name, type));
    w->component_count++;
    return name;
}

static const char *spliced(struct writer *w, const struct layer_spec *spec, const char *input)
{
    const char *list = "";
    for (int32_t tap = 0; tap < spec->taps; tap++)
        list = arena_printf(&w->arena, "%s%sOffset(%s, %d)", list, tap ? ", " : "", input,
                            spec->offsets[tap]);
    return arena_printf(&w->arena, "Append(%s)", list);
}

/* The first layer takes in the normalisation. Padding is left out at both ends of the network. */
static const char *add_affine(struct writer *w, int32_t index, const char *input)
{
    const struct nnet_layer *layer = &w->net->layers[index];
    int32_t rows = layer->spec.kind == LAYER_OUTPUT ? layer->classes : layer->spec.dim;
    int32_t columns = index == 0 ? w->net->inputs : layer->in_dim;
    const char *name = begin(w, "affine", index, "Affine", spliced(w, &layer->spec, input));
    SCOPED_FREE float *dense = nnet_dense_weights(layer, w->net->params);
    const float *weights = dense;
    const float *transform = w->transform;
    float scale = layer->spec.kind == LAYER_OUTPUT ? w->output_scale : 1;
    SCOPED_FREE float *bias = mem_alloc((size_t)rows, sizeof *bias);
    SCOPED_FREE float *linear =
        mem_alloc((size_t)rows * (size_t)layer->spec.taps, (size_t)columns * sizeof *linear);
    float *next = linear;
    for (int32_t row = 0; row < rows; row++) {
        double sum = layer->spec.kind == LAYER_LINEAR ? 0 : w->net->params[layer->bias_at + row];
        for (int32_t tap = 0; tap < layer->spec.taps; tap++, weights += layer->in_dim) {
            for (int32_t i = 0; i < columns; i++) {
                float weight = index == 0 ? weights[i] * transform[columns + i] : weights[i];
                sum -= index == 0 ? (double)weight * transform[i] : 0;
                *next++ = scale * weight;
            }
        }
        bias[row] = scale * (float)sum;
    }
    kaldi_put_float(w->components, "<LearningRate>", LEARNING_RATE);
    kaldi_put_matrix(w->components, "<LinearParams>", linear, rows, layer->spec.taps * columns);
    kaldi_put_vector(w->components, "<BiasParams>", bias, rows);
    kaldi_put_line(w->components, "</AffineComponent>");
    return name;
}

static void put_convolution_model(struct kaldi_stream s, const struct nnet_layer *layer)
{
    const struct convolution *c = &layer->convolution;
    int32_t count = c->taps * convolution_window(c);
    SCOPED_FREE int32_t *offsets = mem_alloc((size_t)count, 2 * sizeof *offsets);
    for (int32_t i = 0, *next = offsets; i < count; i++) {
        *next++ = layer->spec.offsets[i / convolution_window(c)];
        *next++ = i % convolution_window(c) - c->reach;
    }
    kaldi_put_int(s, "<Model> <ConvolutionModel> <NumFiltersIn>", c->filters_in);
    kaldi_put_int(s, "<NumFiltersOut>", c->filters);
    kaldi_put_int(s, "<HeightIn>", c->height_in);
    kaldi_put_int(s, "<HeightOut>", c->height);
    kaldi_put_int(s, "<HeightSubsampleOut>", c->stride);
    kaldi_put_pairs(s, "<Offsets>", offsets, count);
    kaldi_put_ints(s, "<RequiredTimeOffsets>", layer->spec.offsets, c->taps);
    kaldi_put_tokens(s, "</ConvolutionModel>");
}

/* Kaldi's has one bias for each filter, so ours follow in a component of their own. It must also
 * have the settings of natural gradient, which are its defaults here. */
static const char *add_convolution(struct writer *w, int32_t index, const char *input)
{
    const struct nnet_layer *layer = &w->net->layers[index];
    int32_t filters = layer->convolution.filters;
    int32_t columns = (int32_t)(convolution_kernel_size(&layer->convolution) / filters);
    struct kaldi_stream s = w->components;
    const char *name = begin(w, "convolution", index, "TimeHeightConvolution", input);
    kaldi_put_float(s, "<LearningRate>", LEARNING_RATE);
    put_convolution_model(s, layer);
    kaldi_put_matrix(s, "<LinearParams>", w->net->params + layer->weights_at, filters, columns);
    kaldi_put_vector(s, "<BiasParams>", arena_new(&w->arena, float, filters), filters);
    kaldi_put_float(s, "<MaxMemoryMb>", 200);
    kaldi_put_bool(s, "<UseNaturalGradient>", true);
    kaldi_put_float(s, "<NumMinibatchesHistory>", 4);
    kaldi_put_float(s, "<AlphaInOut>", 4);
    kaldi_put_float(s, "", 4);
    kaldi_put_int(s, "<RankInOut>", MIN((columns + 1) / 2, 80));
    kaldi_put_int(s, "", MIN((filters + 1) / 2, 80));
    kaldi_put_line(s, "</TimeHeightConvolutionComponent>");
    name = begin(w, "bias", index, "FixedBias", name);
    kaldi_put_vector(s, "<Bias>", w->net->params + layer->bias_at, layer->spec.dim);
    kaldi_put_line(s, "</FixedBiasComponent>");
    return name;
}

static const char *add_nonlinear(struct writer *w, const char *kind, int32_t index,
                                 const char *type, const char *input, int32_t dim)
{
    const char *name = begin(w, kind, index, type, input);
    kaldi_put_int(w->components, "<Dim>", dim);
    kaldi_put_vector(w->components, "<ValueAvg>", NULL, 0);
    kaldi_put_vector(w->components, "<DerivAvg>", NULL, 0);
    kaldi_put_float(w->components, "<Count>", 0);
    kaldi_put_line(w->components, arena_printf(&w->arena, "</%sComponent>", type));
    return name;
}

static const char *add_norm(struct writer *w, int32_t index, const char *input)
{
    const struct nnet_layer *layer = &w->net->layers[index];
    int32_t dim = layer->spec.dim;
    const char *name = begin(w, "batchnorm", index, "BatchNorm", input);
    kaldi_put_int(w->components, "<Dim>", dim);
    kaldi_put_int(w->components, "<BlockDim>", dim);
    kaldi_put_float(w->components, "<Epsilon>", NORM_EPSILON);
    kaldi_put_float(w->components, "<TargetRms>", 1);
    kaldi_put_bool(w->components, "<TestMode>", true);
    kaldi_put_float(w->components, "<Count>", 1);
    kaldi_put_vector(w->components, "<StatsMean>", w->net->moments + layer->moments_at, dim);
    kaldi_put_vector(w->components, "<StatsVar>", w->net->moments + layer->moments_at + dim, dim);
    kaldi_put_line(w->components, "</BatchNormComponent>");
    return name;
}

/* A sum needs a node of its own, since Kaldi scales nodes alone. */
static const char *add_bypass(struct writer *w, int32_t index, const char *own,
                              const char *const *inputs)
{
    const struct layer_spec *spec = &w->net->layers[index].spec;
    int32_t shift = 0;
    const char *sum = arena_printf(&w->arena, "Sum(Scale(%.9g, %s), %s)", spec->bypass,
                                   inputs[nnet_bypass_source(w->net, index, &shift)], own);
    const char *name = begin(w, "sum", index, "NoOp", sum);
    kaldi_put_int(w->components, "<Dim>", spec->dim);
    kaldi_put_float(w->components, "<BackpropScale>", 1);
    kaldi_put_line(w->components, "</NoOpComponent>");
    return name;
}

static void write_network(struct writer w, struct kaldi_stream s)
{
    const struct nnet *net = w.net;
    SCOPED(buffer_free) struct buffer components = {0};
    w.components = (struct kaldi_stream){&components, s.is_binary};
    const char *inputs[NNET_LAYERS_MAX];
    const char *node = w.unused_inputs > 0 ? "used" : "input";
    if (w.unused_inputs > 0)
        buffer_printf(&w.nodes, "dim-range-node name=used input-node=input dim-offset=%d dim=%d\n",
                      w.unused_inputs, net->inputs);
    for (int32_t i = 0; i <= net->outputs[0]; i++) {
        const struct layer_spec *spec = &net->layers[i].spec;
        inputs[i] = node;
        /* The first layer's normalisation differs from band to band, and Kaldi refuses a window
         * of which a part is never used. Those layers are small as affine ones. */
        node = i > 0 && spec->height > 1 ? add_convolution(&w, i, node) : add_affine(&w, i, node);
        if (spec->kind == LAYER_OUTPUT && w.has_softmax)
            node = add_nonlinear(&w, "softmax", i, "LogSoftmax", node, net->classes);
        else if (spec->kind == LAYER_RELU_BATCHNORM)
            node =
                add_norm(&w, i, add_nonlinear(&w, "relu", i, "RectifiedLinear", node, spec->dim));
        if (spec->bypass > 0)
            node = add_bypass(&w, i, node, inputs);
    }
    /* The nodes are lines of text in either form. */
    buffer_printf(s.out,
                  "<Nnet3> \ninput-node name=input dim=%d\n%soutput-node name=output input=%s "
                  "objective=linear\n\n",
                  w.unused_inputs + net->inputs, buffer_text(&w.nodes), node);
    kaldi_put_int(s, "<NumComponents>", w.component_count);
    buffer_add_text(s.out, s.is_binary ? "" : "\n");
    buffer_add(s.out, components.data, components.size);
    kaldi_put_tokens(s, "</Nnet3>");
    buffer_free(&w.nodes);
    arena_free(&w.arena);
}

void nnet3_write(const struct nnet *net, const float *transform, struct buffer *out)
{
    write_network((struct writer){net, transform, 1, .has_softmax = true},
                  kaldi_stream_open(out, false));
    buffer_add_text(out, "\n");
}

void nnet3_write_chain(const struct nnet *net, const float *transform, int32_t unused_inputs,
                       float scale, struct kaldi_stream s)
{
    write_network((struct writer){net, transform, scale, .unused_inputs = unused_inputs}, s);
    kaldi_put_int(s, "<LeftContext>", MAX(net->left, 0));
    kaldi_put_int(s, "<RightContext>", MAX(net->right, 0));
    kaldi_put_vector(s, "<Priors>", NULL, 0);
}
