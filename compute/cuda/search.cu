// Viterbi and forward-backward, a block for each piece. Two frames' values are in shared memory.
// They are logarithms, from which every few frames the best is subtracted to keep their precision.
#include "compute/cuda/lanes.cuh"
#include "compute/search.h"
#include "compute/workspace.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace
{

constexpr int THREADS_MIN = 128, THREADS_MAX = 1024;
constexpr int RESCALE_FRAMES = 8, PREFETCH_FRAMES = 4;
constexpr int STATIC_SHARED_BYTES = 1024;
constexpr float NEVER = -1e30F;
// The log of an occupancy that adds nothing to a cell's visits.
constexpr float NEGLIGIBLE = -16;

// The room that a search is given for its occupancies, though it may use what others leave.
constexpr size_t OCCUPANCIES_PER_FRAME = 32;

// A trellis as the kernels read it. Its cells are followed by one that ends the last one's steps.
struct search_cell {
    int32_t column, phone, first_in, first_out;
    float log_start, log_final;
};

struct __align__(8) search_step
{
    int32_t cell; // the other end, within the piece
    float log_probability;
};

struct search_piece {
    int32_t first_frame, frames, first_cell, cell_count, column_count, stride;
    float scale;
    const float *scores;
    float *lattice; // [frames + 1][stride]
    float *offsets; // what was subtracted at each RESCALE_FRAMES'th frame
};

struct search_batch {
    const search_piece *pieces;
    const search_cell *cells;
    const search_step *ins, *outs;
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
    float *visits;       // for each cell, zeroed
    found_occupancy *occupancies;
};

struct piece_view {
    search_piece piece;
    const search_cell *cells;
    float *rows;

    __device__ piece_view(const search_batch &op, float *shared)
        : piece(op.pieces[blockIdx.x]), cells(op.cells + piece.first_cell), rows(shared)
    {
    }
    __device__ float *row(int frame) const
    {
        return rows + (frame & 1) * piece.cell_count;
    }
    __device__ size_t at(int frame, int cell) const
    {
        return size_t(frame) * piece.stride + cell;
    }
};

__device__ void prefetch(const float *values, int count)
{
    constexpr int SECTOR_VALUES = 8;
    for (int i = threadIdx.x * SECTOR_VALUES; i < count; i += blockDim.x * SECTOR_VALUES)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(values + i));
}

// Sets each cell of each frame's row to visit(frame, cell, emission, value), with a barrier after
// each frame. Going backward, the value is the lattice's. A search lasts as long as its longest
// piece waits for memory, so what the next call needs is fetched during this one.
template <bool IS_BACKWARD, typename Visit> __device__ void sweep(const piece_view &v, Visit visit)
{
    const search_piece &p = v.piece;
    float score = 0, value = 0, top = NEVER;
    // The loop counts upward either way: nvcc 13.0 ends one over 0 <= --t < frames after one turn.
    auto frame_at = [&](int done) { return IS_BACKWARD ? p.frames - 1 - done : done; };
    auto fetch = [&](int done, int i) {
        if (done >= p.frames || i >= p.cell_count)
            return;
        score = p.scores[size_t(frame_at(done)) * p.column_count + __ldg(&v.cells[i].column)];
        value = IS_BACKWARD ? __ldcg(p.lattice + v.at(frame_at(done), i)) : 0;
    };
    fetch(0, threadIdx.x);
    for (int done = 0; done < p.frames; done++) {
        const int t = frame_at(done), ahead = frame_at(min(done + PREFETCH_FRAMES, p.frames - 1));
        prefetch(p.scores + size_t(ahead) * p.column_count, p.column_count);
        prefetch(p.lattice + v.at(ahead, 0), IS_BACKWARD ? p.cell_count : 0);
        float offset = 0;
        if (t % RESCALE_FRAMES == 0 && IS_BACKWARD) {
            offset = p.offsets[t / RESCALE_FRAMES];
        } else if (t % RESCALE_FRAMES == 0) {
            top = block_reduce(top, larger{});
            offset = top > NEVER / 2 ? top : 0;
            if (threadIdx.x == 0)
                p.offsets[t / RESCALE_FRAMES] = offset;
        }
        top = NEVER;
        for (int i = threadIdx.x; i < p.cell_count; i += blockDim.x) {
            const float emission = p.scale * score - offset, own = value;
            const bool is_last = i + blockDim.x >= p.cell_count;
            fetch(done + is_last, is_last ? threadIdx.x : i + blockDim.x);
            top = fmaxf(top, v.row(t)[i] = visit(t, i, emission, own));
        }
        __syncthreads();
    }
}

__device__ search_step step_at(const search_step *steps, int s)
{
    const int2 bits = __ldg(reinterpret_cast<const int2 *>(steps + s));
    return {bits.x, __int_as_float(bits.y)};
}

__device__ float log_sum(const search_step *steps, int first, int end, const float *values)
{
    float top = NEVER, sum = 1;
#pragma unroll 2
    for (int s = first; s < end; s++) {
        const search_step step = step_at(steps, s);
        add_exponential(values[step.cell] + step.log_probability, top, sum);
    }
    return top + __logf(sum);
}

// By one warp. A path mostly stays in its cell, so each lane looks one frame further back.
__device__ void trace_back(const piece_view &v, const uint16_t *sources, int cell, path_frame *path)
{
    const int lane = threadIdx.x;
    for (int left = v.piece.frames; left > 0;) {
        const int t = left - 1 - lane;
        const int source = t >= 0 && cell >= 0 ? sources[v.at(t, cell)] : cell;
        const int stayed = __ffs(__ballot_sync(~0U, source != cell || lane == WARP - 1));
        if (lane < stayed && t >= 0)
            path[t].cell = cell;
        cell = __shfl_sync(~0U, source, stayed - 1);
        left -= stayed;
    }
}

__global__ void __launch_bounds__(THREADS_MAX, 1)
    find_paths(search_batch op, const float *phone_posteriors, int phone_count, path_frame *path)
{
    extern __shared__ float rows[];
    __shared__ int last_cell;
    const piece_view v(op, rows);
    const int frames = v.piece.frames;
    uint16_t *sources = reinterpret_cast<uint16_t *>(v.piece.lattice);
    if (threadIdx.x == 0)
        last_cell = INT32_MAX;
    sweep<false>(v, [&](int t, int i, float emission, float) {
        const search_cell *cell = v.cells + i;
        float best = t == 0 ? fmaxf(cell->log_start, NEVER) : NEVER;
        int source = i;
        const int end = t > 0 ? __ldg(&cell[1].first_in) : 0;
#pragma unroll 2
        for (int s = __ldg(&cell->first_in); s < end; s++) {
            const search_step step = step_at(op.ins, s);
            const float through = v.row(t - 1)[step.cell] + step.log_probability;
            source = through > best ? step.cell : source;
            best = fmaxf(through, best);
        }
        sources[v.at(t, i)] = uint16_t(source);
        return best + emission;
    });
    float best = NEVER;
    for (int i = threadIdx.x; i < v.piece.cell_count; i += blockDim.x)
        best = fmaxf(best, v.row(frames - 1)[i] + v.cells[i].log_final);
    best = block_reduce(best, larger{});
    for (int i = threadIdx.x; i < v.piece.cell_count; i += blockDim.x) {
        if (best > NEVER / 2 && v.row(frames - 1)[i] + v.cells[i].log_final == best)
            atomicMin(&last_cell, i);
    }
    __syncthreads();
    path += v.piece.first_frame;
    if (threadIdx.x < WARP)
        trace_back(v, sources, last_cell == INT32_MAX ? -1 : last_cell, path);
    __syncthreads();
    for (int t = threadIdx.x; t < frames; t += blockDim.x)
        path[t].phone_posterior =
            path[t].cell < 0 ? 0
                             : phone_posteriors[size_t(v.piece.first_frame + t) * phone_count +
                                                v.cells[path[t].cell].phone];
}

// Fills the lattice, and returns the log of the summed probability of all paths, less the offsets.
__device__ float run_forward(const search_batch &op, const piece_view &v)
{
    sweep<false>(v, [&](int t, int i, float emission, float) {
        const search_cell *cell = v.cells + i;
        return v.piece.lattice[v.at(t, i)] =
                   emission + (t == 0 ? fmaxf(cell->log_start, NEVER)
                                      : log_sum(op.ins, __ldg(&cell->first_in),
                                                __ldg(&cell[1].first_in), v.row(t - 1)));
    });
    float own_top = NEVER, sum = 0;
    for (int i = threadIdx.x; i < v.piece.cell_count; i += blockDim.x)
        add_exponential(v.row(v.piece.frames - 1)[i] + v.cells[i].log_final, own_top, sum);
    const float top = block_reduce(own_top, larger{});
    return top + __logf(block_reduce(sum * __expf(own_top - top), add{}));
}

// The share of a cell's occupancy that leaves it after this frame, which adds up to its visits.
__device__ float leaving_share(const search_batch &op, const piece_view &v, int t, int i,
                               float onward)
{
    float share = 1;
    for (int s = v.cells[i].first_out; t + 1 < v.piece.frames && s < v.cells[i + 1].first_out;
         s++) {
        if (op.outs[s].cell == i)
            share -= __expf(v.row(t + 1)[i] + op.outs[s].log_probability - onward);
    }
    return fmaxf(share, 0);
}

// Occupancies are noted from the lattice's end backward, over rows that are done with.
__global__ void __launch_bounds__(THREADS_MAX, 1)
    find_posteriors(search_batch op, found_posteriors out)
{
    extern __shared__ float rows[];
    __shared__ int count, first;
    const piece_view v(op, rows);
    found_occupancy *noted =
        reinterpret_cast<found_occupancy *>(v.piece.lattice + v.at(v.piece.frames + 1, 0));
    if (threadIdx.x == 0)
        count = 0;
    const float total = run_forward(op, v);
    auto visit = [&](int t, int i, float emission, float forward) {
        const search_cell *cell = v.cells + i;
        const float onward = t + 1 == v.piece.frames
                                 ? fmaxf(cell->log_final, NEVER)
                                 : log_sum(op.outs, __ldg(&cell->first_out),
                                           __ldg(&cell[1].first_out), v.row(t + 1));
        const float log_occupancy = forward + onward - total;
        if (log_occupancy >= NEGLIGIBLE) {
            const float occupancy = __expf(fminf(log_occupancy, 0));
            // No other thread adds here, but an atomic addition is not waited for.
            atomicAdd(&out.visits[v.piece.first_cell + i],
                      occupancy * leaving_share(op, v, t, i, onward));
            // Only rounding could make a frame's occupancies outnumber their room.
            const int at = occupancy >= float(OCCUPANCY_REPORTED) ? atomicAdd(&count, 1) : -1;
            if (at >= int64_t(v.piece.frames - t) * (v.piece.stride / OCCUPANCY_VALUES))
                atomicSub(&count, 1);
            else if (at >= 0)
                noted[-1 - at] = {uint16_t(t), uint16_t(i), occupancy};
        }
        return onward + emission;
    };
    if (total > NEVER / 2)
        sweep<true>(v, visit);
    if (threadIdx.x == 0) {
        first = atomicAdd(&out.ranges[0].count, count);
        out.ranges[1 + blockIdx.x] = {first, count};
    }
    __syncthreads();
    for (int i = threadIdx.x; i < count && first + i < out.capacity; i += blockDim.x)
        out.occupancies[first + i] = noted[-1 - i];
}

// A row of the lattice has room for as many occupancies as one frame can report.
int lattice_stride(int cells)
{
    return std::max(cells, OCCUPANCY_VALUES * std::min(cells, int(1 / OCCUPANCY_REPORTED)));
}

size_t search_bytes(backend *b, const trellis *t, int32_t frames)
{
    const size_t cells = t->cell_count;
    if (frames < std::max(t->frames_min, 1) || frames > UINT16_MAX || cells == 0 ||
        cells > UINT16_MAX ||
        2 * sizeof(float) * cells + STATIC_SHARED_BYTES > size_t(device_of(b)->shared_bytes_max))
        return SIZE_MAX / 2;
    return (frames + 1) * size_t(lattice_stride(cells) + 1) * sizeof(float) +
           (cells + 1) * (sizeof(search_cell) + sizeof(float)) +
           2 * t->first_step[cells] * sizeof(search_step) +
           frames * OCCUPANCIES_PER_FRAME * sizeof(found_occupancy) + 10 * WORKSPACE_ALIGNMENT;
}

// An operation's searches, laid out in its scratch.
struct layout {
    backend *b;
    char *next;
    bool goes_backward;
    std::vector<search_piece> pieces;
    std::vector<search_cell> cells;
    std::vector<search_step> ins, outs;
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
        const int first = ins.size(), steps = t.first_step[t.cell_count];
        auto log_of = [](float p) { return p > 0 ? logf(p) : -INFINITY; };
        cells.resize(cells.size() + t.cell_count + 1);
        search_cell *own = &cells.back() - t.cell_count;
        for (int i = 0; i < t.cell_count; i++) {
            const cell &c = t.cells[i];
            own[i] = {c.column, c.phone,         first + t.first_step[i],
                      0,        log_of(c.start), log_of(c.final)};
        }
        own[t.cell_count].first_in = first + steps;
        ins.resize(first + steps);
        for (int s = 0; s < steps; s++) {
            ins[first + s] = {t.steps[s].from, t.steps[s].log_probability};
            own[t.steps[s].from].first_out++;
        }
        if (!goes_backward)
            return;
        // Each cell's range of outgoing steps is filled from its end.
        outs.resize(ins.size());
        for (int i = 0, end = first; i <= t.cell_count; i++)
            own[i].first_out = end += own[i].first_out;
        for (int i = 0; i < t.cell_count; i++) {
            for (int s = t.first_step[i]; s < t.first_step[i + 1]; s++)
                outs[--own[t.steps[s].from].first_out] = {i, t.steps[s].log_probability};
        }
    }

    // False if there is no room.
    bool fill(const search_op &op)
    {
        size_t bytes = 0, cells_max = 0, cell_count = 0, step_count = 0;
        for (const search *s = op.searches; s < op.searches + op.count; s++) {
            cell_count += s->trellis->cell_count + 1;
            step_count += s->trellis->first_step[s->trellis->cell_count];
        }
        cells.reserve(cell_count);
        ins.reserve(step_count);
        outs.reserve(goes_backward ? step_count : 0);
        for (const search *s = op.searches; s < op.searches + op.count; s++) {
            const trellis &t = *s->trellis;
            if ((bytes += search_bytes(b, &t, s->frames)) > op.scratch_bytes)
                return false;
            const int stride = lattice_stride(t.cell_count);
            pieces.push_back({frames, s->frames, int(cells.size()), t.cell_count, t.column_count,
                              stride, s->scale, s->scores,
                              take<float>(size_t(s->frames + 1) * stride),
                              take<float>(s->frames / RESCALE_FRAMES + 1)});
            add_trellis(t);
            frames += s->frames;
            cells_max = std::max<size_t>(cells_max, t.cell_count);
        }
        batch = {put(pieces), put(cells), put(ins), put(outs)};
        // All the pieces start at once, if they can.
        const unsigned warps = std::min(
            blocks_for(cells_max, WARP),
            THREADS_MAX / WARP / std::max(blocks_for(op.count, device_of(b)->multiprocessors), 1U));
        shape = {unsigned(op.count), std::max<unsigned>(warps * WARP, THREADS_MIN),
                 2 * sizeof(float) * cells_max};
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
    std::vector<found_range> ranges(1 + op->count + (l.cells.size() + 1) / 2);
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
        own.clear();
        for (int at = ranges[1 + i].first, end = at + ranges[1 + i].count; at < end; at++)
            own.push_back({found[at].frame, found[at].cell, found[at].probability});
        const float *first =
            reinterpret_cast<float *>(&ranges[1 + op->count]) + l.pieces[i].first_cell;
        std::vector<double> visits(first, first + l.pieces[i].cell_count);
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
