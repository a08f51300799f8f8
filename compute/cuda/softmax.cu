// The output layer. One block takes one row, which stays in cache between its two readings.
#include "compute/cuda/columns.cuh"

namespace
{

constexpr int ROW_THREADS = 128;

// Columns beyond the classes read as minus infinity.
__device__ pack load_logits(const softmax_op &op, const real *row, int column)
{
    pack z = load(row + column);
    pack bias = load(op.bias + column);
    for (int i = 0; i < PACK; i++)
        z.at[i] = column + i < op.classes ? z.at[i] + bias.at[i] : -INFINITY;
    return z;
}

// The log of the row's total, and in `top` its largest logit.
__device__ float log_total(const softmax_op &op, const real *row, float &top)
{
    float mine = -1e30F;
    float sum = 0;
    for (int column = threadIdx.x * PACK; column < op.dim; column += ROW_THREADS * PACK) {
        pack z = load_logits(op, row, column);
        float before = mine;
        for (float value : z.at)
            mine = fmaxf(mine, value);
        sum *= __expf(before - mine);
        for (float value : z.at)
            sum += __expf(value - mine);
    }
    top = block_reduce(mine, larger{});
    return top + __logf(block_reduce(sum * __expf(mine - top), add{}));
}

__global__ void log_softmax_rows(softmax_op op, float *out)
{
    const real *row = static_cast<const real *>(op.z) + size_t(blockIdx.x) * op.dim;
    float top;
    const float total = log_total(op, row, top);
    out += size_t(blockIdx.x) * op.classes;
    for (int column = threadIdx.x; column < op.classes; column += ROW_THREADS)
        out[column] = __bfloat162float(row[column]) + op.bias[column] - total;
}

// outcomes[row] is the label's log probability, and whether the label scored highest.
__global__ void cross_entropy_rows(softmax_op op, const int32_t *labels, float2 *outcomes)
{
    real *row = static_cast<real *>(op.z) + size_t(blockIdx.x) * op.dim;
    const int label = labels[blockIdx.x];
    const float wanted = label < 0 ? 0 : __bfloat162float(row[label]) + op.bias[label];
    float top;
    const float total = log_total(op, row, top);
    if (threadIdx.x == 0)
        outcomes[blockIdx.x] = {wanted - total, wanted == top ? 1.0F : 0.0F};
    const float share = label < 0 ? 0 : 1.0F / op.rows;
    for (int column = threadIdx.x * PACK; column < op.dim; column += ROW_THREADS * PACK) {
        pack z = load_logits(op, row, column);
        for (int i = 0; i < PACK; i++)
            z.at[i] = (__expf(z.at[i] - total) - (column + i == label)) * share;
        store(row + column, z);
    }
}

__global__ void add_outcomes(int rows, const int32_t *labels, const float2 *outcomes,
                             objective_totals *totals)
{
    float log_probability = 0, correct = 0, frames = 0;
    for (int row = threadIdx.x; row < rows; row += blockDim.x) {
        const float2 outcome = outcomes[row];
        const bool counts = labels[row] >= 0;
        log_probability += counts ? outcome.x : 0;
        correct += counts ? outcome.y : 0;
        frames += counts;
    }
    log_probability = block_reduce(log_probability, add{});
    correct = block_reduce(correct, add{});
    frames = block_reduce(frames, add{});
    if (threadIdx.x == 0) {
        totals->log_probability += log_probability;
        totals->correct += correct;
        totals->frames += frames;
    }
}

struct sum_pass {
    static constexpr int SUMS = 1;
    const void *matrix;
    float *out;
    __device__ int prepare(int) const
    {
        return 0;
    }
    __device__ uint4 fetch(size_t index) const
    {
        return fetch_bits(matrix, index);
    }
    __device__ void apply(int, uint4 item, size_t, pack *sums) const
    {
        pack values = unpack(item);
        for (int i = 0; i < PACK; i++)
            sums[0].at[i] += values.at[i];
    }
    __device__ void finish(int column, const float *totals) const
    {
        out[column] = totals[0];
    }
};

} // namespace

void cuda_log_softmax(backend *b, const softmax_op *op, float *out)
{
    launch(device_of(b), log_softmax_rows, op->rows, ROW_THREADS, *op, out);
}

void cuda_cross_entropy(backend *b, const softmax_op *op, const int32_t *labels,
                        float *bias_gradient, objective_totals *totals)
{
    device *d = device_of(b);
    float *scratch =
        device_scratch(d, std::max(size_t{2} * op->rows, column_partials(d, op->rows, op->dim)));
    float2 *outcomes = reinterpret_cast<float2 *>(scratch);
    launch(d, cross_entropy_rows, op->rows, ROW_THREADS, *op, labels, outcomes);
    launch(d, add_outcomes, 1, 1024, op->rows, labels, outcomes, totals);
    run_columns(d, sum_pass{op->z, bias_gradient}, op->rows, op->dim, scratch);
}
