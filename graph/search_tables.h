/* A decoding graph's units in the form of compute/beam_search.h, and its distances to the end. */
#ifndef DROVER_GRAPH_SEARCH_TABLES_H
#define DROVER_GRAPH_SEARCH_TABLES_H

#include "compute/workspace.h"
#include "graph/decoding_graph.h"

struct search_tables {
    VECTOR(struct beam_step) entries, steps;
    VECTOR(struct beam_state) states;
    VECTOR(int32_t) frames_to_end; /* empty unless asked for; it needs a graph with no epsilons */
};

struct search_tables search_tables_make(const struct decoding_graph *graph, float scale,
                                        bool measures_distances);
void search_tables_free(struct search_tables *tables);

/* What the tables and their graph take of a workspace. */
size_t search_tables_bytes(const struct search_tables *tables, const struct decoding_graph *graph);
struct beam_graph search_tables_send(const struct search_tables *tables,
                                     const struct decoding_graph *graph, struct workspace *space);

#endif
