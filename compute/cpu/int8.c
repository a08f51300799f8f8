#include "compute/cpu/int8.h"

#include "base/memory.h"
#include "compute/cpu/vector.h"

#include <string.h>

/* The longest halves. Rounding adds at most 0.5 sqrt(64) to each, and 131 * 250 < 2^15. */
#define INPUT_LENGTH_MAX 127.0F
#define WEIGHT_LENGTH_MAX 246.0F
#define WEIGHT_MAX 127.0F
/* Keeps a scale's inverse finite. */
#define LENGTH_MIN 1e-15F

enum { LANES = 16, CACHE_LINE = 64, SPARE_INPUTS = 16, SIGNED_OFFSET = 64 };
/* What a half's spare weights can cancel, less what rounding may add to the sum of the others. */
#define HALF_SUM_MAX (WEIGHT_MAX * SPARE_INPUTS / 2 - INT8_GROUP_MAX / 4.0F)

typedef float lanes __attribute__((vector_size(32), aligned(4), may_alias));

/* Fills `part` with one group of a row, and returns the length of its longer half. */
static inline __attribute__((always_inline)) float take_group(const struct int8_layer *layer,
                                                              const float *restrict row,
                                                              int32_t group, float *restrict part)
{
    int32_t first = group * layer->group_inputs;
    int32_t count = CLAMP(layer->in_dim - first, 0, layer->group_inputs);
    lanes squares = {0};
    for (int32_t i = 0; i < count; i += sizeof(lanes) / sizeof(float)) {
        lanes values = *(lanes *)(part + i) = *(const lanes *)(row + first + i);
        squares += values * values;
    }
    for (int32_t i = count; i < layer->group_size; i++)
        part[i] = 0;
    float longer = MAX(squares[0] + squares[1] + (squares[4] + squares[5]),
                       squares[2] + squares[3] + (squares[6] + squares[7]));
    return MAX(sqrtf(longer), LENGTH_MIN);
}

/* Returns `scale`, or more if the values would not come within the limit. */
static inline __attribute__((always_inline)) float scale_within(float scale, const float *values,
                                                                size_t count, float limit)
{
    float largest = 0;
#pragma omp simd reduction(max : largest)
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, fabsf(values[i]));
    return MAX(scale, largest / limit);
}

VECTORISED void int8_quantise(const struct int8_layer *layer, const float *x, struct int8_rows rows,
                              int32_t row)
{
    float part[INT8_GROUP_MAX] = {0};
    size_t size = (size_t)layer->group_size;
    float offset = layer->is_signed ? SIGNED_OFFSET + 0.5F : 0.5F;
    for (int32_t group = 0; group < layer->groups; group++) {
        size_t at = (size_t)group * rows.capacity + (size_t)row;
        float scale = take_group(layer, x, group, part) / INPUT_LENGTH_MAX;
        if (layer->is_signed)
            scale = scale_within(scale, part, size, SIGNED_OFFSET - 1);
        rows.scales[at] = scale;
        float inverse = 1 / scale;
        uint8_t *restrict values = rows.values[at];
        for (size_t i = 0; i < size; i++)
            values[i] = (uint8_t)(int32_t)(part[i] * inverse + offset);
    }
}

static void sum_halves(const float *part, int32_t count, float sums[2])
{
    sums[0] = sums[1] = 0;
    for (int32_t i = 0; i < count; i++)
        sums[i / 2 % 2] += part[i];
}

static void fill_spare_weights(const struct int8_layer *layer, float *part)
{
    float sums[2];
    sum_halves(part, layer->group_inputs, sums);
    for (int32_t i = layer->group_inputs; i < layer->group_size; i++) {
        part[i] = CLAMP(-sums[i / 2 % 2], -WEIGHT_MAX, WEIGHT_MAX);
        sums[i / 2 % 2] += part[i];
    }
}

/* Fills `parts` with the groups of one output's weights [taps][in_dim], and returns their scale. */
VECTORISED static float take_weights(const struct int8_layer *layer, const float *weights,
                                     float *parts)
{
    float scale = 0;
    for (int32_t tap = 0; tap < layer->taps; tap++, weights += layer->in_dim) {
        for (int32_t group = 0; group < layer->groups; group++, parts += layer->group_size) {
            float length = take_group(layer, weights, group, parts);
            float sums[2] = {0};
            if (layer->is_signed)
                sum_halves(parts, layer->group_inputs, sums);
            scale = scale_within(MAX(scale, length / WEIGHT_LENGTH_MAX), sums, 2, HALF_SUM_MAX);
            scale = scale_within(scale, parts, (size_t)layer->group_size, WEIGHT_MAX);
        }
    }
    return scale;
}

/* Packs one output's weights. `parts` has room for all their groups. */
VECTORISED static void pack_output(struct int8_layer *layer, int32_t output, const float *weights,
                                   const float *centre, float *parts)
{
    int32_t groups = layer->taps * layer->groups;
    size_t size = (size_t)layer->group_size;
    size_t count = (size_t)groups * size;
    float scale = layer->scales[output] = take_weights(layer, weights, parts);
    for (size_t i = 0; i < count; i++)
        parts[i] = rintf(parts[i] * (1 / scale));
    /* The rounded weights meet the centre, so that their errors meet only what differs from it. */
    for (int32_t g = 0; centre && g < groups; g++) {
        float own[INT8_GROUP_MAX];
        take_group(layer, centre, g % layer->groups, own);
        layer->bias[output] -= scale * vector_dot(parts + (size_t)g * size, own, size);
    }
    for (size_t at = 0; layer->is_signed && at < count; at += size)
        fill_spare_weights(layer, parts + at);
    size_t column = (size_t)output % INT8_TILE_COLUMNS;
    int8_t *packed = layer->weights + ((size_t)output - column) * count + 4 * column;
    for (size_t i = 0; i < count; i += 4) {
        for (size_t j = 0; j < 4; j++)
            packed[i * INT8_TILE_COLUMNS + j] = (int8_t)(int32_t)parts[i + j];
    }
}

static int32_t round_up(int32_t value, int32_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

struct int8_layer int8_layer_new(const float *weights, const float *centre, const float *bias,
                                 int32_t out_dim, int32_t taps, int32_t in_dim, bool is_signed)
{
    int32_t spare = is_signed ? SPARE_INPUTS : 0;
    int32_t groups = (in_dim - 1) / (INT8_GROUP_MAX - spare) + 1;
    int32_t inputs = round_up((in_dim - 1) / groups + 1, LANES);
    struct int8_layer layer = {.in_dim = in_dim,
                               .out_dim = out_dim,
                               .taps = taps,
                               .is_signed = is_signed,
                               .groups = groups,
                               .group_size = inputs + spare,
                               .group_inputs = inputs,
                               .columns = round_up(out_dim, INT8_TILE_COLUMNS) | INT8_TILE_COLUMNS};
    size_t count = (size_t)taps * (size_t)layer.groups * (size_t)layer.group_size;
    layer.weights = arena_new(&layer.arena, int8_t, count * (size_t)layer.columns + CACHE_LINE);
    layer.weights += -(uintptr_t)layer.weights % CACHE_LINE;
    layer.scales = arena_new(&layer.arena, float, layer.columns);
    layer.bias = arena_new(&layer.arena, float, layer.columns);
    if (bias)
        memcpy(layer.bias, bias, (size_t)out_dim * sizeof *bias);
    float *parts = mem_alloc(count, sizeof *parts);
    for (int32_t output = 0; output < out_dim; output++, weights += (size_t)taps * (size_t)in_dim)
        pack_output(&layer, output, weights, centre, parts);
    free(parts);
    return layer;
}

void int8_layer_free(struct int8_layer *layer)
{
    arena_free(&layer->arena);
}

/* A tile's weights stay in the first-level cache while all the rows pass. */
VECTORISED void int8_multiply(int8_kernel *kernel, const struct int8_product *op, int32_t first,
                              int32_t rows, float *out)
{
    const struct int8_layer *layer = op->layer;
    size_t count = (size_t)layer->taps * (size_t)layer->groups * (size_t)layer->group_size;
    size_t columns = (size_t)layer->columns;
    for (size_t column = 0; column < (size_t)layer->out_dim; column += INT8_TILE_COLUMNS) {
        const float *scales = layer->scales + column;
        const float *bias = layer->bias + column;
        for (int32_t done = 0; done < rows; done += INT8_TILE_ROWS) {
            _Alignas(CACHE_LINE) float sums[INT8_TILE_ROWS][INT8_TILE_COLUMNS] = {0};
            for (size_t r = 0; r < INT8_TILE_ROWS; r++)
                __builtin_prefetch(out + ((size_t)done + r) * columns + column, 1);
            kernel(op, first + done, layer->weights + column * count, sums);
            for (size_t r = 0; r < INT8_TILE_ROWS; r++) {
                float *row = out + ((size_t)done + r) * columns + column;
#pragma omp simd
                for (size_t c = 0; c < INT8_TILE_COLUMNS; c++)
                    row[c] = sums[r][c] * scales[c] + bias[c];
            }
        }
    }
}
