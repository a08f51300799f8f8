// Viterbi and forward-backward, a block for each piece. Two frames' values are in shared memory.
// They are logarithms in double precision, so nothing is rescaled; only differences are
// exponentiated.
#include "compute/cuda/lanes.cuh"
#include "compute/search.h"
#include "compute/workspace.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace
{

constexpr int THREADS = 512;
// On each multiprocessor, so that all the pieces of a batch start at once. Turing has room for two.
#if __CUDA_ARCH__ == 750
#define BLOCKS_AT_ONCE 2
#else
#define BLOCKS_AT_ONCE 3
#endif
constexpr int STATIC_SHARED_BYTES = 1024;
constexpr double NEVER = -1e30;
// A path this far behind the best of a sum adds nothing to it in float32.
constexpr float NEGLIGIBLE = -30;

// The room that a search is given for its occupancies, though it may use what others leave.
constexpr size_t OCCUPANCIES_PER_FRAME = 32;

// A trellis as the kernels read it. Its cells are followed by one that ends the last one's steps.
struct search_cell {
    int32_t column, phone, first_in, first_out;
    float log_start, log_final;
};

struct search_step {
    int32_t cell; // the other end, within the piece
    float log_probability;
};

struct search_piece {
    int32_t first_frame, frames, first_cell, cell_count, column_count;
    float scale;
    const float *scores;
    double *lattice; // [frames + 1][cell_count]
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
    const float *scores;
    double *lattice, *rows;
    float scale;

    __device__ piece_view(const search_batch &op, double *shared)
        : piece(op.pieces[blockIdx.x]), cells(op.cells + piece.first_cell), scores(piece.scores),
          lattice(piece.lattice), rows(shared), scale(piece.scale)
    {
    }
    __device__ double *row(int frame) const
    {
        return rows + (frame & 1) * piece.cell_count;
    }
    __device__ size_t at(int frame, int cell) const
    {
        return size_t(frame) * piece.cell_count + cell;
    }
};

// Calls visit(frame, cell, emission, value) for a thread's cells, with a barrier after each frame.
// Going backward, the value is the lattice's. A search lasts as long as its longest piece waits for
// memory, so what the next call needs is fetched during this one.
template <bool IS_BACKWARD, typename Visit> __device__ void sweep(const piece_view &v, Visit visit)
{
    const int frames = v.piece.frames, count = v.piece.cell_count;
    float score = 0;
    double value = 0;
    // The loop counts upward either way: nvcc 13.0 ends one over 0 <= --t < frames after one turn.
    auto frame_at = [&](int done) { return IS_BACKWARD ? frames - 1 - done : done; };
    auto fetch = [&](int done, int i) {
        if (done >= frames || i >= count)
            return;
        score = v.scores[size_t(frame_at(done)) * v.piece.column_count + v.cells[i].column];
        value = IS_BACKWARD ? __ldcg(v.lattice + v.at(frame_at(done), i)) : 0;
    };
    fetch(0, threadIdx.x);
    for (int done = 0; done < frames; done++) {
        for (int i = threadIdx.x; i < count; i += THREADS) {
            const float emission = v.scale * score;
            const double own = value;
            const bool is_last = i + THREADS >= count;
            fetch(done + is_last, is_last ? threadIdx.x : i + THREADS);
            visit(frame_at(done), i, emission, own);
        }
        __syncthreads();
    }
}

__device__ double log_sum(const search_step *steps, int first, int end, const double *values)
{
    double top = NEVER;
    float sum = 1;
    for (int s = first; s < end; s++) {
        const double value = values[steps[s].cell] + steps[s].log_probability;
        const float lesser = __expf(-fabsf(float(value - top)));
        sum = value > top ? sum * lesser + 1 : sum + lesser;
        top = value > top ? value : top;
    }
    return top + __logf(sum);
}

__global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    find_paths(search_batch op, const float *phone_posteriors, int phone_count, path_frame *path)
{
    extern __shared__ double rows[];
    __shared__ int last_cell;
    const piece_view v(op, rows);
    const int frames = v.piece.frames;
    uint16_t *sources = reinterpret_cast<uint16_t *>(v.lattice);
    if (threadIdx.x == 0)
        last_cell = INT32_MAX;
    sweep<false>(v, [&](int t, int i, float emission, double) {
        double best = t == 0 ? fmax(double(v.cells[i].log_start), NEVER) : NEVER;
        int source = i;
        for (int s = v.cells[i].first_in, end = t > 0 ? v.cells[i + 1].first_in : 0; s < end; s++) {
            const double through = v.row(t - 1)[op.ins[s].cell] + op.ins[s].log_probability;
            source = through > best ? op.ins[s].cell : source;
            best = through > best ? through : best;
        }
        sources[v.at(t, i)] = uint16_t(source);
        v.row(t)[i] = best + emission;
    });
    double best = NEVER;
    for (int i = threadIdx.x; i < v.piece.cell_count; i += THREADS)
        best = fmax(best, v.row(frames - 1)[i] + v.cells[i].log_final);
    best = block_reduce(best, larger{});
    for (int i = threadIdx.x; i < v.piece.cell_count; i += THREADS) {
        if (best > NEVER / 2 && v.row(frames - 1)[i] + v.cells[i].log_final == best)
            atomicMin(&last_cell, i);
    }
    __syncthreads();
    path += v.piece.first_frame;
    for (int t = frames - 1, cell = last_cell == INT32_MAX ? -1 : last_cell;
         threadIdx.x == 0 && t >= 0; t--) {
        path[t].cell = cell;
        cell = cell < 0 ? cell : sources[v.at(t, cell)];
    }
    __syncthreads();
    for (int t = threadIdx.x; t < frames; t += THREADS)
        path[t].phone_posterior =
            path[t].cell < 0 ? 0
                             : phone_posteriors[size_t(v.piece.first_frame + t) * phone_count +
                                                v.cells[path[t].cell].phone];
}

// Fills the lattice, and returns the log of the summed probability of all paths.
__device__ double run_forward(const search_batch &op, const piece_view &v)
{
    sweep<false>(v, [&](int t, int i, float emission, double) {
        const search_cell *cell = v.cells + i;
        v.lattice[v.at(t, i)] = v.row(t)[i] =
            emission + (t == 0 ? fmax(double(cell->log_start), NEVER)
                               : log_sum(op.ins, cell->first_in, cell[1].first_in, v.row(t - 1)));
    });
    const double *last = v.row(v.piece.frames - 1);
    double top = NEVER;
    for (int i = threadIdx.x; i < v.piece.cell_count; i += THREADS)
        top = fmax(top, last[i] + v.cells[i].log_final);
    top = block_reduce(top, larger{});
    float sum = 0;
    for (int i = threadIdx.x; i < v.piece.cell_count; i += THREADS)
        sum += __expf(float(last[i] + v.cells[i].log_final - top));
    return top + __logf(block_reduce(sum, add{}));
}

// The share of a cell's occupancy that leaves it after this frame, which adds up to its visits.
__device__ float leaving_share(const search_batch &op, const piece_view &v, int t, int i,
                               double onward)
{
    float share = 1;
    for (int s = v.cells[i].first_out; t + 1 < v.piece.frames && s < v.cells[i + 1].first_out;
         s++) {
        if (op.outs[s].cell == i)
            share -= __expf(float(v.row(t + 1)[i] + op.outs[s].log_probability - onward));
    }
    return fmaxf(share, 0);
}

// Occupancies are noted from the lattice's end backward, over rows that are done with.
__global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    find_posteriors(search_batch op, found_posteriors out)
{
    extern __shared__ double rows[];
    __shared__ int count, first;
    const piece_view v(op, rows);
    static_assert(sizeof(found_occupancy) == sizeof(double), "one takes the place of one value");
    found_occupancy *noted =
        reinterpret_cast<found_occupancy *>(v.lattice + v.at(v.piece.frames + 1, 0));
    if (threadIdx.x == 0)
        count = 0;
    const double total = run_forward(op, v);
    auto visit = [&](int t, int i, float emission, double forward) {
        const search_cell *cell = v.cells + i;
        const double onward = t + 1 == v.piece.frames ? fmax(double(cell->log_final), NEVER)
                                                      : log_sum(op.outs, cell->first_out,
                                                                cell[1].first_out, v.row(t + 1));
        v.row(t)[i] = onward + emission;
        const float log_occupancy = float(forward + onward - total);
        if (log_occupancy < NEGLIGIBLE)
            return;
        const float occupancy = __expf(log_occupancy);
        // No other thread adds here, but an atomic addition is not waited for.
        atomicAdd(&out.visits[v.piece.first_cell + i],
                  occupancy * leaving_share(op, v, t, i, onward));
        if (occupancy >= float(OCCUPANCY_REPORTED))
            noted[-1 - atomicAdd(&count, 1)] = {uint16_t(t), uint16_t(i), occupancy};
    };
    if (total > NEVER / 2)
        sweep<true>(v, visit);
    if (threadIdx.x == 0) {
        first = atomicAdd(&out.ranges[0].count, count);
        out.ranges[1 + blockIdx.x] = {first, count};
    }
    __syncthreads();
    for (int i = threadIdx.x; i < count && first + i < out.capacity; i += THREADS)
        out.occupancies[first + i] = noted[-1 - i];
}

size_t search_bytes(backend *b, const trellis *t, int32_t frames)
{
    const size_t cells = t->cell_count;
    if (frames < std::max(t->frames_min, 1) || frames > UINT16_MAX || cells == 0 ||
        cells > UINT16_MAX ||
        2 * sizeof(double) * cells + STATIC_SHARED_BYTES > size_t(device_of(b)->shared_bytes_max))
        return SIZE_MAX / 2;
    return (frames + 1) * cells * sizeof(double) +
           (cells + 1) * (sizeof(search_cell) + sizeof(float)) +
           2 * t->first_step[cells] * sizeof(search_step) +
           frames * OCCUPANCIES_PER_FRAME * sizeof(found_occupancy) + 8 * WORKSPACE_ALIGNMENT;
}

// An operation's searches, laid out in its scratch.
struct layout {
    backend *b;
    char *next;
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
        for (const cell *c = t.cells; c < t.cells + t.cell_count; c++)
            cells.push_back({c->column, c->phone, first + t.first_step[c - t.cells], 0,
                             log_of(c->start), log_of(c->final)});
        cells.push_back({0, 0, first + steps, 0, 0, 0});
        search_cell *own = &cells.back() - t.cell_count;
        for (const step *s = t.steps; s < t.steps + steps; s++) {
            ins.push_back({s->from, s->log_probability});
            own[s->from].first_out++;
        }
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
        size_t bytes = 0, cells_max = 0;
        for (const search *s = op.searches; s < op.searches + op.count; s++) {
            const trellis &t = *s->trellis;
            if ((bytes += search_bytes(b, &t, s->frames)) > op.scratch_bytes)
                return false;
            pieces.push_back({frames, s->frames, int(cells.size()), t.cell_count, t.column_count,
                              s->scale, s->scores,
                              take<double>(size_t(s->frames + 1) * t.cell_count)});
            add_trellis(t);
            frames += s->frames;
            cells_max = std::max<size_t>(cells_max, t.cell_count);
        }
        batch = {put(pieces), put(cells), put(ins), put(outs)};
        shape = {unsigned(op.count), THREADS, 2 * sizeof(double) * cells_max};
        return true;
    }
};

int viterbi(backend *b, const search_op *op, path_frame *host_path, error *err)
{
    layout l{b, op->scratch};
    if (!l.fill(*op))
        return SEARCH_NO_ROOM;
    path_frame *path = l.take<path_frame>(l.frames);
    launch(device_of(b), find_paths, l.shape, l.batch, op->phone_posteriors, op->phone_count, path);
    b->ops->download(b, host_path, path, l.frames * sizeof *path);
    return b->ops->finish(b, err);
}

int forward_backward(backend *b, const search_op *op, const posteriors_sink *sink, error *err)
{
    layout l{b, op->scratch};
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
