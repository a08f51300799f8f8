// How the trellises of a batch lie in the GPU's memory for search.cu, and the host code that puts
// them there.
//
// slot:  a cell's place here. Cells are sorted by their numbers of steps.
// slice: the slots of one warp. Its steps are padded to one number and interleaved, so the warp
//        neither diverges nor scatters its loads.
#ifndef DROVER_COMPUTE_CUDA_SEARCH_LAYOUT_CUH
#define DROVER_COMPUTE_CUDA_SEARCH_LAYOUT_CUH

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
constexpr int RESCALE_FRAMES = 16;
// The scores of so many frames are brought to shared memory at once, as far as there is room.
constexpr int STAGED_FRAMES_MIN = 2, STAGED_FRAMES_MAX = 16;
constexpr int STATIC_SHARED_BYTES = 1024;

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
    int staged_frames; // a power of two
};

struct found_occupancy {
    uint16_t frame, cell;
    float probability;
};

constexpr int OCCUPANCY_VALUES = sizeof(found_occupancy) / sizeof(float);

int slots_for(const trellis &t)
{
    return WARP * blocks_for(t.cell_count, WARP);
}

// A row of the lattice has room for as many occupancies as one frame can report.
int lattice_stride(int slots)
{
    return std::max(slots, OCCUPANCY_VALUES * std::min(slots, int(1 / OCCUPANCY_REPORTED)));
}

size_t shared_bytes_for(const trellis &t, int staged_frames)
{
    return sizeof(float) * (2 * size_t(slots_for(t)) + size_t(staged_frames) * t.column_count);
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
        shared_bytes_for(*t, STAGED_FRAMES_MIN) + STATIC_SHARED_BYTES >
            size_t(device_of(b)->shared_bytes_max))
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

    // All the pieces start at once, if they can.
    void choose_shape(const search_op &op)
    {
        const device *d = device_of(b);
        const unsigned turns = std::max(blocks_for(op.count, d->multiprocessors), 1U);
        int cells = 0;
        for (batch.staged_frames = STAGED_FRAMES_MAX;; batch.staged_frames /= 2) {
            shape.shared_bytes = 0;
            for (const search *s = op.searches; s < op.searches + op.count; s++) {
                shape.shared_bytes = std::max(shape.shared_bytes,
                                              shared_bytes_for(*s->trellis, batch.staged_frames));
                cells = std::max(cells, s->trellis->cell_count);
            }
            // Half is left to the cache, which holds the steps.
            if (batch.staged_frames == STAGED_FRAMES_MIN ||
                2 * turns * shape.shared_bytes <= size_t(d->shared_bytes_max))
                break;
        }
        const unsigned warps = std::min(blocks_for(cells, WARP), THREADS_MAX / WARP / turns);
        shape.grid = unsigned(op.count);
        shape.block = std::max<unsigned>(warps * WARP, THREADS_MIN);
    }

    // False if there is no room.
    bool fill(const search_op &op)
    {
        constexpr size_t PART_BYTES = 256 << 10;
        size_t bytes = 0, slot_count = 0, steps_max = 0;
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
        choose_shape(op);
        return true;
    }
};

} // namespace

#endif
