/* Viterbi and forward-backward over a trellis, which graph/trellis.h makes from a phone graph.
 *
 * cell:   one HMM state of one node in one context. A path is in exactly one cell at each frame.
 * column: one of the pdfs that the graph uses, from 0. Scores are needed for these alone.
 *
 * All is in host memory unless it says otherwise. */
#ifndef DROVER_COMPUTE_SEARCH_H
#define DROVER_COMPUTE_SEARCH_H

#include "base/memory.h"
#include "compute/speech.h"

struct step {
    int32_t from;
    float probability, log_probability;
};

struct cell {
    int32_t node, phone, column;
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

enum { SEARCH_CELLS_MAX = 48 << 20, SEARCH_BEAM = 60 };

struct search {
    const struct trellis *trellis;
    const float *scores; /* log likelihoods [frames][column_count], in the back end's memory */
    int32_t frames;
    float scale; /* multiplies the scores, and not the trellis's probabilities */
    /* The CPU prunes by these; see compute/cpu/search.c. A GPU's searches are exact. */
    size_t cells_max; /* summed over frames */
    float beam;       /* in scaled log probability; may be INFINITY */
};

struct search_op {
    size_t count, scratch_bytes;
    const struct search *searches;
    /* These two are in the back end's memory. Only Viterbi reads the phones' posteriors, which have
     * a row for each frame of its result. */
    char *scratch;
    const float *phone_posteriors;
    int32_t phone_count;
};

struct path_frame {
    int32_t cell; /* -1 throughout if there is no path */
    float phone_posterior;
};

#define OCCUPANCY_REPORTED 1e-3

struct occupancy {
    int32_t frame, cell;
    float probability;
};

struct posteriors {
    VECTOR(struct occupancy) occupancies; /* by falling frame; tiny ones are left out */
    VECTOR(double) visits;                /* [cell_count]; expected entries into each cell */
};

/* Takes each search's result in turn, good for that call alone. A failure ends the operation. */
struct posteriors_sink {
    int (*take)(void *context, size_t index, const struct posteriors *posteriors);
    void *context;
};

#endif
