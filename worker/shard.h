/* A shard of the corpus, joined from the artifacts that each hold one aspect of its utterances.
 * Every such artifact lists all the shard's utterances, in one order, failed ones included. */
#ifndef DROVER_WORKER_SHARD_H
#define DROVER_WORKER_SHARD_H

#include "graph/alignment.h"
#include "worker/job.h"

struct utterance {
    const char *id, *speaker;
    const char *problem; /* why it is left out; "" if it is not */
    struct transcript transcript;
    double seconds;
    int32_t frames;
    const float *mfcc, *fbank; /* not normalised */
    const uint8_t *speech;     /* [frames]; see detect_speech() */
    const float *mfcc_transform, *fbank_transform;
    struct phone_graph graph;
    struct alignment alignment;
};

struct shard {
    int32_t count;
    struct utterance *utterances;
    double frame_seconds;
    int32_t cepstra, fbank_bins;
};

/* Loads the index-th transcripts and whichever of the features, graphs and alignments the job has.
 * `hmm` may be NULL if it has neither of the last two. The shard points into the job's inputs. */
int shard_load(struct job *job, size_t index, const struct hmm *hmm, struct shard *shard);

/* Normalised MFCC with deltas, and the normalised filterbank. Release with free(). */
float *shard_gmm_features(const struct shard *shard, const struct utterance *utterance);
float *shard_nnet_features(const struct shard *shard, const struct utterance *utterance);

/* Each artifact is its header, then one record for each utterance. */
void shard_write_header(const struct shard *shard, struct buffer *out);
void shard_write_transcript(const struct utterance *utterance, struct buffer *out);
void shard_write_features(const struct shard *shard, const struct utterance *utterance,
                          struct buffer *out);
void shard_write_alignment(const struct utterance *utterance, struct buffer *out);

#endif
