// Viterbi and forward-backward, a block for each piece. Two frames' values are in shared memory.
// They are logarithms, from which every few frames the best is subtracted to keep their precision.
#include "compute/cuda/search_layout.cuh"

namespace
{

constexpr int PREFETCH_FRAMES = 8;
// A thread keeps so many of its slots in registers. That is all of them, for 20 s of speech.
constexpr int KEPT_SLOTS = 3;
constexpr int STEPS_AT_ONCE = 4;
constexpr float NEVER = -1e30F;
// The log of an occupancy that adds nothing to a cell's visits.
constexpr float NEGLIGIBLE = -16;

struct found_range {
    int32_t first, count;
};

struct found_posteriors {
    int32_t capacity;
    found_range *ranges; // [1 + pieces], zeroed; the first is that of them all
    float *visits;       // for each cell, from its piece's first slot; zeroed
    found_occupancy *occupancies;
};

// What a sweep needs of a slot at every frame. Few slots have more than two steps.
struct active_slot {
    int index, column, step_count;
    int2 first, second;
};

struct piece_view {
    search_piece piece;
    const search_slot *slots;
    const int32_t *columns;
    float *shared;
    int staged_frames;

    __device__ piece_view(const search_batch &op, float *shared)
        : piece(op.pieces[blockIdx.x]), slots(op.slots + piece.first_slot),
          columns(op.columns + piece.first_slot), shared(shared), staged_frames(op.staged_frames)
    {
    }
    __device__ float *row(int frame) const
    {
        return shared + (frame & 1) * piece.slot_count;
    }
    __device__ float *emissions() const
    {
        return shared + 2 * piece.slot_count;
    }
    __device__ size_t at(int frame, int slot) const
    {
        return size_t(frame) * piece.stride + slot;
    }
    __device__ int2 slice_of(const sliced_steps &all, int slot) const
    {
        return __ldg(all.slices + unsigned(piece.first_slot + slot) / WARP);
    }
    __device__ static int2 step_of(const sliced_steps &all, int2 slice, int k)
    {
        return __ldg(reinterpret_cast<const int2 *>(all.steps) + slice.x + k * WARP +
                     threadIdx.x % WARP);
    }
    __device__ active_slot activate(const sliced_steps &all, int slot) const
    {
        const int2 slice = slice_of(all, slot);
        return {slot, __ldg(columns + slot), slice.y, step_of(all, slice, 0),
                step_of(all, slice, slice.y > 1)};
    }
    // Calls take(other slot, its value in that frame plus the step's, whether it is the first).
    template <typename Take>
    __device__ void follow(const sliced_steps &all, const active_slot &slot, int frame,
                           Take take) const
    {
        const float *values = row(frame);
        auto take_step = [&](int2 step, bool is_first) {
            take(step.x, values[step.x] + __int_as_float(step.y), is_first);
        };
        take_step(slot.first, true);
        if (slot.step_count > 1)
            take_step(slot.second, false);
        if (slot.step_count <= 2)
            return;
        // The whole block waits for the slots with the most steps, so their loads overlap.
        const int2 slice = slice_of(all, slot.index);
#pragma unroll 1
        for (int k = 2; k < slot.step_count; k += STEPS_AT_ONCE) {
            int2 steps[STEPS_AT_ONCE];
            float through[STEPS_AT_ONCE];
#pragma unroll
            for (int i = 0; i < STEPS_AT_ONCE; i++)
                steps[i] = step_of(all, slice, min(k + i, slot.step_count - 1));
#pragma unroll
            for (int i = 0; i < STEPS_AT_ONCE; i++)
                through[i] = values[steps[i].x] + __int_as_float(steps[i].y);
#pragma unroll
            for (int i = 0; i < STEPS_AT_ONCE; i++)
                take(steps[i].x, k + i < slot.step_count ? through[i] : -INFINITY, false);
        }
    }
    __device__ float log_sum(const sliced_steps &all, const active_slot &slot, int frame) const
    {
        float top = NEVER, sum = 1;
        follow(all, slot, frame, [&](int, float value, bool is_first) {
            if (is_first)
                top = fmaxf(value, NEVER);
            else
                add_exponential(value, top, sum);
        });
        return top + __logf(sum);
    }
};

// Those of the `count` rows from `first` on that the piece has.
__device__ void prefetch_rows(const search_piece &p, const float *rows, int width, int first,
                              int count)
{
    constexpr int SECTOR_VALUES = 8;
    const int values = (min(first + count, p.frames) - max(first, 0)) * width;
    rows += size_t(max(first, 0)) * width;
#pragma unroll 1
    for (int i = threadIdx.x * SECTOR_VALUES; i < values; i += blockDim.x * SECTOR_VALUES)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(rows + i));
}

// Fills the emissions with those of `count` frames, and starts to fetch what follows them.
template <bool IS_BACKWARD>
__device__ void stage_emissions(const piece_view &v, int first, int count)
{
    const search_piece &p = v.piece;
    const float *scores = p.scores + size_t(first) * p.column_count;
#pragma unroll 4
    for (int i = threadIdx.x; i < count * p.column_count; i += blockDim.x)
        v.emissions()[i] = p.scale * __ldg(scores + i);
    prefetch_rows(p, p.scores, p.column_count, first + (IS_BACKWARD ? -count : count), count);
    __syncthreads();
}

// What to subtract at frame t, given the best of this thread's values in the frame before.
template <bool IS_BACKWARD> __device__ float offset_at(const search_piece &p, int t, float top)
{
    if (t % RESCALE_FRAMES != 0)
        return 0;
    if (IS_BACKWARD)
        return p.offsets[t / RESCALE_FRAMES];
    top = block_reduce(top, larger{});
    top = top > NEVER / 2 ? top : 0;
    if (threadIdx.x == 0)
        p.offsets[t / RESCALE_FRAMES] = top;
    return top;
}

// Sets each slot of each frame's row to visit(frame, slot, emission, value), with a barrier after
// each frame. Going backward, the value is the lattice's. A search lasts as long as its longest
// piece, one instruction after another, so what can be is done for several frames at once.
template <bool IS_BACKWARD, typename Visit>
__device__ void sweep(const piece_view &v, const sliced_steps &all, Visit visit)
{
    const search_piece &p = v.piece;
    // The loop counts upward either way: nvcc 13.0 ends one over 0 <= --t < frames after one turn.
    auto frame_at = [&](int done) { return IS_BACKWARD ? max(p.frames - 1 - done, 0) : done; };
    auto value_of = [&](int t, int i) {
        return IS_BACKWARD && i < p.slot_count ? __ldcg(p.lattice + v.at(t, i)) : 0;
    };
    active_slot kept[KEPT_SLOTS] = {};
    float values[KEPT_SLOTS];
#pragma unroll
    for (int k = 0; k < KEPT_SLOTS; k++) {
        const int i = threadIdx.x + k * blockDim.x;
        if (i < p.slot_count)
            kept[k] = v.activate(all, i);
        values[k] = value_of(frame_at(0), i);
    }
    float top = NEVER;
    for (int done = 0, first_staged = 0; done < p.frames; done++) {
        const int t = frame_at(done), next = frame_at(done + 1);
        if (IS_BACKWARD && done % PREFETCH_FRAMES == 0)
            prefetch_rows(p, p.lattice, p.stride, t - 2 * PREFETCH_FRAMES + 1, PREFETCH_FRAMES);
        if ((done & (v.staged_frames - 1)) == 0) {
            const int count = min(v.staged_frames, p.frames - done);
            first_staged = IS_BACKWARD ? t + 1 - count : t;
            stage_emissions<IS_BACKWARD>(v, first_staged, count);
        }
        const float *emissions = v.emissions() + (t - first_staged) * p.column_count;
        const float offset = offset_at<IS_BACKWARD>(p, t, top);
        top = NEVER;
        auto advance = [&](const active_slot &slot, float value) {
            const float emission = emissions[slot.column] - offset;
            top = fmaxf(top, v.row(t)[slot.index] = visit(t, slot, emission, value));
        };
#pragma unroll
        for (int k = 0; k < KEPT_SLOTS; k++) {
            if (kept[k].step_count == 0)
                break;
            advance(kept[k], values[k]);
            values[k] = value_of(next, kept[k].index);
        }
#pragma unroll 1
        for (int i = threadIdx.x + KEPT_SLOTS * blockDim.x; i < p.slot_count; i += blockDim.x)
            advance(v.activate(all, i), value_of(t, i));
        __syncthreads();
    }
}

// By one warp. A path mostly stays in its cell, so each lane looks one frame further back.
__device__ void trace_back(const piece_view &v, const uint16_t *sources, int slot, path_frame *path)
{
    const int lane = threadIdx.x;
    for (int left = v.piece.frames; left > 0;) {
        const int t = left - 1 - lane;
        const int source = t >= 0 && slot >= 0 ? sources[v.at(t, slot)] : slot;
        const int stayed = __ffs(__ballot_sync(~0U, source != slot || lane == WARP - 1));
        if (lane < stayed && t >= 0)
            path[t].cell = slot;
        slot = __shfl_sync(~0U, source, stayed - 1);
        left -= stayed;
    }
}

__global__ void __launch_bounds__(THREADS_MAX, 1)
    find_paths(search_batch op, const float *phone_posteriors, int phone_count, path_frame *path)
{
    extern __shared__ float shared[];
    __shared__ int last_slot;
    const piece_view v(op, shared);
    const int frames = v.piece.frames;
    uint16_t *sources = reinterpret_cast<uint16_t *>(v.piece.lattice);
    if (threadIdx.x == 0)
        last_slot = INT32_MAX;
    sweep<false>(v, op.ins, [&](int t, const active_slot &slot, float emission, float) {
        const int i = slot.index;
        float best = NEVER;
        int source = i;
        if (t == 0)
            best = fmaxf(v.slots[i].log_start, NEVER);
        else
            v.follow(op.ins, slot, t - 1, [&](int other, float through, bool) {
                source = through > best ? other : source;
                best = fmaxf(through, best);
            });
        sources[v.at(t, i)] = uint16_t(source);
        return best + emission;
    });
    float best = NEVER;
    for (int i = threadIdx.x; i < v.piece.slot_count; i += blockDim.x)
        best = fmaxf(best, v.row(frames - 1)[i] + v.slots[i].log_final);
    best = block_reduce(best, larger{});
    for (int i = threadIdx.x; i < v.piece.slot_count; i += blockDim.x) {
        if (best > NEVER / 2 && v.row(frames - 1)[i] + v.slots[i].log_final == best)
            atomicMin(&last_slot, i);
    }
    __syncthreads();
    path += v.piece.first_frame;
    if (threadIdx.x < WARP)
        trace_back(v, sources, last_slot == INT32_MAX ? -1 : last_slot, path);
    __syncthreads();
    phone_posteriors += size_t(v.piece.first_frame) * phone_count;
    for (int t = threadIdx.x; t < frames; t += blockDim.x) {
        const search_slot *slot = v.slots + path[t].cell;
        path[t] = path[t].cell < 0
                      ? path_frame{-1, 0}
                      : path_frame{slot->cell, phone_posteriors[t * phone_count + slot->phone]};
    }
}

// Fills the lattice, and returns the log of the summed probability of all paths, less the offsets.
__device__ float run_forward(const search_batch &op, const piece_view &v)
{
    sweep<false>(v, op.ins, [&](int t, const active_slot &slot, float emission, float) {
        const int i = slot.index;
        const float before =
            t == 0 ? fmaxf(v.slots[i].log_start, NEVER) : v.log_sum(op.ins, slot, t - 1);
        return v.piece.lattice[v.at(t, i)] = before + emission;
    });
    float own_top = NEVER, sum = 0;
    for (int i = threadIdx.x; i < v.piece.slot_count; i += blockDim.x)
        add_exponential(v.row(v.piece.frames - 1)[i] + v.slots[i].log_final, own_top, sum);
    const float top = block_reduce(own_top, larger{});
    return top + __logf(block_reduce(sum * __expf(own_top - top), add{}));
}

// Occupancies are noted from the lattice's end backward, over rows that are done with.
__global__ void __launch_bounds__(THREADS_MAX, 1)
    find_posteriors(search_batch op, found_posteriors out)
{
    extern __shared__ float shared[];
    __shared__ int count, first;
    const piece_view v(op, shared);
    found_occupancy *noted =
        reinterpret_cast<found_occupancy *>(v.piece.lattice + v.at(v.piece.frames + 1, 0));
    if (threadIdx.x == 0)
        count = 0;
    const float total = run_forward(op, v);
    auto visit = [&](int t, const active_slot &slot, float emission, float forward) {
        const int i = slot.index;
        const bool is_last = t + 1 == v.piece.frames;
        const float onward =
            is_last ? fmaxf(v.slots[i].log_final, NEVER) : v.log_sum(op.outs, slot, t + 1);
        const float log_occupancy = forward + onward - total;
        if (log_occupancy >= NEGLIGIBLE) {
            const int cell = v.slots[i].cell;
            const float occupancy = __expf(fminf(log_occupancy, 0));
            // What leaves a cell adds up to its visits. No other thread adds here, but an atomic
            // addition is not waited for.
            const float staying =
                is_last ? 0 : __expf(v.row(t + 1)[i] + v.slots[i].log_loop - onward);
            atomicAdd(&out.visits[v.piece.first_slot + cell], occupancy * fmaxf(1 - staying, 0));
            // Only rounding could make a frame's occupancies outnumber their room.
            const int at = occupancy >= float(OCCUPANCY_REPORTED) ? atomicAdd(&count, 1) : -1;
            if (at >= int64_t(v.piece.frames - t) * (v.piece.stride / OCCUPANCY_VALUES))
                atomicSub(&count, 1);
            else if (at >= 0)
                noted[-1 - at] = {uint16_t(t), uint16_t(cell), occupancy};
        }
        return onward + emission;
    };
    if (total > NEVER / 2)
        sweep<true>(v, op.outs, visit);
    if (threadIdx.x == 0) {
        first = atomicAdd(&out.ranges[0].count, count);
        out.ranges[1 + blockIdx.x] = {first, count};
    }
    __syncthreads();
    for (int i = threadIdx.x; i < count && first + i < out.capacity; i += blockDim.x)
        out.occupancies[first + i] = noted[-1 - i];
}

int viterbi(backend *b, const search_op *op, path_frame *host_path, error *err)
{
    layout l{b, op->scratch, false};
    if (!l.fill(*op))
        return SEARCH_NO_ROOM;
    path_frame *path = l.take<path_frame>(l.frames);
    launch(device_of(b), find_paths, l.shape, l.batch, op->phone_posteriors, op->phone_count, path);
    b->ops->download(b, host_path, path, l.frames * sizeof *path);
    return b->ops->finish(b, err);
}

int forward_backward(backend *b, const search_op *op, const posteriors_sink *sink, error *err)
{
    layout l{b, op->scratch, true};
    if (!l.fill(*op))
        return SEARCH_NO_ROOM;
    // The ranges and the visits are next to each other, to be cleared and fetched as one.
    std::vector<found_range> ranges(1 + op->count + (l.slots.size() + 1) / 2);
    found_posteriors out = {0, l.take<found_range>(ranges.size())};
    out.visits = reinterpret_cast<float *>(out.ranges + 1 + op->count);
    out.occupancies = l.take<found_occupancy>(0);
    out.capacity = (op->scratch + op->scratch_bytes - l.next) / sizeof(found_occupancy);
    b->ops->zero(b, out.ranges, ranges.size() * sizeof ranges[0]);
    launch(device_of(b), find_posteriors, l.shape, l.batch, out);
    b->ops->download(b, ranges.data(), out.ranges, ranges.size() * sizeof ranges[0]);
    if (ranges[0].count > out.capacity)
        return SEARCH_NO_ROOM;
    std::vector<found_occupancy> found(ranges[0].count);
    b->ops->download(b, found.data(), out.occupancies, found.size() * sizeof found[0]);
    int status = b->ops->finish(b, err);
    std::vector<occupancy> own;
    for (size_t i = 0; i < op->count && status == 0; i++) {
        const found_occupancy *from = found.data() + ranges[1 + i].first;
        own.resize(ranges[1 + i].count);
        // Warps note a frame's few occupancies in any order, and sums of them must repeat.
        for (size_t at = 0; at < own.size(); at++) {
            size_t to = at;
            for (;
                 to > 0 && own[to - 1].frame == from[at].frame && own[to - 1].cell > from[at].cell;
                 to--)
                own[to] = own[to - 1];
            own[to] = {from[at].frame, from[at].cell, from[at].probability};
        }
        const float *first =
            reinterpret_cast<float *>(&ranges[1 + op->count]) + l.pieces[i].first_slot;
        std::vector<double> visits(first, first + op->searches[i].trellis->cell_count);
        const posteriors result = {{own.data(), own.size()}, {visits.data(), visits.size()}};
        status = sink->take(sink->context, i, &result);
    }
    return status;
}

} // namespace

void add_search_ops(speech_ops &ops)
{
    ops.search_bytes = search_bytes;
    ops.viterbi = viterbi;
    ops.posteriors = forward_backward;
}
