/* A phone graph expanded into HMM states, ready to search.
 *
 * cell:   one HMM state of one node in one context. A path is in exactly one cell at each frame.
 * column: one of the pdfs that this graph uses, from 0. Scores are needed for these alone. */
#ifndef DROVER_GRAPH_TRELLIS_H
#define DROVER_GRAPH_TRELLIS_H

#include "graph/hmm.h"
#include "graph/phone_graph.h"

struct step {
    int32_t from;
    float probability, log_probability;
};

struct cell {
    int32_t node, column;
    bool is_first;            /* of its phone */
    float loop, start, final; /* probabilities */
    int32_t frames_to_end;    /* the fewest frames that must follow one in this cell */
    /* The lowest cell that a step from here or above leads to, and the highest from here or below;
     * they bound the cells that a band of live cells can reach. */
    int32_t reach_low, reach_high;
};

struct trellis {
    int32_t cell_count, column_count;
    struct cell *cells;
    int32_t *first_step; /* [cell_count + 1]; a cell's incoming steps, its loop among them */
    struct step *steps;
    int32_t *pdfs;      /* [column_count], rising */
    int32_t frames_min; /* of the shortest path */
};

/* The trellis lives in the arena. */
struct trellis trellis_expand(const struct phone_graph *graph, const struct hmm *hmm,
                              struct arena *arena);

#endif
