#include "nnet/int8_pass.h"

#include "compute/cpu/int8.h"
#include "compute/cpu/vector.h"
#include "nnet/interpolation.h"

#include <string.h>

/* A layer's rows are finished so many at a time, while they are in the second-level cache. */
enum { CHUNK_ROWS = 6 * INT8_TILE_ROWS };

struct stage {
    struct int8_layer layer;
    struct int8_product product;
    int32_t period;   /* input frames from one of its rows to the next */
    int32_t step;     /* rows of its input from one of its own to the next */
    int32_t rows_max; /* with room for the last tile */
    int32_t reach;    /* input frames that the layers above it span */
    float *gains;     /* [dim]; batch norm's */
    float *centre;    /* [dim]; what its rows hold beyond the layer's true output */
    bool is_signed;   /* its rows */
    float *kept;      /* [][layer.columns]; all its rows, if a bypass reads them; or NULL */
};

struct int8_pass {
    const struct nnet *net;
    struct nnet *interpolated; /* owned; or NULL */
    int8_kernel *kernel;
    struct arena arena;
    int32_t count, input_period;
    struct stage stages[NNET_LAYERS_MAX];
    float *frame; /* of the input */
    float *chunk; /* [CHUNK_ROWS][any layer's columns] */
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
    struct stage *source = &pass->stages[below];
    stage->is_signed = source->is_signed;
    source->kept =
        arena_new(&pass->arena, float, ((size_t)source->rows_max * (size_t)source->layer.columns));
    for (int32_t unit = 0; unit < dim; unit++)
        stage->centre[unit] += layer->spec.bypass * source->centre[unit];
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

static void prepare_stage(struct int8_pass *pass, int32_t index, int32_t outputs)
{
    const struct nnet *net = pass->net;
    const struct nnet_layer *layer = &net->layers[index];
    const struct layer_spec *spec = &layer->spec;
    struct stage *stage = &pass->stages[index];
    SCOPED_FREE float *weights = nnet_dense_weights(layer, net->params);
    stage->layer =
        int8_layer_new(weights, index ? stage[-1].centre : NULL,
                       spec->kind == LAYER_LINEAR ? NULL : net->params + layer->bias_at, spec->dim,
                       spec->taps, layer->in_dim, index == 0 || stage[-1].is_signed);
    stage->centre = arena_new(&pass->arena, float, spec->dim);
    stage->is_signed = spec->kind != LAYER_RELU_BATCHNORM;
    if (!stage->is_signed)
        fold_norm(pass, index);
    int32_t period_in = index ? stage[-1].period : pass->input_period;
    stage->rows_max = rows_for(pass, stage, outputs) + INT8_TILE_ROWS;
    stage->step = stage->period / period_in;
    stage->product.layer = &stage->layer;
    stage->product.input.capacity =
        (size_t)stage->step * (size_t)(stage->rows_max + layer_span(spec) / stage->period);
    for (int32_t tap = 0; tap < spec->taps; tap++)
        stage->product.shifts[tap] =
            input_place(stage, (spec->offsets[tap] - spec->offsets[0]) / period_in);
}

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
    int32_t columns = 0;
    for (int32_t i = 0; i < pass->count; i++) {
        const struct stage *stage = &pass->stages[i];
        prepare_stage(pass, i, outputs);
        groups = MAX(groups, stage->product.input.capacity * (size_t)stage->layer.groups);
        columns = MAX(columns, stage->layer.columns);
    }
    /* Two buffers take turns as the layers' quantised inputs. */
    for (int32_t i = 0; i < pass->count; i++) {
        struct int8_rows *input = &pass->stages[i].product.input;
        const struct int8_rows *earlier = i < 2 ? NULL : &pass->stages[i - 2].product.input;
        input->values = earlier ? earlier->values
                                : (void *)vector_new_panel(
                                      groups * INT8_GROUP_MAX / sizeof(panel_row), &pass->arena);
        input->scales = earlier ? earlier->scales : arena_new(&pass->arena, float, groups);
    }
    pass->chunk = (float *)vector_new_panel((size_t)CHUNK_ROWS * (size_t)columns / PANEL_COLUMNS,
                                            &pass->arena);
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

static float *kept_row(const struct stage *stage, int32_t row)
{
    return stage->kept + (size_t)row * (size_t)stage->layer.columns;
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

/* Finishes a hidden layer's row, and quantises it for the next layer. */
VECTORISED static void activate(struct int8_pass *pass, int32_t index, int32_t row,
                                float *restrict values)
{
    const struct layer_spec *spec = &pass->net->layers[index].spec;
    const struct stage *stage = &pass->stages[index];
    size_t dim = (size_t)spec->dim;
    if (stage->gains) {
        for (size_t unit = 0; unit < dim; unit++)
            values[unit] = MAX(values[unit], 0) * stage->gains[unit];
    }
    if (spec->bypass > 0) {
        int32_t below = 0;
        int32_t frame = bypass_frames(pass->net, index, &below) + row * stage->period;
        const float *added = kept_row(&pass->stages[below], frame / pass->stages[below].period);
        for (size_t unit = 0; unit < dim; unit++)
            values[unit] += spec->bypass * added[unit];
    }
    if (stage->kept)
        memcpy(kept_row(stage, row), values, dim * sizeof *values);
    quantise_row(stage + 1, values, row);
}

void int8_pass_run(struct int8_pass *pass, const int16_t *input, int32_t outputs, float *out)
{
    size_t classes = (size_t)pass->net->classes;
    take_input(pass, input, outputs);
    for (int32_t i = 0; i < pass->count; i++) {
        const struct stage *stage = &pass->stages[i];
        int32_t rows = rows_for(pass, stage, outputs);
        for (int32_t row = 0; row < rows; row++) {
            float *values = pass->chunk + (size_t)(row % CHUNK_ROWS) * (size_t)stage->layer.columns;
            if (row % CHUNK_ROWS == 0)
                int8_multiply(pass->kernel, &stage->product, row, MIN(CHUNK_ROWS, rows - row),
                              values);
            if (i + 1 < pass->count)
                activate(pass, i, row, values);
            else
                memcpy(out + (size_t)row * classes, values, classes * sizeof *out);
        }
    }
}
