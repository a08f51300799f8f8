#include "nnet/trainer.h"

#include <string.h>

#include "base/gather.h"
#include "base/progress.h"
#include "nnet/spectral_update.h"

enum { CONSTRAINT_INTERVAL = 4 };

struct trainer {
    struct backend *backend;
    struct checkpoint *checkpoint;
    struct training training;
    struct pass *pass;
    struct optimizer_state optimizer; /* opened by the first step */
    int64_t steps;                    /* of this trainer */
    int32_t *picks;                   /* the chunks of the minibatch that is being sent */
    void *gathered;                   /* the back end's room for a minibatch of shelved egs */
};

/* A minibatch in the back end's memory. */
struct minibatch {
    struct trainer *trainer;
    const int16_t *input; /* NULL if the back end has failed */
    const int32_t *labels;
    const struct step_values *now;
    bool drops, stitches;
};

/* It is laid out as struct gather_op says. */
static size_t minibatch_bytes(const struct nnet *net, int32_t chunks, int32_t frames)
{
    size_t values = (size_t)(net->left + frames + net->right) * (size_t)net->layers[0].in_dim;
    return (size_t)chunks * (values * sizeof(int16_t) + (size_t)frames * sizeof(int32_t)) +
           sizeof(struct step_values);
}

struct trainer *trainer_new(struct backend *backend, struct checkpoint *checkpoint,
                            const struct training *training, struct error *err)
{
    int32_t chunks = training->chunks;
    size_t available = backend->ops->available(backend);
    while (chunks > 2 &&
           pass_bytes(backend, checkpoint->net, chunks, training->frames, PASS_TRAIN) +
                   optimizer_bytes(checkpoint) +
                   minibatch_bytes(checkpoint->net, chunks, training->frames) +
                   BACKEND_SCRATCH_BYTES >
               available)
        chunks = MAX(chunks / 2, 2);
    struct pass *pass =
        pass_new(backend, checkpoint->net, chunks, training->frames, PASS_TRAIN, err);
    if (!pass)
        return NULL;
    struct trainer *trainer = mem_alloc(1, sizeof *trainer);
    *trainer = (struct trainer){.backend = backend,
                                .checkpoint = checkpoint,
                                .training = *training,
                                .pass = pass,
                                .picks = mem_alloc((size_t)chunks, sizeof *trainer->picks)};
    return trainer;
}

int32_t trainer_chunks(const struct trainer *trainer)
{
    return trainer->pass->chunks;
}

void trainer_free(struct trainer *trainer)
{
    if (!trainer)
        return;
    trainer->backend->ops->forget(trainer->backend);
    optimizer_close(&trainer->optimizer);
    trainer->backend->ops->release(trainer->backend, trainer->gathered);
    pass_free(trainer->pass);
    free(trainer->picks);
    free(trainer);
}

static int check_shape(const struct trainer *trainer, const struct egs *egs, struct error *err)
{
    const struct nnet *net = trainer->checkpoint->net;
    struct egs_shape wanted = {net->layers[0].in_dim, net->left, net->right, trainer->pass->frames,
                               net->classes};
    if (memcmp(&wanted, &egs->shape, sizeof wanted) != 0)
        return fail(err, FAULT_INPUT, "the egs were cut for a network of another shape");
    return 0;
}

static int32_t minibatch_count(const struct trainer *trainer, const struct egs *egs)
{
    return (egs->count + trainer->pass->chunks - 1) / trainer->pass->chunks;
}

/* These two bring the picked chunks to the back end, and give NULL if it has failed. */
static const void *stage_picks(struct trainer *trainer, const struct egs *egs, size_t labelled,
                               struct step_values now)
{
    struct backend *b = trainer->backend;
    const struct pass *pass = trainer->pass;
    size_t chunks = (size_t)pass->chunks;
    size_t frames = (size_t)pass->frames;
    size_t values = pass_chunk_values(pass);
    int16_t *input = b->ops->stage(b, minibatch_bytes(pass->net, pass->chunks, pass->frames));
    if (!input)
        return NULL;
    int32_t *labels = (int32_t *)(input + chunks * values);
    const int32_t *picks = trainer->picks;
    for (size_t t = 0; t < frames; t++) {
        for (size_t slot = 0; slot < chunks; slot++)
            labels[t * chunks + slot] =
                slot < labelled ? egs->labels[(size_t)picks[slot] * frames + t] : -1;
    }
    gather_rows(input, egs->input, values * sizeof *input, picks, chunks);
    memcpy(labels + chunks * frames, &now, sizeof now);
    return b->ops->submit(b);
}

static const void *gather_picks(struct trainer *trainer, const struct egs *egs,
                                struct step_values now)
{
    struct backend *b = trainer->backend;
    struct gather_op op = {.chunks = trainer->pass->chunks,
                           .frames = trainer->pass->frames,
                           .chunk_values = (int64_t)pass_chunk_values(trainer->pass),
                           .input = egs->input,
                           .labels = egs->labels,
                           .host_picks = trainer->picks,
                           .now = now};
    return b->ops->shelf->gather(b, &op, trainer->gathered) ? trainer->gathered : NULL;
}

/* `order` is NULL for the stored order. Past the last chunk it starts over; with `once`, those
 * repeats go unlabelled. */
static struct minibatch send(struct trainer *trainer, const struct egs *egs, const int32_t *order,
                             int32_t index, bool once, struct step_values now)
{
    size_t chunks = (size_t)trainer->pass->chunks;
    size_t first = (size_t)index * chunks;
    for (size_t slot = 0; slot < chunks; slot++) {
        size_t position = (first + slot) % (size_t)egs->count;
        trainer->picks[slot] = order ? order[position] : (int32_t)position;
    }
    struct minibatch sent = {.trainer = trainer, .drops = now.dropout > 0};
    sent.input = egs->is_cached
                     ? gather_picks(trainer, egs, now)
                     : stage_picks(trainer, egs, once ? (size_t)egs->count - first : chunks, now);
    if (sent.input) {
        sent.labels = (const int32_t *)(sent.input + chunks * pass_chunk_values(trainer->pass));
        sent.now =
            (const struct step_values *)(sent.labels + chunks * (size_t)trainer->pass->frames);
    }
    progress_tick();
    return sent;
}

static void run_to_objective(const struct minibatch *m, enum pass_moments moments)
{
    struct pass *pass = m->trainer->pass;
    pass->dropout = m->drops ? m->now : NULL;
    pass_forward(pass, m->input, moments);
    pass_objective(pass, m->labels);
}

/* False if the back end has failed. */
static bool run_forward(struct trainer *trainer, const struct egs *egs, int32_t index,
                        enum pass_moments moments)
{
    struct minibatch m =
        send(trainer, egs, NULL, index, moments == MOMENTS_STORED, (struct step_values){0});
    if (m.input)
        run_to_objective(&m, moments);
    return m.input != NULL;
}

static void queue_step(void *context)
{
    const struct minibatch *m = context;
    float back = m->stitches ? m->trainer->training.backstitch : 0;
    for (int trial = m->stitches; trial >= 0; trial--) {
        run_to_objective(m, MOMENTS_MEASURED);
        pass_backward(m->trainer->pass);
        optimizer_step(&m->trainer->optimizer, m->now, trial ? -back : 1 + back, trial);
    }
}

static void take_step(struct trainer *trainer, struct minibatch *m)
{
    const struct training *t = &trainer->training;
    int64_t step = ++trainer->checkpoint->steps;
    m->stitches = t->backstitch > 0 && step % MAX(t->backstitch_interval, 1) == 0;
    /* The same buffer and the same choices make the same operations. */
    trainer->backend->ops->repeat(trainer->backend,
                                  (uintptr_t)m->input + 2 * (uintptr_t)m->drops + m->stitches,
                                  queue_step, m);
    if (step % CONSTRAINT_INTERVAL == 0)
        optimizer_constrain(&trainer->optimizer);
    if (t->sync_steps > 0 && ++trainer->steps % t->sync_steps == 0)
        optimizer_average(&trainer->optimizer, 1);
}

static int32_t *shuffle(int32_t count, int32_t run, struct rng *rng)
{
    int32_t *order = mem_alloc((size_t)count, sizeof *order);
    run = run > 0 ? run : count;
    for (int32_t first = 0; first < count; first += run) {
        int32_t length = MIN(run, count - first);
        rng_permutation(rng, order + first, length);
        for (int32_t i = first; i < first + length; i++)
            order[i] += first;
    }
    return order;
}

int trainer_reserve(struct trainer *trainer, struct error *err)
{
    if (trainer->optimizer.block)
        return 0;
    struct backend *b = trainer->backend;
    const struct pass *pass = trainer->pass;
    if (b->has_own_memory)
        trainer->gathered =
            b->ops->alloc(b, minibatch_bytes(pass->net, pass->chunks, pass->frames));
    optimizer_open(&trainer->optimizer, trainer->pass, trainer->checkpoint,
                   &trainer->training.optimizer);
    return b->ops->finish(b, err);
}

int trainer_train(struct trainer *trainer, const struct egs *egs, struct rates rates,
                  struct rng *rng, struct objective_totals *totals, struct error *err)
{
    if (check_shape(trainer, egs, err) || trainer_reserve(trainer, err))
        return -1;
    int32_t *order = shuffle(egs->count, trainer->training.shuffle_chunks, rng);
    int32_t steps = minibatch_count(trainer, egs);
    for (int32_t i = 0; i < steps; i++) {
        double share = (i + 0.5) / steps;
        struct step_values now =
            optimizer_values(&trainer->optimizer, rates.first + (rates.last - rates.first) * share,
                             trainer->checkpoint->steps + 1);
        now.dropout =
            (float)(rates.first_dropout + (rates.last_dropout - rates.first_dropout) * share);
        now.seed = now.dropout > 0 ? (uint32_t)rng_next(rng) : 0;
        struct minibatch m = send(trainer, egs, order, i, false, now);
        if (!m.input)
            break;
        take_step(trainer, &m);
    }
    free(order);
    if (!totals)
        return 0;
    struct objective_totals seen;
    if (pass_take_totals(trainer->pass, &seen, err))
        return -1;
    totals->log_probability += seen.log_probability;
    totals->correct += seen.correct;
    totals->frames += seen.frames;
    return 0;
}

int trainer_save(struct trainer *trainer, struct error *err)
{
    struct backend *b = trainer->backend;
    if (trainer_reserve(trainer, err))
        return -1;
    /* What is averaged along is whether a rank is still training. */
    while (trainer->training.sync_steps > 0 && optimizer_average(&trainer->optimizer, 0) > 0)
        continue;
    optimizer_save(&trainer->optimizer, trainer->checkpoint);
    return b->ops->finish(b, err);
}

void trainer_reload(struct trainer *trainer)
{
    pass_load(trainer->pass, trainer->checkpoint->net);
}

int trainer_level(struct trainer *trainer, const struct nnet *before, float gain, struct error *err)
{
    levelling_apply(trainer->pass, trainer->checkpoint->net, before, gain);
    trainer_reload(trainer);
    return trainer->backend->ops->finish(trainer->backend, err);
}

int trainer_measure_moments(struct trainer *trainer, const struct egs *shards, size_t shard_count,
                            int32_t frames_max, struct error *err)
{
    for (size_t i = 0; i < shard_count; i++) {
        if (check_shape(trainer, &shards[i], err))
            return -1;
    }
    struct backend *b = trainer->backend;
    struct nnet *net = trainer->checkpoint->net;
    size_t bytes = (size_t)net->moment_count * sizeof(float);
    int32_t wanted = MAX(1, frames_max / (trainer->pass->chunks * trainer->pass->frames));
    int32_t done = 0;
    float *measured = mem_alloc(bytes, 1);
    for (const struct egs *egs = shards; egs < shards + shard_count; egs++) {
        int32_t count = MIN(wanted - done, minibatch_count(trainer, egs));
        for (int32_t i = 0; i < count && run_forward(trainer, egs, i, MOMENTS_MEASURED); i++) {
            b->ops->download(b, measured, trainer->pass->moments, bytes);
            done++;
            for (int64_t at = 0; at < net->moment_count; at++)
                net->moments[at] += (measured[at] - net->moments[at]) / (float)done;
        }
    }
    free(measured);
    b->ops->upload(b, trainer->pass->moments, net->moments, bytes);
    struct objective_totals unused;
    return pass_take_totals(trainer->pass, &unused, err);
}

int trainer_evaluate(struct trainer *trainer, const struct egs *egs,
                     struct objective_totals *totals, struct error *err)
{
    if (check_shape(trainer, egs, err))
        return -1;
    int32_t count = minibatch_count(trainer, egs);
    for (int32_t i = 0; i < count && run_forward(trainer, egs, i, MOMENTS_STORED); i++)
        continue;
    return pass_take_totals(trainer->pass, totals, err);
}
