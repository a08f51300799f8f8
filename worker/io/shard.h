/* A shard of the corpus, joined from the artifacts that each hold one aspect of its utterances.
 * Every such artifact lists all the shard's utterances, in one order, failed ones included. */
#ifndef DROVER_WORKER_IO_SHARD_H
#define DROVER_WORKER_IO_SHARD_H

#include "acoustic/parts/joined_features.h"
#include "worker/job.h"

/* Loads the index-th transcripts and whichever other aspects the job has. `hmm` may be NULL if
 * those are no more than the features. The shard points into the job's inputs. */
int shard_load(struct job *job, size_t index, const struct hmm *hmm, struct shard *shard);
/* Stores the transcripts, hypotheses, graphs, adaptation, suspects or alignments. */
int shard_put(struct job *job, enum format format, const struct shard *shard);

/* Each artifact is its header, then one record for each utterance. */
void shard_write_header(const struct shard *shard, struct buffer *out);
/* For a writer that learns the number of utterances only after the header. */
void shard_rewrite_count(struct buffer *artifact, int32_t count);
void shard_write_transcript(const struct utterance *u, struct buffer *out);
void shard_write_features(const struct shard *shard, const struct utterance *utterance,
                          struct buffer *out);
/* The same record, of a recording that was read in parts. */
void shard_write_joined_features(const struct shard *shard, const struct joined_features *joined,
                                 double seconds, struct spool *out);

#endif
