/* Cuts a validated corpus into shards, by audio length and never by the number of workers. */
#ifndef DROVER_WORKER_PREPARE_SHARDING_H
#define DROVER_WORKER_PREPARE_SHARDING_H

#include "worker/prepare/validate.h"

/* Stores each shard's transcripts and recordings. Examples get the last shards to themselves. */
int sharding_put(struct job *job, const struct validated_inputs *validation);
/* The same for a part of a corpus, whose own `seconds` are not the corpus's. */
int sharding_put_part(struct job *job, const struct validated_inputs *part, double corpus_seconds);
/* Stores some utterances as one shard. */
int sharding_put_one(struct job *job, const struct validated_inputs *validation, size_t first,
                     size_t end);

#endif
