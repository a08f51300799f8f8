/* FORMAT_RECORDINGS: where the sound of each of a shard's utterances is. */
#ifndef DROVER_WORKER_IO_SOURCES_H
#define DROVER_WORKER_IO_SOURCES_H

#include "corpus/corpus.h"
#include "corpus/labels/tiers.h"
#include "worker/job.h"

struct sourced {
    const char *speaker;
    bool is_example;
    struct origin origin;
};

/* Whether the utterance is written to the file of the one before it. */
bool origin_shares_file(const struct origin *origin);
/* Shifts a tier from the utterance's times to those of its recording. */
void origin_move_tier(const struct origin *origin, struct tier *tier);
/* Writes a shifted tier with the recording's id and channel, as sclite wants. */
void origin_write_ctm(const struct origin *origin, const struct tier *tier, struct buffer *out);
void sourced_write(const struct sourced *sourced, struct buffer *out);
/* Gives the job's utterances, which point into its input. */
int origins_load(struct job *job, struct sourced **all, int32_t *count);
/* The same, for a job that has several shards. */
int origins_load_shard(struct job *job, size_t index, struct sourced **all, int32_t *count);

#endif
