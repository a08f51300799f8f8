/* A shard's features and alignments as Kaldi archives, for `export.kaldi`. */
#ifndef DROVER_WORKER_JOBS_ARCHIVES_H
#define DROVER_WORKER_JOBS_ARCHIVES_H

#include "worker/jobs/tables.h"
#include "worker/shard.h"

bool archives_are_wanted(const struct job *job);
/* Writes the archives, and adds the shard's lines to the tables that list them. */
int archives_write(struct job *job, const struct hmm *hmm, const struct shard *shard,
                   struct buffer tables[TABLE_COUNT]);

#endif
