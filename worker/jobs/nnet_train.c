/* nnet-train: one replica's part of an iteration. Its artifact is its training objective (a double)
 * and then its checkpoint. */
#include "worker/egs_feed.h"
#include "worker/gang.h"
#include "worker/jobs/jobs.h"

/* Each attempt that diverged cuts the learning rate by this, for the rest of the training. */
#define SETBACK_RATE_SHARE 0.25
/* Guessing evenly scores -log(classes); this many times that is a collapse. */
#define COLLAPSE_FACTOR 2.0

enum { SHARDS_BETWEEN_WAITS = 32 };

static double between(const struct job *job, const char *first, const char *last, double share)
{
    return json_get_real(job->params, first) * (1 - share) +
           json_get_real(job->params, last) * share;
}

static struct rates rates_of(const struct job *job, double from, double to)
{
    double scale = pow(SETBACK_RATE_SHARE, json_get_real(job->facts, "setbacks"));
    return (struct rates){scale * between(job, "first_rate", "last_rate", from),
                          scale * between(job, "first_rate", "last_rate", to),
                          between(job, "first_dropout", "last_dropout", from),
                          between(job, "first_dropout", "last_dropout", to)};
}

static int train_on_shards(struct job *job, struct checkpoint *checkpoint,
                           struct objective_totals *totals)
{
    double count = (double)MAX(job_input_count(job, FORMAT_EGS), 1U);
    struct rng rng = rng_stream((uint64_t)json_get_i64(job->params, "seed"), 0);
    struct egs_feed feed = {.job = job};
    struct trainer *trainer = NULL;
    bool failed = false;
    for (int i = 0; i < count && !failed; i++) {
        struct egs egs;
        failed = egs_feed_take(&feed, &egs);
        if (!failed && !trainer) {
            trainer = job_trainer(job, checkpoint, &egs);
            failed = !trainer || trainer_reserve(trainer, job->err);
        }
        failed =
            failed || egs_feed_advance(&feed, &egs) ||
            trainer_train(trainer, &egs, rates_of(job, i / count, (i + 1) / count), &rng,
                          i + 1 >= count || (i + 1) % SHARDS_BETWEEN_WAITS == 0 ? totals : NULL,
                          job->err);
    }
    egs_feed_close(&feed);
    json_set_int(job->facts, "shards_read", feed.reads);
    failed = failed || trainer_save(trainer, job->err);
    trainer_free(trainer);
    return failed ? -1 : 0;
}

static int train(struct job *job, struct checkpoint *checkpoint, struct objective_totals *totals)
{
    bool is_gang = json_get_int(job->params, "nnet.sync_minibatches") > 0;
    json_set_real(job->facts, "setbacks", job->setbacks + json_get_real(job->params, "setbacks"));
    job_release_inputs(job);
    free(checkpoint->velocity);
    checkpoint->velocity = NULL;
    int64_t steps = checkpoint->steps;
    bool failed = (is_gang && gang_join(job)) || train_on_shards(job, checkpoint, totals);
    json_set_int(job->facts, "steps", checkpoint->steps - steps);
    if (is_gang)
        gang_leave(job, failed);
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
