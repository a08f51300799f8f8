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

void speaker_sums_add(struct speaker_sums *sums, const struct utterance *utterance,
                      enum cmvn_kind mfcc_cmvn);
void speaker_sums_add_stored(struct speaker_sums *sums, struct reader *in);
void speaker_sums_write(const struct speaker_sums *sums, struct buffer *out);
void speaker_sums_free(struct speaker_sums *sums);

/* Writes every speaker's CMVN transforms. `trained` has the options of a model that is trained
 * already, and so expects those of a whole voice even from a few seconds of speech
 * (corpus/features/typical_speech.h). It is NULL for a model that will learn from these. */
void speaker_cmvn_write(const struct speaker_sums *sums, const struct feature_options *trained,
                        struct buffer *out);

/* The MFCC transforms of some utterances' speakers, to write in the same form. Start from {0}. */
struct chosen_speakers {
    struct symbols names;
    VECTOR(float) transforms;
};

void chosen_speakers_add(struct chosen_speakers *chosen, const struct utterance *u,
                         int32_t cepstra);
void chosen_speakers_write(const struct chosen_speakers *chosen, struct buffer *out);
void chosen_speakers_free(struct chosen_speakers *chosen);

/* Reads either, points the shard's usable utterances at their own, and sets its scarcity. */
void speaker_cmvn_attach(struct shard *shard, struct reader *in, struct arena *arena);

#endif
