#include "nnet/int8_pass.h"

#include "compute/cpu/int8.h"
#include "compute/cpu/vector.h"
#include "nnet/interpolation.h"

#include <string.h>

struct stage {
    struct int8_layer layer;
    struct int8_product product;
    int32_t period; /* input frames from one of its rows to the next */
    int32_t step;   /* rows of its input from one of its own to the next */
    int32_t reach;  /* input frames that the layers above it span */
    float *gains;   /* [dim]; batch norm's */
    float *centre;  /* [dim]; what its rows hold beyond the layer's true output */
    bool is_signed; /* its rows */
    float *rows;    /* [][layer.columns] */
};

struct int8_pass {
    const struct nnet *net;
    struct nnet *interpolated; /* owned; or NULL */
    int8_kernel *kernel;
    struct arena arena;
    int32_t count, input_period;
    struct stage stages[NNET_LAYERS_MAX];
    float *frame; /* of the input */
};

static int32_t common_divisor(int32_t a, int32_t b)
{
    while (b != 0) {
        int32_t rest = a % b;
        a = b;
        b = rest;
    }
    return abs(a);
}

/* The input frames from the first row of a layer's bypass to the one that its own first row adds.
 */
static int32_t bypass_frames(const struct nnet *net, int32_t index, int32_t *below)
{
    int32_t shift = 0;
    *below = nnet_bypass_source(net, index, &shift) - 1;
    return shift * net->layers[index].period;
}

/* From the output down, each layer gets the longest period that serves those that read it. */
static void choose_periods(struct int8_pass *pass, int32_t period)
{
    int32_t bypassed[NNET_LAYERS_MAX] = {0};
    for (int32_t i = pass->count - 1, reach = 0; i >= 0; i--) {
        const struct layer_spec *spec = &pass->net->layers[i].spec;
        struct stage *stage = &pass->stages[i];
        period = stage->period = common_divisor(period, bypassed[i]);
        stage->reach = reach;
        reach += layer_span(spec);
        if (spec->bypass > 0) {
            int32_t below = 0;
            int32_t frames = bypass_frames(pass->net, i, &below);
            bypassed[below] = common_divisor(bypassed[below], common_divisor(period, frames));
        }
        for (int32_t tap = 1; tap < spec->taps; tap++)
            period = common_divisor(period, spec->offsets[tap] - spec->offsets[0]);
    }
    pass->input_period = period;
}

static int32_t rows_for(const struct int8_pass *pass, const struct stage *stage, int32_t outputs)
{
    return ((outputs - 1) * pass->stages[pass->count - 1].period + stage->reach) / stage->period +
           1;
}

static void fold_norm(struct int8_pass *pass, int32_t index)
{
    const struct nnet_layer *layer = &pass->net->layers[index];
    const float *moments = pass->net->moments + layer->moments_at;
    struct stage *stage = &pass->stages[index];
    int32_t dim = layer->spec.dim;
    stage->gains = arena_new(&pass->arena, float, dim);
    for (int32_t unit = 0; unit < dim; unit++) {
        stage->gains[unit] = 1 / sqrtf(moments[dim + unit] + NORM_EPSILON);
        stage->centre[unit] = moments[unit] * stage->gains[unit];
    }
    if (layer->spec.bypass == 0)
        return;
    int32_t below = 0;
    bypass_frames(pass->net, index, &below);
    stage->is_signed = pass->stages[below].is_signed;
    for (int32_t unit = 0; unit < dim; unit++)
        stage->centre[unit] += layer->spec.bypass * pass->stages[below].centre[unit];
}

/* The input rows are sorted by their remainder after the step, so that those of one tap follow each
 * other. */
static int32_t input_place(const struct stage *stage, int32_t row)
{
    return row % stage->step * (int32_t)(stage->product.input.capacity / (size_t)stage->step) +
           row / stage->step;
}

static void quantise_row(const struct stage *stage, const float *values, int32_t row)
{
    int8_quantise(&stage->layer, values, stage->product.input, input_place(stage, row));
}

/* Returns the rows that its product may write. */
static size_t prepare_stage(struct int8_pass *pass, int32_t index, int32_t outputs)
{
    const struct nnet *net = pass->net;
    const struct nnet_layer *layer = &net->layers[index];
    const struct layer_spec *spec = &layer->spec;
    struct stage *stage = &pass->stages[index];
    stage->layer =
        int8_layer_new(net->params + layer->weights_at, index ? stage[-1].centre : NULL,
                       spec->kind == LAYER_LINEAR ? NULL : net->params + layer->bias_at, spec->dim,
                       spec->taps, layer->in_dim, index == 0 || stage[-1].is_signed);
    stage->centre = arena_new(&pass->arena, float, spec->dim);
    stage->is_signed = spec->kind != LAYER_RELU_BATCHNORM;
    if (!stage->is_signed)
        fold_norm(pass, index);
    int32_t period_in = index ? stage[-1].period : pass->input_period;
    int32_t rows = rows_for(pass, stage, outputs) + INT8_TILE_ROWS;
    stage->step = stage->period / period_in;
    stage->product.layer = &stage->layer;
    stage->product.input.capacity =
        (size_t)stage->step * (size_t)(rows + layer_span(spec) / stage->period);
    for (int32_t tap = 0; tap < spec->taps; tap++)
        stage->product.shifts[tap] =
            input_place(stage, (spec->offsets[tap] - spec->offsets[0]) / period_in);
    return (size_t)rows;
}

/* All layers share one quantised input. A layer's rows are read until two layers later at most, by
 * a bypass, so three buffers of them take turns. */
struct int8_pass *int8_pass_new(const struct nnet *net, int32_t outputs, int32_t period)
{
    if (!int8_kernel_at(0))
        return NULL;
    struct int8_pass *pass = mem_alloc(1, sizeof *pass);
    struct nnet *interpolated = period > net->subsampling ? nnet_interpolated(net, period) : NULL;
    net = interpolated ? interpolated : net;
    *pass = (struct int8_pass){net, interpolated, int8_kernel_at(0), .count = net->outputs[0] + 1};
    choose_periods(pass, period);
    size_t groups = 0;
    size_t floats = 0;
    bool has_bypass = false;
    for (int32_t i = 0; i < pass->count; i++) {
        size_t rows = prepare_stage(pass, i, outputs);
        const struct int8_product *op = &pass->stages[i].product;
        groups = MAX(groups, op->input.capacity * (size_t)op->layer->groups);
        floats = MAX(floats, rows * (size_t)op->layer->columns);
        has_bypass |= net->layers[i].spec.bypass > 0;
    }
    void *values = arena_alloc(&pass->arena, groups, INT8_GROUP_MAX);
    float *scales = arena_new(&pass->arena, float, groups);
    for (int32_t i = 0, buffers = has_bypass ? 3 : 1; i < pass->count; i++) {
        pass->stages[i].product.input.values = values;
        pass->stages[i].product.input.scales = scales;
        pass->stages[i].rows =
            i < buffers ? arena_new(&pass->arena, float, floats) : pass->stages[i - buffers].rows;
    }
    pass->frame = arena_new(&pass->arena, float, net->layers[0].in_dim);
    return pass;
}

void int8_pass_free(struct int8_pass *pass)
{
    if (!pass)
        return;
    for (int32_t i = 0; i < pass->count; i++)
        int8_layer_free(&pass->stages[i].layer);
    nnet_free(pass->interpolated);
    arena_free(&pass->arena);
    free(pass);
}

const struct nnet *int8_pass_network(const struct int8_pass *pass)
{
    return pass->net;
}

static float *row_of(const struct stage *stage, int32_t row)
{
    return stage->rows + (size_t)row * (size_t)stage->layer.columns;
}

VECTORISED static void take_input(struct int8_pass *pass, const int16_t *input, int32_t outputs)
{
    const struct stage *first = pass->stages;
    size_t width = (size_t)first->layer.in_dim;
    int32_t last = (rows_for(pass, first, outputs) - 1) * first->step +
                   layer_span(&pass->net->layers[0].spec) / pass->input_period;
    for (int32_t row = 0; row <= last; row++, input += (size_t)pass->input_period * width) {
        for (size_t i = 0; i < width; i++)
            pass->frame[i] = (float)input[i] * (1 / INPUT_SCALE);
        quantise_row(first, pass->frame, row);
    }
}

/* Finishes a hidden layer's rows, and quantises them for the next. */
VECTORISED static void activate(struct int8_pass *pass, int32_t index, int32_t rows)
{
    const struct layer_spec *spec = &pass->net->layers[index].spec;
    const struct stage *stage = &pass->stages[index];
    int32_t below = 0;
    int32_t frames = spec->bypass > 0 ? bypass_frames(pass->net, index, &below) : 0;
    const struct stage *source = &pass->stages[below];
    for (int32_t r = 0; r < rows; r++) {
        float *restrict row = row_of(stage, r);
        if (stage->gains) {
            for (int32_t unit = 0; unit < spec->dim; unit++)
                row[unit] = MAX(row[unit], 0) * stage->gains[unit];
        }
        if (spec->bypass > 0) {
            const float *added = row_of(source, (frames + r * stage->period) / source->period);
            for (int32_t unit = 0; unit < spec->dim; unit++)
                row[unit] += spec->bypass * added[unit];
        }
        quantise_row(stage + 1, row, r);
    }
}

void int8_pass_run(struct int8_pass *pass, const int16_t *input, int32_t outputs, float *out)
{
    take_input(pass, input, outputs);
    for (int32_t i = 0; i < pass->count; i++) {
        const struct stage *stage = &pass->stages[i];
        int32_t rows = rows_for(pass, stage, outputs);
        int8_multiply(pass->kernel, &stage->product, rows, stage->rows);
        if (i + 1 < pass->count)
            activate(pass, i, rows);
    }
    size_t classes = (size_t)pass->net->classes;
    for (int32_t r = 0; r < outputs; r++)
        memcpy(out + (size_t)r * classes, row_of(&pass->stages[pass->count - 1], r),
               classes * sizeof *out);
}
