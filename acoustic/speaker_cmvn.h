/* Per-speaker normalisation across shards: each shard's sums, and the transforms made from all. */
#ifndef DROVER_ACOUSTIC_SPEAKER_CMVN_H
#define DROVER_ACOUSTIC_SPEAKER_CMVN_H

#include "worker/io/shard.h"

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

/* Writes the payload of FORMAT_SPEAKERS. */
void speakers_write_transforms(const struct speaker_sums *sums, struct buffer *out);
/* Gives the shard's usable utterances their transforms, from the job's input. */
int speakers_attach(struct job *job, struct shard *shard);

#endif
