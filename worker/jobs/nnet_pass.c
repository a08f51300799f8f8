/* One neural iteration: nnet-train for each replica, then nnet-average.
 *
 * A replica's artifact is its training objective (a double) and then its checkpoint. */
#include "worker/jobs/jobs.h"

#include "nnet/trainer.h"

/* Each attempt that diverged cuts the learning rate by this, for the rest of the training. */
#define SETBACK_RATE_SHARE 0.25
/* Guessing evenly scores -log(classes); this many times that is a collapse. */
#define COLLAPSE_FACTOR 2.0
/* A replica whose objective is this far below the best one's is left out of the average. */
#define STRAGGLER_MARGIN 1.0

enum { MOMENT_FRAMES = 2048, LAST_MOMENT_FRAMES = 16384 };

static int open_egs(struct job *job, enum format format, size_t index, struct egs *egs)
{
    struct reader in;
    if (job_open(job, format, index, &in))
        return -1;
    *egs = egs_read(&in);
    return job_check(job, format, &in);
}

static struct trainer *new_trainer(struct job *job, struct checkpoint *checkpoint,
                                   const struct egs *egs)
{
    /* Each attempt that ran out of memory halves the minibatch of the next. */
    int32_t chunks = json_get_int(job->params, "minibatch_chunks") >> CLAMP(job->shortages, 0, 30);
    return trainer_new(job->backend, checkpoint, MAX(chunks, 2), egs->shape.frames, job->err);
}

static int train(struct job *job, struct checkpoint *checkpoint, struct objective_totals *totals)
{
    size_t count = job_input_count(job, FORMAT_EGS);
    double setbacks = job->setbacks + json_get_real(job->params, "setbacks");
    double share = pow(SETBACK_RATE_SHARE, setbacks);
    json_set_real(job->facts, "setbacks", setbacks);
    double first = share * json_get_real(job->params, "first_rate");
    double step =
        (share * json_get_real(job->params, "last_rate") - first) / (double)MAX(count, 1U);
    struct rng rng = rng_stream((uint64_t)json_get_i64(job->params, "seed"), 0);
    struct trainer *trainer = NULL;
    bool failed = false;
    for (size_t i = 0; i < MAX(count, 1U) && !failed; i++) {
        struct egs egs;
        struct rates rates = {first + step * (double)i, first + step * (double)(i + 1)};
        job_release_inputs(job);
        failed = open_egs(job, FORMAT_EGS, i, &egs);
        if (!failed && !trainer)
            trainer = new_trainer(job, checkpoint, &egs);
        failed = failed || !trainer || trainer_train(trainer, &egs, rates, &rng, totals, job->err);
    }
    failed = failed || trainer_save(trainer, job->err);
    trainer_free(trainer);
    return failed ? -1 : 0;
}

static int put_replica(struct job *job, const struct checkpoint *checkpoint,
                       const struct objective_totals *totals)
{
    double objective = totals->log_probability / MAX(totals->frames, 1);
    if (!(objective > -COLLAPSE_FACTOR * log(checkpoint->net->classes)) ||
        !nnet_is_finite(checkpoint->net))
        return fail(job->err, FAULT_DIVERGED, "training diverged: the objective fell to %g a frame",
                    objective);
    struct buffer out = job_begin_output(FORMAT_REPLICAS);
    put_f64(&out, objective);
    checkpoint_write(checkpoint, &out);
    return job_put(job, FORMAT_REPLICAS, &out);
}

int run_nnet_train(struct job *job)
{
    struct reader in;
    if (job_open(job, FORMAT_CHECKPOINT, 0, &in))
        return -1;
    struct checkpoint *checkpoint = checkpoint_read(&in);
    struct objective_totals totals = {0};
    bool failed = job_check(job, FORMAT_CHECKPOINT, &in) || train(job, checkpoint, &totals) ||
                  put_replica(job, checkpoint, &totals);
    checkpoint_free(checkpoint);
    return failed ? -1 : 0;
}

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
    return 0;
}

static int evaluate(struct job *job, struct checkpoint *checkpoint)
{
    struct egs egs;
    struct egs held_out;
    if (open_egs(job, FORMAT_EGS, 0, &egs) || open_egs(job, FORMAT_HELD_OUT, 0, &held_out))
        return -1;
    struct trainer *trainer = new_trainer(job, checkpoint, &egs);
    int32_t frames = json_get_bool(job->params, "will_score") ? LAST_MOMENT_FRAMES : MOMENT_FRAMES;
    struct objective_totals totals = {0};
    bool failed = !trainer || trainer_measure_moments(trainer, &egs, frames, job->err) ||
                  trainer_evaluate(trainer, &held_out, &totals, job->err);
    trainer_free(trainer);
    if (totals.frames > 0) {
        json_set_real(job->metrics, "held_out_objective", totals.log_probability / totals.frames);
        json_set_real(job->metrics, "held_out_accuracy", totals.correct / totals.frames);
    }
    return failed ? -1 : 0;
}

int run_nnet_average(struct job *job)
{
    struct mean mean = {0};
    int status = average(job, -INFINITY, &mean);
    if (status == 0 && mean.worst < mean.best - STRAGGLER_MARGIN)
        status = average(job, mean.best - STRAGGLER_MARGIN, &mean);
    if (status == 0)
        status = evaluate(job, mean.checkpoint);
    if (status == 0) {
        json_set_real(job->metrics, "objective", mean.objective);
        json_set_int(job->metrics, "replicas_averaged", mean.count);
        struct buffer out = job_begin_output(FORMAT_CHECKPOINT);
        checkpoint_write(mean.checkpoint, &out);
        status = job_put(job, FORMAT_CHECKPOINT, &out);
    }
    checkpoint_free(mean.checkpoint);
    return status;
}
