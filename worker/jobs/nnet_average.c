/* nnet-average ends an iteration, and nnet-combine the training. */
#include "worker/jobs/jobs.h"

#include "schemas/job_kinds.h"

#include <string.h>

/* A replica whose objective is this far below the best one's is left out of the average. */
#define STRAGGLER_MARGIN 1.0

/* The mean of the replicas whose objective is at least `least`, and the range of their objectives.
 */
struct mean {
    struct checkpoint *checkpoint;
    int32_t count;
    double objective, best, worst;
};

static int average(struct job *job, double least, struct mean *mean)
{
    checkpoint_free(mean->checkpoint);
    *mean = (struct mean){.best = -INFINITY, .worst = INFINITY};
    for (size_t i = 0; i < MAX(job_input_count(job, FORMAT_REPLICAS), 1U); i++) {
        struct reader in;
        job_release_inputs(job);
        if (job_open(job, FORMAT_REPLICAS, i, &in))
            return -1;
        double objective = get_f64(&in);
        if (objective < least)
            continue;
        struct checkpoint *replica = checkpoint_read(&in);
        if (job_check(job, FORMAT_REPLICAS, &in))
            return -1;
        if (mean->checkpoint) {
            checkpoint_average(mean->checkpoint, mean->count, replica);
            checkpoint_free(replica);
        } else {
            mean->checkpoint = replica;
        }
        mean->objective += (objective - mean->objective) / ++mean->count;
        mean->best = MAX(mean->best, objective);
        mean->worst = MIN(mean->worst, objective);
    }
    return mean->checkpoint ? 0
                            : fail(job->err, FAULT_DIVERGED, "no replica has a usable objective");
}

/* Measures a network's batch-norm moments, and its objective on the held-out frames. */
struct judge {
    struct egs *shards, held_out;
    size_t shard_count;
    struct trainer *trainer;
    struct objective_totals totals;
};

static int open_egs(struct job *job, enum format format, size_t index, struct egs *egs)
{
    struct reader in;
    if (job_open(job, format, index, &in))
        return -1;
    *egs = egs_read(&in);
    return job_check(job, format, &in);
}

static int open_judge(struct job *job, struct checkpoint *checkpoint, struct judge *judge)
{
    judge->shard_count = MAX(job_input_count(job, FORMAT_EGS), 1U);
    judge->shards = arena_new(&job->arena, struct egs, judge->shard_count);
    for (size_t i = 0; i < judge->shard_count; i++) {
        if (open_egs(job, FORMAT_EGS, i, &judge->shards[i]))
            return -1;
    }
    if (open_egs(job, FORMAT_HELD_OUT, 0, &judge->held_out))
        return -1;
    judge->trainer = job_trainer(job, checkpoint, judge->shards);
    return judge->trainer ? 0 : -1;
}

/* The job has the checkpoint from before the iteration only for block momentum or levelling. */
static int reshape_change(struct job *job, struct checkpoint *mean, struct trainer *trainer)
{
    struct reader in;
    if (job_input_count(job, FORMAT_CHECKPOINT) == 0)
        return 0;
    if (job_open(job, FORMAT_CHECKPOINT, 0, &in))
        return -1;
    struct checkpoint *before = checkpoint_read(&in);
    float momentum = (float)json_get_real(job->params, "block_momentum");
    float gain = (float)json_get_real(job->params, "levelling");
    int status = 0;
    if (reader_require(&in, before && before->net->param_count == mean->net->param_count)) {
        if (momentum > 0)
            checkpoint_carry(mean, before, momentum);
        if (gain > 1)
            status = trainer_level(trainer, before->net, gain, job->err);
        else
            trainer_reload(trainer);
    }
    checkpoint_free(before);
    return status ? -1 : job_check(job, FORMAT_CHECKPOINT, &in);
}

static int evaluate(struct job *job, struct judge *judge, int32_t moment_frames)
{
    return trainer_measure_moments(judge->trainer, judge->shards, judge->shard_count, moment_frames,
                                   job->err) ||
                   trainer_evaluate(judge->trainer, &judge->held_out, &judge->totals, job->err)
               ? -1
               : 0;
}

static void report(struct job *job, const struct objective_totals *totals)
{
    if (totals->frames == 0)
        return;
    json_set_real(job->metrics, "held_out_objective", totals->log_probability / totals->frames);
    json_set_real(job->metrics, "held_out_accuracy", totals->correct / totals->frames);
}

/* The job's snapshots are those before it, less any that are too old, and its own. */
static int put_snapshot(struct job *job, const struct nnet *net)
{
    size_t wanted = (size_t)json_get_int(job->params, "snapshots");
    if (wanted == 0)
        return 0;
    const json_t *before = json_object_get(job->inputs, "snapshots");
    size_t count = json_array_size(before);
    for (size_t i = count - MIN(count, wanted - 1); i < count; i++)
        json_array_append(json_array_at(job->outputs, "snapshots"), json_array_get(before, i));
    struct buffer out = job_begin_output(FORMAT_SNAPSHOTS);
    nnet_write(net, &out);
    return job_put(job, FORMAT_SNAPSHOTS, &out);
}

static int put_checkpoint(struct job *job, const struct checkpoint *checkpoint)
{
    struct buffer out = job_begin_output(FORMAT_CHECKPOINT);
    checkpoint_write(checkpoint, &out);
    return job_put(job, FORMAT_CHECKPOINT, &out);
}

int run_nnet_average(struct job *job)
{
    struct mean mean = {0};
    struct judge judge = {0};
    bool failed = average(job, -INFINITY, &mean) ||
                  (mean.worst < mean.best - STRAGGLER_MARGIN &&
                   average(job, mean.best - STRAGGLER_MARGIN, &mean)) ||
                  open_judge(job, mean.checkpoint, &judge) ||
                  reshape_change(job, mean.checkpoint, judge.trainer) ||
                  evaluate(job, &judge,
                           json_get_bool(job->params, "will_score") ? SCORING_MOMENT_FRAMES
                                                                    : MOMENT_FRAMES) ||
                  put_snapshot(job, mean.checkpoint->net) || put_checkpoint(job, mean.checkpoint);
    report(job, &judge.totals);
    json_set_real(job->metrics, "objective", mean.objective);
    json_set_int(job->metrics, "replicas_averaged", mean.count);
    trainer_free(judge.trainer);
    checkpoint_free(mean.checkpoint);
    return failed ? -1 : 0;
}

/* `back` counts from the newest. It must have the shape of `like`, unless that is NULL. */
static struct nnet *read_snapshot(struct job *job, size_t back, const struct nnet *like)
{
    struct reader in;
    if (job_open(job, FORMAT_SNAPSHOTS, job_input_count(job, FORMAT_SNAPSHOTS) - 1 - back, &in))
        return NULL;
    struct nnet *net = nnet_read(&in);
    reader_require(&in, net && (!like || like->param_count == net->param_count));
    if (job_check(job, FORMAT_SNAPSHOTS, &in) == 0)
        return net;
    nnet_free(net);
    return NULL;
}

/* Takes in older and older networks for as long as the held-out objective rises. */
static int combine(struct job *job, struct nnet *net, struct judge *judge)
{
    size_t bytes = (size_t)net->param_count * sizeof(float);
    float *kept = mem_copy(net->params, bytes, 1);
    int status = evaluate(job, judge, MOMENT_FRAMES);
    size_t count = 1;
    for (; status == 0 && count < job_input_count(job, FORMAT_SNAPSHOTS); count++) {
        double best = judge->totals.log_probability;
        struct nnet *older = read_snapshot(job, count, net);
        for (int64_t i = 0; older && i < net->param_count; i++)
            net->params[i] += (older->params[i] - net->params[i]) / (float)(count + 1);
        trainer_reload(judge->trainer);
        status = older ? evaluate(job, judge, MOMENT_FRAMES) : -1;
        nnet_free(older);
        if (judge->totals.log_probability <= best)
            break;
        memcpy(kept, net->params, bytes);
    }
    memcpy(net->params, kept, bytes);
    free(kept);
    trainer_reload(judge->trainer);
    json_set_int(job->metrics, "networks_combined", (int64_t)count);
    return status ? -1 : evaluate(job, judge, SCORING_MOMENT_FRAMES);
}

int run_nnet_combine(struct job *job)
{
    struct nnet *net = read_snapshot(job, 0, NULL);
    if (!net)
        return -1;
    struct checkpoint *checkpoint = checkpoint_new(net, OPTIMIZER_SGD);
    struct judge judge = {0};
    bool failed = open_judge(job, checkpoint, &judge) || combine(job, net, &judge) ||
                  put_checkpoint(job, checkpoint);
    if (judge.totals.frames > 0)
        json_set_real(job->metrics, "final_held_out_objective",
                      judge.totals.log_probability / judge.totals.frames);
    trainer_free(judge.trainer);
    checkpoint_free(checkpoint);
    return failed ? -1 : 0;
}
