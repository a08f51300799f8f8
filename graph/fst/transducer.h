/* The C face of OpenFst: tropical vector FSTs. The shim behind it is the only C++ of the host
 * code. A function that fails returns -1 and fills the error; none exits or throws. */
#ifndef DROVER_GRAPH_FST_TRANSDUCER_H
#define DROVER_GRAPH_FST_TRANSDUCER_H

#ifdef __cplusplus
extern "C" {
#endif

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "lexicon/arcs.h"

/* OpenFst's binary form, with no symbol tables, and the arcs sorted by input or by output. */
int arcs_write_openfst(const struct arc_list *arcs, bool sorts_by_input, struct buffer *out,
                       struct error *err);
/* The same as a constant FST, which is smaller in a decoder's memory and loads faster. */
int arcs_write_const_fst(const struct arc_list *arcs, struct buffer *out, struct error *err);

#ifdef __cplusplus
}
#endif
#endif
