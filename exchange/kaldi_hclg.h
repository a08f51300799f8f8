/* A decoding graph as Kaldi's HCLG.fst, in which an arc takes one frame and reads a transition id.
 */
#ifndef DROVER_EXCHANGE_KALDI_HCLG_H
#define DROVER_EXCHANGE_KALDI_HCLG_H

#include "exchange/transition_model.h"
#include "graph/decoding_graph.h"

/* `output_cost` is added for each word. Release the result with arcs_free(). */
struct arc_list kaldi_hclg(const struct decoding_graph *graph,
                           const struct transition_model *transitions, float output_cost);

#endif
