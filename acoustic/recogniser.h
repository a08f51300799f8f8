/* Speech recognition. The words come out as transcripts and their phones as graphs of one path, so
 * that adapting to them and timing them are the same steps as in training. */
#ifndef DROVER_ACOUSTIC_RECOGNISER_H
#define DROVER_ACOUSTIC_RECOGNISER_H

#include "acoustic/model.h"
#include "acoustic/shard.h"
#include "graph/decoder.h"
#include "graph/lattice/rescore.h"

/* Gets each piece of an utterance's lattice in turn, and its best path, before the last replaces
 * the utterance's transcript. Both are good for that call alone. */
struct word_lattice_sink {
    void (*take)(void *context, size_t index, const struct word_lattice *lattice,
                 const lattice_path *best);
    void *context;
};

struct recognise_options {
    const struct decoding_graph *graph;
    const struct symbols *words; /* the graph's outputs, which the results borrow */
    enum scorer_kind scorer;
    float lm_weight, word_penalty, beam;
    float lattice_beam;            /* 0 for the best path alone */
    struct pass **kept_pass;       /* see acoustic/aligner.h */
    struct decoder_counts *counts; /* a result, or NULL */
    /* With a lattice beam. */
    const struct rescorer *rescorer; /* or NULL */
    struct word_lattice_sink sink;
};

/* Gives each usable utterance a transcript and pieces, which live in the arena. */
int recognise_shard(const struct model *model, struct shard *shard,
                    const struct recognise_options *options, struct backend *backend,
                    struct arena *arena, struct error *err);

/* For a speaker-adapted model, before that: gives the shard fMLLR transforms, which live in the
 * arena, from the hypotheses of a narrow search with the GMM. `options` are the later search's.
 */
int recognise_adapt(const struct model *model, struct shard *shard,
                    const struct recognise_options *options, struct backend *backend,
                    struct arena *arena, struct error *err);

#endif
