#include "exchange/nnet3.h"

#include "base/memory.h"

struct writer {
    const struct nnet *net;
    struct arena arena;
    struct buffer nodes, components;
    int32_t component_count;
};

/* Adds a node, and opens its component. Returns its name. */
static const char *begin(struct writer *w, const char *kind, int32_t layer, const char *type,
                         const char *input)
{
    const char *name = arena_printf(&w->arena, "layer%d.%s", layer + 1, kind);
    buffer_printf(&w->nodes, "component-node name=%s component=%s input=%s\n", name, name, input);
    buffer_printf(&w->components, "<ComponentName> %s <%sComponent> ", name, type);
    w->component_count++;
    return name;
}

static void add_vector(struct buffer *out, const char *token, const float *values, int32_t count)
{
    buffer_printf(out, "%s [", token);
    for (int32_t i = 0; i < count; i++)
        buffer_printf(out, " %.9g", values[i]);
    buffer_add_text(out, " ]\n");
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
static const char *add_affine(struct writer *w, int32_t index, const char *input,
                              const float *transform)
{
    const struct nnet_layer *layer = &w->net->layers[index];
    int32_t rows = layer->spec.kind == LAYER_OUTPUT ? layer->classes : layer->spec.dim;
    int32_t columns = index == 0 ? w->net->inputs : layer->in_dim;
    const char *name = begin(w, "affine", index, "Affine", spliced(w, &layer->spec, input));
    const float *weights = w->net->params + layer->weights_at;
    float *bias = arena_new(&w->arena, float, rows);
    buffer_add_text(&w->components, "<LearningRate> 0.001 <LinearParams> [");
    for (int32_t row = 0; row < rows; row++) {
        double sum = layer->spec.kind == LAYER_LINEAR ? 0 : w->net->params[layer->bias_at + row];
        buffer_add_text(&w->components, "\n");
        for (int32_t tap = 0; tap < layer->spec.taps; tap++, weights += layer->in_dim) {
            for (int32_t i = 0; i < columns; i++) {
                float weight = index == 0 ? weights[i] * transform[columns + i] : weights[i];
                sum -= index == 0 ? (double)weight * transform[i] : 0;
                buffer_printf(&w->components, " %.9g", weight);
            }
        }
        bias[row] = (float)sum;
    }
    add_vector(&w->components, " ]\n<BiasParams>", bias, rows);
    buffer_add_text(&w->components, "</AffineComponent>\n");
    return name;
}

static const char *add_nonlinear(struct writer *w, const char *kind, int32_t index,
                                 const char *type, const char *input, int32_t dim)
{
    const char *name = begin(w, kind, index, type, input);
    buffer_printf(&w->components,
                  "<Dim> %d <ValueAvg> [ ]\n<DerivAvg> [ ]\n<Count> 0 </%sComponent>\n", dim, type);
    return name;
}

static const char *add_norm(struct writer *w, int32_t index, const char *input)
{
    const struct nnet_layer *layer = &w->net->layers[index];
    int32_t dim = layer->spec.dim;
    const char *name = begin(w, "batchnorm", index, "BatchNorm", input);
    buffer_printf(&w->components,
                  "<Dim> %d <BlockDim> %d <Epsilon> %g <TargetRms> 1 <TestMode> T <Count> 1 ", dim,
                  dim, NORM_EPSILON);
    add_vector(&w->components, "<StatsMean>", w->net->moments + layer->moments_at, dim);
    add_vector(&w->components, "<StatsVar>", w->net->moments + layer->moments_at + dim, dim);
    buffer_add_text(&w->components, "</BatchNormComponent>\n");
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
    buffer_printf(&w->components, "<Dim> %d <BackpropScale> 1 </NoOpComponent>\n", spec->dim);
    return name;
}

void nnet3_write(const struct nnet *net, const float *transform, struct buffer *out)
{
    struct writer w = {.net = net};
    const char *inputs[NNET_LAYERS_MAX];
    const char *node = "input";
    for (int32_t i = 0; i <= net->outputs[0]; i++) {
        const struct layer_spec *spec = &net->layers[i].spec;
        inputs[i] = node;
        node = add_affine(&w, i, node, transform);
        if (spec->kind == LAYER_OUTPUT)
            node = add_nonlinear(&w, "softmax", i, "LogSoftmax", node, net->classes);
        else if (spec->kind == LAYER_RELU_BATCHNORM)
            node =
                add_norm(&w, i, add_nonlinear(&w, "relu", i, "RectifiedLinear", node, spec->dim));
        if (spec->bypass > 0)
            node = add_bypass(&w, i, node, inputs);
    }
    buffer_printf(out,
                  "<Nnet3> \ninput-node name=input dim=%d\n%soutput-node name=output input=%s "
                  "objective=linear\n\n<NumComponents> %d \n",
                  net->inputs, buffer_text(&w.nodes), node, w.component_count);
    buffer_add(out, w.components.data, w.components.size);
    buffer_add_text(out, "</Nnet3> \n");
    buffer_free(&w.nodes);
    buffer_free(&w.components);
    arena_free(&w.arena);
}
