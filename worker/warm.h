/* What an executor keeps for its next job: the model that it used last, or a run's training. */
#ifndef DROVER_WORKER_WARM_H
#define DROVER_WORKER_WARM_H

#include "acoustic/model.h"
#include "nnet/checkpoint.h"
#include "nnet/egs_cache.h"
#include "nnet/int8_pass.h"
#include "nnet/lfmmi/lfmmi.h"
#include "nnet/trainer.h"
#include "worker/job.h"

/* How far the trainer is in an nnet-train job. Between jobs, that is its head start on the next:
 * what it has trained while the last checkpoint was written. */
struct iteration_progress {
    bool has_begun;
    size_t shards;
    int32_t shards_read;
    int64_t first_step;
    struct rng rng;
    struct objective_totals totals;
    struct digest key; /* of the job that a head start is for */
};

/* The job's key, but that the other ranks of a gang never learn the digest of the first one's
 * checkpoint. Their optimizer's state shows as well that they have its weights. */
struct digest head_start_key(const json_t *spec);

/* Each digest names what is held, and is empty for nothing. */
struct warm_training {
    struct checkpoint checkpoint;
    struct trainer *trainer; /* of the checkpoint's network */
    struct lfmmi lfmmi;      /* the trainer's objective, if it has this denominator */
    struct denominator denominator;
    struct digest checkpoint_digest, optimizer_digest;
    struct digest params_digest; /* of the trainer's parameters */
    bool is_placed; /* the trainer's weights are the checkpoint's, but for a head start */
    struct iteration_progress progress;
};

/* Start from {0}. */
struct warm {
    struct digest digest;
    struct model model;
    struct pass *pass;           /* the model's network on a back end, or NULL */
    struct int8_pass *int8_pass; /* the same in 8 bits, or NULL */
    struct digest egs_set;       /* the name that leases give to the egs that are cached */
    struct egs_cache *egs_cache;
    struct warm_training training; /* lasts as long as the egs set */
};

void warm_drop_pass(struct warm *warm);
void warm_drop_model(struct warm *warm);
void warm_drop_trainer(struct warm *warm);
/* With its egs. */
void warm_drop_training(struct warm *warm);
void warm_clear(struct warm *warm);
/* The job's model, good for the rest of the job; or NULL. */
const struct model *warm_model(struct job *job);

/* The objective of a job that trains, as far as reading its egs and judging its progress go. */
const struct objective *job_objective(const struct job *job);

/* For a job that changes its model, and so needs a copy of its own. */
int model_load(struct job *job, struct model *model);
/* The same for the model whose network is trained: the job's untrained one, if it has that. */
int model_load_target(struct job *job, struct model *model);
int model_put(struct job *job, const struct model *model);

#endif
