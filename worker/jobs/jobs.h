/* One function for each job kind. coordinator/plan/phases.c gives their inputs and parameters. */
#ifndef DROVER_WORKER_JOBS_JOBS_H
#define DROVER_WORKER_JOBS_JOBS_H

#include "exchange/imported_frames.h"
#include "lexicon/lexicon.h"
#include "nnet/trainer.h"
#include "worker/io/shard.h"
#include "worker/warm.h"

int run_check(struct job *job);
int run_reserve(struct job *job);
int run_lang(struct job *job);
int run_graphs(struct job *job);
int run_features(struct job *job);
int run_normalise(struct job *job);
int run_gmm_seed(struct job *job);
int run_gmm_start(struct job *job);
int run_gmm_accumulate(struct job *job);
int run_gmm_update(struct job *job);
int run_screen(struct job *job);
int run_align(struct job *job);
int run_egs(struct job *job);
int run_nnet_start(struct job *job);
int run_nnet_train(struct job *job);
int run_nnet_average(struct job *job);
int run_nnet_combine(struct job *job);
int run_nnet_attach(struct job *job);
int run_textgrids(struct job *job);
int run_export(struct job *job);
int run_estimate(struct job *job);
int run_tri_seed(struct job *job);
int run_tri_start(struct job *job);
int run_adapt(struct job *job);
int run_lexicon(struct job *job);
int run_test_check(struct job *job);
int run_hclg(struct job *job);
int run_decode(struct job *job);
int run_score(struct job *job);
int run_empty(struct job *job);
int run_shell(struct job *job);
int run_import(struct job *job);
int run_nnet_export(struct job *job);

/* Reads the job's vocabulary into an empty lexicon. */
int job_vocabulary(struct job *job, struct lexicon *vocabulary);
/* The outline points into the job's input. */
int outline_load(struct job *job, struct outline *outline);
/* Writes a file in the run's output folder, and frees the buffer. */
int job_write_file(struct job *job, const char *name, struct buffer *text);

/* The job's `layers` parameter. Returns their number. */
int32_t job_layers(const struct job *job, struct layer_spec layers[NNET_LAYERS_MAX]);
/* These two load an input, or give NULL. A checkpoint can be loaded as its network. */
struct nnet *job_nnet(struct job *job, enum format format, size_t index);
struct checkpoint *job_checkpoint(struct job *job);
int job_put_checkpoint(struct job *job, const struct checkpoint *checkpoint);
/* A trainer with the job's settings, for egs of this shape; or NULL. */
struct trainer *job_trainer(struct job *job, struct checkpoint *checkpoint, const struct egs *egs);

#endif
