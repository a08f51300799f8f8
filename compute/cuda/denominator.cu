// A block takes one or two chunks through all their frames in one direction, with their vectors in
// shared memory. The two directions do not depend on each other, and run at once.
//
// A frame has two phases: each state sums over its arcs, and then takes its scores. A frame's total
// is known only after those, so the rescaling and the leak are applied in the next frame, to sums.
//
// slice: states of about one degree, whose arcs a warp sums side by side. A state with many arcs
//        is spread over several lanes.
// step:  16 bytes of arcs for each lane of a slice. An arc is the state at its other end and its
//        probability: in 16 bits each when the vectors are in shared memory, and else in 32.
#include "compute/cuda/denominator.cuh"

#include <algorithm>
#include <numeric>

struct slice {
    int steps, lanes_per_state;
    int states[WARP]; // -1 for a lane that stores nothing
};

namespace
{

#ifdef PLAIN
constexpr int THREADS = 512;
#else
constexpr int THREADS = 1024;
#endif
constexpr int WARPS = THREADS / WARP;
constexpr int LANE_ARCS_MAX = 32;            // before a state is spread over more lanes
constexpr size_t STATIC_SHARED_BYTES = 1024; // at most

// One value for each of a block's chunks.
template <int K> struct alignas(K * sizeof(float)) values {
    float at[K];
};

template <int K>
__device__ void add_arc(values<K> &sum, const values<K> *from, unsigned state, unsigned probability)
{
    const values<K> value = from[state];
    for (int k = 0; k < K; k++)
        sum.at[k] += __uint_as_float(probability) * value.at[k];
}

template <int K, bool IS_SHARED>
__device__ void add_step(values<K> &sum, const values<K> *from, uint4 step)
{
    if (IS_SHARED) {
        const unsigned arcs[] = {step.x, step.y, step.z, step.w};
        for (unsigned arc : arcs)
            add_arc(sum, from, arc & 0xffffU, arc & 0xffff0000U);
    } else {
        add_arc(sum, from, step.x, step.y);
        add_arc(sum, from, step.z, step.w);
    }
}

// Loads run ahead of their use, into the padding at the end of both arrays.
template <int K, bool IS_SHARED>
__device__ void sum_arcs(const sliced_arcs &arcs, const values<K> *from, values<K> *sums, bool adds)
{
    const int lane = threadIdx.x % WARP;
    const int2 start = __ldg(arcs.starts + threadIdx.x / WARP);
    const slice *end = arcs.slices + __ldg(&arcs.starts[threadIdx.x / WARP + 1].x);
    const slice *s = arcs.slices + start.x;
    const uint4 *steps = arcs.steps + size_t(start.y) * WARP + lane;
    uint4 step = __ldg(steps), next = __ldg(steps + WARP);
    for (int count = __ldg(&s->steps); s < end; s++) {
        const int state = __ldg(&s->states[lane]), lanes = __ldg(&s->lanes_per_state);
        const int next_count = __ldg(&s[1].steps);
        values<K> sum = {};
        for (; count > 0; count--, steps += WARP) {
            const uint4 later = __ldg(steps + 2 * WARP);
            add_step<K, IS_SHARED>(sum, from, step);
            step = next;
            next = later;
        }
        count = next_count;
        for (int distance = 1; distance < lanes; distance *= 2) {
            for (int k = 0; k < K; k++)
                sum.at[k] += __shfl_xor_sync(~0U, sum.at[k], distance);
        }
        if (state < 0)
            continue;
        if (adds) {
            const values<K> own = sums[state];
            for (int k = 0; k < K; k++)
                sum.at[k] += own.at[k];
        }
        sums[state] = sum;
    }
}

template <int K> struct block_state {
    // Forward, `from` has the alphas. Backward, it has the betas times the entry pdfs' likelihoods,
    // and `sums` starts from the betas times the loop pdfs'.
    values<K> *from, *sums, *likelihoods;
    int rows[K];
    values<K> scale, leak; // what the last frame's total makes of them
    values<K> total, leaked;
};

template <int K> __device__ void load_likelihoods(const softmax_op &output, block_state<K> &b)
{
#pragma unroll 4
    for (int pdf = threadIdx.x; pdf < output.classes; pdf += THREADS) {
        values<K> likelihood;
        for (int k = 0; k < K; k++) {
            const real z =
                static_cast<const real *>(output.z)[size_t(b.rows[k]) * output.dim + pdf];
            likelihood.at[k] = __expf(lfmmi_score(float(z) + __ldg(output.bias + pdf)));
        }
        b.likelihoods[pdf] = likelihood;
    }
}

template <int K, bool IS_BACKWARD>
__device__ void apply_scores(const denominator_plan &p, block_state<K> &b)
{
#pragma unroll 2
    for (int n = threadIdx.x; n < p.states; n += THREADS) {
        const ushort2 pdfs = __ldg(p.pdfs + n);
        const float2 leaks = __ldg(p.leaks + n);
        values<K> entered = b.likelihoods[pdfs.x], stayed = b.likelihoods[pdfs.y];
        const values<K> sum = b.sums[n];
        values<K> alpha = IS_BACKWARD ? values<K>{} : b.from[n];
        for (int k = 0; k < K; k++) {
            const size_t at = size_t(b.rows[k]) * p.states + n;
            if (IS_BACKWARD) {
                const float beta = sum.at[k] * b.scale.at[k] + b.leak.at[k];
                p.betas[at] = real(beta);
                entered.at[k] *= beta;
                stayed.at[k] *= beta;
                b.leaked.at[k] += leaks.x * entered.at[k] + leaks.y * stayed.at[k];
            } else {
                entered.at[k] *= sum.at[k] * b.scale.at[k] + b.leak.at[k] * leaks.x;
                stayed.at[k] *= alpha.at[k] * b.scale.at[k] + b.leak.at[k] * leaks.y;
                p.alphas[at] = {real(entered.at[k]), real(stayed.at[k])};
            }
            b.total.at[k] += alpha.at[k] = entered.at[k] + stayed.at[k];
        }
        b.from[n] = IS_BACKWARD ? entered : alpha;
        if (IS_BACKWARD)
            b.sums[n] = stayed;
    }
}

template <int K, bool IS_SHARED, bool IS_BACKWARD>
__device__ void run_frames(const denominator_plan &p, const lfmmi_op &op, values<K> *vectors)
{
    __shared__ float totals[K][WARP], leaked[K][WARP];
    __shared__ values<K> scale, leak;
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const auto chunk_of = [&](int k) { return min(int(blockIdx.x) * K + k, p.chunks - 1); };
    const int length = warp < K ? op.supervision[NUMERATOR_LENGTH * p.chunks + chunk_of(warp)] : 0;
    block_state<K> b = {vectors, vectors + p.states, vectors + 2 * size_t(p.states)};
    for (int n = threadIdx.x; n < p.states; n += THREADS)
        b.from[n] = b.sums[n] = {};
    if (threadIdx.x < K) {
        scale.at[threadIdx.x] = 0;
        leak.at[threadIdx.x] = 1;
    }
    for (int done = 0; done < p.frames; done++) {
        const int t = IS_BACKWARD ? p.frames - 1 - done : done;
        for (int k = 0; k < K; k++)
            b.rows[k] = t * p.chunks + chunk_of(k);
        load_likelihoods(op.output, b);
        if (done > 0)
            sum_arcs<K, IS_SHARED>(p.arcs[IS_BACKWARD], b.from, b.sums, IS_BACKWARD);
        __syncthreads();
        b.scale = scale;
        b.leak = leak;
        b.total = b.leaked = {};
        apply_scores<K, IS_BACKWARD>(p, b);
        for (int k = 0; k < K; k++) {
            const float own_total = warp_reduce(b.total.at[k], add{});
            const float own_leaked = IS_BACKWARD ? warp_reduce(b.leaked.at[k], add{}) : 0;
            if (lane == 0) {
                totals[k][warp] = own_total;
                leaked[k][warp] = own_leaked;
            }
        }
        __syncthreads();
        if (warp >= K)
            continue;
        // Warp k sets chunk k's factors for the next frame. Betas start from 1 at its last one.
        const float total = warp_reduce(lane < WARPS ? totals[warp][lane] : 0, add{});
        const float share =
            IS_BACKWARD ? warp_reduce(lane < WARPS ? leaked[warp][lane] : 0, add{}) / total : 1;
        if (lane == 0) {
            const bool restarts = IS_BACKWARD && t == length;
            scale.at[warp] = restarts ? 0 : 1 / total;
            leak.at[warp] = restarts ? 1 : op.leak * share;
            if (!IS_BACKWARD)
                p.growths[t * p.chunks + chunk_of(warp)] = total;
        }
    }
}

__host__ __device__ size_t vector_count(const denominator_plan &p)
{
    return 2 * size_t(p.states) + p.classes;
}

template <int K, bool IS_SHARED>
__global__ void __launch_bounds__(THREADS) denominator_passes(denominator_plan p, lfmmi_op op)
{
    extern __shared__ float2 shared_vectors[];
    values<K> *vectors = IS_SHARED ? reinterpret_cast<values<K> *>(shared_vectors)
                                   : reinterpret_cast<values<K> *>(p.vectors) +
                                         (blockIdx.y * gridDim.x + blockIdx.x) * vector_count(p);
    if (blockIdx.y == 0)
        run_frames<K, IS_SHARED, false>(p, op, vectors);
    else
        run_frames<K, IS_SHARED, true>(p, op, vectors);
}

struct half_arc {
    unsigned state;
    float probability;
};
using arc_list = std::vector<half_arc>;

struct host_slice {
    slice head;
    std::vector<uint4> steps;
};

// Takes a lane's next arc: one whose bank of shared memory no other lane of its group reads in this
// column, if it has one. `readers` has the state that each bank is read for, plus 1. With `slack`
// it can afford to pass, and gives an arc of no weight.
half_arc take_arc(arc_list &arcs, std::vector<unsigned> &readers, bool has_slack)
{
    const size_t banks = readers.size();
    const auto first = arcs.end() - std::min<ptrdiff_t>(arcs.size(), 2 * LANE_ARCS_MAX);
    auto found = std::find_if(first, arcs.end(), [&](const half_arc &arc) {
        return readers[arc.state % banks] == 0 || readers[arc.state % banks] == arc.state + 1;
    });
    half_arc arc = {std::max(*std::max_element(readers.begin(), readers.end()), 1U) - 1, 0};
    if (found != arcs.end() || !has_slack) {
        std::swap(found == arcs.end() ? arcs.back() : *found, arcs.back());
        arc = arcs.back();
        arcs.pop_back();
    }
    readers[arc.state % banks] = arc.state + 1;
    return arc;
}

// `states` are in order of falling degree. Their lists are used up.
host_slice make_slice(const int *states, int count, std::vector<arc_list> &lists,
                      int chunks_per_block)
{
    const int step_arcs = chunks_per_block ? 4 : 2;
    const int group = WARP / std::max(chunks_per_block, 1); // lanes that are served together
    const int degree = int(lists[states[0]].size());
    int lanes = 1;
    while (lanes < WARP && degree > lanes * LANE_ARCS_MAX)
        lanes *= 2;
    host_slice s = {{int(blocks_for(degree, lanes * step_arcs)), lanes, {}}, {}};
    s.steps.resize(size_t(s.head.steps) * WARP);
    for (int lane = 0; lane < WARP; lane++)
        s.head.states[lane] = lane % lanes == 0 && lane / lanes < count ? states[lane / lanes] : -1;
    const int columns = s.head.steps * step_arcs;
    arc_list none;
    std::vector<unsigned> readers;
    for (int column = 0; column < columns; column++) {
        for (int lane = 0; lane < WARP; lane++) {
            if (lane % group == 0)
                readers.assign(group, 0);
            arc_list &arcs = lane / lanes < count ? lists[states[lane / lanes]] : none;
            const int places = (columns - column) * lanes - lane % lanes;
            const half_arc arc = take_arc(arcs, readers, int(arcs.size()) < places);
            unsigned words[2] = {arc.state};
            memcpy(&words[1], &arc.probability, sizeof(float));
            unsigned *step = &s.steps[size_t(column / step_arcs) * WARP + lane].x;
            if (chunks_per_block)
                step[column % step_arcs] = words[0] | words[1];
            else
                memcpy(step + column % step_arcs * 2, words, sizeof words);
        }
    }
    return s;
}

// Each slice goes to the warp with the least work so far.
sliced_arcs slice_arcs(std::vector<arc_list> &lists, int chunks_per_block, block_layout &layout)
{
    std::vector<int> order(lists.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return lists[a].size() > lists[b].size(); });
    std::vector<host_slice> of_warp[WARPS];
    int work[WARPS] = {};
    for (size_t i = 0; i < order.size() && !lists[order[i]].empty();) {
        const int warp = int(std::min_element(work, work + WARPS) - work);
        of_warp[warp].push_back(
            make_slice(&order[i], int(order.size() - i), lists, chunks_per_block));
        work[warp] += of_warp[warp].back().head.steps + 1;
        i += WARP / of_warp[warp].back().head.lanes_per_state;
    }
    std::vector<slice> slices;
    std::vector<uint4> steps;
    std::vector<int2> starts = {{0, 0}};
    for (const std::vector<host_slice> &own : of_warp) {
        for (const host_slice &s : own) {
            slices.push_back(s.head);
            steps.insert(steps.end(), s.steps.begin(), s.steps.end());
        }
        starts.push_back({int(slices.size()), int(steps.size() / WARP)});
    }
    slices.emplace_back();
    steps.resize(steps.size() + 2 * WARP);
    return {layout.put(slices), layout.put(steps), layout.put(starts)};
}

} // namespace

denominator_plan denominator_lay_out(const lfmmi_shape &shape, block_layout &layout)
{
    const device *d = device_of(layout.b);
    const denominator_graph &g = *shape.graph;
    denominator_plan p = {shape.chunks, shape.frames, shape.classes,
                          int(blocks_for(g.state_count, PACK)) * PACK};
    // Two chunks share the reading of the arcs, which pays once every multiprocessor has a block.
    const size_t fitting =
        (d->shared_bytes_max - STATIC_SHARED_BYTES) / (vector_count(p) * sizeof(float));
    p.chunks_per_block = int(std::min<size_t>(fitting, 2 * p.chunks > d->multiprocessors ? 2 : 1));
    std::vector<ushort2> pdfs(p.states);
    std::vector<float2> leaks(p.states);
    for (int n = 0; n < g.state_count; n++) {
        pdfs[n] = {uint16_t(g.states[n].entry_pdf), uint16_t(g.states[n].loop_pdf)};
        leaks[n].y = g.initial[n];
    }
    std::vector<arc_list> entering(p.states), leaving(p.states);
    for (const denominator_arc *arc = g.arcs; arc < g.arcs + g.arc_count; arc++) {
        const float probability = float_of_bfloat16(bfloat16_of(arc->probability));
        entering[arc->to].push_back({unsigned(arc->from), probability});
        leaving[arc->from].push_back({unsigned(arc->to), probability});
        leaks[arc->to].x += probability * g.initial[arc->from];
    }
    p.arcs[0] = slice_arcs(entering, p.chunks_per_block, layout);
    p.arcs[1] = slice_arcs(leaving, p.chunks_per_block, layout);
    p.pdfs = layout.put(pdfs);
    p.leaks = layout.put(leaks);
    p.vectors = layout.take<float>(p.chunks_per_block ? 0 : 2 * p.chunks * vector_count(p));
    const size_t rows = size_t(p.frames) * p.chunks;
    p.alphas = layout.take<alpha_parts>(rows * p.states);
    p.betas = layout.take<real>(rows * p.states);
    p.growths = layout.take<float>(rows);
    return p;
}

void denominator_run(device *d, const denominator_plan &p, const lfmmi_op &op)
{
    void (*const kernels[])(denominator_plan, lfmmi_op) = {
        denominator_passes<1, false>, denominator_passes<1, true>, denominator_passes<2, true>};
    const dim3 grid(blocks_for(p.chunks, std::max(p.chunks_per_block, 1)), 2);
    launch(d, kernels[p.chunks_per_block],
           {grid, THREADS, p.chunks_per_block * vector_count(p) * sizeof(float)}, p, op);
}
