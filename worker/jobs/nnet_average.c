/* nnet-average ends an iteration whose replicas exchange through the store, and nnet-combine the
 * training. */
#include "worker/jobs/nnet_jobs.h"

#include "nnet/averaging.h"

static const uint16_t *load_change(void *context, size_t index, double *objective)
{
    struct job *job = context;
    struct reader in;
    job_release_inputs(job);
    if (job_open(job, FORMAT_REPLICAS, index, &in))
        return NULL;
    *objective = get_f64(&in);
    const uint16_t *change =
        get_array(&in, (size_t)job->warm->training.checkpoint.net->param_count, sizeof *change);
    return job_check(job, FORMAT_REPLICAS, &in) ? NULL : change;
}

int run_nnet_average(struct job *job)
{
    struct warm_training *training = job_training(job);
    if (!training)
        return -1;
    int64_t count = training->checkpoint.net->param_count;
    struct replica_mean mean = {count, .change = arena_new(&job->arena, float, count)};
    if (averaging_mean(load_change, job, job_input_count(job, FORMAT_REPLICAS), &mean, job->err))
        return -1;
    averaging_outer_step(&training->checkpoint, mean.change,
                         (float)job_params(job, average)->block_momentum);
    training->is_placed = false;
    json_set_int(job->metrics, "replicas_averaged", mean.count);
    return job_judge_iteration(job, training, mean.objective) || job_put_iteration(job, training);
}

static struct nnet *load_snapshot(void *context, size_t age)
{
    size_t newest = job_input_count(context, FORMAT_SNAPSHOTS) - 1;
    return job_nnet(context, FORMAT_SNAPSHOTS, newest - age);
}

/* The checkpoint's network is the newest snapshot. */
int run_nnet_combine(struct job *job)
{
    struct warm_training *training = job_training(job);
    struct validation v = {0};
    if (!training || job_load_validation(job, MOMENT_SHARDS, &v))
        return -1;
    training_place(training);
    training->checkpoint_digest = (struct digest){0};
    int32_t combined =
        averaging_combine(training->trainer, training->checkpoint.net, load_snapshot, job,
                          job_input_count(job, FORMAT_SNAPSHOTS), &v, MOMENT_FRAMES, job->err);
    if (combined < 0 || trainer_validate(training->trainer, &v, SCORING_MOMENT_FRAMES, job->err))
        return -1;
    json_set_int(job->metrics, "networks_combined", combined);
    if (v.totals.frames > 0)
        json_set_real(job->metrics, "final_held_out_objective",
                      v.totals.log_probability / v.totals.frames);
    return job_put_checkpoint(job, &training->checkpoint);
}
