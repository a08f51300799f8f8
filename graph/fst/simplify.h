/* Makes a transducer smaller in linear time, and keeps the labels and the cost of every path.
 *
 * The lists here own their two arrays, and have their arcs grouped by state, in rising order. */
#ifndef DROVER_GRAPH_FST_SIMPLIFY_H
#define DROVER_GRAPH_FST_SIMPLIFY_H

#include "lexicon/arcs.h"

/* Takes arcs in any order. */
struct arc_list arcs_sorted_copy(const struct arc_list *list);
void arcs_free(struct arc_list *list);

/* Merges states whose arcs are the same, from the ends of paths backwards. This minimizes the parts
 * that have no cycle. */
void arcs_merge_states(struct arc_list *list);

/* Where arcs from one state read the same input, makes one arc read it, at their least cost, and
 * gives the rest of each to an epsilon arc after that. */
void arcs_share_inputs(struct arc_list *list);

/* Removes the arcs with no input whose removal adds no arc, as Kaldi's fstrmepslocal does. No cycle
 * may be without input. */
void arcs_remove_local_epsilons(struct arc_list *list);

#endif
