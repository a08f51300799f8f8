/* Pruned determinization on words (Povey and others, ICASSP 2012). Each sequence of words within
 * the beam keeps one path, with the costs and the phones of its best one. */
#ifndef DROVER_GRAPH_LATTICE_DETERMINIZE_H
#define DROVER_GRAPH_LATTICE_DETERMINIZE_H

#include "graph/lattice/word_lattice.h"

/* Paths are made from the best down, and only the one under way is finished after `steps_max`
 * steps, each of which takes a few nanoseconds and bytes. That narrows the beam. */
struct word_lattice word_lattice_determinize(const struct raw_lattice *piece, float beam,
                                             int64_t steps_max);

#endif
