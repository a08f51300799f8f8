#include "nnet/trainer.h"

#include <string.h>

#include "base/gather.h"
#include "base/progress.h"
#include "nnet/spectral_update.h"

enum { CONSTRAINT_INTERVAL = 4 };
#define RATE_SHARE_AFTER_DIVERGENCE 0.25

struct trainer {
    struct backend *backend;
    struct nnet *net;
    struct trainer_options options;
    struct pass *pass;
    struct optimizer optimizer; /* opened by the first step */
    int32_t unsynced_steps, unlevelled_steps;
    int32_t held_at; /* the steps that trainer_train_unjoined() took in a shard that it left */
    struct egs_shape shape;
    struct gather_op gather;         /* of the minibatch that is being loaded */
    int16_t *expanded;               /* one chunk of it, on the host */
    void *gathered;                  /* the back end's memory for a minibatch of cached egs */
    struct objective_totals *totals; /* in the back end's memory: [NNET_OUTPUTS_MAX] */
    struct mask_op mask;
    int16_t
        *masked; /* the back end's memory for the input after that; NULL if it changes nothing */
    void *workspace; /* the objective's */
};

/* A minibatch in the back end's memory. */
struct minibatch {
    struct trainer *trainer;
    const int16_t *input; /* NULL if the back end has failed */
    const int32_t *supervision;
    const struct step_values *step;
    bool has_dropout, has_backstitch;
};

struct ramp ramp_part(struct ramp whole, double from, double to, double divergences)
{
    double scale = pow(RATE_SHARE_AFTER_DIVERGENCE, divergences);
    return (struct ramp){scale * (whole.first_rate * (1 - from) + whole.last_rate * from),
                         scale * (whole.first_rate * (1 - to) + whole.last_rate * to),
                         whole.first_dropout * (1 - from) + whole.last_dropout * from,
                         whole.first_dropout * (1 - to) + whole.last_dropout * to};
}

/* A minibatch is laid out as struct gather_op says. */
static size_t minibatch_bytes(const struct gather_op *op)
{
    size_t chunk =
        (size_t)op->chunk_values * sizeof(int16_t) + (size_t)op->supervision_size * sizeof(int32_t);
    return (size_t)op->chunks * chunk + sizeof op->step;
}

static size_t masked_bytes(const struct trainer *t)
{
    bool changes = t->mask.shifts > 1 || t->mask.time.count > 0 || t->mask.frequency.count > 0 ||
                   t->mask.warp > 0 || t->mask.filter > 0;
    return changes ? (size_t)t->gather.chunks * (size_t)t->gather.chunk_values * sizeof(int16_t)
                   : 0;
}

/* All of the back end's memory that grows with the minibatch. */
static size_t step_bytes(const struct trainer *t)
{
    const struct objective *objective = t->options.objective;
    int32_t chunks = t->gather.chunks;
    size_t bytes = pass_bytes(t->backend, t->net, chunks, t->shape.frames, PASS_TRAIN) +
                   minibatch_bytes(&t->gather) + masked_bytes(t);
    if (objective->workspace_bytes)
        bytes += objective->workspace_bytes(objective, t->backend, t->net, chunks, t->shape.frames);
    return bytes;
}

static struct mask_op mask_of(const struct nnet *net, const struct trainer_options *options)
{
    return (struct mask_op){.frames = net->left + options->frames + net->right,
                            .width = net->layers[0].in_dim,
                            .shifts = options->shifts_frames ? net->subsampling : 1,
                            .time = options->time_masks,
                            .frequency = options->frequency_masks,
                            .warp = (int32_t)(options->warp * WARP_UNIT),
                            .filter = (int32_t)(options->filter * INPUT_SCALE),
                            .first_band = options->first_band,
                            .bands = options->bands > 0 ? options->bands
                                                        : net->inputs - options->first_band};
}

struct trainer *trainer_new(struct backend *backend, struct nnet *net,
                            const struct trainer_options *options, struct error *err)
{
    int32_t frames = options->frames;
    struct trainer t = {
        .backend = backend, .net = net, .options = *options, .mask = mask_of(net, options)};
    t.shape =
        (struct egs_shape){net->layers[0].in_dim, net->left, net->right, frames, net->classes};
    struct gather_op *op = &t.gather;
    op->chunks = options->chunks;
    op->supervision_size = options->objective->supervision_size(net, frames);
    op->chunk_values = (int64_t)egs_chunk_values(&t.shape);
    size_t room = backend->ops->available(backend);
    room -= MIN(room, optimizer_bytes(net, &options->optimizer) + BACKEND_SCRATCH_BYTES);
    while (op->chunks > 2 && step_bytes(&t) > room)
        op->chunks = MAX(op->chunks / 2, 2);
    t.pass = pass_new(backend, net, op->chunks, frames, PASS_TRAIN, err);
    if (!t.pass)
        return NULL;
    t.pass->drops_by_chunk = options->drops_by_chunk;
    op->host_indices = mem_alloc((size_t)op->chunks, sizeof *op->host_indices);
    t.expanded = mem_alloc((size_t)op->chunk_values, sizeof *t.expanded);
    t.totals = backend->ops->alloc(backend, NNET_OUTPUTS_MAX * sizeof *t.totals);
    t.mask.chunks = op->chunks;
    t.masked = masked_bytes(&t) ? backend->ops->alloc(backend, masked_bytes(&t)) : NULL;
    if (options->objective->open)
        t.workspace = options->objective->open(options->objective, t.pass);
    return mem_copy(&t, 1, sizeof t);
}

struct pass *trainer_pass(const struct trainer *trainer)
{
    return trainer->pass;
}

void trainer_free(struct trainer *trainer)
{
    if (!trainer)
        return;
    trainer->backend->ops->clear_graphs(trainer->backend);
    trainer->backend->ops->release(trainer->backend, trainer->optimizer.block);
    trainer->backend->ops->release(trainer->backend, trainer->gathered);
    trainer->backend->ops->release(trainer->backend, trainer->totals);
    trainer->backend->ops->release(trainer->backend, trainer->masked);
    if (trainer->workspace)
        trainer->options.objective->close(trainer->backend, trainer->workspace);
    pass_free(trainer->pass);
    free(trainer->gather.host_indices);
    free(trainer->expanded);
    free(trainer);
}

static int check_shape(const struct trainer *trainer, const struct egs *egs, struct error *err)
{
    const struct nnet *net = trainer->net;
    bool fits = memcmp(&trainer->shape, &egs->shape, sizeof egs->shape) == 0 &&
                (egs->count == 0 || egs->supervision_size == trainer->gather.supervision_size);
    for (int32_t i = 1; i < net->output_count; i++)
        fits &= net->layers[net->outputs[i]].classes >= egs->shape.classes;
    return fits ? 0 : fail(err, FAULT_INPUT, "the egs were cut for a network of another shape");
}

/* Waits for the back end. Adds the first output's totals to `sum`, and clears them all. */
static int take_totals(struct trainer *trainer, struct objective_totals *sum, struct error *err)
{
    struct backend *b = trainer->backend;
    struct objective_totals totals = {0};
    b->ops->download(b, &totals, trainer->totals, sizeof totals);
    b->ops->zero(b, trainer->totals, NNET_OUTPUTS_MAX * sizeof totals);
    sum->log_probability += totals.log_probability;
    sum->correct += totals.correct;
    sum->frames += totals.frames;
    return b->ops->finish(b, err);
}

static int32_t minibatch_count(const struct trainer *trainer, const struct egs *egs)
{
    return (egs->count + trainer->pass->chunks - 1) / trainer->pass->chunks;
}

/* Gathers on the host, and copies to the back end. Only the first chunks get their supervision. */
static const void *stage_minibatch(struct trainer *trainer, size_t supervised)
{
    struct backend *b = trainer->backend;
    const struct gather_op *op = &trainer->gather;
    size_t values = (size_t)op->chunk_values;
    size_t chunks = (size_t)op->chunks;
    size_t words = (size_t)op->supervision_size;
    int16_t *input = b->ops->stage(b, minibatch_bytes(op));
    if (!input)
        return NULL;
    int32_t *out = (int32_t *)(input + op->chunks * op->chunk_values);
    for (size_t word = 0; word < words; word++) {
        for (size_t i = 0; i < chunks; i++)
            *out++ = i < supervised ? op->supervision[(size_t)op->host_indices[i] * words + word]
                                    : NO_SUPERVISION;
    }
    for (size_t i = 0; i < chunks; i++) {
        egs_expand(op->input + (size_t)op->host_indices[i] * values, values, trainer->expanded);
        gather_rows(input + i * values, trainer->expanded, values * sizeof *input, &(int32_t){0},
                    1);
    }
    memcpy(out, &op->step, sizeof op->step);
    return b->ops->submit(b);
}

/* `order` is NULL for the stored order. Past the last chunk it starts over; with `once`, those
 * repeats have no supervision. */
static struct minibatch load_minibatch(struct trainer *trainer, const struct egs *egs,
                                       const int32_t *order, int32_t index, bool once,
                                       struct step_values step)
{
    struct backend *b = trainer->backend;
    struct gather_op *op = &trainer->gather;
    size_t chunks = (size_t)op->chunks;
    size_t first = (size_t)index * chunks;
    for (size_t slot = 0; slot < chunks; slot++) {
        size_t position = (first + slot) % (size_t)egs->count;
        op->host_indices[slot] = order ? order[position] : (int32_t)position;
    }
    op->input = egs->input;
    op->supervision = egs->supervision;
    op->step = step;
    struct minibatch m = {.trainer = trainer, .has_dropout = step.dropout > 0};
    if (!egs->is_cached)
        m.input = stage_minibatch(trainer, once ? (size_t)egs->count - first : chunks);
    else if (b->ops->egs_cache->gather(b, op, trainer->gathered))
        m.input = trainer->gathered;
    if (m.input) {
        m.supervision = (const int32_t *)(m.input + op->chunks * op->chunk_values);
        m.step = (const void *)(m.supervision + chunks * (size_t)op->supervision_size);
    }
    progress_tick();
    return m;
}

static void run_to_objective(const struct minibatch *m, enum pass_moments moments)
{
    struct pass *pass = m->trainer->pass;
    const struct objective *objective = m->trainer->options.objective;
    pass->dropout = m->has_dropout ? m->step : NULL;
    pass_forward(pass, m->input, moments);
    objective->compute(objective, m->trainer->workspace, pass, m->supervision, m->trainer->totals);
}

static void mask_input(struct minibatch *m)
{
    struct trainer *t = m->trainer;
    if (!t->masked)
        return;
    t->mask.step = m->step;
    t->backend->ops->mask(t->backend, &t->mask, m->input, t->masked);
    m->input = t->masked;
}

/* False if the back end has failed. Moments are measured with the masks, since those are the
 * moments that the weights were trained for. */
static bool run_forward(struct trainer *trainer, const struct egs *egs, int32_t index,
                        enum pass_moments moments)
{
    struct minibatch m = load_minibatch(trainer, egs, NULL, index, moments == MOMENTS_STORED,
                                        (struct step_values){.seed = (uint32_t)index});
    if (!m.input)
        return false;
    if (moments == MOMENTS_MEASURED)
        mask_input(&m);
    run_to_objective(&m, moments);
    return true;
}

static void queue_step(void *context)
{
    struct minibatch *m = context;
    struct backend *b = m->trainer->backend;
    mask_input(m);
    float alpha = m->has_backstitch ? m->trainer->options.backstitch : 0;
    struct update_op *op = &m->trainer->optimizer.op;
    op->step = m->step;
    for (int is_reversed = m->has_backstitch; is_reversed >= 0; is_reversed--) {
        run_to_objective(m, MOMENTS_MEASURED);
        pass_backward(m->trainer->pass);
        op->gain = is_reversed ? -alpha : 1 + alpha;
        op->keeps_state = is_reversed;
        b->ops->update(b, op);
    }
}

void trainer_level(struct trainer *trainer, bool skips)
{
    if (!skips && trainer->optimizer.levelled && trainer->unlevelled_steps > 0)
        spectral_update(trainer->pass, trainer->optimizer.levelled,
                        trainer->options.optimizer.levelling);
    trainer->unlevelled_steps = 0;
}

static void take_step(struct trainer *trainer, struct minibatch *m)
{
    const struct trainer_options *t = &trainer->options;
    int64_t number = ++trainer->optimizer.steps;
    m->has_backstitch = t->backstitch > 0 && number % MAX(t->backstitch_interval, 1) == 0;
    /* The same buffer and the same choices make the same operations. */
    uintptr_t key = (uintptr_t)m->input + 2 * (uintptr_t)m->has_dropout + m->has_backstitch;
    trainer->backend->ops->run_graph(trainer->backend, key, queue_step, m);
    if (number % CONSTRAINT_INTERVAL == 0)
        optimizer_constrain(&trainer->optimizer);
    if (++trainer->unlevelled_steps == t->levelling_steps)
        trainer_level(trainer, false);
    if (t->sync_steps > 0 && ++trainer->unsynced_steps == t->sync_steps) {
        trainer->unsynced_steps = 0;
        optimizer_average(&trainer->optimizer, true);
    }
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

struct optimizer *trainer_optimizer(struct trainer *trainer, struct error *err)
{
    if (trainer->optimizer.block)
        return &trainer->optimizer;
    struct backend *b = trainer->backend;
    if (b->has_own_memory)
        trainer->gathered = b->ops->alloc(b, minibatch_bytes(&trainer->gather));
    optimizer_open(&trainer->optimizer, trainer->pass, &trainer->options.optimizer);
    return b->ops->finish(b, err) ? NULL : &trainer->optimizer;
}

int trainer_train_unjoined(struct trainer *trainer, const struct egs *egs, struct ramp ramp,
                           struct rng *rng, struct objective_totals *totals, bool *is_held,
                           struct error *err)
{
    if (check_shape(trainer, egs, err) || !trainer_optimizer(trainer, err))
        return -1;
    struct rng first_rng = *rng;
    SCOPED_FREE int32_t *order = shuffle(egs->count, trainer->options.shuffle_chunks, rng);
    int32_t chunks = trainer->pass->chunks;
    int32_t steps = MAX((egs->count + chunks / 2) / chunks, egs->count > 0);
    int64_t number = trainer->optimizer.steps - trainer->held_at;
    for (int32_t i = 0; i < steps; i++) {
        double share = (i + 0.5) / steps;
        double rate = ramp.first_rate + (ramp.last_rate - ramp.first_rate) * share;
        struct step_values step = optimizer_values(&trainer->optimizer, rate, ++number);
        step.dropout =
            (float)(ramp.first_dropout + (ramp.last_dropout - ramp.first_dropout) * share);
        step.seed = step.dropout > 0 || trainer->masked ? (uint32_t)rng_next(rng) : 0;
        if (i < trainer->held_at)
            continue;
        if (is_held && trainer->unsynced_steps + 1 == trainer->options.sync_steps) {
            trainer->held_at = i;
            *rng = first_rng;
            *is_held = true;
            return 0;
        }
        struct minibatch m = load_minibatch(trainer, egs, order, i, false, step);
        if (!m.input)
            break;
        take_step(trainer, &m);
    }
    trainer->held_at = 0;
    return totals ? take_totals(trainer, totals, err) : 0;
}

int trainer_train(struct trainer *trainer, const struct egs *egs, struct ramp ramp, struct rng *rng,
                  struct objective_totals *totals, struct error *err)
{
    return trainer_train_unjoined(trainer, egs, ramp, rng, totals, NULL, err);
}

int trainer_await_gang(struct trainer *trainer, struct error *err)
{
    while (optimizer_average(&trainer->optimizer, false))
        continue;
    trainer->unsynced_steps = 0;
    return trainer->backend->ops->finish(trainer->backend, err);
}

int trainer_save(struct trainer *trainer, struct error *err)
{
    struct backend *b = trainer->backend;
    b->ops->download(b, trainer->net->params, trainer->pass->params,
                     (size_t)trainer->net->param_count * sizeof(float));
    return b->ops->finish(b, err);
}

int trainer_validate(struct trainer *trainer, struct validation *v, int32_t moment_frames,
                     struct error *err)
{
    for (size_t i = 0; i <= v->shard_count; i++) {
        if (check_shape(trainer, i < v->shard_count ? &v->shards[i] : &v->held_out, err))
            return -1;
    }
    struct backend *b = trainer->backend;
    struct nnet *net = trainer->net;
    size_t bytes = (size_t)net->moment_count * sizeof(float);
    int32_t wanted = MAX(1, moment_frames / (trainer->pass->chunks * trainer->pass->frames) /
                                (int32_t)MAX(v->shard_count, (size_t)1));
    int32_t done = 0;
    float *measured = mem_alloc(bytes, 1);
    for (const struct egs *egs = v->shards; egs < v->shards + v->shard_count; egs++) {
        int32_t count = MIN(wanted, minibatch_count(trainer, egs));
        for (int32_t i = 0; i < count && run_forward(trainer, egs, i, MOMENTS_MEASURED); i++) {
            b->ops->download(b, measured, trainer->pass->moments, bytes);
            done++;
            for (int64_t at = 0; at < net->moment_count; at++)
                net->moments[at] += (measured[at] - net->moments[at]) / (float)done;
        }
    }
    free(measured);
    b->ops->upload(b, trainer->pass->moments, net->moments, bytes);
    b->ops->zero(b, trainer->totals, NNET_OUTPUTS_MAX * sizeof *trainer->totals);
    int32_t count = minibatch_count(trainer, &v->held_out);
    for (int32_t i = 0; i < count && run_forward(trainer, &v->held_out, i, MOMENTS_STORED); i++)
        continue;
    v->totals = (struct objective_totals){0};
    return take_totals(trainer, &v->totals, err);
}
