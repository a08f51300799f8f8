/* Composition and determinization in one pass, for a lexicon and a grammar. Each state of the
 * grammar gets a prefix tree of its words, so no subset of states is ever stored or looked up. */
#ifndef DROVER_GRAPH_FST_DETERMINIZE_H
#define DROVER_GRAPH_FST_DETERMINIZE_H

#include "base/memory.h"
#include "lexicon/arcs.h"

/* Epsilon counts as an input label of `left`, and `right` has none. Two paths of `left` that read
 * the same labels must part before either meets a final state or a second output, which is what
 * disambiguation symbols ensure. Costs and outputs come as early as they are certain.
 *
 * The result has its arcs grouped by state, in rising order. Release it with arcs_free(). */
struct arc_list compose_and_determinize(const struct arc_list *left, const struct arc_list *right);

#endif
