// LF-MMI: the numerator's passes, which run beside the denominator's, and the gradients.
#include "compute/cuda/columns.cuh"
#include "compute/cuda/denominator.cuh"

#include <cfloat>

// Results have a row for each frame and chunk, and are in logs.
struct numerator_plan {
    int chunks, states; // the room in a chunk
    float2 *alphas;     // [rows][states]: having entered the state, and having stayed
    float *betas;       // [rows][states]
    float *totals;      // [chunks]; minus infinity for one that counts for nothing
};

struct lfmmi_workspace {
    char *block;
    denominator_plan denominator;
    numerator_plan numerator;
    unsigned blocks;    // of gradient_rows()
    unsigned *counters; // [blocks][2][dim], or null if they fit in shared memory
    float *row_totals;  // [rows][PACK]
};

namespace
{

constexpr int NUMERATOR_THREADS = 64;
constexpr int THREADS = 256;
constexpr int BLOCKS_PER_MULTIPROCESSOR_MAX = 8;
// Posteriors are summed for each pdf as integers, so that the order of the atomics does not matter.
constexpr float FIXED_ONE = 1 << 30;

__device__ float log_add(float a, float b)
{
    const float top = a > b ? a : b;
    return top == -INFINITY ? top : top + __logf(1 + __expf(-fabsf(a - b)));
}

__device__ float score_of(const softmax_op &output, int row, int pdf)
{
    return lfmmi_score(float(static_cast<const real *>(output.z)[size_t(row) * output.dim + pdf]) +
                       output.bias[pdf]);
}

// A block for each chunk and direction. As in the denominator, a frame has two phases: each state
// sums `from` over its links, and then takes its scores.
__global__ void __launch_bounds__(NUMERATOR_THREADS) numerator_passes(numerator_plan p, lfmmi_op op)
{
    extern __shared__ float from[];
    float *sums = from + p.states;
    unsigned *links = reinterpret_cast<unsigned *>(sums + p.states);
    const bool is_backward = blockIdx.y;
    const int32_t *words = op.supervision + blockIdx.x;
    const int length = words[NUMERATOR_LENGTH * p.chunks];
    const int count = length > 0 ? words[NUMERATOR_STATE_COUNT * p.chunks] : 0;
    for (int n = threadIdx.x; n < count; n += NUMERATOR_THREADS) {
        const numerator_state state = numerator_state_at(words, p.chunks, n);
        from[n] = is_backward ? -INFINITY : float_of_bfloat16(state.initial);
        sums[n] = 0;
        unsigned successors = 0;
        for (int k = 0; is_backward && k < NUMERATOR_REACH && n + 1 + k < count; k++)
            successors |= numerator_state_at(words, p.chunks, n + 1 + k).predecessors & 1U << k;
        links[n] = is_backward ? successors : state.predecessors;
    }
    for (int done = 0; done < length; done++) {
        const int t = is_backward ? length - 1 - done : done;
        const int row = t * p.chunks + blockIdx.x;
        __syncthreads();
        for (int n = threadIdx.x; n < count; n += NUMERATOR_THREADS) {
            float sum = is_backward ? sums[n] : -INFINITY;
            for (unsigned bits = links[n]; bits; bits &= bits - 1)
                sum = log_add(sum, from[is_backward ? n + __ffs(bits) : n - __ffs(bits)]);
            sums[n] = sum;
        }
        __syncthreads();
        for (int n = threadIdx.x; n < count; n += NUMERATOR_THREADS) {
            const numerator_state s = numerator_state_at(words, p.chunks, n);
            float entered = -INFINITY, stayed = -INFINITY;
            if (t >= s.first_frame && t < s.end_frame) {
                entered =
                    sums[n] + float_of_bfloat16(s.weight) + score_of(op.output, row, s.entry_pdf);
                stayed = (is_backward ? sums[n] : from[n]) + score_of(op.output, row, s.loop_pdf);
            }
            if (is_backward)
                p.betas[size_t(row) * p.states + n] = sums[n];
            else
                p.alphas[size_t(row) * p.states + n] = {entered, stayed};
            from[n] = is_backward ? entered : log_add(entered, stayed);
            sums[n] = stayed;
        }
    }
    __syncthreads();
    if (is_backward || threadIdx.x > 0)
        return;
    float total = -INFINITY;
    for (int n = 0; n < count; n++)
        total = log_add(total, from[n]);
    p.totals[blockIdx.x] = total;
}

// Most posteriors round to nothing, and need no atomic.
__device__ void count_posterior(unsigned *counters, int pdf, float fixed)
{
    if (fixed >= 0.5F)
        atomicAdd(counters + pdf, __float2uint_rn(fixed));
}

// The products of the alphas and betas of eight states: each one's entry, and then its loop.
__device__ void load_products(const denominator_plan &p, int row, int n, float (&out)[2 * PACK])
{
    const size_t at = size_t(row) * p.states + n;
    const real *alphas = &p.alphas[at].entered;
    const pack parts[] = {load(alphas), load(alphas + PACK)}, betas = load(p.betas + at);
#pragma unroll
    for (int i = 0; i < 2 * PACK; i++)
        out[i] = parts[i / PACK].at[i % PACK] * betas.at[i / 2];
}

__device__ void count_denominator(const denominator_plan &p, int row, unsigned *counters)
{
    float products[2 * PACK];
    float total = 0;
    for (int n = threadIdx.x * PACK; n < p.states; n += THREADS * PACK) {
        load_products(p, row, n, products);
        for (float product : products)
            total += product;
    }
    const float scale = FIXED_ONE / block_reduce(total, add{});
    for (int n = threadIdx.x * PACK; n < p.states; n += THREADS * PACK) {
        load_products(p, row, n, products);
        const uint4 *source = reinterpret_cast<const uint4 *>(p.pdfs + n);
        const uint4 low = __ldg(source), high = __ldg(source + 1);
        const unsigned pdfs[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
        for (int i = 0; i < 2 * PACK; i++)
            count_posterior(counters, pdfs[i / 2] >> i % 2 * 16 & 0xffff, products[i] * scale);
    }
}

__device__ void count_numerator(const numerator_plan &p, const int32_t *supervision, int row,
                                unsigned *counters)
{
    const int chunk = row % p.chunks;
    const int count = supervision[NUMERATOR_STATE_COUNT * p.chunks + chunk];
    for (int n = threadIdx.x; n < count; n += THREADS) {
        const numerator_state state = numerator_state_at(supervision + chunk, p.chunks, n);
        const float2 alpha = p.alphas[size_t(row) * p.states + n];
        const float rest = p.betas[size_t(row) * p.states + n] - p.totals[chunk];
        count_posterior(counters, state.entry_pdf, FIXED_ONE * __expf(alpha.x + rest));
        count_posterior(counters, state.loop_pdf, FIXED_ONE * __expf(alpha.y + rest));
    }
}

__device__ pack load_posteriors(const unsigned *counters)
{
    const uint4 low = reinterpret_cast<const uint4 *>(counters)[0];
    const uint4 high = reinterpret_cast<const uint4 *>(counters)[1];
    const unsigned counts[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    pack p;
    for (int i = 0; i < PACK; i++)
        p.at[i] = counts[i] / FIXED_ONE;
    return p;
}

__device__ real *row_of(const softmax_op &output, int row)
{
    return static_cast<real *>(output.z) + size_t(row) * output.dim;
}

__device__ pack load_outputs(const softmax_op &output, int row, int column)
{
    pack p = load(row_of(output, row) + column);
    const pack bias = load(output.bias + column);
    for (int i = 0; i < PACK; i++)
        p.at[i] += bias.at[i];
    return p;
}

// Returns this thread's part of the chance that both graphs agree.
__device__ float output_gradient(const lfmmi_op &op, int row, const unsigned *numerator,
                                 const unsigned *denominator)
{
    const float share = 1.0F / op.output.rows;
    float agreement = 0;
    for (int column = threadIdx.x * PACK; column < op.output.dim; column += THREADS * PACK) {
        const pack wanted = load_posteriors(numerator + column);
        const pack found = load_posteriors(denominator + column);
        pack z = load_outputs(op.output, row, column);
        for (int i = 0; i < PACK; i++) {
            const float gradient =
                found.at[i] - wanted.at[i] + lfmmi_penalty_gradient(&op, z.at[i]);
            z.at[i] = column + i < op.output.classes ? share * gradient : 0;
            agreement += found.at[i] * wanted.at[i];
        }
        store(row_of(op.output, row) + column, z);
    }
    return agreement;
}

// Returns this thread's part of the expected log probability.
__device__ float regulariser_gradient(const lfmmi_op &op, int row, const unsigned *numerator)
{
    const softmax_op &out = op.regulariser;
    float own_top = -FLT_MAX, sum = 0;
    for (int column = threadIdx.x * PACK; column < out.dim; column += THREADS * PACK) {
        const pack z = load_outputs(out, row, column);
        for (int i = 0; i < PACK; i++)
            add_exponential(column + i < out.classes ? z.at[i] : -INFINITY, own_top, sum);
    }
    const float top = block_reduce(own_top, larger{});
    const float log_total = top + __logf(block_reduce(sum * __expf(own_top - top), add{}));
    const float share = op.regulariser_weight / out.rows;
    float expected = 0;
    for (int column = threadIdx.x * PACK; column < out.dim; column += THREADS * PACK) {
        const pack wanted = load_posteriors(numerator + column);
        pack z = load_outputs(out, row, column);
        for (int i = 0; i < PACK; i++) {
            const float log_probability = z.at[i] - log_total;
            expected += wanted.at[i] * log_probability;
            const float target = lfmmi_target(op.broad, column + i, wanted.at[i]);
            z.at[i] = column + i < out.classes ? share * (__expf(log_probability) - target) : 0;
        }
        store(row_of(out, row) + column, z);
    }
    return expected;
}

__device__ void clear_row(const softmax_op &output, int row)
{
    for (int column = threadIdx.x * PACK; output.z && column < output.dim; column += THREADS * PACK)
        store(row_of(output, row) + column, pack{});
}

// A row's totals are the fields of objective_totals, for one output and then the other.
template <bool IS_SHARED>
__global__ void __launch_bounds__(THREADS) gradient_rows(lfmmi_workspace w, lfmmi_op op)
{
    extern __shared__ uint4 shared_counters[];
    const int dim = op.output.dim, chunks = w.numerator.chunks;
    unsigned *numerator = IS_SHARED ? reinterpret_cast<unsigned *>(shared_counters)
                                    : w.counters + size_t(blockIdx.x) * 2 * dim;
    unsigned *denominator = numerator + dim;
    for (int row = blockIdx.x; row < op.output.rows; row += gridDim.x) {
        const int t = row / chunks, chunk = row % chunks;
        const float log_numerator = w.numerator.totals[chunk];
        pack totals = {};
        if (log_numerator == -INFINITY || t >= op.supervision[NUMERATOR_LENGTH * chunks + chunk]) {
            clear_row(op.output, row);
            clear_row(op.regulariser, row);
        } else {
            for (int i = threadIdx.x; i < 2 * dim / 4; i += THREADS)
                reinterpret_cast<uint4 *>(numerator)[i] = {};
            // The barrier in its reduction comes between the clearing and the counting.
            count_denominator(w.denominator, row, denominator);
            count_numerator(w.numerator, op.supervision, row, numerator);
            __syncthreads();
            const float agreement = output_gradient(op, row, numerator, denominator);
            const float expected = op.regulariser.z ? regulariser_gradient(op, row, numerator) : 0;
            totals = {{(t == 0 ? log_numerator : 0) - logf(w.denominator.growths[row]),
                       block_reduce(agreement, add{}), 1, block_reduce(expected, add{}), 0,
                       op.regulariser.z ? 1.0F : 0.0F}};
        }
        if (threadIdx.x == 0)
            store(w.row_totals + size_t(row) * PACK, totals);
    }
}

// Sums a matrix's columns, into a bias's gradient or onto the totals.
template <typename Value, typename Sum> struct sum_pass {
    static constexpr int SUMS = 1;
    const Value *values;
    Sum *sums;
    int count;
    bool adds;

    __device__ int prepare(int) const
    {
        return 0;
    }
    __device__ pack fetch(size_t at) const
    {
        return load(values + at);
    }
    __device__ void apply(int, const pack &row, size_t, pack *totals) const
    {
        for (int i = 0; i < PACK; i++)
            totals[0].at[i] += row.at[i];
    }
    __device__ void finish(int column, const float *totals) const
    {
        if (column < count)
            sums[column] = totals[0] + (adds ? sums[column] : 0);
    }
};

size_t counter_bytes(int classes)
{
    return 2 * sizeof(unsigned) * blocks_for(classes, PACK) * PACK;
}

lfmmi_workspace lay_out(const lfmmi_shape &shape, block_layout &layout)
{
    const device *d = device_of(layout.b);
    const size_t rows = size_t(shape.frames) * shape.chunks;
    lfmmi_workspace w = {layout.block, denominator_lay_out(shape, layout)};
    const int states = numerator_states_max(shape.frames);
    w.numerator = {shape.chunks, states, layout.take<float2>(rows * states),
                   layout.take<float>(rows * states), layout.take<float>(shape.chunks)};
    w.row_totals = layout.take<float>(rows * PACK);
    w.blocks = unsigned(rows);
    if (counter_bytes(shape.classes) > size_t(d->shared_bytes_max) / 2) {
        w.blocks = std::min<unsigned>(w.blocks, d->multiprocessors * BLOCKS_PER_MULTIPROCESSOR_MAX);
        w.counters =
            layout.take<unsigned>(w.blocks * counter_bytes(shape.classes) / sizeof(unsigned));
    }
    return w;
}

size_t workspace_bytes(backend *b, const lfmmi_shape *shape)
{
    block_layout counted = {b, nullptr, 0};
    lay_out(*shape, counted);
    return counted.used;
}

lfmmi_workspace *open_workspace(backend *b, const lfmmi_shape *shape)
{
    block_layout layout = {b, static_cast<char *>(b->ops->alloc(b, workspace_bytes(b, shape))), 0};
    return new lfmmi_workspace(lay_out(*shape, layout));
}

void close_workspace(backend *b, lfmmi_workspace *w)
{
    b->ops->release(b, w->block);
    delete w;
}

void run_both_graphs(device *d, const lfmmi_workspace &w, const lfmmi_op &op)
{
    const char *action = "queueing the numerator";
    device_check(d, cudaEventRecord(d->forked, d->stream), action);
    device_check(d, cudaStreamWaitEvent(d->side_stream, d->forked, 0), action);
    denominator_run(d, w.denominator, op);
    const launch_shape shape = {dim3(w.numerator.chunks, 2), NUMERATOR_THREADS,
                                3 * sizeof(float) * w.numerator.states};
    if (prepare_launch(d, numerator_passes, shape))
        numerator_passes<<<shape.grid, shape.block, shape.shared_bytes, d->side_stream>>>(
            w.numerator, op);
    device_check(d, cudaGetLastError(), action);
    device_check(d, cudaEventRecord(d->joined, d->side_stream), action);
    device_check(d, cudaStreamWaitEvent(d->stream, d->joined, 0), action);
}

void compute(backend *b, lfmmi_workspace *w, const lfmmi_op *op)
{
    device *d = device_of(b);
    run_both_graphs(d, *w, *op);
    launch(d, w->counters ? gradient_rows<false> : gradient_rows<true>,
           {w->blocks, THREADS, w->counters ? 0 : counter_bytes(op->output.classes)}, *w, *op);
    for (const softmax_op &out : {op->output, op->regulariser}) {
        if (out.z)
            sum_columns(d,
                        sum_pass<real, float>{static_cast<const real *>(out.z), out.bias_gradient,
                                              out.dim, false},
                        out.rows, out.dim);
    }
    constexpr int FIELDS = 2 * sizeof(objective_totals) / sizeof(double);
    sum_columns(d,
                sum_pass<float, double>{w->row_totals, &op->totals->log_probability, FIELDS, true},
                op->output.rows, PACK);
}

} // namespace

void add_lfmmi_ops(backend_ops &ops)
{
    static const lfmmi_ops table = {workspace_bytes, open_workspace, close_workspace, compute};
    ops.lfmmi = &table;
}
