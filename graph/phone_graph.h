/* The phone sequences that one transcript allows: L composed with the transcript, with no epsilons
 * and no determinization, so its size is linear in the transcript.
 *
 * node: one phone at one place in the transcript, from 0. Nodes that follow one another in time
 *       have nearby numbers, which the search relies on for speed but not for correctness. */
#ifndef DROVER_GRAPH_PHONE_GRAPH_H
#define DROVER_GRAPH_PHONE_GRAPH_H

#include "base/buffer.h"
#include "graph/fst/compose.h"
#include "lexicon/l_arcs.h"
#include "lexicon/transcript.h"

struct phone_node {
    int32_t label; /* phone and place, as in L */
    int32_t token; /* on a word's first phone, its index in the transcript; otherwise -1 */
    float start_cost, final_cost; /* infinite where a path cannot start or end */
};

struct phone_edge {
    int32_t from, to;
    float cost;
};

struct phone_graph {
    int32_t node_count, edge_count;
    const struct phone_node *nodes;
    const struct phone_edge *edges; /* sorted by `to` */
};

enum { SKIPS_IN_A_ROW_MAX = 8 };

/* A stretch of a transcript, and how freely it may be spoken. */
struct transcript_span {
    const struct transcript *transcript;
    int32_t first, end; /* tokens */
    double skip;        /* the probability that a skippable word is absent */
    double filler;      /* the probability of a filler, at each point where one could come */
};

/* The graph lives in the arena. */
struct phone_graph phone_graph_build(const struct indexed_arcs *l,
                                     const struct transcript_span *span, struct arena *arena);
/* The graph whose one path is these nodes, at no cost. It borrows them, and sets their costs. */
struct phone_graph phone_graph_chain(struct phone_node *nodes, int32_t count, struct arena *arena);

void phone_graph_write(const struct phone_graph *graph, struct buffer *out);
/* The graph points into the reader's bytes. */
struct phone_graph phone_graph_read(struct reader *in, int32_t phone_count);

#endif
