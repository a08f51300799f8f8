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

/* Arcs are sorted by output label, which suits the left side of a composition.  */
struct transducer *transducer_from_arcs(const struct arc_list *arcs, struct error *err);
void transducer_sort_by_input(struct transducer *t);
/* The arcs come grouped by state, in rising order, and live in the arena. */
struct arc_list transducer_arcs(const struct transducer *t, struct arena *arena);
void transducer_free(struct transducer *t);

/* Only useful states are kept, numbered in the order in which a breadth-first walk meets them. A
 * result with no path is a failure. */
struct transducer *transducer_compose(const struct transducer *left, const struct transducer *right,
                                      struct error *err);
/* The same, less the arcs that are epsilon on both sides. */
struct transducer *transducer_compose_without_epsilons(const struct transducer *left,
                                                       const struct transducer *right,
                                                       struct error *err);
/* Determinizes, with epsilon taken as a label, and then minimizes. It may never end if `t` lacks
 * disambiguation symbols. */
struct transducer *transducer_determinize(const struct transducer *t, struct error *err);

/* OpenFst's binary form, with no symbol tables. */
int transducer_write(const struct transducer *t, struct buffer *out, struct error *err);
struct transducer *transducer_read(const char *bytes, size_t size, struct error *err);

#ifdef __cplusplus
}
#endif
#endif
