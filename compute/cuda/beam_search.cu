// compute/beam_search.h on a GPU; compute/cpu/beam_search.c has the same steps under the same
// names.
//
// A block takes one lane through a whole chunk, so that a frame costs barriers and no launches. The
// table holds only the indexes of moves or links, which lets it lie in shared memory. Delivered
// arcs go straight to the host's mapped memory.
#include "compute/cuda/lanes.cuh"

#include <algorithm>

#include "compute/beam_search.h"

namespace
{

constexpr int THREADS_MAX = 1024, EMPTY = -1, ARCS_AT_ONCE = 4;
constexpr unsigned ALL_LANES = 0xffffffffU;
constexpr int SHARED_TABLE_MAX = 32 << 10;

// A chunk may take several launches: a block stops after each delivery, or if the arcs have no
// room.
struct task {
    beam_chunk chunk;
    bool is_resumed;
};

struct outcome {
    bool is_done, has_delivered;
    int first_arc;
    beam_delivery delivery;
};

struct exchange {
    const task *tasks;
    outcome *outcomes;
    beam_arc *arcs;
    int arcs_room;
    int *arcs_used; // in the GPU's own memory, for atomics
};

// What the threads of a block share. Whatever is read after a barrier is not written until another.
struct block_state {
    beam_lane lane;
    int least;                     // a cost, as ordered_bits()
    int moves, tokens, links, sum; // counters
    int counts[BEAM_BINS];
};

// A link's way over one arc, whose index is -1 for none.
struct crossing {
    int index, link;
    float cost;
    decoding_arc arc;
};

// Integers that compare as the floats do. The function is its own inverse.
__device__ int ordered_bits(int bits)
{
    return bits < 0 ? bits ^ 0x7fffffff : bits;
}

__device__ float least_of(const block_state &shared)
{
    return __int_as_float(ordered_bits(*static_cast<const volatile int *>(&shared.least)));
}

__device__ void lower_least(block_state &shared, float cost)
{
    if (cost < least_of(shared))
        atomicMin(&shared.least, ordered_bits(__float_as_int(cost)));
}

__device__ decoding_arc arc_at(const beam_graph &g, int index)
{
    const int4 bits = __ldg(reinterpret_cast<const int4 *>(g.arcs) + index);
    return {bits.x, bits.y, bits.z, __int_as_float(bits.w)};
}

// The sum over this lane of the warp and those below it.
__device__ int warp_running_sum(int value)
{
    for (int step = 1; step < WARP; step *= 2) {
        const int below = __shfl_up_sync(ALL_LANES, value, step);
        value += threadIdx.x % WARP >= step ? below : 0;
    }
    return value;
}

// Puts `index` in the place of its key, unless a better one is there, and returns the one that has
// lost, or EMPTY. `compare(other)` is 0 for
// another key, and else positive if `index` wins.
template <typename Compare>
__device__ int insert(int *table, int size, int key, int index, Compare compare)
{
    int at = beam_hash(key, size);
    for (int expected = EMPTY;;) {
        const int found = atomicCAS(&table[at], expected, index);
        if (found == expected)
            return found;
        const int order = compare(found);
        if (order < 0)
            return index;
        expected = order > 0 ? found : EMPTY;
        at = order > 0 ? at : (at + 1) & (size - 1);
    }
}

struct searcher {
    const beam_op &op;
    const beam_chunk &chunk;
    const beam_memory m;
    block_state &shared;
    beam_lane &lane;
    int *const shared_table;
    const int shared_table_size;
    int *table;
    int table_size;

    // One thread changes the shared state, between two barriers.
    template <typename Change> __device__ void update(Change change)
    {
        __syncthreads();
        if (threadIdx.x == 0)
            change();
        __syncthreads();
    }

    __device__ void clear_table(int entries)
    {
        table_size = beam_table_size(entries);
        // A fuller table in shared memory is quicker than one in global memory.
        if (table_size > shared_table_size && entries <= shared_table_size / 4 * 3)
            table_size = shared_table_size;
        table = table_size <= shared_table_size ? shared_table : m.table;
        for (int i = threadIdx.x; i < table_size / 4; i += blockDim.x)
            reinterpret_cast<int4 *>(table)[i] = {EMPTY, EMPTY, EMPTY, EMPTY};
        __syncthreads();
    }

    // States have from no arcs to hundreds, so a warp shares out the arcs of 32 links. `range_of`
    // gives a link's first arc and their count. `take` gets ARCS_AT_ONCE, whose loads then overlap.
    template <typename Range, typename Take>
    __device__ void for_each_arc(int first_link, int end_link, Range range_of, Take take)
    {
        const int own = threadIdx.x % WARP, warps = blockDim.x / WARP;
        for (int base = first_link + threadIdx.x / WARP; base < end_link; base += blockDim.x) {
            const int i = base + own * warps;
            const int2 range = i < end_link ? range_of(i) : int2{0, 0};
            const float cost = i < end_link ? float(m.links[i].cost - lane.best_cost) : 0;
            const int end = warp_running_sum(range.y);
            const int total = __shfl_sync(ALL_LANES, end, WARP - 1);
            for (int done = 0; done < total; done += ARCS_AT_ONCE * WARP) {
                crossing crossings[ARCS_AT_ONCE];
#pragma unroll
                for (int k = 0; k < ARCS_AT_ONCE; k++) {
                    const int turn = done + k * WARP + own;
                    int owner = 0;
                    for (int step = WARP / 2; step > 0; step /= 2)
                        owner += __shfl_sync(ALL_LANES, end, owner + step - 1) <= turn ? step : 0;
                    const int a = __shfl_sync(ALL_LANES, range.x + range.y - end, owner) + turn;
                    crossings[k] = {turn < total ? a : -1, base + owner * warps,
                                    __shfl_sync(ALL_LANES, cost, owner),
                                    arc_at(op.graph, turn < total ? a : 0)};
                }
#pragma unroll
                for (crossing &c : crossings)
                    c.cost += beam_arc_cost(&op.options, &c.arc);
                take(crossings);
            }
        }
    }

    template <typename Take> __device__ void for_each_move(const float *scores, Take take)
    {
        const beam_graph &g = op.graph;
        const int frames_left = chunk.recording_frames - lane.frame - 1;
        for (int i = threadIdx.x; i < lane.token_count; i += blockDim.x) {
            const beam_token token = m.tokens[i];
            const beam_state state = g.states[token.state];
            for (int step = state.first_step; step < state.end_step; step++)
                take(beam_move(&op, token, g.steps[step], scores, frames_left));
        }
        auto unit_arcs = [&](int i) {
            const int state = m.links[i].state, first = g.first_unit_arc[state];
            const int count = g.first_arc[state + 1] - first;
            return int2{first, m.links[i].best == i ? count : 0};
        };
        for_each_arc(lane.first_live, lane.link_count, unit_arcs, [&](const crossing *c) {
            beam_step entries[ARCS_AT_ONCE];
            beam_token moves[ARCS_AT_ONCE];
#pragma unroll
            for (int k = 0; k < ARCS_AT_ONCE; k++)
                entries[k] = g.entries[max(c[k].arc.unit, 0)];
#pragma unroll
            for (int k = 0; k < ARCS_AT_ONCE; k++)
                moves[k] = beam_move(&op, {max(c[k].index, 0), 0, c[k].link, c[k].cost}, entries[k],
                                     scores, frames_left);
#pragma unroll
            for (int k = 0; k < ARCS_AT_ONCE; k++) {
                if (c[k].index >= 0)
                    take(moves[k]);
            }
        });
    }

    __device__ int moves_room() const
    {
        return BEAM_MOVES_ROOM * op.options.moves_max;
    }

    // Lists the moves within so many bins of the best so far, and counts any that have no room.
    __device__ void make_moves(const float *scores, int bins)
    {
        const float bins_per_cost = BEAM_BINS / op.options.beam;
        for_each_move(scores, [&](beam_token move) {
            lower_least(shared, move.cost);
            if (beam_bin(move.cost, least_of(shared), bins_per_cost) < bins) {
                const int at = atomicAdd(&shared.moves, 1);
                if (at < moves_room())
                    m.moves[at] = move;
            }
        });
        __syncthreads();
    }

    __device__ int prune_moves(const float *scores, float best)
    {
        const int listed = shared.moves;
        if (listed <= op.options.moves_max)
            return BEAM_BINS;
        const float bins_per_cost = BEAM_BINS / op.options.beam;
        auto count = [&](beam_token move) {
            const float bin = beam_bin(move.cost, best, bins_per_cost);
            if (bin < BEAM_BINS)
                atomicAdd(&shared.counts[int(bin)], 1);
        };
        for (int i = threadIdx.x; i < BEAM_BINS; i += blockDim.x)
            shared.counts[i] = 0;
        __syncthreads();
        if (listed > moves_room())
            for_each_move(scores, count);
        for (int i = threadIdx.x; listed <= moves_room() && i < listed; i += blockDim.x)
            count(m.moves[i]);
        update([&] {
            shared.sum = beam_bins_kept(shared.counts, op.options.moves_max);
            shared.moves = listed > moves_room() ? 0 : listed;
        });
        const int bins = shared.sum;
        if (listed > moves_room())
            make_moves(scores, bins);
        return bins;
    }

    __device__ void recombine_moves(float best, int bins)
    {
        const float bins_per_cost = BEAM_BINS / op.options.beam;
        const int listed = min(shared.moves, moves_room()), most = op.options.moves_max;
        // Only the first bin can hold too many, and then some of it is left out.
        const bool is_crowded = listed > most && bins == 1;
        clear_table(min(listed, most));
        for (int i = threadIdx.x; i < listed; i += blockDim.x) {
            const beam_token move = m.moves[i];
            if (beam_bin(move.cost, best, bins_per_cost) >= bins ||
                (is_crowded && atomicAdd(&shared.links, 1) >= most))
                continue;
            insert(table, table_size, beam_token_key(&move), i, [&](int index) {
                const beam_token other = m.moves[index];
                return other.arc != move.arc || other.state != move.state ? 0
                       : beam_token_wins(&move, &other)                   ? 1
                                                                          : -1;
            });
        }
        __syncthreads();
        for (int at = threadIdx.x; at < table_size; at += blockDim.x) {
            if (table[at] == EMPTY)
                continue;
            beam_token token = m.moves[table[at]];
            token.cost -= best;
            m.tokens[atomicAdd(&shared.tokens, 1)] = token;
        }
    }

    __device__ int best_link(int state) const
    {
        int at = beam_hash(state, table_size);
        while (m.links[table[at]].state != state)
            at = (at + 1) & (table_size - 1);
        return table[at];
    }

    __device__ int links_end() const
    {
        return lane.first_live + BEAM_FRAME_LINKS_ROOM * op.options.moves_max;
    }

    __device__ void add_link(int arc, int state, int from, float cost)
    {
        const int at = atomicAdd(&shared.links, 1);
        if (at < links_end())
            m.links[at] = {lane.best_cost + cost, arc, state, lane.frame, from, at};
    }

    // A link is its own best until it loses.
    __device__ void recombine_links(int first, int end)
    {
        const int count = end - lane.first_live;
        if (first == lane.first_live || count > table_size / 4 * 3) {
            clear_table(min(2 * count, BEAM_FRAME_LINKS_ROOM * op.options.moves_max));
            first = lane.first_live;
        }
        for (int i = first + threadIdx.x; i < end; i += blockDim.x) {
            const beam_link link = m.links[i];
            const int loser = insert(table, table_size, link.state, i, [&](int index) {
                const beam_link &other = m.links[index];
                return other.state != link.state ? 0 : beam_link_wins(&link, &other) ? 1 : -1;
            });
            if (loser != EMPTY)
                m.links[loser].best = NO_LINK;
        }
        __syncthreads();
    }

    // Counts the links in shared.links, which starts at the frame's first.
    __device__ void make_links(float limit)
    {
        const beam_graph &g = op.graph;
        if (lane.frame == 0 && threadIdx.x == 0)
            m.links[shared.links++] = {0, -1, 0, 0, NO_LINK, 0};
        for (int i = threadIdx.x; i < lane.token_count; i += blockDim.x) {
            const beam_token token = m.tokens[i];
            const int to = g.arcs[token.arc].to;
            const float cost = token.cost + g.states[token.state].exit_cost;
            if (cost < limit)
                add_link(token.arc, to, token.link, cost);
        }
        __syncthreads();
        auto epsilons = [&](int i) {
            const int state = m.links[i].state, first = g.first_arc[state];
            const int count = g.first_unit_arc[state] - first;
            return int2{first, m.links[i].best == i ? count : 0};
        };
        for (int first = lane.first_live, end; (end = min(shared.links, links_end())) > first;
             first = end) {
            recombine_links(first, end);
            for_each_arc(first, end, epsilons, [&](const crossing *c) {
#pragma unroll
                for (int k = 0; k < ARCS_AT_ONCE; k++) {
                    if (c[k].index >= 0 && c[k].cost < limit)
                        add_link(c[k].index, c[k].arc.to, c[k].link, c[k].cost);
                }
            });
            __syncthreads();
        }
        for (int i = lane.first_live + threadIdx.x; i < min(shared.links, links_end());
             i += blockDim.x) {
            if (m.links[i].best != i)
                m.links[i].best = best_link(m.links[i].state);
        }
    }

    __device__ void start_links()
    {
        shared.links = lane.first_live = lane.link_count;
    }

    // Follows start_links(), and leaves the counters ready for the next frame.
    __device__ void finish_frame(int bins)
    {
        float limit = op.options.beam * float(bins) / BEAM_BINS;
        limit *= lane.frame == chunk.recording_frames ? 2 : 1;
        int narrowings = 0;
        for (;; limit /= 2) {
            make_links(limit);
            if (shared.links <= links_end() || narrowings++ == BEAM_NARROWINGS_MAX)
                break;
            update([&] { start_links(); });
        }
        update([&] {
            lane.link_count = min(shared.links, links_end());
            lane.narrowed_frames += bins < BEAM_BINS || narrowings > 0;
            reset_counters();
        });
    }

    __device__ void reset_counters()
    {
        shared.least = __float_as_int(INFINITY);
        shared.moves = shared.tokens = shared.links = 0;
    }

    __device__ void search_frame(const float *scores)
    {
        // The next frame's scores are fetched meanwhile.
        for (int pdf = threadIdx.x * WARP;
             pdf < op.options.pdf_count && lane.frame + 1 < chunk.end_frame;
             pdf += blockDim.x * WARP)
            asm volatile("prefetch.L2 [%0];" ::"l"(scores + op.options.pdf_count + pdf));
        make_moves(scores, BEAM_BINS);
        const float best = least_of(shared);
        int bins = BEAM_BINS;
        if (isfinite(best)) {
            bins = prune_moves(scores, best);
            recombine_moves(best, bins);
        }
        update([&] {
            if (isfinite(best)) {
                lane.token_count = shared.tokens;
                lane.best_cost += best;
            }
            lane.frame++;
            start_links();
        });
        finish_frame(bins);
    }

    // Lowers the slack of a node, and of those before it on its best path. Slack is never negative,
    // so its bits compare as it does. Returns whether the first was lowered.
    __device__ bool lower_slack(int link, float slack, int first)
    {
        const int bits = __float_as_int(slack), start = link;
        while (link >= first) {
            const beam_link &own = m.links[link];
            const int from = beam_link_is_root(&own, lane.delivered_until) ? NO_LINK : own.from;
            if (atomicMin(reinterpret_cast<int *>(&m.slack[link]), bits) <= bits)
                break;
            link = from;
        }
        return link != start;
    }

    __device__ void set_live_slack(int first)
    {
        for (int i = threadIdx.x; i < lane.token_count; i += blockDim.x)
            lower_slack(m.tokens[i].link, 0, first);
        for (int i = lane.first_live + threadIdx.x; i < lane.link_count; i += blockDim.x)
            lower_slack(m.links[i].best, 0, first);
    }

    __device__ void set_final_slack()
    {
        const int count = lane.link_count;
        const int first = count ? beam_first_link(m.links, count, m.links[count - 1].frame) : 0;
        bool only_finals = true;
        auto cost_of = [&](int i) {
            return float(m.links[i].cost - lane.best_cost) +
                   (only_finals ? op.graph.final_costs[m.links[i].state] : 0);
        };
        float least = INFINITY;
        for (int round = 0; round < 2 && least == INFINITY; round++) {
            only_finals = round == 0;
            for (int i = first + threadIdx.x; i < count; i += blockDim.x)
                lower_least(shared, cost_of(i));
            __syncthreads();
            least = least_of(shared);
            update([&] {
                lane.token_count = 0;
                reset_counters();
            });
        }
        for (int i = first + threadIdx.x; i < count; i += blockDim.x) {
            if (m.links[i].best == i && cost_of(i) - least <= op.options.lattice_beam)
                lower_slack(i, cost_of(i) - least, 0);
        }
    }

    // Returns whether that has lowered the slack of a node of the same frame.
    __device__ bool pass_slack(int i, int first)
    {
        if (m.links[i].best == i)
            return false;
        const float slack = beam_link_slack(&m, i, lane.delivered_until);
        const int from = m.links[i].from;
        return slack <= op.options.lattice_beam && lower_slack(from, slack, first) &&
               m.links[from].frame == m.links[i].frame;
    }

    // Best links have passed their slack on already, so this is for the others alone.
    __device__ void spread_slack(int first)
    {
        for (int end = lane.link_count; end > first;) {
            const int frame = m.links[end - 1].frame;
            bool changed = false;
            int start = end;
            for (int found = blockDim.x; found == blockDim.x; start -= found) {
                const int i = start - 1 - int(threadIdx.x);
                const bool belongs = i >= first && m.links[i].frame == frame;
                changed |= belongs && pass_slack(i, first);
                found = __syncthreads_count(belongs);
            }
            end = __syncthreads_or(changed) ? end : start;
        }
    }

    // Numbers the links that stay, in order, and returns the count of all.
    __device__ int number_links(int first)
    {
        const int own = threadIdx.x % WARP, warp = threadIdx.x / WARP;
        int kept = first;
        for (int base = first; base < lane.link_count; base += blockDim.x) {
            const int i = base + threadIdx.x;
            const bool stays =
                i < lane.link_count &&
                beam_link_slack(&m, i, lane.delivered_until) <= op.options.lattice_beam;
            const unsigned staying = __ballot_sync(ALL_LANES, stays);
            if (own == 0)
                shared.counts[warp] = __popc(staying);
            __syncthreads();
            const int sum = warp_running_sum(own < blockDim.x / WARP ? shared.counts[own] : 0);
            const int end = kept + __shfl_sync(ALL_LANES, sum, warp);
            if (i < lane.link_count)
                m.numbers[i] = stays ? end - __popc(staying >> own) : NO_LINK;
            kept += __shfl_sync(ALL_LANES, sum, WARP - 1);
            __syncthreads();
        }
        return kept;
    }

    __device__ void prune_links(int since_frame, bool is_final)
    {
        const int first = beam_first_link(m.links, lane.link_count, since_frame);
        for (int i = first + threadIdx.x; i < lane.link_count; i += blockDim.x)
            m.slack[i] = INFINITY;
        __syncthreads();
        is_final ? set_final_slack() : set_live_slack(first);
        __syncthreads();
        if (op.options.lattice_beam > 0)
            spread_slack(first);
        const int kept = number_links(first);
        for (int base = first; base < lane.link_count; base += blockDim.x) {
            const int i = base + threadIdx.x, number = i < lane.link_count ? m.numbers[i] : NO_LINK;
            const beam_link link = number == NO_LINK
                                       ? beam_link{}
                                       : beam_link_renumbered(&m, i, first, lane.delivered_until);
            __syncthreads();
            if (number != NO_LINK)
                m.links[number] = link;
        }
        for (int i = threadIdx.x; i < lane.token_count; i += blockDim.x) {
            const int link = m.tokens[i].link;
            m.tokens[i].link = link < first ? link : m.numbers[link];
        }
        update([&] {
            lane.link_count = kept;
            lane.first_live = beam_first_link(m.links, kept, lane.frame);
            lane.pruned_at[1] = lane.pruned_at[0];
            lane.pruned_at[0] = lane.frame;
        });
    }

    // Returns false if the arcs have no room in this launch. Those that ask first always have.
    __device__ bool deliver(int until, const exchange &x, outcome &result)
    {
        const int first = beam_first_undelivered(&m, &lane);
        const int end = max(beam_first_link(m.links, lane.link_count, until), first);
        update([&] {
            shared.sum = atomicAdd(x.arcs_used, end - first);
            shared.moves = min(until, lane.frame);
        });
        const int place = shared.sum;
        if (place + end - first > x.arcs_room)
            return false;
        for (int i = first + threadIdx.x; i < end; i += blockDim.x)
            x.arcs[place + i - first] = beam_arc_of(m.links, i);
        int open = until;
        for (int i = end + threadIdx.x; i < lane.link_count; i += blockDim.x)
            open = min(open, m.links[m.links[i].from].frame);
        for (int i = threadIdx.x; i < lane.token_count; i += blockDim.x)
            open = min(open, m.links[m.tokens[i].link].frame);
        atomicMin(&shared.moves, open);
        update([&] { lane.delivered_until = max(lane.delivered_until, until); });
        result = {false, true, place, {end - first, shared.moves, lane.narrowed_frames}};
        return true;
    }

    // Each step has one call site, which keeps the kernel small.
    __device__ outcome search_chunk(bool is_resumed, const exchange &x)
    {
        const bool starts = chunk.first_frame == 0 && !is_resumed;
        const bool is_last = chunk.end_frame == chunk.recording_frames;
        const int room = BEAM_LINKS_ROOM * op.options.moves_max;
        outcome result = {};
        update([&] {
            lane = starts ? beam_lane{} : *m.lane;
            reset_counters();
        });
        if (starts)
            finish_frame(BEAM_BINS);
        for (int prunings = 0;;) {
            const bool ends = lane.frame == chunk.end_frame;
            const int most =
                prunings ? room / 2 : room - BEAM_FRAME_LINKS_ROOM * op.options.moves_max;
            if (!ends && lane.link_count <= most) {
                search_frame(chunk.scores +
                             size_t(lane.frame - chunk.first_frame) * op.options.pdf_count);
                prunings = 0;
                continue;
            }
            if (ends && !is_last && chunk.delivers_until == 0)
                return {true};
            prune_links(ends || prunings ? 0 : lane.pruned_at[1], ends && is_last);
            if (ends || (++prunings == 2 && lane.link_count > room / 2)) {
                const int until = ends && !is_last ? chunk.delivers_until : lane.frame + 1;
                const bool has_delivered = deliver(until, x, result);
                result.is_done = ends && has_delivered;
                return result;
            }
        }
    }
};

__global__ void __launch_bounds__(THREADS_MAX)
    search_chunks(beam_op op, exchange x, int shared_table_size)
{
    extern __shared__ int4 shared_table[];
    __shared__ block_state shared;
    __shared__ task own;
    if (threadIdx.x == 0)
        own = x.tasks[blockIdx.x];
    __syncthreads();
    searcher s = {op,
                  own.chunk,
                  beam_memory_of(&op, own.chunk.lane),
                  shared,
                  shared.lane,
                  reinterpret_cast<int *>(shared_table),
                  shared_table_size};
    const outcome result = s.search_chunk(own.is_resumed, x);
    if (threadIdx.x == 0) {
        *s.m.lane = shared.lane;
        x.outcomes[blockIdx.x] = result;
    }
}

// The layout of the device's bounce buffer during a search.
struct mapped_buffer {
    task tasks[BEAM_LANES_MAX];
    outcome outcomes[BEAM_LANES_MAX];
    beam_arc arcs[BEAM_LINKS_ROOM * BEAM_GPU_MOVES_MAX];
};
static_assert(sizeof(mapped_buffer) <= BOUNCE_BYTES, "a lane's links must fit in one delivery");

launch_shape shape_of(device *d, const beam_op *op, int blocks)
{
    cudaFuncAttributes kernel = {};
    device_check(d, cudaFuncGetAttributes(&kernel, search_chunks), "preparing a search");
    int threads = std::min(kernel.maxThreadsPerBlock, THREADS_MAX) / WARP * WARP;
    int slots = std::min(beam_table_size(op->options.moves_max), SHARED_TABLE_MAX);
    while (slots * sizeof(int) + kernel.sharedSizeBytes > size_t(d->shared_bytes_max))
        slots /= 2;
    return {dim3(blocks), dim3(threads), slots * sizeof(int)};
}

int beam_search(backend *b, const beam_op *op, const beam_sink *sink, error *err)
{
    device *d = device_of(b);
    mapped_buffer *host = reinterpret_cast<mapped_buffer *>(d->bounce), *mapped = nullptr;
    int *arcs_used = reinterpret_cast<int *>(op->lanes + BEAM_HEADER_BYTES) - 1;
    device_check(d, cudaHostGetDevicePointer(&mapped, host, 0), "mapping memory");
    // Uploads may still be reading the buffer.
    int count = device_wait(d) ? op->chunk_count : 0;
    for (int i = 0; i < count; i++)
        host->tasks[i] = {op->host_chunks[i], false};
    while (count > 0) {
        const launch_shape shape = shape_of(d, op, count);
        b->ops->zero(b, arcs_used, sizeof *arcs_used);
        launch(d, search_chunks, shape, *op,
               exchange{mapped->tasks, mapped->outcomes, mapped->arcs,
                        BEAM_LINKS_ROOM * BEAM_GPU_MOVES_MAX, arcs_used},
               int(shape.shared_bytes / sizeof(int)));
        const int launched = device_wait(d) ? count : 0;
        count = 0;
        for (int i = 0; i < launched; i++) {
            const outcome &result = host->outcomes[i];
            const beam_chunk chunk = host->tasks[i].chunk;
            if (result.has_delivered)
                sink->take(sink->context, chunk.lane, &result.delivery,
                           host->arcs + result.first_arc);
            if (!result.is_done)
                host->tasks[count++] = {chunk, true};
        }
    }
    return b->ops->finish(b, err);
}

} // namespace

void add_beam_search_ops(speech_ops &ops)
{
    ops.beam_search = beam_search;
}
