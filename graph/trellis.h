/* Expands a phone graph into HMM states, ready to search. */
#ifndef DROVER_GRAPH_TRELLIS_H
#define DROVER_GRAPH_TRELLIS_H

#include "compute/search.h"
#include "graph/hmm.h"
#include "graph/phone_graph.h"

/* The trellis lives in the arena. */
struct trellis trellis_expand(const struct phone_graph *graph, const struct hmm *hmm,
                              struct arena *arena);

#endif
