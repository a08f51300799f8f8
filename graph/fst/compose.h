/* Composition of one large transducer with many small ones, as of L with each transcript. OpenFst
 * takes several times as long over these, mostly in setting up and allocating. */
#ifndef DROVER_GRAPH_FST_COMPOSE_H
#define DROVER_GRAPH_FST_COMPOSE_H

#include "base/memory.h"
#include "lexicon/arcs.h"

/* A transducer with its arcs sorted by state, and then by output label. */
struct indexed_arcs {
    struct arc_list list;
    size_t *first_arc; /* [state_count + 1] */
};

/* The result lives in the arena, and borrows the final costs. */
struct indexed_arcs arcs_index(const struct arc_list *list, struct arena *arena);

/* The first of a state's arcs up to `end` whose output is at least this label. */
const struct arc *arcs_find_output(const struct arc *first, const struct arc *end, int32_t label);

/* Composes, and removes the arcs that are epsilon on both sides, of which `left` has no cycle.
 * `right` has no epsilons. The result lives in the arena, with its states in breadth-first order.
 */
struct arc_list compose_without_epsilons(const struct indexed_arcs *left,
                                         const struct indexed_arcs *right, struct arena *arena);

#endif
