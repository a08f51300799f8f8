// The output layer. A block holds a row in registers, PACKS packs to a thread, so that the softmax,
// its gradient and the bias's gradient take one reading and one writing.
#include "compute/cuda/columns.cuh"

namespace
{

constexpr int THREADS_MAX = 512;

template <int PACKS> struct row_values {
    pack packs[PACKS];

    __device__ static int column(int p)
    {
        return (p * blockDim.x + threadIdx.x) * PACK;
    }
    __device__ static void fetch_row(const softmax_op &op, int row, packed (&bits)[PACKS])
    {
        for (int p = 0; p < PACKS; p++) {
            if (row < op.rows && column(p) < op.dim)
                bits[p] = fetch(static_cast<const real *>(op.z) + size_t(row) * op.dim + column(p));
        }
    }
    // Columns beyond the classes get minus infinity.
    __device__ void load_bias(const softmax_op &op)
    {
        for (int p = 0; p < PACKS; p++) {
            for (int i = 0; i < PACK; i++)
                packs[p].at[i] = column(p) + i < op.classes ? op.bias[column(p) + i] : -INFINITY;
        }
    }
    // Returns the row's largest.
    __device__ float set_logits(const packed (&bits)[PACKS], const row_values &bias)
    {
        float top = -INFINITY;
        for (int p = 0; p < PACKS; p++) {
            packs[p] = unpack(bits[p]);
            for (int i = 0; i < PACK; i++)
                top = fmaxf(top, packs[p].at[i] += bias.packs[p].at[i]);
        }
        return reduce(top, -INFINITY, larger{}, 0);
    }
    // The two reductions of a row take turns, so each needs only one barrier.
    template <typename Combine>
    __device__ static float reduce(float value, float neutral, Combine combine, int turn)
    {
        __shared__ float of_warp[2][WARP];
        value = warp_reduce(value, combine);
        const unsigned lane = threadIdx.x % WARP;
        if (lane == 0)
            of_warp[turn][threadIdx.x / WARP] = value;
        __syncthreads();
        return warp_reduce(lane < blockDim.x / WARP ? of_warp[turn][lane] : neutral, combine);
    }
};

template <int PACKS>
__global__ void __launch_bounds__(THREADS_MAX) log_softmax_rows(softmax_op op, float *out)
{
    row_values<PACKS> bias, z;
    bias.load_bias(op);
    packed bits[PACKS] = {};
    for (int row = blockIdx.x; row < op.rows; row += gridDim.x) {
        z.fetch_row(op, row, bits);
        const float top = z.set_logits(bits, bias);
        float sum = 0;
        for (int p = 0; p < PACKS; p++) {
            for (float value : z.packs[p].at)
                sum += __expf(value - top);
        }
        const float total = top + __logf(z.reduce(sum, 0, add{}, 1));
        for (int p = 0; p < PACKS; p++) {
            for (int i = 0; i < PACK; i++) {
                if (z.column(p) + i < op.classes)
                    out[size_t(row) * op.classes + z.column(p) + i] = z.packs[p].at[i] - total;
            }
        }
    }
}

// A block's row of `partials` is its sums of the gradient's columns, and then a pack of its totals.
template <int PACKS>
__global__ void __launch_bounds__(THREADS_MAX)
    cross_entropy_rows(softmax_op op, const int32_t *labels, float weight, float *partials)
{
    follow_previous();
    row_values<PACKS> bias, z, sums = {};
    bias.load_bias(op);
    pack totals = {};
    packed bits[PACKS] = {}, next[PACKS] = {};
    z.fetch_row(op, blockIdx.x, bits);
    z.fetch_row(op, blockIdx.x + gridDim.x, next);
    int label = labels[blockIdx.x];
    for (int row = blockIdx.x; row < op.rows; row += gridDim.x) {
        const int next_label = labels[min(row + int(gridDim.x), op.rows - 1)];
        const float top = z.set_logits(bits, bias);
        for (int p = 0; p < PACKS; p++)
            bits[p] = next[p];
        z.fetch_row(op, row + 2 * gridDim.x, next);
        float sum = 0;
        float margin = 0;
        for (int p = 0; p < PACKS; p++) {
            for (int i = 0; i < PACK; i++) {
                margin = z.column(p) + i == label ? z.packs[p].at[i] - top : margin;
                sum += z.packs[p].at[i] = __expf(z.packs[p].at[i] - top);
            }
        }
        sum = z.reduce(sum, 0, add{}, 1);
        if (label >= 0 && label / PACK % blockDim.x == threadIdx.x) {
            totals.at[0] += margin - __logf(sum);
            totals.at[1] += margin == 0;
            totals.at[2] += 1;
        }
        const float share = label < 0 ? 0 : weight / (sum * op.rows);
        for (int p = 0; p < PACKS; p++) {
            for (int i = 0; i < PACK; i++) {
                z.packs[p].at[i] =
                    (z.packs[p].at[i] - (z.column(p) + i == label ? sum : 0)) * share;
                sums.packs[p].at[i] += z.packs[p].at[i];
            }
            if (z.column(p) < op.dim)
                store(static_cast<real *>(op.z) + size_t(row) * op.dim + z.column(p), z.packs[p]);
        }
        label = next_label;
    }
    partials += size_t(blockIdx.x) * (op.dim + PACK);
    for (int p = 0; p < PACKS; p++) {
        if (z.column(p) < op.dim)
            store(partials + z.column(p), sums.packs[p]);
    }
    for (int i = 0; i < 3; i++)
        totals.at[i] = z.reduce(totals.at[i], 0, add{}, i % 2);
    if (threadIdx.x == 0)
        store(partials + op.dim, totals);
}

struct totals_pass {
    static constexpr int SUMS = 1;
    int dim;
    float *bias_gradient;
    objective_totals *totals;
    __device__ void finish(int column, const float *sums) const
    {
        if (column < dim)
            bias_gradient[column] = sums[0];
        else if (column < dim + 3)
            (column == dim       ? totals->log_probability
             : column == dim + 1 ? totals->correct
                                 : totals->frames) += sums[0];
    }
};

// Which of the kernels' three sizes a row needs.
int size_of(const softmax_op &op)
{
    return (op.dim > THREADS_MAX * PACK) + (op.dim > 4 * THREADS_MAX * PACK);
}

launch_shape shape_of(const device *d, const softmax_op &op, unsigned blocks_per_multiprocessor)
{
    return {std::min(unsigned(op.rows), d->multiprocessors * blocks_per_multiprocessor),
            WARP * blocks_for(op.dim, WARP * PACK << 2 * size_of(op)), 0};
}

void log_softmax(backend *b, const softmax_op *op, float *out)
{
    void (*const kernels[])(softmax_op, float *) = {log_softmax_rows<1>, log_softmax_rows<4>,
                                                    log_softmax_rows<16>};
    launch(device_of(b), kernels[size_of(*op)], shape_of(device_of(b), *op, 16), *op, out);
}

void cross_entropy(backend *b, const softmax_op *op, const int32_t *labels, float weight,
                   objective_totals *totals)
{
    void (*const kernels[])(softmax_op, const int32_t *, float, float *) = {
        cross_entropy_rows<1>, cross_entropy_rows<4>, cross_entropy_rows<16>};
    device *d = device_of(b);
    const launch_shape shape = shape_of(d, *op, op->dim > 2048 ? 2 : 4);
    float *partials = device_scratch(d, size_t(shape.grid.x) * (op->dim + PACK));
    launch_early(d, kernels[size_of(*op)], shape, *op, labels, weight, partials);
    finish_columns(d, totals_pass{op->dim, op->bias_gradient, totals}, int(shape.grid.x),
                   op->dim + PACK, partials);
}

} // namespace

void add_softmax_ops(backend_ops &ops)
{
    ops.log_softmax = log_softmax;
    ops.cross_entropy = cross_entropy;
}
