// Viterbi and forward-backward, a block for each piece. Two frames' values are in shared memory.
// They are logarithms, from which every few frames the best is subtracted to keep their precision.
//
// slot:  a cell's place here. Cells are sorted by their numbers of steps.
// slice: the slots of one warp. Its steps are padded to one number and interleaved, so the warp
//        neither diverges nor scatters its loads.
#include "compute/cuda/lanes.cuh"
#include "compute/search.h"
#include "compute/workspace.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace
{

constexpr int THREADS_MIN = 128, THREADS_MAX = 1024;
constexpr int RESCALE_FRAMES = 16, PREFETCH_FRAMES = 4;
// A thread keeps so many of its slots in registers. That is all of them, for 20 s of speech.
constexpr int KEPT_SLOTS = 3;
constexpr int STEPS_AT_ONCE = 4;
constexpr int STATIC_SHARED_BYTES = 1024;
constexpr float NEVER = -1e30F;
// The log of an occupancy that adds nothing to a cell's visits.
constexpr float NEGLIGIBLE = -16;

// The room that a search is given for its occupancies, though it may use what others leave.
constexpr size_t OCCUPANCIES_PER_FRAME = 32;

struct search_slot {
    int32_t cell, phone;
    float log_start, log_final, log_loop;
};

struct __align__(8) search_step
{
    int32_t slot; // the other end, within the piece
    float log_probability;
};

// The steps into all slots of a batch, or out of them.
struct sliced_steps {
    const int2 *slices; // the first step of each, and how many each of its slots has: at least one
    const search_step *steps;
};

struct search_piece {
    int32_t first_frame, frames, first_slot, slot_count, column_count, stride;
    float scale;
    const float *scores;
    float *lattice; // [frames + 1][stride]
    float *offsets; // what was subtracted at each RESCALE_FRAMES'th frame
};

struct search_batch {
    const search_piece *pieces;
    const search_slot *slots;
    const int32_t *columns; // of each slot
    sliced_steps ins, outs;
};

struct found_occupancy {
    uint16_t frame, cell;
    float probability;
};

constexpr int OCCUPANCY_VALUES = sizeof(found_occupancy) / sizeof(float);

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

    __device__ piece_view(const search_batch &op, float *shared)
        : piece(op.pieces[blockIdx.x]), slots(op.slots + piece.first_slot),
          columns(op.columns + piece.first_slot), shared(shared)
    {
    }
    __device__ float *row(int frame) const
    {
        return shared + (frame & 1) * piece.slot_count;
    }
    __device__ float *emissions(int frame) const
    {
        return shared + 2 * piece.slot_count + (frame & 1) * piece.column_count;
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

__device__ void prefetch(const float *values, int count)
{
    constexpr int SECTOR_VALUES = 8;
#pragma unroll 1
    for (int i = threadIdx.x * SECTOR_VALUES; i < count; i += blockDim.x * SECTOR_VALUES)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(values + i));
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
// piece waits for memory, so what is needed next is fetched meanwhile.
template <bool IS_BACKWARD, typename Visit>
__device__ void sweep(const piece_view &v, const sliced_steps &all, Visit visit)
{
    const search_piece &p = v.piece;
    // The loop counts upward either way: nvcc 13.0 ends one over 0 <= --t < frames after one turn.
    auto frame_at = [&](int done) {
        return IS_BACKWARD ? max(p.frames - 1 - done, 0) : min(done, p.frames - 1);
    };
    auto scores_of = [&](int t) { return p.scores + size_t(t) * p.column_count; };
    auto value_of = [&](int t, int i) {
        return IS_BACKWARD && i < p.slot_count ? __ldcg(p.lattice + v.at(t, i)) : 0;
    };
    for (int c = threadIdx.x; c < p.column_count; c += blockDim.x)
        v.emissions(0)[c] = p.scale * scores_of(frame_at(0))[c];
    active_slot kept[KEPT_SLOTS] = {};
    float values[KEPT_SLOTS];
#pragma unroll
    for (int k = 0; k < KEPT_SLOTS; k++) {
        const int i = threadIdx.x + k * blockDim.x;
        if (i < p.slot_count)
            kept[k] = v.activate(all, i);
        values[k] = value_of(frame_at(0), i);
    }
    float score = threadIdx.x < p.column_count ? scores_of(frame_at(1))[threadIdx.x] : 0;
    float top = NEVER;
    __syncthreads();
    for (int done = 0; done < p.frames; done++) {
        const int t = frame_at(done), next = frame_at(done + 1);
        if (threadIdx.x < p.column_count) {
            v.emissions(done + 1)[threadIdx.x] = p.scale * score;
            score = scores_of(frame_at(done + 2))[threadIdx.x];
            prefetch(scores_of(frame_at(done + PREFETCH_FRAMES)), p.column_count);
#pragma unroll 1
            for (int c = threadIdx.x + blockDim.x; c < p.column_count; c += blockDim.x)
                v.emissions(done + 1)[c] = p.scale * scores_of(next)[c];
        }
        if (IS_BACKWARD)
            prefetch(p.lattice + v.at(frame_at(done + PREFETCH_FRAMES), 0), p.slot_count);
        const float offset = offset_at<IS_BACKWARD>(p, t, top);
        top = NEVER;
        auto advance = [&](const active_slot &slot, float value) {
            const float emission = v.emissions(done)[slot.column] - offset;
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

int slots_for(const trellis &t)
{
    return WARP * blocks_for(t.cell_count, WARP);
}

// A row of the lattice has room for as many occupancies as one frame can report.
int lattice_stride(int slots)
{
    return std::max(slots, OCCUPANCY_VALUES * std::min(slots, int(1 / OCCUPANCY_REPORTED)));
}

size_t shared_bytes_for(const trellis &t)
{
    return 2 * sizeof(float) * (slots_for(t) + t.column_count);
}

// Room for the steps in both directions, with the padding that all but the oddest graphs need.
size_t step_room(const trellis &t)
{
    constexpr size_t PADDING = 4096;
    return 4 * size_t(t.first_step[t.cell_count]) + PADDING;
}

size_t search_bytes(backend *b, const trellis *t, int32_t frames)
{
    const size_t slots = slots_for(*t);
    if (frames < std::max(t->frames_min, 1) || frames > UINT16_MAX || slots == 0 ||
        slots > UINT16_MAX ||
        shared_bytes_for(*t) + STATIC_SHARED_BYTES > size_t(device_of(b)->shared_bytes_max))
        return SIZE_MAX / 2;
    return (frames + 1) * size_t(lattice_stride(slots) + 1) * sizeof(float) +
           slots * (sizeof(search_slot) + 3 * sizeof(float)) + step_room(*t) * sizeof(search_step) +
           frames * OCCUPANCIES_PER_FRAME * sizeof(found_occupancy) + 12 * WORKSPACE_ALIGNMENT;
}

// A long array that goes to the GPU in parts, each while it is still in the host's cache.
template <typename T> struct streamed {
    T *memory;
    size_t sent = 0;
    std::vector<T> unsent;

    size_t size() const
    {
        return sent + unsent.size();
    }
    void send(backend *b, size_t bytes_min)
    {
        if (unsent.size() * sizeof(T) < bytes_min)
            return;
        b->ops->upload(b, memory + sent, unsent.data(), unsent.size() * sizeof(T));
        sent = size();
        unsent.clear();
    }
};

// The host's side of sliced_steps. Both directions keep their steps in one array.
struct step_slicer {
    streamed<search_step> &steps;
    std::vector<int2> slices;
    std::vector<int> next; // for each cell of the last trellis, the place of its next step

    void add_slices(const std::vector<int> &cell_of_slot, const std::vector<int> &degrees)
    {
        next.resize(degrees.size());
        int end = steps.unsent.size();
        for (size_t first = 0; first < degrees.size(); first += WARP) {
            int degree = 1;
            for (size_t slot = first; slot < std::min(first + WARP, degrees.size()); slot++) {
                degree = std::max(degree, degrees[cell_of_slot[slot]]);
                next[cell_of_slot[slot]] = end + slot - first;
            }
            slices.push_back({int(steps.sent) + end, degree});
            end += WARP * degree;
        }
        steps.unsent.resize(end, {0, -INFINITY});
    }
    void add_step(int cell, int other_slot, float log_probability)
    {
        steps.unsent[std::exchange(next[cell], next[cell] + WARP)] = {other_slot, log_probability};
    }
};

// The cells in the order of their slots, by a counting sort.
std::vector<int> sort_cells(const std::vector<int> &ins, const std::vector<int> &outs)
{
    constexpr int DEGREES = 16;
    auto key = [&](int i) {
        return std::min(ins[i], DEGREES - 1) * DEGREES + std::min(outs[i], DEGREES - 1);
    };
    int first[DEGREES * DEGREES + 1] = {};
    for (size_t i = 0; i < ins.size(); i++)
        first[key(i) + 1]++;
    std::partial_sum(std::begin(first), std::end(first), first);
    std::vector<int> sorted(ins.size());
    for (size_t i = 0; i < ins.size(); i++)
        sorted[first[key(i)]++] = i;
    return sorted;
}

// An operation's searches, laid out in its scratch.
struct layout {
    backend *b;
    char *next;
    bool goes_backward;
    std::vector<search_piece> pieces;
    streamed<search_slot> slots;
    streamed<search_step> steps;
    std::vector<int32_t> columns;
    step_slicer ins{steps}, outs{steps};
    int frames = 0;
    search_batch batch;
    launch_shape shape;

    template <typename T> T *take(size_t count)
    {
        return reinterpret_cast<T *>(
            std::exchange(next, next + workspace_aligned(count * sizeof(T))));
    }

    template <typename T> T *put(const std::vector<T> &host)
    {
        T *memory = take<T>(host.size());
        b->ops->upload(b, memory, host.data(), host.size() * sizeof(T));
        return memory;
    }

    void add_trellis(const trellis &t)
    {
        std::vector<int> in_degrees(t.cell_count), out_degrees(t.cell_count), slot_of(t.cell_count);
        for (int i = 0; i < t.cell_count; i++)
            in_degrees[i] = t.first_step[i + 1] - t.first_step[i];
        for (int s = 0; goes_backward && s < t.first_step[t.cell_count]; s++)
            out_degrees[t.steps[s].from]++;
        const std::vector<int> cell_of = sort_cells(in_degrees, out_degrees);
        for (int slot = 0; slot < t.cell_count; slot++)
            slot_of[cell_of[slot]] = slot;
        ins.add_slices(cell_of, in_degrees);
        if (goes_backward)
            outs.add_slices(cell_of, out_degrees);
        const size_t first = slots.size();
        slots.unsent.resize(slots.unsent.size() + slots_for(t),
                            {0, 0, -INFINITY, -INFINITY, -INFINITY});
        columns.resize(slots.size());
        auto log_of = [](float p) { return p > 0 ? logf(p) : -INFINITY; };
        for (int i = 0; i < t.cell_count; i++) {
            float log_loop = -INFINITY;
            for (const step *s = t.steps + t.first_step[i]; s < t.steps + t.first_step[i + 1];
                 s++) {
                ins.add_step(i, slot_of[s->from], s->log_probability);
                if (goes_backward)
                    outs.add_step(s->from, slot_of[i], s->log_probability);
                if (s->from == i)
                    log_loop = log_loop > -INFINITY ? logf(expf(log_loop) + s->probability)
                                                    : s->log_probability;
            }
            const cell &c = t.cells[i];
            slots.unsent[first - slots.sent + slot_of[i]] = {i, c.phone, log_of(c.start),
                                                             log_of(c.final), log_loop};
            columns[first + slot_of[i]] = c.column;
        }
    }

    // False if there is no room.
    bool fill(const search_op &op)
    {
        constexpr size_t PART_BYTES = 256 << 10;
        size_t bytes = 0, slot_count = 0, steps_max = 0, shared_bytes = 0;
        int width = 0;
        for (const search *s = op.searches; s < op.searches + op.count; s++) {
            const trellis &t = *s->trellis;
            if ((bytes += search_bytes(b, &t, s->frames)) > op.scratch_bytes)
                return false;
            const int stride = lattice_stride(slots_for(t));
            pieces.push_back({frames, s->frames, int(slot_count), slots_for(t), t.column_count,
                              stride, s->scale, s->scores,
                              take<float>(size_t(s->frames + 1) * stride),
                              take<float>(s->frames / RESCALE_FRAMES + 1)});
            frames += s->frames;
            slot_count += slots_for(t);
            steps_max += step_room(t);
            shared_bytes = std::max(shared_bytes, shared_bytes_for(t));
            width = std::max({width, t.cell_count, t.column_count});
        }
        steps_max += (op.scratch_bytes - bytes) / sizeof(search_step);
        columns.reserve(slot_count);
        batch.slots = slots.memory = take<search_slot>(slot_count);
        batch.ins.steps = batch.outs.steps = steps.memory = take<search_step>(0);
        for (const search *s = op.searches; s < op.searches + op.count; s++) {
            add_trellis(*s->trellis);
            if (steps.size() > steps_max)
                return false;
            slots.send(b, PART_BYTES);
            steps.send(b, PART_BYTES);
        }
        take<search_step>(steps.size());
        // The small arrays go last, in the same turn on a shared GPU as the kernel.
        steps.send(b, 0);
        slots.send(b, 0);
        batch.columns = put(columns);
        batch.ins.slices = put(ins.slices);
        batch.outs.slices = put(outs.slices);
        batch.pieces = put(pieces);
        // All the pieces start at once, if they can.
        const unsigned turns = std::max(blocks_for(op.count, device_of(b)->multiprocessors), 1U);
        const unsigned warps = std::min(blocks_for(width, WARP), THREADS_MAX / WARP / turns);
        shape = {unsigned(op.count), std::max<unsigned>(warps * WARP, THREADS_MIN), shared_bytes};
        return true;
    }
};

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
