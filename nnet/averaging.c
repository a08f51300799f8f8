#include "nnet/averaging.h"

#include <string.h>

#include "compute/cpu/vector.h"

/* A replica whose objective is this far below the best one's is left out of the average. */
#define STRAGGLER_MARGIN 1.0
#define SIZES_DIFFER "the networks to be averaged differ in size"

VECTORISED static void move_towards(float *mean, const uint16_t *values, float share, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        mean[i] += share * (float_of_bfloat16(values[i]) - mean[i]);
}

static int mean_from(double least, change_loader *load, void *context, size_t count,
                     struct replica_mean *mean, struct error *err)
{
    *mean = (struct replica_mean){mean->param_count, mean->change, .best = -INFINITY,
                                  .worst = INFINITY};
    memset(mean->change, 0, (size_t)mean->param_count * sizeof *mean->change);
    for (size_t i = 0; i < count; i++) {
        double objective = 0;
        const uint16_t *change = load(context, i, &objective);
        if (!change)
            return -1;
        if (objective < least)
            continue;
        mean->objective += (objective - mean->objective) / ++mean->count;
        mean->best = MAX(mean->best, objective);
        mean->worst = MIN(mean->worst, objective);
        move_towards(mean->change, change, 1 / (float)mean->count, mean->param_count);
    }
    return mean->count ? 0 : fail(err, FAULT_DIVERGED, "no replica has a usable objective");
}

/* Stragglers are rare, so the replicas are loaded a second time only when there is one. */
int averaging_mean(change_loader *load, void *context, size_t count, struct replica_mean *mean,
                   struct error *err)
{
    if (mean_from(-INFINITY, load, context, count, mean, err))
        return -1;
    double least = mean->best - STRAGGLER_MARGIN;
    return mean->worst < least ? mean_from(least, load, context, count, mean, err) : 0;
}

VECTORISED void averaging_outer_step(struct checkpoint *checkpoint, const float *change,
                                     float momentum)
{
    float *params = checkpoint->net->params;
    int64_t count = checkpoint->net->param_count;
    for (int64_t i = 0; i < count; i++)
        params[i] += change[i];
    if (momentum == 0) {
        free(checkpoint->velocity);
        checkpoint->velocity = NULL;
        return;
    }
    if (!checkpoint->velocity)
        checkpoint->velocity = mem_alloc((size_t)count, sizeof *checkpoint->velocity);
    uint16_t *velocity = checkpoint->velocity;
    for (int64_t i = 0; i < count; i++) {
        float carried = momentum * (change[i] + float_of_bfloat16(velocity[i]));
        params[i] += carried;
        velocity[i] = bfloat16_of(carried);
    }
}

int32_t averaging_combine(struct trainer *trainer, struct nnet *net, snapshot_loader *load,
                          void *context, size_t count, struct validation *v, int32_t moment_frames,
                          struct error *err)
{
    size_t bytes = (size_t)net->param_count * sizeof(float);
    float *best_params = mem_copy(net->params, bytes, 1);
    bool failed = trainer_validate(trainer, v, moment_frames, err);
    size_t age = 1;
    for (; !failed && age < count; age++) {
        double best = v->totals.log_probability;
        struct nnet *older = load(context, age);
        failed = !older ||
                 (older->param_count != net->param_count && fail(err, FAULT_CRASHED, SIZES_DIFFER));
        for (int64_t i = 0; !failed && i < net->param_count; i++)
            net->params[i] += (older->params[i] - net->params[i]) / (float)(age + 1);
        nnet_free(older);
        pass_load(trainer_pass(trainer));
        failed = failed || trainer_validate(trainer, v, moment_frames, err);
        if (v->totals.log_probability <= best)
            break;
        memcpy(best_params, net->params, bytes);
    }
    memcpy(net->params, best_params, bytes);
    free(best_params);
    pass_load(trainer_pass(trainer));
    return failed ? -1 : (int32_t)age;
}
