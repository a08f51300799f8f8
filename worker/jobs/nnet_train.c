/* nnet-train: one replica's part of an iteration. Its artifact is its training objective (a double)
 * and then its checkpoint. */
#include "worker/gang.h"
#include "worker/io/egs_feed.h"
#include "worker/jobs/jobs.h"

enum { SHARDS_BETWEEN_WAITS = 32 };

static struct trainer_options options_of(const struct train_params *params)
{
    return (struct trainer_options){
        .optimizer = {(float)params->momentum, (float)params->l2, (float)params->max_gradient_norm,
                      (float)params->max_layer_change, (float)params->max_param_change},
        .backstitch = (float)params->backstitch,
        .backstitch_interval = params->backstitch_interval,
        .shuffle_chunks = params->shuffle_buffer,
        .sync_steps = params->sync_minibatches};
}

static int train_on_shards(struct job *job, struct checkpoint *checkpoint,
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
    struct trainer *trainer = NULL;
    bool failed = false;
    for (int i = 0; i < count && !failed; i++) {
        struct egs egs;
        failed = egs_feed_take(&feed, &egs);
        if (!failed && !trainer) {
            trainer = job_trainer(job, checkpoint, &egs, options_of(params));
            failed = !trainer || trainer_reserve(trainer, job->err);
        }
        bool waits = i + 1 >= count || (i + 1) % SHARDS_BETWEEN_WAITS == 0;
        struct ramp part = ramp_part(ramp, i / count, (i + 1) / count, divergences);
        failed = failed || egs_feed_advance(&feed, &egs) ||
                 trainer_train(trainer, &egs, part, &rng, waits ? totals : NULL, job->err);
    }
    egs_feed_close(&feed);
    facts_state(job->facts, shards_read, feed.reads);
    failed = failed || trainer_save(trainer, job->err);
    trainer_free(trainer);
    return failed ? -1 : 0;
}

static int train(struct job *job, struct checkpoint *checkpoint, struct objective_totals *totals)
{
    bool is_gang = job->spec.placement & JOB_GANG;
    job_release_inputs(job);
    free(checkpoint->velocity);
    checkpoint->velocity = NULL;
    int64_t steps = checkpoint->steps;
    bool failed = (is_gang && gang_join(job)) || train_on_shards(job, checkpoint, totals);
    facts_state(job->facts, steps, (int32_t)(checkpoint->steps - steps));
    if (is_gang)
        gang_leave(job, failed);
    return failed ? -1 : 0;
}

int run_nnet_train(struct job *job)
{
    struct checkpoint *checkpoint = job_checkpoint(job);
    struct objective_totals totals = {0};
    bool failed = !checkpoint || train(job, checkpoint, &totals);
    double objective = totals.log_probability / MAX(totals.frames, 1);
    failed =
        failed || objective_check_divergence(&CROSS_ENTROPY, checkpoint->net, objective, job->err);
    if (!failed) {
        struct buffer out = job_begin_output(FORMAT_REPLICAS);
        put_f64(&out, objective);
        checkpoint_write(checkpoint, &out);
        failed = job_put(job, FORMAT_REPLICAS, &out);
    }
    checkpoint_free(checkpoint);
    return failed ? -1 : 0;
}
