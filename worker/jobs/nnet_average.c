/* nnet-average ends an iteration, and nnet-combine the training. */
#include "worker/jobs/jobs.h"

#include "nnet/averaging.h"

static struct checkpoint *load_replica(void *context, size_t index, double *objective)
{
    struct reader in;
    job_release_inputs(context);
    if (job_open(context, FORMAT_REPLICAS, index, &in))
        return NULL;
    *objective = get_f64(&in);
    struct checkpoint *replica = checkpoint_read(&in);
    return job_check(context, FORMAT_REPLICAS, &in) ? NULL : replica;
}

static struct nnet *load_snapshot(void *context, size_t age)
{
    size_t newest = job_input_count(context, FORMAT_SNAPSHOTS) - 1;
    return job_nnet(context, FORMAT_SNAPSHOTS, newest - age);
}

static int load_egs(struct job *job, enum format format, size_t index, struct egs *egs)
{
    struct reader in;
    if (job_open(job, format, index, &in))
        return -1;
    *egs = objective_read_egs(&CROSS_ENTROPY, &in);
    return job_check(job, format, &in);
}

/* Loads the egs, and gives a trainer for them or NULL. */
static struct trainer *load_validation(struct job *job, struct checkpoint *checkpoint,
                                       struct validation *v)
{
    v->shard_count = job_input_count(job, FORMAT_EGS);
    v->shards = arena_new(&job->arena, struct egs, v->shard_count);
    for (size_t i = 0; i < v->shard_count; i++) {
        if (load_egs(job, FORMAT_EGS, i, &v->shards[i]))
            return NULL;
    }
    bool failed = load_egs(job, FORMAT_HELD_OUT, 0, &v->held_out);
    return failed ? NULL : job_trainer(job, checkpoint, v->shards, (struct trainer_options){0});
}

/* The job has the checkpoint from before the iteration only if it is to take an outer step. */
static int outer_step(struct job *job, struct checkpoint *mean, struct trainer *trainer)
{
    if (job_input_count(job, FORMAT_CHECKPOINT) == 0)
        return 0;
    struct checkpoint *before = job_checkpoint(job);
    float momentum = (float)job_params(job, average)->block_momentum;
    float gain = (float)job_params(job, average)->levelling;
    bool failed = !before || averaging_outer_step(trainer, mean, before, momentum, gain, job->err);
    checkpoint_free(before);
    return failed ? -1 : 0;
}

/* The job's snapshots are those before it, less any that are too old, and its own. */
static int put_snapshot(struct job *job, const struct nnet *net)
{
    size_t wanted = (size_t)job_params(job, average)->snapshots;
    if (wanted == 0)
        return 0;
    const json_t *before = json_object_get(job->spec.inputs, format_name(FORMAT_SNAPSHOTS));
    size_t count = json_array_size(before);
    for (size_t i = count - MIN(count, wanted - 1); i < count; i++)
        json_array_append(json_array_at(job->outputs, format_name(FORMAT_SNAPSHOTS)),
                          json_array_get(before, i));
    struct buffer out = job_begin_output(FORMAT_SNAPSHOTS);
    nnet_write(net, &out);
    return job_put(job, FORMAT_SNAPSHOTS, &out);
}

/* A small held-out set may be unlike the rest, so a good training objective then counts too. */
static int check_learning(struct job *job, const struct validation *v, double trained)
{
    enum { TELLING_FRAMES = 2000 };
    double held_out = v->totals.frames > 0 ? v->totals.log_probability / v->totals.frames : trained;
    double objective = v->totals.frames < TELLING_FRAMES ? MAX(held_out, trained) : held_out;
    double guessing = cross_entropy_of_priors(v->shards);
    if (objective > guessing)
        return 0;
    return fail(job->err, FAULT_INPUT,
                "the network has learnt nothing: its objective is %.3f, and guessing by the pdfs' "
                "frequencies gives %.3f. "
                "Check nnet.learning_rate and nnet.epochs, and that any given alignments belong to "
                "their features",
                objective, guessing);
}

int run_nnet_average(struct job *job)
{
    struct replica_mean mean = {0};
    struct validation v = {0};
    size_t replicas = job_input_count(job, FORMAT_REPLICAS);
    bool will_score = job_params(job, average)->will_score;
    int32_t frames = will_score ? SCORING_MOMENT_FRAMES : MOMENT_FRAMES;
    bool failed = averaging_mean(load_replica, job, replicas, &mean, job->err);
    struct trainer *trainer = failed ? NULL : load_validation(job, mean.checkpoint, &v);
    failed =
        !trainer || outer_step(job, mean.checkpoint, trainer) ||
        trainer_validate(trainer, &v, frames, job->err) ||
        (job_params(job, average)->checks_learning && check_learning(job, &v, mean.objective)) ||
        put_snapshot(job, mean.checkpoint->net) || job_put_checkpoint(job, mean.checkpoint);
    if (v.totals.frames > 0) {
        json_set_real(job->metrics, "held_out_objective",
                      v.totals.log_probability / v.totals.frames);
        json_set_real(job->metrics, "held_out_accuracy", v.totals.correct / v.totals.frames);
    }
    json_set_real(job->metrics, "objective", mean.objective);
    json_set_int(job->metrics, "replicas_averaged", mean.count);
    trainer_free(trainer);
    checkpoint_free(mean.checkpoint);
    return failed ? -1 : 0;
}

int run_nnet_combine(struct job *job)
{
    struct nnet *net = load_snapshot(job, 0);
    if (!net)
        return -1;
    struct checkpoint *checkpoint = checkpoint_new(net, OPTIMIZER_SGD);
    struct validation v = {0};
    size_t snapshots = job_input_count(job, FORMAT_SNAPSHOTS);
    struct trainer *trainer = load_validation(job, checkpoint, &v);
    int32_t combined = trainer ? averaging_combine(trainer, net, load_snapshot, job, snapshots, &v,
                                                   MOMENT_FRAMES, job->err)
                               : -1;
    bool failed = combined < 0 || trainer_validate(trainer, &v, SCORING_MOMENT_FRAMES, job->err) ||
                  job_put_checkpoint(job, checkpoint);
    json_set_int(job->metrics, "networks_combined", combined);
    if (v.totals.frames > 0)
        json_set_real(job->metrics, "final_held_out_objective",
                      v.totals.log_probability / v.totals.frames);
    trainer_free(trainer);
    checkpoint_free(checkpoint);
    return failed ? -1 : 0;
}
