/* One call to align or decode. Its utterances are one shard, which goes through the same steps as
 * a run's shards do. */
#ifndef DROVER_API_CALL_H
#define DROVER_API_CALL_H

#include "acoustic/extraction.h"
#include "acoustic/parts/joined_features.h"
#include "api/open_model.h"

struct call {
    struct drover_model *model;
    const struct drover_utterance *given; /* [count] */
    size_t count;
    bool decodes;
    struct session *session;
    struct arena arena;
    struct shard shard;
    size_t *sources; /* [count]; each utterance's index among those given */
    /* For the features. */
    struct extraction *extraction;
    struct audio audio;
    struct joined_features joined;
    struct speaker_sums sums;
    struct buffer speaker_cmvn;
    /* For the transcripts. */
    struct vocabulary *vocabulary;
    struct unknown_words unknown;
    struct lexicon words;
    struct drover_results *results;
};

/* Fills the shard with the recordings' features, or their problems. */
int call_read_recordings(struct call *call, struct error *err);
/* Makes `results` of the aligned shard. */
void call_make_results(struct call *call);

#endif
