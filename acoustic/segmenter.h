/* Divides utterances into pieces, and composes the graph of each. An ordinary utterance is one
 * piece. A long recording is cut where a beam search, widened until it is in no doubt, finds its
 * transcript. */
#ifndef DROVER_ACOUSTIC_SEGMENTER_H
#define DROVER_ACOUSTIC_SEGMENTER_H

#include "acoustic/model.h"
#include "acoustic/shard.h"

struct graph_options {
    struct indexed_arcs l, plain_l; /* with all optional symbols, and with silence alone */
    double skip_probability, filler_probability;
    bool makes_plain_graphs;
};

/* With a NULL model, long recordings get no pieces and the shard needs no features. The pieces
 * live in the arena, and are good only for storing: they lack their first frames. */
int shard_make_pieces(const struct model *model, struct shard *shard,
                      const struct graph_options *options, struct backend *backend,
                      struct arena *arena, struct error *err);

#endif
