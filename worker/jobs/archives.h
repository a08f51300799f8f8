/* A shard's features and alignments as Kaldi archives, for `export.kaldi`. */
#ifndef DROVER_WORKER_JOBS_ARCHIVES_H
#define DROVER_WORKER_JOBS_ARCHIVES_H

#include "exchange/kaldi_data.h"
#include "worker/io/shard.h"
#include "worker/jobs/tables.h"

bool archives_are_wanted(const struct job *job);
const char *archive_name(struct job *job, enum table table, int32_t shard);
/* Kaldi needs keys that sort as their speakers do. Where the ids do not, each key starts with its
 * speaker and the fact `kaldi_joint`, which is otherwise "". This adds the ids of the job's
 * transcripts that decide it: the first and the last of each speaker in each shard. */
int archives_add_deciding_keys(struct job *job, struct data_keys *keys);
/* Writes spk2utt from the whole of utt2spk. */
int archives_write_spk2utt(struct job *job, struct sorted_table *utt2spk);
/* Writes the archives, and adds the shard's lines to the tables that list them. */
int archives_write(struct job *job, const struct hmm *hmm, const struct shard *shard,
                   struct buffer tables[TABLE_COUNT]);

#endif
