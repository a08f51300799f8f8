/* A TDNN layer's affine map in 8-bit integers, on the CPU.
 *
 * group: up to INT8_GROUP_MAX neighbouring values of one input row, which share a scale.
 * half:  the values of a group at places 0 and 1 of every four, or those at places 2 and 3.
 *
 * Each output has one scale for all its weights. AVX2 is twice as fast if it may sum a half's
 * products in 16 bits. So the scales bound the halves' Euclidean lengths, and by Cauchy-Schwarz no
 * such sum overflows.
 *
 * The kernels' inputs are unsigned, as a ReLU's are. Signed ones get an offset, and their groups
 * end with spare inputs of 0. Those have weights that make each half's weights sum to 0, so the
 * offset adds nothing in the end, though a sum may wrap around on the way.
 *
 * The integer sums are exact, and a row's result depends on no other row. It is within about 2% of
 * the float product, by root mean square. */
#ifndef DROVER_COMPUTE_CPU_INT8_H
#define DROVER_COMPUTE_CPU_INT8_H

#include "base/memory.h"
#include "compute/backend.h"

enum { INT8_GROUP_MAX = 128, INT8_TILE_ROWS = 12, INT8_TILE_COLUMNS = 16 };

struct int8_layer {
    int32_t in_dim, out_dim, taps;
    bool is_signed;
    int32_t groups, group_size; /* of one input row; the size is a multiple of 16 */
    int32_t group_inputs;       /* the size less any spare inputs */
    /* out_dim, rounded up to an odd number of tiles. Rows a power of two apart would all fall in
     * one set of the cache. */
    int32_t columns;
    /* [columns / INT8_TILE_COLUMNS][taps][groups][group_size / 4][INT8_TILE_COLUMNS][4] */
    int8_t *weights;
    float *scales, *bias; /* [columns] */
    struct arena arena;
};

/* A group's rows lie together at a fixed distance, which spares the kernels their pointers. */
struct int8_rows {
    uint8_t (*values)[INT8_GROUP_MAX]; /* [groups][capacity]; from 0 to 127 */
    float *scales;                     /* [groups][capacity] */
    size_t capacity;
};

/* Output row r reads the input rows r + shifts[tap]. */
struct int8_product {
    const struct int8_layer *layer;
    struct int8_rows input;
    int32_t shifts[TAPS_MAX];
};

/* Adds one tile's products to `sums`, without the outputs' scales. */
typedef void int8_kernel(const struct int8_product *op, int32_t first_row, const int8_t *weights,
                         float sums[INT8_TILE_ROWS][INT8_TILE_COLUMNS]);

/* This processor's kernels, from the fastest at 0; NULL after the last. It may have none. */
int8_kernel *int8_kernel_at(int32_t rank);

/* For the map x -> W (x - centre) + bias, with W [out_dim][taps][in_dim], and centre [in_dim] and
 * bias [out_dim] or NULL. `in_dim` is a multiple of BACKEND_WIDTH_MULTIPLE. */
struct int8_layer int8_layer_new(const float *weights, const float *centre, const float *bias,
                                 int32_t out_dim, int32_t taps, int32_t in_dim, bool is_signed);
void int8_layer_free(struct int8_layer *layer);

/* Quantises x [layer->in_dim] into one of the rows. */
void int8_quantise(const struct int8_layer *layer, const float *x, struct int8_rows rows,
                   int32_t row);

/* Fills out [rows][layer->columns] with the rows from `first` on. It reads and writes whole tiles
 * of rows, so both sides need room for the last. */
void int8_multiply(int8_kernel *kernel, const struct int8_product *op, int32_t first, int32_t rows,
                   float *out);

#endif
