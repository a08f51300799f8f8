// Kernels in which each element stands alone: conversion, masking, splicing, adding, and the
// weights of convolutions.
#include "compute/convolution.h"
#include "compute/cuda/lanes.cuh"
#include "compute/masks.h"

namespace
{

constexpr int THREADS = 256;

__device__ int64_t first_element()
{
    return (int64_t(blockIdx.x) * THREADS + threadIdx.x) * PACK;
}

__global__ void to_real(const float *values, int64_t count, real *out)
{
    const int64_t at = first_element();
    if (at < count)
        store(out + at, load(values + at));
}

template <bool PACKS> __global__ void convert_bfloat16(bfloat16_op op)
{
    const int64_t at = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (at < op.count)
        PACKS ? bfloat16_pack(&op, at) : bfloat16_unpack(&op, at);
}

template <bool PACKS> void launch_bfloat16(backend *b, const bfloat16_op *op)
{
    launch(device_of(b), convert_bfloat16<PACKS>, {blocks_for(op->count, THREADS), THREADS, 0},
           *op);
}

__global__ void mask_input(mask_op op, int64_t count, const int16_t *input, int16_t *out)
{
    const int64_t at = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (at >= count)
        return;
    const int row = int(at / op.width), band = int(at - int64_t(row) * op.width);
    const int chunk = row / op.frames, frame = row % op.frames;
    const bool is_masked =
        mask_covers(&op, chunk, DRAW_TIME, frame) || mask_covers(&op, chunk, DRAW_FREQUENCY, band);
    const int16_t *source = input + at - band + (mask_source(&op, chunk, frame) - frame) * op.width;
    out[at] = is_masked ? 0 : band_value(band_source_of(&op, chunk, band), source);
}

__global__ void splice_input(splice_op op, int64_t count, const int16_t *input, real *out)
{
    const int64_t at = first_element();
    if (at >= count)
        return;
    const unsigned piece = unsigned(at / op.dim);
    const unsigned row = piece / op.taps;
    int shift = 0;
    // A constant index keeps the array out of local memory.
#pragma unroll
    for (unsigned tap = 0; tap < TAPS_MAX; tap++)
        shift = tap == piece % op.taps ? op.shifts[tap] : shift;
    const size_t frame = size_t(row % op.chunks) * op.frames_in + row / op.chunks + shift;
    union {
        uint4 bits;
        int16_t values[PACK];
    } source;
    source.bits =
        *reinterpret_cast<const uint4 *>(input + frame * op.dim + (at - int64_t(piece) * op.dim));
    pack p;
    for (int i = 0; i < PACK; i++)
        p.at[i] = source.values[i] / INPUT_SCALE;
    store(out + at, p);
}

__global__ void add_to(add_op op, const real *source, real *target)
{
    const int64_t at = first_element();
    if (at >= op.columns)
        return;
    target += blockIdx.y * op.target_stride;
    const pack addend = load(source + blockIdx.y * op.source_stride + at);
    pack sum = load(target + at);
    for (int i = 0; i < PACK; i++)
        sum.at[i] += op.scale * addend.at[i];
    store(target + at, sum);
}

// A row of blocks takes one output height.
__global__ void spread_kernel(convolution c, const real *kernel, real *dense)
{
    const int64_t at = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const int64_t place = convolution_place(&c, at, blockIdx.y);
    if (at < convolution_kernel_size(&c) && place >= 0)
        dense[place] = kernel[at];
}

__global__ void fold_gradient(convolution c, const float *dense, float *kernel)
{
    const int64_t at = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (at < convolution_kernel_size(&c))
        kernel[at] = convolution_fold(&c, at, dense);
}

launch_shape shape_for(int64_t count, int32_t rows = 1)
{
    return {dim3(blocks_for(count, THREADS * PACK), rows), THREADS, 0};
}

} // namespace

void add_elementwise_ops(backend_ops &ops)
{
    ops.to_real = [](backend *b, const float *values, int64_t count, void *out) {
        launch(device_of(b), to_real, shape_for(count), values, count, static_cast<real *>(out));
    };
    ops.to_bfloat16 = launch_bfloat16<true>;
    ops.from_bfloat16 = launch_bfloat16<false>;
    ops.mask = [](backend *b, const mask_op *op, const int16_t *input, int16_t *out) {
        const int64_t count = int64_t(op->chunks) * op->frames * op->width;
        launch(device_of(b), mask_input, {blocks_for(count, THREADS), THREADS, 0}, *op, count,
               input, out);
    };
    ops.splice = [](backend *b, const splice_op *op, const int16_t *input, void *out) {
        const int64_t count = int64_t(op->frames_out) * op->chunks * op->taps * op->dim;
        launch(device_of(b), splice_input, shape_for(count), *op, count, input,
               static_cast<real *>(out));
    };
    ops.spread = [](backend *b, const convolution *c, const void *kernel, void *dense) {
        const dim3 grid(blocks_for(convolution_kernel_size(c), THREADS), c->height);
        launch(device_of(b), spread_kernel, {grid, THREADS, 0}, *c,
               static_cast<const real *>(kernel), static_cast<real *>(dense));
    };
    ops.fold = [](backend *b, const convolution *c, const float *dense, float *kernel) {
        launch(device_of(b), fold_gradient,
               {blocks_for(convolution_kernel_size(c), THREADS), THREADS, 0}, *c, dense, kernel);
    };
    ops.add_scaled = [](backend *b, const add_op *op, const void *source, void *target) {
        launch(device_of(b), add_to, shape_for(op->columns, op->rows), *op,
               static_cast<const real *>(source), static_cast<real *>(target));
    };
}
