// The two passes that measure for batch norm, which also ride on the products of taps.cu.
#ifndef DROVER_COMPUTE_CUDA_NORM_CUH
#define DROVER_COMPUTE_CUDA_NORM_CUH

#include "compute/cuda/lanes.cuh"

// y = relu(z + bias) scale + shift
struct moments {
    pack bias, scale, shift;
};

__device__ inline moments load_moments(const norm_op &op, int column)
{
    moments m = {load(op.bias + column), load(op.moments + op.dim + column),
                 load(op.moments + column)};
    for (int i = 0; i < PACK; i++) {
        m.scale.at[i] = rsqrtf(m.scale.at[i] + NORM_EPSILON);
        m.shift.at[i] *= -m.scale.at[i];
    }
    return m;
}

// Unlike fmaxf this lets NaN through, so that divergence is seen.
__device__ inline float relu(float x)
{
    return x < 0 ? 0 : x;
}

__device__ inline pack drop(const norm_op &op, size_t index, pack values)
{
    if (op.dropout) {
        const step_values step = *op.dropout;
        const uint32_t first = dropout_index(&op, index);
        for (int i = 0; i < PACK; i++)
            values.at[i] *= dropout_factor(step, op.layer, first + i);
    }
    return values;
}

struct measure_pass {
    static constexpr int SUMS = 2;
    norm_op op;
    __device__ pack prepare(int column) const
    {
        return load(op.bias + column);
    }
    __device__ packed fetch(size_t index) const
    {
        return ::fetch(static_cast<const real *>(op.z) + index);
    }
    __device__ static void apply(const pack &bias, const packed &item, size_t, pack *sums)
    {
        pack z = unpack(item);
        for (int i = 0; i < PACK; i++) {
            float active = relu(z.at[i] + bias.at[i]);
            sums[0].at[i] += active;
            sums[1].at[i] += active * active;
        }
    }
    __device__ void finish(int column, const float *totals) const
    {
        float mean = totals[0] / op.rows;
        op.moments[column] = mean;
        op.moments[op.dim + column] = relu(totals[1] / op.rows - mean * mean);
    }
};

struct backward_pass {
    norm_op op;
    const real *gradient;
    struct item {
        packed z, g;
    };
    __device__ item fetch(size_t index) const
    {
        return {::fetch(static_cast<const real *>(op.z) + index), ::fetch(gradient + index)};
    }
};

// y is linear in the activity, so the sum with y follows from the sum with that.
struct means_pass : backward_pass {
    static constexpr int SUMS = 2;
    means_pass(const norm_op &norm, const void *g)
        : backward_pass{norm, static_cast<const real *>(g)}
    {
    }
    __device__ pack prepare(int column) const
    {
        return load(op.bias + column);
    }
    __device__ void apply(const pack &bias, const item &fetched, size_t index, pack *sums) const
    {
        add(bias, unpack(fetched.z), drop(op, index, unpack(fetched.g)), sums);
    }
    __device__ static void add(const pack &bias, const pack &z, const pack &g, pack *sums)
    {
        for (int i = 0; i < PACK; i++) {
            sums[0].at[i] += g.at[i];
            sums[1].at[i] += g.at[i] * relu(z.at[i] + bias.at[i]);
        }
    }
    __device__ void finish(int column, const float *totals) const
    {
        const float scale = rsqrtf(op.moments[op.dim + column] + NORM_EPSILON);
        op.gradient_means[column] = totals[0] / op.rows;
        op.gradient_means[op.dim + column] =
            (totals[1] - op.moments[column] * totals[0]) * scale / op.rows;
    }
};

#endif
