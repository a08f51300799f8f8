/* Beam search through a decoding graph, for many recordings at once and a chunk of frames at a
 * time. compute/cpu/beam_search.c is the definition, and graph/decoder.h the driver.
 *
 * unit:  the HMM of one phone in one context. An arc of the graph has one, or is an epsilon.
 * token: the best path into one HMM state of one arc, at the present frame.
 * move:  a token's candidate for the next frame.
 * link:  a path's arrival, over an arc, at a state of the graph. The links that arrive at one state
 *        at one frame make a node of the lattice, and tokens go on from the best of them.
 * lane:  the memory of one search, which lasts from chunk to chunk and never grows.
 *
 * Every choice between equal costs has a rule, so results do not depend on the order of the work.
 * Pointers are to the back end's memory unless named `host`. */
#ifndef DROVER_COMPUTE_BEAM_SEARCH_H
#define DROVER_COMPUTE_BEAM_SEARCH_H

#include "compute/backend.h"

/* Lets a GPU load 16 bytes at once. */
#define BEAM_ALIGNED __attribute__((aligned(16)))

enum { NO_UNIT = -1, NO_LINK = -1 };

struct decoding_arc {
    int32_t to, unit, output; /* an output of 0 is none */
    float cost;
};

/* A way into an HMM state, which takes a frame. Its cost is scaled already. */
struct beam_step {
    int32_t state, pdf;
    float cost;
};

struct BEAM_ALIGNED beam_state {
    int32_t first_step, end_step; /* those that leave it */
    float exit_cost;              /* infinite if the unit cannot be left from here */
    int32_t frames_to_exit;       /* the fewest that must follow one in this state */
};

struct beam_graph {
    const int32_t *first_arc; /* [states + 1]; a state's epsilons come first, then by rising cost */
    const int32_t *first_unit_arc; /* [states]; the one after its epsilons */
    const float *final_costs;
    const struct decoding_arc *arcs;
    const struct beam_step *entries; /* [units] */
    const struct beam_step *steps;
    const struct beam_state *states;
    /* [states], or NULL. With it, moves that could not reach a final state in time are not made. */
    const int32_t *frames_to_end;
};

struct beam_options {
    float scale; /* multiplies the scores and the costs inside units, and not those of arcs */
    float output_cost;
    float beam;
    int32_t moves_max;  /* in a frame with more moves, the beam narrows */
    float lattice_beam; /* 0 for the best path alone */
    int32_t pdf_count;
    float other_score; /* of any pdf beyond those */
};

/* Chunks of one recording come in order, to one lane. */
struct beam_chunk {
    int32_t lane, first_frame, end_frame, recording_frames;
    const float *scores; /* [end_frame - first_frame][pdf_count] */
    /* Afterwards, the links before this frame are delivered. The last chunk delivers all. */
    int32_t delivers_until;
};

/* A delivered link. */
struct beam_arc {
    int32_t from, arc; /* of the graph */
    int32_t start_frame, end_frame;
    float cost; /* of the arc and its frames */
};

struct beam_delivery {
    int32_t count;
    int32_t open_frame;      /* no arc of a later delivery starts before it */
    int32_t narrowed_frames; /* so far */
};

/* Takes arcs in no particular order. A lane that is short of room delivers unasked. */
struct beam_sink {
    void (*take)(void *context, int32_t lane, const struct beam_delivery *delivery,
                 const struct beam_arc *host_arcs);
    void *context;
};

struct beam_op {
    struct beam_graph graph;
    struct beam_options options;
    char *lanes; /* each of beam_lane_bytes() */
    int32_t chunk_count;
    const struct beam_chunk *host_chunks;
};

/* A GPU's limits. */
enum { BEAM_LANES_MAX = 1024, BEAM_GPU_MOVES_MAX = 60000 };

/* The rest is what the back ends share. */

/* Costs are relative to the best of their frame. */
struct BEAM_ALIGNED beam_token {
    int32_t arc, state, link;
    float cost;
};

struct BEAM_ALIGNED beam_link {
    double cost; /* from the start of the recording */
    int32_t arc, state, frame;
    int32_t from, best; /* the link that it went on from, and the best one of its node */
    int32_t unused;     /* fills a GPU's memory sector */
};

struct beam_lane {
    double best_cost; /* of the present frame */
    int32_t frame, token_count, link_count;
    int32_t first_live;      /* the first link of the present frame */
    int32_t pruned_at[2];    /* the frames of the last pruning, and of the one before */
    int32_t delivered_until; /* a link before this frame stays only while others go on from it */
    int32_t narrowed_frames;
};

/* A lane's room, in multiples of `moves_max`. Once all is delivered, only the links of tokens and
 * of one frame stay, so that there is always room to go on. */
enum { BEAM_MOVES_ROOM = 4, BEAM_FRAME_LINKS_ROOM = 2, BEAM_LINKS_ROOM = 12, BEAM_TABLE_ROOM = 8 };
enum { BEAM_BINS = 128, BEAM_HEADER_BYTES = 256, BEAM_TABLE_MIN = 256, BEAM_NARROWINGS_MAX = 8 };

struct beam_memory {
    struct beam_lane *lane;
    struct beam_link *links; /* by rising frame */
    struct beam_token *tokens, *moves;
    float *slack;     /* [links]; how much worse than the best the best path through a node is */
    int32_t *numbers; /* [links]; after pruning */
    int32_t *table;   /* an open hash table of moves or of links */
};

HOST_DEVICE static inline size_t beam_room(const struct beam_options *o)
{
    return ((size_t)o->moves_max + BEAM_TABLE_MIN - 1) / BEAM_TABLE_MIN * BEAM_TABLE_MIN;
}

HOST_DEVICE static inline size_t beam_lane_bytes(const struct beam_options *o)
{
    return BEAM_HEADER_BYTES +
           beam_room(o) * (BEAM_LINKS_ROOM * (sizeof(struct beam_link) + 2 * sizeof(int32_t)) +
                           (1 + BEAM_MOVES_ROOM) * sizeof(struct beam_token) +
                           BEAM_TABLE_ROOM * sizeof(int32_t));
}

HOST_DEVICE static inline struct beam_memory beam_memory_of(const struct beam_op *op, int32_t lane)
{
    size_t room = beam_room(&op->options);
    char *start = op->lanes + (size_t)lane * beam_lane_bytes(&op->options);
    struct beam_memory m;
    m.lane = (struct beam_lane *)start;
    m.links = (struct beam_link *)(start + BEAM_HEADER_BYTES);
    m.tokens = (struct beam_token *)(m.links + BEAM_LINKS_ROOM * room);
    m.moves = m.tokens + room;
    m.slack = (float *)(m.moves + BEAM_MOVES_ROOM * room);
    m.numbers = (int32_t *)(m.slack + BEAM_LINKS_ROOM * room);
    m.table = m.numbers + BEAM_LINKS_ROOM * room;
    return m;
}

/* A power of two, of which so many entries fill at most half. */
HOST_DEVICE static inline int32_t beam_table_size(int32_t entries)
{
    int32_t size = BEAM_TABLE_MIN;
    while (size < 2 * entries)
        size *= 2;
    return size;
}

HOST_DEVICE static inline int32_t beam_hash(int32_t key, int32_t table_size)
{
    return (int32_t)((uint64_t)((uint32_t)key * 0x9e3779b1U) * (uint32_t)table_size >> 32);
}

HOST_DEVICE static inline int32_t beam_token_key(const struct beam_token *token)
{
    return (int32_t)((uint32_t)token->arc * 31 + (uint32_t)token->state);
}

HOST_DEVICE static inline float beam_arc_cost(const struct beam_options *o,
                                              const struct decoding_arc *arc)
{
    return arc->cost + (arc->output ? o->output_cost : 0);
}

/* `frames_left` follow the frame of these scores. A move that is not made costs infinity. */
HOST_DEVICE static inline struct beam_token beam_move(const struct beam_op *op,
                                                      struct beam_token token,
                                                      struct beam_step step, const float *scores,
                                                      int32_t frames_left)
{
    const struct beam_graph *g = &op->graph;
    float score = step.pdf < op->options.pdf_count ? scores[step.pdf] : op->options.other_score;
    token.state = step.state;
    token.cost += step.cost - op->options.scale * score;
    if (g->frames_to_end &&
        g->frames_to_end[g->arcs[token.arc].to] + g->states[step.state].frames_to_exit >
            frames_left)
        token.cost = INFINITY;
    return token;
}

/* The beam is BEAM_BINS wide in this measure. */
HOST_DEVICE static inline float beam_bin(float cost, float best, float bins_per_cost)
{
    return (cost - best) * bins_per_cost;
}

/* How many bins of moves are kept, given their counts. */
HOST_DEVICE static inline int32_t beam_bins_kept(const int32_t *counts, int32_t moves_max)
{
    int32_t bins = 1;
    for (int32_t sum = counts[0]; bins < BEAM_BINS && sum + counts[bins] <= moves_max; bins++)
        sum += counts[bins];
    return bins;
}

HOST_DEVICE static inline bool beam_token_wins(const struct beam_token *a,
                                               const struct beam_token *b)
{
    return a->cost != b->cost ? a->cost < b->cost : a->link > b->link;
}

/* When a node gets a better link, its epsilons are followed again, and the later links win. */
HOST_DEVICE static inline bool beam_link_wins(const struct beam_link *a, const struct beam_link *b)
{
    return a->cost != b->cost ? a->cost < b->cost
           : a->arc != b->arc ? a->arc < b->arc
                              : a->from > b->from;
}

/* The first link at or after a frame. */
HOST_DEVICE static inline int32_t beam_first_link(const struct beam_link *links, int32_t count,
                                                  int32_t frame)
{
    int32_t low = 0;
    while (low < count) {
        int32_t middle = (low + count) / 2;
        if (links[middle].frame < frame)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

HOST_DEVICE static inline bool beam_link_is_root(const struct beam_link *link,
                                                 int32_t delivered_until)
{
    return link->from == NO_LINK || link->frame < delivered_until;
}

/* The slack of the best path through a link; infinite if the link has been superseded. A
 * link that only ties with the best is dropped at a lattice beam of 0. */
HOST_DEVICE static inline float beam_link_slack(const struct beam_memory *m, int32_t index,
                                                int32_t delivered_until)
{
    const struct beam_link *link = &m->links[index];
    float slack = m->slack[link->best];
    if (slack == INFINITY || link->best == index)
        return slack;
    if (beam_link_is_root(link, delivered_until) || m->links[link->from].best != link->from)
        return INFINITY;
    return slack + fmaxf((float)(link->cost - m->links[link->best].cost), 1e-6F);
}

/* A link that stays, when those from `first` on have their new numbers. */
HOST_DEVICE static inline struct beam_link beam_link_renumbered(const struct beam_memory *m,
                                                                int32_t index, int32_t first,
                                                                int32_t delivered_until)
{
    struct beam_link link = m->links[index];
    link.from = beam_link_is_root(&link, delivered_until) ? NO_LINK
                : link.from < first                       ? link.from
                                                          : m->numbers[link.from];
    link.best = m->numbers[link.best];
    return link;
}

/* The link that starts a search has no arc to deliver. */
HOST_DEVICE static inline int32_t beam_first_undelivered(const struct beam_memory *m,
                                                         const struct beam_lane *lane)
{
    return lane->delivered_until > 0
               ? beam_first_link(m->links, lane->link_count, lane->delivered_until)
               : lane->link_count > 0;
}

HOST_DEVICE static inline struct beam_arc beam_arc_of(const struct beam_link *links, int32_t index)
{
    const struct beam_link *link = &links[index];
    const struct beam_link *from = &links[link->from];
    struct beam_arc arc = {from->state, link->arc, from->frame, link->frame,
                           (float)(link->cost - from->cost)};
    return arc;
}

#endif
