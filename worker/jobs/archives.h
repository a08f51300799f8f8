/* A shard's features and alignments as Kaldi archives, for `export.kaldi`. */
#ifndef DROVER_WORKER_JOBS_ARCHIVES_H
#define DROVER_WORKER_JOBS_ARCHIVES_H

#include "worker/io/shard.h"
#include "worker/jobs/tables.h"

bool archives_are_wanted(const struct job *job);
const char *archive_name(enum table table, int32_t shard, struct arena *arena);
/* Kaldi needs keys that sort as their speakers do. Where the ids of the job's transcripts do not,
 * each key starts with its speaker and the fact `kaldi_joint`, which is otherwise "". */
int archives_choose_keys(struct job *job);
/* Writes spk2utt from the lines of utt2spk, in any order. It modifies that buffer. */
int archives_write_spk2utt(struct job *job, struct buffer *utt2spk);
/* Writes the archives, and adds the shard's lines to the tables that list them. */
int archives_write(struct job *job, const struct hmm *hmm, const struct shard *shard,
                   struct buffer tables[TABLE_COUNT]);

#endif
