/* Viterbi and forward-backward over a trellis.
 *
 * Both keep a band of live cells at each frame: those within a beam of the best. If the result
 * comes within half a beam of being dropped, or has to hurry to reach the end, the search is made
 * again with no beam. That is exact unless it would pass `cells_max`; then the band follows the
 * best cell. Cells from which the end cannot be reached in time are dropped, so a search of at
 * least trellis->frames_min frames finds a path. */
#ifndef DROVER_GRAPH_SEARCH_H
#define DROVER_GRAPH_SEARCH_H

#include "graph/trellis.h"

enum { SEARCH_CELLS_MAX = 48 << 20, SEARCH_BEAM = 60 };

struct search {
    const struct trellis *trellis;
    const float *scores; /* log likelihoods, [frames][trellis->column_count] */
    int32_t frames;
    float scale;      /* multiplies the scores, and not the trellis's probabilities */
    size_t cells_max; /* summed over frames */
    float beam;       /* in scaled log probability; may be INFINITY */
};

/* Fills path [frames] with the best cells, and returns its log probability; -INFINITY if none. */
double search_viterbi(const struct search *search, int32_t *path);

#define OCCUPANCY_REPORTED 1e-3

struct occupancy {
    int32_t frame, cell;
    float probability;
};

struct posteriors {
    VECTOR(struct occupancy) occupancies; /* by falling frame; tiny ones are left out */
    VECTOR(double) visits;                /* [cell_count]; expected entries into each cell */
};

/* Returns the log of the summed probability of all paths; -INFINITY if none. Reuses `out`. */
double search_posteriors(const struct search *search, struct posteriors *out);
void posteriors_free(struct posteriors *posteriors);

#endif
