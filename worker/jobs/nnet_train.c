/* nnet-train: one replica's part of an iteration. Each stores its optimizer's state. Replicas that
 * exchange through the store add their training objective (a double) and their change; otherwise
 * all have one network, and the first ends the iteration with it. */
#include "worker/gang.h"
#include "worker/io/egs_feed.h"
#include "worker/jobs/nnet_jobs.h"

#include <string.h>

enum { SHARDS_BETWEEN_WAITS = 32 };

static struct optimizer *load_optimizer(struct job *job, struct warm_training *training)
{
    struct optimizer *optimizer = trainer_optimizer(training->trainer, job->err);
    struct digest digest = {0};
    struct reader in = {0};
    bool is_first = job_input_count(job, FORMAT_OPTIMIZER) == 0;
    if (!optimizer || (!is_first && job_input_digest(job, FORMAT_OPTIMIZER, 0, &digest)))
        return NULL;
    if (!is_first && strcmp(digest.hex, training->optimizer_digest.hex) == 0)
        return optimizer;
    if (!is_first && job_open(job, FORMAT_OPTIMIZER, 0, &in))
        return NULL;
    optimizer_read_state(optimizer, is_first ? NULL : &in);
    job_release_inputs(job);
    return job_check(job, FORMAT_OPTIMIZER, &in) ? NULL : optimizer;
}

static int put_optimizer(struct job *job, struct warm_training *training,
                         struct optimizer *optimizer)
{
    struct buffer out = job_begin_output(FORMAT_OPTIMIZER);
    optimizer_write_state(optimizer, &out);
    bool failed =
        job->backend->ops->finish(job->backend, job->err) || job_put(job, FORMAT_OPTIMIZER, &out);
    buffer_free(&out);
    training->optimizer_digest = job_last_output(job, FORMAT_OPTIMIZER);
    return failed ? -1 : 0;
}

static int train_on_shards(struct job *job, struct trainer *trainer,
                           struct objective_totals *totals)
{
    const struct train_params *params = job_params(job, train);
    double count = (double)job_input_count(job, FORMAT_EGS);
    struct rng rng = rng_stream((uint64_t)params->seed, 0);
    struct ramp ramp = {params->first_rate, params->last_rate, params->first_dropout,
                        params->last_dropout};
    double divergences = job->divergences + params->divergences;
    facts_state(job->facts, divergences, divergences);
    struct egs_feed feed = {.job = job};
    bool failed = false;
    for (int i = 0; i < count && !failed; i++) {
        struct egs egs;
        bool waits = i + 1 >= count || (i + 1) % SHARDS_BETWEEN_WAITS == 0;
        struct ramp part = ramp_part(ramp, i / count, (i + 1) / count, divergences);
        failed = egs_feed_next(&feed, &egs) ||
                 trainer_train(trainer, &egs, part, &rng, waits ? totals : NULL, job->err);
    }
    egs_feed_close(&feed);
    trainer_level(trainer, failed || !params->levels_end);
    facts_state(job->facts, shards_read, feed.reads);
    return failed ? -1 : 0;
}

/* Leaves the new network on the host, unless only its change is wanted. */
static int train(struct job *job, struct warm_training *training, struct objective_totals *totals)
{
    bool is_gang = job->spec.placement & JOB_GANG;
    bool uses_store = job_params(job, train)->uses_store;
    bool failed = (is_gang && gang_join(job)) || train_on_shards(job, training->trainer, totals) ||
                  (!uses_store && trainer_save(training->trainer, job->err));
    if (is_gang)
        gang_leave(job, failed);
    training->is_placed = !uses_store;
    if (!uses_store) {
        training->checkpoint_digest = (struct digest){0};
        free(training->checkpoint.velocity);
        training->checkpoint.velocity = NULL;
    }
    return failed ? -1 : 0;
}

static int put_change(struct job *job, struct optimizer *optimizer, double objective)
{
    struct buffer out = job_begin_output(FORMAT_REPLICAS);
    put_f64(&out, objective);
    bool is_finite = optimizer_write_change(optimizer, &out);
    bool failed = job->backend->ops->finish(job->backend, job->err) ||
                  (!is_finite && fail(job->err, FAULT_DIVERGED,
                                      "training diverged: a weight is no longer finite")) ||
                  job_put(job, FORMAT_REPLICAS, &out);
    buffer_free(&out);
    return failed ? -1 : 0;
}

int run_nnet_train(struct job *job)
{
    struct warm_training *training = job_training(job);
    struct optimizer *optimizer = training ? load_optimizer(job, training) : NULL;
    if (!optimizer)
        return -1;
    training_place(training);
    optimizer_set_anchor(optimizer);
    int64_t steps = optimizer->steps;
    struct objective_totals totals = {0};
    if (train(job, training, &totals))
        return -1;
    facts_state(job->facts, steps, (int32_t)(optimizer->steps - steps));
    double objective = totals.log_probability / MAX(totals.frames, 1);
    return objective_check_divergence(&CROSS_ENTROPY, training->checkpoint.net, objective,
                                      job->err) ||
           (job_params(job, train)->uses_store && put_change(job, optimizer, objective)) ||
           put_optimizer(job, training, optimizer) ||
           (job_params(job, ending)->ends && job_end_iteration(job, training, objective));
}
