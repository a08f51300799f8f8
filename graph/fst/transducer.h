/* The C face of OpenFst: tropical vector FSTs. The shim behind it is the only C++ of the host
 * code. A function that fails returns NULL or -1 and fills the error; none exits or throws. */
#ifndef DROVER_GRAPH_FST_TRANSDUCER_H
#define DROVER_GRAPH_FST_TRANSDUCER_H

#ifdef __cplusplus
extern "C" {
#endif

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "lexicon/arcs.h"

struct transducer;

/* Arcs are sorted by output label, which suits the left side of a composition. */
struct transducer *transducer_from_arcs(const struct arc_list *arcs, struct error *err);
void transducer_free(struct transducer *t);

/* The results of these two live in the arena, with their arcs grouped by state, in rising order.
 * A result with no path is a failure. */

/* Composes, and removes the arcs that are epsilon on both sides. */
int compose_without_epsilons(const struct transducer *left, const struct arc_list *right,
                             struct arena *arena, struct arc_list *out, struct error *err);
/* Composes, determinizes with epsilon taken as a label, and minimizes. It may never end without
 * disambiguation symbols. */
int compose_and_determinize(const struct arc_list *left, const struct arc_list *right,
                            struct arena *arena, struct arc_list *out, struct error *err);

/* OpenFst's binary form, with no symbol tables, and the arcs sorted by input or by output. */
int arcs_write_openfst(const struct arc_list *arcs, bool sorts_by_input, struct buffer *out,
                       struct error *err);

#ifdef __cplusplus
}
#endif
#endif
