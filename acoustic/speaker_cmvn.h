/* Per-speaker normalisation across shards: each shard's sums, and the transforms made from all. */
#ifndef DROVER_ACOUSTIC_SPEAKER_CMVN_H
#define DROVER_ACOUSTIC_SPEAKER_CMVN_H

#include "acoustic/shard.h"

/* Start from {0}, and set the two sizes before adding. */
struct speaker_sums {
    int32_t cepstra, fbank_bins;
    struct symbols names;
    VECTOR(double) sums; /* for each speaker, those of the MFCC and then of the filterbank */
};

void speaker_sums_add(struct speaker_sums *sums, const struct utterance *utterance);
void speaker_sums_add_stored(struct speaker_sums *sums, struct reader *in);
void speaker_sums_write(const struct speaker_sums *sums, struct buffer *out);
void speaker_sums_free(struct speaker_sums *sums);

/* Writes every speaker's CMVN transforms. */
void speaker_cmvn_write(const struct speaker_sums *sums, struct buffer *out);
/* Reads those, and points the shard's usable utterances at their own. */
void speaker_cmvn_attach(struct shard *shard, struct reader *in, struct arena *arena);

#endif
