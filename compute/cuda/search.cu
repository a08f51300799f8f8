// Viterbi and forward-backward, a block for each piece. Two frames' values are in shared memory.
// They are logarithms in double precision, so nothing is rescaled; only differences are
// exponentiated.
#include "compute/cuda/lanes.cuh"

#include <algorithm>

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

struct piece_view {
    search_piece piece;
    const search_cell *cells;
    const float *scores;
    double *lattice, *rows;
    float scale;

    __device__ piece_view(const search_op &op, double *shared)
        : piece(op.pieces[blockIdx.x]), cells(op.cells + piece.first_cell),
          scores(op.scores + piece.scores_at), lattice(op.lattice + piece.lattice_at), rows(shared),
          scale(op.scale)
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
    find_paths(search_op op, const float *phone_posteriors, int phone_count, path_frame *path)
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
__device__ double run_forward(const search_op &op, const piece_view &v)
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
__device__ float leaving_share(const search_op &op, const piece_view &v, int t, int i,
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
    find_posteriors(search_op op, posteriors_op out)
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
        if (occupancy >= out.occupancy_min)
            noted[-1 - atomicAdd(&count, 1)] = {uint16_t(t), uint16_t(i), occupancy};
    };
    if (total > NEVER / 2)
        sweep<true>(v, visit);
    if (threadIdx.x == 0) {
        first = atomicAdd(&out.ranges[0].count, count);
        out.ranges[1 + blockIdx.x] = {first, first + count <= out.capacity ? count : -1};
    }
    __syncthreads();
    for (int i = threadIdx.x; i < count && first + i < out.capacity; i += THREADS)
        out.occupancies[first + i] = noted[-1 - i];
}

launch_shape shape_of(const search_op *op)
{
    return {unsigned(op->piece_count), THREADS, 2 * sizeof(double) * op->cells_max};
}

int32_t cells_max(backend *b)
{
    return std::min(
        int((device_of(b)->shared_bytes_max - STATIC_SHARED_BYTES) / (2 * sizeof(double))),
        UINT16_MAX);
}

void viterbi(backend *b, const search_op *op, const float *phone_posteriors, int32_t phone_count,
             path_frame *path)
{
    launch(device_of(b), find_paths, shape_of(op), *op, phone_posteriors, phone_count, path);
}

void posteriors(backend *b, const search_op *op, const posteriors_op *out)
{
    launch(device_of(b), find_posteriors, shape_of(op), *op, *out);
}

} // namespace

void add_search_ops(speech_ops &ops)
{
    ops.cells_max = cells_max;
    ops.viterbi = viterbi;
    ops.posteriors = posteriors;
}
