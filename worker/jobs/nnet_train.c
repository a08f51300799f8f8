/* nnet-train: one replica's part of an iteration. Each stores its optimizer's state. Replicas that
 * exchange through the store add their training objective (a double) and their change; otherwise
 * all have one network, and the first ends the iteration with it.
 *
 * A job that is told of the next one copies its results on the back end. A thread downloads and
 * stores them, and meanwhile the trainer takes a head start on that next job. The rank of a gang
 * goes as far as its first averaging, so no rank depends on another's head start. Where the next
 * step needs the stored weights, the optimizer's state is stored beside them. */
#include "worker/gang.h"
#include "worker/io/egs_feed.h"
#include "worker/jobs/nnet_jobs.h"

#include <stdatomic.h>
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

static int put_optimizer(struct job *job, struct warm_training *training, struct buffer *state)
{
    int status = job_put(job, FORMAT_OPTIMIZER, state);
    training->optimizer_digest = job_last_output(job, FORMAT_OPTIMIZER);
    return status;
}

static void begin_iteration(const struct job *job, struct warm_training *training,
                            struct optimizer *optimizer)
{
    training_place(training);
    optimizer_set_anchor(optimizer);
    training->progress =
        (struct iteration_progress){.has_begun = true,
                                    .first_step = optimizer->steps,
                                    .rng = rng_stream((uint64_t)job_params(job, train)->seed, 0)};
}

static double divergences_of(const struct job *job)
{
    return job->divergences + job_params(job, train)->divergences;
}

/* Goes on from the training's progress. A head start `stops` when told, before the last shard, or
 * where it needs its gang. */
static int train_on_shards(struct job *job, struct warm_training *training,
                           const atomic_bool *stops)
{
    const struct train_params *params = job_params(job, train);
    struct iteration_progress *progress = &training->progress;
    size_t count = job_input_count(job, FORMAT_EGS);
    struct ramp ramp = {params->first_rate, params->last_rate, params->first_dropout,
                        params->last_dropout};
    struct egs_feed feed = {.job = job, .index = progress->shards};
    bool failed = false;
    bool is_held = false;
    do {
        struct egs egs;
        size_t done = progress->shards + 1;
        bool waits = done == count || done % SHARDS_BETWEEN_WAITS == 0;
        struct ramp part = ramp_part(ramp, (double)(done - 1) / (double)count,
                                     (double)done / (double)count, divergences_of(job));
        failed = egs_feed_next(&feed, &egs) ||
                 trainer_train_unjoined(training->trainer, &egs, part, &progress->rng,
                                        waits ? &progress->totals : NULL, stops ? &is_held : NULL,
                                        job->err);
        progress->shards += !is_held;
    } while (!failed && !is_held && progress->shards + (stops != NULL) < count &&
             !(stops && *stops));
    egs_feed_close(&feed);
    progress->shards_read += feed.reads;
    return failed ? -1 : 0;
}

static void leave_any_gang(struct job *job, bool has_failed)
{
    if (job->spec.placement & JOB_GANG)
        gang_leave(job, has_failed);
}

/* Leaves the new network on the back end. After success, a rank is still in its gang. */
static int train(struct job *job, struct warm_training *training)
{
    const struct train_params *params = job_params(job, train);
    bool is_gang = job->spec.placement & JOB_GANG;
    bool failed = (is_gang && gang_join(job)) || train_on_shards(job, training, NULL);
    trainer_level(training->trainer, failed || !params->levels_end);
    failed = failed || (is_gang && trainer_await_gang(training->trainer, job->err));
    if (failed)
        leave_any_gang(job, true);
    training->is_placed = !params->uses_store;
    if (!params->uses_store) {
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

/* What an iteration has come to. */
struct ending {
    struct job *job;
    struct warm_training *training;
    struct optimizer *optimizer;
    double objective;
    struct buffer state; /* the optimizer's artifact */
    pthread_t writer;
    struct job *writers_job; /* has its own outputs and error, where both threads store */
    /* For a head start. The copy, on the back end, has the parameters and then the packed state. */
    char *copy;
    size_t params_bytes, state_bytes;
    void *state_room;
    atomic_bool is_stored;
    int status;
};

static int check_divergence(const struct ending *e)
{
    return objective_check_divergence(job_objective(e->job), e->training->checkpoint.net,
                                      e->objective, e->job->err);
}

static int start_writer(struct ending *e, void *(*write)(void *))
{
    return pthread_create(&e->writer, NULL, write, e) == 0
               ? 0
               : fail(e->job->err, FAULT_SYSTEM,
                      "cannot start a thread; raise the limit on processes");
}

static void *store_state(void *context)
{
    struct ending *e = context;
    e->status = put_optimizer(e->writers_job, e->training, &e->state);
    return NULL;
}

/* Stores what the next step takes: a replica's change, or the validated network. */
static int put_weights(struct ending *e)
{
    struct job *job = e->job;
    if (job_params(job, train)->uses_store)
        return put_change(job, e->optimizer, e->objective);
    return job_params(job, ending)->ends && (job_judge_iteration(job, e->training, e->objective) ||
                                             job_put_iteration(job, e->training));
}

static int end_in_turn(struct ending *e)
{
    struct job *job = e->job;
    leave_any_gang(job, false);
    if ((!job_params(job, train)->uses_store && trainer_save(e->training->trainer, job->err)) ||
        check_divergence(e))
        return -1;
    optimizer_write_state(e->optimizer, &e->state);
    struct error err;
    json_auto_t *outputs = json_object();
    e->writers_job = &(struct job){.cache = job->cache, .outputs = outputs, .err = &err};
    int status = job->backend->ops->finish(job->backend, job->err) || start_writer(e, store_state);
    if (status == 0) {
        status = put_weights(e);
        pthread_join(e->writer, NULL);
    }
    e->writers_job = NULL;
    json_object_update(job->outputs, outputs);
    if (status == 0 && e->status)
        *job->err = err;
    return status || e->status;
}

static void *store_copy(void *context)
{
    struct ending *e = context;
    struct job *job = e->job;
    const struct backend *b = job->backend;
    e->status = b->ops->download_beside(b, e->training->checkpoint.net->params, e->copy,
                                        e->params_bytes, job->err) ||
                check_divergence(e) ||
                b->ops->download_beside(b, e->state_room, e->copy + e->params_bytes, e->state_bytes,
                                        job->err) ||
                put_optimizer(job, e->training, &e->state) ||
                (job_params(job, ending)->ends && job_put_iteration(job, e->training));
    e->is_stored = true;
    return NULL;
}

/* The key of the next job, whose inputs include this one's outputs. */
static struct digest next_key(const struct job *job)
{
    json_auto_t *spec = json_deep_copy(job->next_spec);
    json_object_update(json_object_get(spec, "inputs"), job->outputs);
    return head_start_key(spec);
}

/* A head start that fails is dropped, and the next job meets the cause for itself. */
static int end_with_head_start(struct ending *e, struct job *next)
{
    struct job *job = e->job;
    struct backend *b = job->backend;
    const struct update_op *op = &e->optimizer->op;
    e->copy = b->ops->alloc(b, e->params_bytes + e->state_bytes);
    if (e->copy) {
        b->ops->blend(b, op->count, 1, op->params, 0, (float *)e->copy);
        e->state_room =
            optimizer_pack_state(e->optimizer, (uint16_t *)(e->copy + e->params_bytes), &e->state);
    }
    bool failed =
        (job_params(job, ending)->ends && job_judge_iteration(job, e->training, e->objective)) ||
        b->ops->finish(b, job->err) || start_writer(e, store_copy);
    /* NCCL is slow to take down, so that goes on beside the writer too. */
    leave_any_gang(job, failed);
    if (failed)
        return -1;
    begin_iteration(next, e->training, e->optimizer);
    bool has_failed = train_on_shards(next, e->training, &e->is_stored);
    pthread_join(e->writer, NULL);
    e->training->progress.key = has_failed ? (struct digest){0} : next_key(job);
    return e->status;
}

static int end_iteration(struct ending *e)
{
    struct job *job = e->job;
    struct backend *b = job->backend;
    struct error unused;
    json_auto_t *missing = json_array();
    struct job next = {.backend = b,
                       .err = &unused,
                       .missing = missing,
                       .cache = job->cache,
                       .warm = job->warm,
                       .cacheable_shards = job->cacheable_shards};
    e->params_bytes = (size_t)e->optimizer->op.count * sizeof(float);
    e->state_bytes = (size_t)e->optimizer->state_count * sizeof(uint16_t);
    bool starts_next =
        job->next_spec && job_spec_read(job->next_spec, &job->arena, &next.spec, &unused) == 0 &&
        job_input_count(&next, FORMAT_EGS) > 1 &&
        b->ops->available(b) > e->params_bytes + e->state_bytes + BACKEND_SCRATCH_BYTES;
    int status = starts_next ? end_with_head_start(e, &next) : end_in_turn(e);
    b->ops->release(b, e->copy);
    buffer_free(&e->state);
    return status;
}

int run_nnet_train(struct job *job)
{
    struct warm_training *training = job_training(job);
    struct optimizer *optimizer = training ? load_optimizer(job, training) : NULL;
    if (!optimizer)
        return -1;
    if (!training->progress.has_begun)
        begin_iteration(job, training, optimizer);
    if (train(job, training))
        return -1;
    struct iteration_progress done = training->progress;
    training->progress = (struct iteration_progress){0};
    facts_state(job->facts, divergences, divergences_of(job));
    facts_state(job->facts, shards_read, done.shards_read);
    facts_state(job->facts, steps, (int32_t)(optimizer->steps - done.first_step));
    return end_iteration(&(struct ending){job, training, optimizer,
                                          done.totals.log_probability / MAX(done.totals.frames, 1),
                                          .state = job_begin_output(FORMAT_OPTIMIZER)});
}
