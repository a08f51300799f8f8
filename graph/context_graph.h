/* A phone graph in which every node has one context: a node of the original is copied for each pair
 * of phones that can stand on its two sides. Monophones need no copies. */
#ifndef DROVER_GRAPH_CONTEXT_GRAPH_H
#define DROVER_GRAPH_CONTEXT_GRAPH_H

#include "graph/hmm.h"
#include "graph/phone_graph.h"

struct context_graph {
    struct phone_graph graph;
    const int32_t *originals;       /* [graph.node_count] */
    const struct context *contexts; /* [graph.node_count] */
};

/* The result lives in the arena. */
struct context_graph context_graph_expand(const struct phone_graph *graph, const struct hmm *hmm,
                                          struct arena *arena);

#endif
