/* Turns a job's shards into one of the corpus's perturbed copies, as its `struct augment_params`
 * say. Each copy of the corpus has another variant (acoustic/augment/augmenter.h) of an utterance,
 * and neighbouring utterances differ too, so every minibatch has some of each. */
#ifndef DROVER_WORKER_IO_AUGMENTED_H
#define DROVER_WORKER_IO_AUGMENTED_H

#include "acoustic/augment/augmenter.h"
#include "worker/job.h"

/* Start from {0}, for one job. */
struct augmented_shards {
    struct augmenter *augmenter;
    struct arena arena; /* holds the last shard's copies */
    int32_t utterances; /* so far */
};

/* Replaces the usable utterances of the index-th shard, which has its alignments. Does nothing for
 * a job that has no recordings. */
int shard_augment(struct augmented_shards *shards, struct job *job, size_t index,
                  const struct feature_options *features, struct shard *shard);
void augmented_shards_free(struct augmented_shards *shards);

#endif
