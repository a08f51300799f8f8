// Bias, ReLU and batch norm: two passes forward and two backward.
#include "compute/cuda/columns.cuh"

namespace
{

struct moments {
    pack bias, mean, scale;
};

__device__ moments load_moments(const norm_op &op, int column)
{
    moments m = {load(op.bias + column), load(op.moments + column),
                 load(op.moments + op.dim + column)};
    for (float &scale : m.scale.at)
        scale = rsqrtf(scale + NORM_EPSILON);
    return m;
}

// Unlike fmaxf this lets NaN through, so that divergence is seen.
__device__ float relu(float x)
{
    return x < 0 ? 0 : x;
}

struct forward_pass {
    norm_op op;
    __device__ uint4 fetch(size_t index) const
    {
        return fetch_bits(op.z, index);
    }
};

struct measure_pass : forward_pass {
    static constexpr int SUMS = 2;
    __device__ pack prepare(int column) const
    {
        return load(op.bias + column);
    }
    __device__ void apply(const pack &bias, uint4 item, size_t, pack *sums) const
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

struct apply_pass : forward_pass {
    static constexpr int SUMS = 0;
    real *y;
    __device__ moments prepare(int column) const
    {
        return load_moments(op, column);
    }
    __device__ void apply(const moments &m, uint4 item, size_t index, pack *) const
    {
        pack z = unpack(item);
        for (int i = 0; i < PACK; i++)
            z.at[i] = (relu(z.at[i] + m.bias.at[i]) - m.mean.at[i]) * m.scale.at[i];
        store(y + index, z);
    }
};

struct backward_pass {
    norm_op op;
    real *gradient;
    float *means; // of g [dim], then of g y [dim]
    struct item {
        uint4 z, g;
    };
    __device__ item fetch(size_t index) const
    {
        return {fetch_bits(op.z, index), fetch_bits(gradient, index)};
    }
};

struct means_pass : backward_pass {
    static constexpr int SUMS = 2;
    __device__ moments prepare(int column) const
    {
        return load_moments(op, column);
    }
    __device__ void apply(const moments &m, const item &fetched, size_t, pack *sums) const
    {
        pack z = unpack(fetched.z);
        pack g = unpack(fetched.g);
        for (int i = 0; i < PACK; i++) {
            sums[0].at[i] += g.at[i];
            sums[1].at[i] +=
                g.at[i] * (relu(z.at[i] + m.bias.at[i]) - m.mean.at[i]) * m.scale.at[i];
        }
    }
    __device__ void finish(int column, const float *totals) const
    {
        means[column] = totals[0] / op.rows;
        means[op.dim + column] = totals[1] / op.rows;
    }
};

struct gradient_pass : backward_pass {
    static constexpr int SUMS = 1;
    float *bias_gradient;
    struct state : moments {
        pack mean_g, mean_gy;
    };
    __device__ state prepare(int column) const
    {
        return {load_moments(op, column), load(means + column), load(means + op.dim + column)};
    }
    __device__ void apply(const state &s, const item &fetched, size_t index, pack *sums) const
    {
        pack z = unpack(fetched.z);
        pack g = unpack(fetched.g);
        for (int i = 0; i < PACK; i++) {
            float active = z.at[i] + s.bias.at[i];
            float y = (active - s.mean.at[i]) * s.scale.at[i];
            float through = (g.at[i] - s.mean_g.at[i] - y * s.mean_gy.at[i]) * s.scale.at[i];
            g.at[i] = active > 0 ? through : 0;
            sums[0].at[i] += g.at[i];
        }
        store(gradient + index, g);
    }
    __device__ void finish(int column, const float *totals) const
    {
        bias_gradient[column] = totals[0];
    }
};

} // namespace

void cuda_norm_measure(backend *b, const norm_op *op)
{
    device *d = device_of(b);
    float *partials = device_scratch(d, column_partials(d, op->rows, op->dim));
    run_columns(d, measure_pass{{*op}}, op->rows, op->dim, partials);
}

void cuda_norm_apply(backend *b, const norm_op *op, void *y)
{
    run_columns(device_of(b), apply_pass{{*op}, static_cast<real *>(y)}, op->rows, op->dim,
                nullptr);
}

void cuda_norm_backward(backend *b, const norm_op *op, void *gradient, float *bias_gradient)
{
    device *d = device_of(b);
    float *means = device_scratch(d, 2 * op->dim + column_partials(d, op->rows, op->dim));
    float *partials = means + 2 * op->dim;
    backward_pass common = {*op, static_cast<real *>(gradient), means};
    run_columns(d, means_pass{common}, op->rows, op->dim, partials);
    run_columns(d, gradient_pass{common, bias_gradient}, op->rows, op->dim, partials);
}
