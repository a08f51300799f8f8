/* FORMAT_RECORDINGS: where the sound of each of a shard's utterances is. */
#ifndef DROVER_WORKER_ORIGINS_H
#define DROVER_WORKER_ORIGINS_H

#include "corpus/corpus.h"
#include "worker/job.h"

struct sourced {
    const char *speaker;
    bool is_example;
    struct origin origin;
};

/* Whether the utterance is written to the file of the one before it. */
bool origin_shares_file(const struct origin *origin);
void sourced_write(const struct sourced *sourced, struct buffer *out);
/* Gives the job's utterances, which point into its input. */
int origins_load(struct job *job, struct sourced **all, int32_t *count);

#endif
