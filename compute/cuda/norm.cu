// Bias, ReLU, batch norm and dropout: two passes forward and two backward.
#include "compute/cuda/norm.cuh"

#include "compute/cuda/columns.cuh"

namespace
{

struct apply_pass {
    static constexpr int SUMS = 0;
    norm_op op;
    real *y;
    __device__ moments prepare(int column) const
    {
        return load_moments(op, column);
    }
    __device__ packed fetch(size_t index) const
    {
        return ::fetch(static_cast<const real *>(op.z) + index);
    }
    __device__ void apply(const moments &m, const packed &item, size_t index, pack *) const
    {
        pack z = unpack(item);
        for (int i = 0; i < PACK; i++)
            z.at[i] = relu(z.at[i] + m.bias.at[i]) * m.scale.at[i] + m.shift.at[i];
        store(y + index, drop(op, index, z));
    }
};

struct gradient_pass : backward_pass {
    static constexpr int SUMS = 1;
    float *bias_gradient;
    gradient_pass(const norm_op &norm, const void *g, float *out)
        : backward_pass{norm, static_cast<const real *>(g)}, bias_gradient(out)
    {
    }
    // dz = g scale + active slope + offset, where it is active.
    struct state {
        pack bias, scale, slope, offset;
    };
    __device__ state prepare(int column) const
    {
        const moments m = load_moments(op, column);
        state s = {m.bias, m.scale, load(op.gradient_means + op.dim + column),
                   load(op.gradient_means + column)};
        for (int i = 0; i < PACK; i++) {
            s.offset.at[i] = -m.scale.at[i] * (s.offset.at[i] + m.shift.at[i] * s.slope.at[i]);
            s.slope.at[i] *= -m.scale.at[i] * m.scale.at[i];
        }
        return s;
    }
    __device__ void apply(const state &s, const item &fetched, size_t index, pack *sums) const
    {
        pack z = unpack(fetched.z);
        pack g = drop(op, index, unpack(fetched.g));
        for (int i = 0; i < PACK; i++) {
            float active = z.at[i] + s.bias.at[i];
            z.at[i] =
                active > 0 ? g.at[i] * s.scale.at[i] + active * s.slope.at[i] + s.offset.at[i] : 0;
            sums[0].at[i] += z.at[i];
        }
        store(static_cast<real *>(op.z) + index, z);
    }
    __device__ void finish(int column, const float *totals) const
    {
        bias_gradient[column] = totals[0];
    }
};

} // namespace

void add_norm_ops(backend_ops &ops)
{
    ops.norm_measure = [](backend *b, const norm_op *op) {
        sum_columns(device_of(b), measure_pass{*op}, op->rows, op->dim);
    };
    ops.norm_apply = [](backend *b, const norm_op *op, void *y) {
        map_columns(device_of(b), apply_pass{*op, static_cast<real *>(y)}, op->rows, op->dim);
    };
    ops.norm_measure_gradient = [](backend *b, const norm_op *op, const void *gradient) {
        sum_columns(device_of(b), means_pass(*op, gradient), op->rows, op->dim);
    };
    ops.norm_backward = [](backend *b, const norm_op *op, const void *g, float *bias_gradient) {
        sum_columns(device_of(b), gradient_pass(*op, g, bias_gradient), op->rows, op->dim);
    };
}
