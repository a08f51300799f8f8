/* One function for each kind of job, and what several of them share. */
#ifndef DROVER_WORKER_JOBS_JOBS_H
#define DROVER_WORKER_JOBS_JOBS_H

#include "acoustic/aligner.h"
#include "exchange/imported_frames.h"
#include "lexicon/lexicon.h"
#include "nnet/trainer.h"
#include "worker/io/shard.h"
#include "worker/warm.h"

/* Any result but 0 is a failure. */
#define KIND(constant, function, ...) int function(struct job *job);
#include "schemas/job_list.h"
extern const job_runner JOB_RUNNERS[JOB_KIND_COUNT];

struct validated_inputs;

/* States the facts that every corpus has. */
void job_state_corpus(struct job *job, const struct validated_inputs *validation,
                      bool notes_lexicon);
/* Reads the job's vocabulary into an empty lexicon. */
int job_vocabulary(struct job *job, struct lexicon *vocabulary);
/* Writes the dictionary with the probabilities of the job's counts, and the unknown words. */
int job_export_lexicon(struct job *job);
/* Of a job with the parameters `align` and `scorer`. */
struct align_options job_align_options(const struct job *job);
/* The outline points into the job's input. */
int outline_load(struct job *job, struct outline *outline);
/* "N/" for a shard whose lines go in part N of the output tables, or "" if those are whole. */
const char *job_part_folder(struct job *job, int32_t shard);
/* Writes a file in the run's output folder, and frees the buffer. */
int job_write_file(struct job *job, const char *name, struct buffer *text);

#endif
