/* Forced alignment: finds the phones of each utterance and their times, and judges whether its
 * transcript fits. */
#ifndef DROVER_ACOUSTIC_ALIGNER_H
#define DROVER_ACOUSTIC_ALIGNER_H

#include "acoustic/scores.h"

struct align_options {
    enum scorer_kind scorer;
    enum scoring_use use;
    bool judges;         /* the graphs are of transcripts, and not of hypotheses */
    bool rejects;        /* a transcript that does not fit becomes its utterance's problem */
    bool is_approximate; /* see acoustic/scores.h */
    /* These keep the model's network ready from call to call. They point to NULL at first, and the
     * caller frees the passes. */
    struct pass **kept_pass;
    struct int8_pass **kept_int8_pass;
};

/* Gives each utterance that has pieces an alignment, which lives in the arena, or a problem. */
int align_shard(const struct model *model, struct shard *shard, const struct align_options *options,
                struct backend *backend, struct arena *arena, struct error *err);

#endif
