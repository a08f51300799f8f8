#include "nnet/trainer.h"

#include <string.h>

#include "base/progress.h"
#include "nnet/pass.h"

#define MOMENTUM 0.9F
#define ADAM_SECOND_MOMENTUM 0.99F
#define GRADIENT_NORM_MAX 2.0F

struct trainer {
    struct backend *backend;
    struct checkpoint *checkpoint;
    struct pass *pass;
    float *m, *v; /* in the back end's memory */
};

static size_t param_bytes(const struct trainer *trainer)
{
    return (size_t)trainer->checkpoint->net->param_count * sizeof(float);
}

static float *upload_state(struct trainer *trainer, const float *host)
{
    struct backend *b = trainer->backend;
    if (!host)
        return NULL;
    float *memory = b->ops->alloc(b, param_bytes(trainer));
    b->ops->upload(b, memory, host, param_bytes(trainer));
    return memory;
}

struct trainer *trainer_new(struct backend *backend, struct checkpoint *checkpoint, int32_t chunks,
                            int32_t frames, struct error *err)
{
    struct pass *pass = pass_new(backend, checkpoint->net, chunks, frames, PASS_TRAIN, err);
    if (!pass)
        return NULL;
    struct trainer *trainer = mem_alloc(1, sizeof *trainer);
    *trainer = (struct trainer){.backend = backend, .checkpoint = checkpoint, .pass = pass};
    trainer->m = upload_state(trainer, checkpoint->m);
    trainer->v = upload_state(trainer, checkpoint->v);
    if (backend->ops->finish(backend, err) == 0)
        return trainer;
    trainer_free(trainer);
    return NULL;
}

void trainer_free(struct trainer *trainer)
{
    if (!trainer)
        return;
    trainer->backend->ops->release(trainer->backend, trainer->m);
    trainer->backend->ops->release(trainer->backend, trainer->v);
    pass_free(trainer->pass);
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

/* Runs minibatch `index` forward to its objective. `order` is NULL for the stored order. Past the
 * last chunk it starts over; under stored moments those repeats go unlabelled. False if the back
 * end has failed. */
static bool run_forward(struct trainer *trainer, const struct egs *egs, const int32_t *order,
                        int32_t index, enum pass_moments moments)
{
    struct backend *b = trainer->backend;
    struct pass *pass = trainer->pass;
    size_t chunks = (size_t)pass->chunks;
    size_t frames = (size_t)pass->frames;
    size_t values = pass_chunk_values(pass);
    int16_t *input =
        b->ops->stage(b, chunks * (values * sizeof(int16_t) + frames * sizeof(int32_t)));
    if (!input)
        return false;
    int32_t *labels = (int32_t *)(input + chunks * values);
    for (size_t slot = 0; slot < chunks; slot++) {
        size_t position = (size_t)index * chunks + slot;
        bool labelled = position < (size_t)egs->count || moments == MOMENTS_MEASURED;
        position %= (size_t)egs->count;
        size_t chunk = order ? (size_t)order[position] : position;
        memcpy(input + slot * values, egs->input + chunk * values, values * sizeof *input);
        for (size_t t = 0; t < frames; t++)
            labels[t * chunks + slot] = labelled ? egs->labels[chunk * frames + t] : -1;
    }
    const int16_t *copy = b->ops->submit(b);
    pass_forward(pass, copy, moments);
    pass_objective(pass, (const int32_t *)(copy + chunks * values));
    progress_tick();
    return true;
}

static void update(struct trainer *trainer, double rate)
{
    double steps = (double)++trainer->checkpoint->steps;
    struct update_op op = {.count = trainer->checkpoint->net->param_count,
                           .params = trainer->pass->params,
                           .m = trainer->m,
                           .v = trainer->v,
                           .gradient = trainer->pass->gradient,
                           .working = trainer->pass->working,
                           .rate = (float)(trainer->v ? rate / (1 - pow(MOMENTUM, steps)) : rate),
                           .beta1 = MOMENTUM,
                           .beta2 = ADAM_SECOND_MOMENTUM,
                           .v_scale = (float)(1 - pow(ADAM_SECOND_MOMENTUM, steps)),
                           .norm_max = GRADIENT_NORM_MAX};
    trainer->backend->ops->update(trainer->backend, &op);
}

int trainer_train(struct trainer *trainer, const struct egs *egs, struct rates rates,
                  struct rng *rng, struct objective_totals *totals, struct error *err)
{
    if (check_shape(trainer, egs, err))
        return -1;
    int32_t *order = mem_alloc((size_t)egs->count, sizeof *order);
    rng_permutation(rng, order, egs->count);
    int32_t steps = minibatch_count(trainer, egs);
    for (int32_t i = 0; i < steps && run_forward(trainer, egs, order, i, MOMENTS_MEASURED); i++) {
        pass_backward(trainer->pass);
        update(trainer, rates.first + (rates.last - rates.first) * (i + 0.5) / steps);
    }
    free(order);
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
    b->ops->download(b, trainer->checkpoint->net->params, trainer->pass->params,
                     param_bytes(trainer));
    b->ops->download(b, trainer->checkpoint->m, trainer->m, param_bytes(trainer));
    if (trainer->v)
        b->ops->download(b, trainer->checkpoint->v, trainer->v, param_bytes(trainer));
    return b->ops->finish(b, err);
}

int trainer_measure_moments(struct trainer *trainer, const struct egs *egs, int32_t frames_max,
                            struct error *err)
{
    if (check_shape(trainer, egs, err))
        return -1;
    struct backend *b = trainer->backend;
    struct nnet *net = trainer->checkpoint->net;
    size_t bytes = (size_t)net->moment_count * sizeof(float);
    int32_t wanted = MAX(1, frames_max / (trainer->pass->chunks * trainer->pass->frames));
    int32_t count = MIN(wanted, minibatch_count(trainer, egs));
    float *measured = mem_alloc(bytes, 1);
    for (int32_t i = 0; i < count && run_forward(trainer, egs, NULL, i, MOMENTS_MEASURED); i++) {
        b->ops->download(b, measured, trainer->pass->moments, bytes);
        for (int64_t at = 0; at < net->moment_count; at++)
            net->moments[at] += (measured[at] - net->moments[at]) / (float)(i + 1);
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
    for (int32_t i = 0; i < count && run_forward(trainer, egs, NULL, i, MOMENTS_STORED); i++)
        continue;
    return pass_take_totals(trainer->pass, totals, err);
}
