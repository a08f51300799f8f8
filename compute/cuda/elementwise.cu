// Kernels in which each element stands alone: conversion, splicing, and the optimizer's step.
#include "compute/cuda/lanes.cuh"

namespace
{

constexpr int THREADS = 256;
constexpr int NORM_BLOCKS = 1024;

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

__global__ void sum_squares(const float *values, int64_t count, float *partials)
{
    float sum = 0;
    for (int64_t at = first_element(); at < count; at += int64_t(NORM_BLOCKS) * THREADS * PACK) {
        for (float value : load(values + at).at)
            sum += value * value;
    }
    sum = block_reduce(sum, add{});
    if (threadIdx.x == 0)
        partials[blockIdx.x] = sum;
}

__global__ void find_shrink(const float *partials, float norm_max, float *shrink)
{
    const float norm = sqrtf(block_reduce(partials[threadIdx.x], add{}));
    if (threadIdx.x == 0)
        *shrink = norm > norm_max ? norm_max / norm : 1;
}

__global__ void step(update_op op, const float *shrink)
{
    const int64_t at = first_element();
    if (at >= op.count)
        return;
    pack g = load(op.gradient + at);
    pack m = load(op.m + at);
    pack w = load(op.params + at);
    for (float &value : g.at)
        value *= *shrink;
    if (op.v) {
        pack v = load(op.v + at);
        for (int i = 0; i < PACK; i++) {
            m.at[i] = op.beta1 * m.at[i] + (1 - op.beta1) * g.at[i];
            v.at[i] = op.beta2 * v.at[i] + (1 - op.beta2) * g.at[i] * g.at[i];
            w.at[i] -= op.rate * m.at[i] / (sqrtf(v.at[i] / op.v_scale) + ADAM_EPSILON);
        }
        store(op.v + at, v);
    } else {
        for (int i = 0; i < PACK; i++) {
            m.at[i] = op.beta1 * m.at[i] + g.at[i];
            w.at[i] -= op.rate * m.at[i];
        }
    }
    store(op.m + at, m);
    store(op.params + at, w);
    store(static_cast<real *>(op.working) + at, w);
}

} // namespace

void cuda_to_real(backend *b, const float *values, int64_t count, void *out)
{
    launch(device_of(b), to_real, blocks_for(count, THREADS * PACK), THREADS, values, count,
           static_cast<real *>(out));
}

void cuda_splice(backend *b, const splice_op *op, const int16_t *input, void *out)
{
    const int64_t count = int64_t(op->frames_out) * op->chunks * op->taps * op->dim;
    launch(device_of(b), splice_input, blocks_for(count, THREADS * PACK), THREADS, *op, count,
           input, static_cast<real *>(out));
}

void cuda_update(backend *b, const update_op *op)
{
    device *d = device_of(b);
    float *partials = device_scratch(d, NORM_BLOCKS + 1);
    float *shrink = partials + NORM_BLOCKS;
    launch(d, sum_squares, NORM_BLOCKS, THREADS, op->gradient, op->count, partials);
    launch(d, find_shrink, 1, NORM_BLOCKS, partials, op->norm_max, shrink);
    launch(d, step, blocks_for(op->count, THREADS * PACK), THREADS, *op, shrink);
}
