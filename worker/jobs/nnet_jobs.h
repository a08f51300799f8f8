/* What the jobs of the nnet stage share. */
#ifndef DROVER_WORKER_JOBS_NNET_JOBS_H
#define DROVER_WORKER_JOBS_NNET_JOBS_H

#include "worker/jobs/jobs.h"

/* The job's `layers` parameter. Returns their number. */
int32_t job_layers(const struct job *job, struct layer_spec layers[NNET_LAYERS_MAX]);
/* Loads a snapshot, or a checkpoint's network; or gives NULL. */
struct nnet *job_nnet(struct job *job, enum format format, size_t index);
/* Reads the job's denominator, which must be for so many classes. */
int job_denominator(struct job *job, int32_t classes, struct denominator *denominator);
int job_put_checkpoint(struct job *job, const struct checkpoint *checkpoint);
/* The digest of the output that the job stored last in that format. */
struct digest job_last_output(const struct job *job, enum format format);

/* The executor's training, with the job's checkpoint on the host and a trainer for it; or NULL.
 * Only what the last job did not leave there is loaded. */
struct warm_training *job_training(struct job *job);
/* Sees that the back end has the weights that the host has. */
void training_place(struct warm_training *training);

/* The job's held-out set, and its first few egs shards. */
int job_load_validation(struct job *job, size_t shards, struct validation *v);
/* These do what the job's `ending` parameters say with the training's new weights: the first
 * validates them and sets the metrics, and the second stores the host's. */
int job_judge_iteration(struct job *job, struct warm_training *training, double objective);
int job_put_iteration(struct job *job, struct warm_training *training);

#endif
