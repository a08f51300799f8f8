/* Word confidences from a lattice. */
#ifndef DROVER_GRAPH_LATTICE_CONFIDENCES_H
#define DROVER_GRAPH_LATTICE_CONFIDENCES_H

#include "graph/lattice/word_lattice.h"

/* For each word of a path, the posterior probability of the paths that have it in that place, when
 * they are aligned to it by edit distance (Xu and others, 2011). Release with free(). */
float *word_lattice_confidences(const struct word_lattice *lattice, float scale,
                                const lattice_path *path);

#endif
