#include "nnet/averaging.h"

#include <assert.h>
#include <string.h>

#include "nnet/spectral_update.h"

/* A replica whose objective is this far below the best one's is left out of the average. */
#define STRAGGLER_MARGIN 1.0
#define SIZES_DIFFER "the networks to be averaged differ in size"

static void move_towards(float *mean, const float *values, float share, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        mean[i] += share * (values[i] - mean[i]);
}

static int mean_from(double least, replica_loader *load, void *context, size_t count,
                     struct replica_mean *mean, struct error *err)
{
    checkpoint_free(mean->checkpoint);
    *mean = (struct replica_mean){.best = -INFINITY, .worst = INFINITY};
    for (size_t i = 0; i < count; i++) {
        double objective = 0;
        struct checkpoint *replica = load(context, i, &objective);
        if (!replica)
            return -1;
        if (objective < least) {
            checkpoint_free(replica);
            continue;
        }
        mean->objective += (objective - mean->objective) / ++mean->count;
        mean->best = MAX(mean->best, objective);
        mean->worst = MIN(mean->worst, objective);
        struct checkpoint *sum = mean->checkpoint = mean->checkpoint ? mean->checkpoint : replica;
        if (sum == replica)
            continue;
        assert(sum->state_count == replica->state_count && sum->optimizer == replica->optimizer);
        float share = 1 / (float)mean->count;
        move_towards(sum->net->params, replica->net->params, share, sum->net->param_count);
        move_towards(sum->state, replica->state, share, sum->state_count);
        sum->steps = MAX(sum->steps, replica->steps);
        checkpoint_free(replica);
    }
    return mean->count ? 0 : fail(err, FAULT_DIVERGED, "no replica has a usable objective");
}

/* Stragglers are rare, so the replicas are loaded a second time only when there is one. */
int averaging_mean(replica_loader *load, void *context, size_t count, struct replica_mean *mean,
                   struct error *err)
{
    if (mean_from(-INFINITY, load, context, count, mean, err))
        return -1;
    double least = mean->best - STRAGGLER_MARGIN;
    return mean->worst < least ? mean_from(least, load, context, count, mean, err) : 0;
}

/* The mean of N replicas moves only as far as one of them, on N times the data. So each move also
 * carries on a share of the earlier ones (Chen and Huo, ICASSP 2016). */
static void add_block_momentum(struct checkpoint *mean, const struct checkpoint *before,
                               float momentum)
{
    float *params = mean->net->params;
    free(mean->velocity);
    mean->velocity = mem_alloc((size_t)mean->net->param_count, sizeof(float));
    for (int64_t i = 0; i < mean->net->param_count; i++) {
        float d = params[i] - before->net->params[i];
        mean->velocity[i] = momentum * (d + (before->velocity ? before->velocity[i] : 0));
        params[i] += mean->velocity[i];
    }
}

int averaging_outer_step(struct trainer *trainer, struct checkpoint *mean,
                         const struct checkpoint *before, float momentum, float gain,
                         struct error *err)
{
    struct pass *pass = trainer_pass(trainer);
    if (mean->net->param_count != before->net->param_count)
        return fail(err, FAULT_CRASHED, SIZES_DIFFER);
    if (momentum > 0)
        add_block_momentum(mean, before, momentum);
    if (gain > 1)
        spectral_update(pass, mean->net, before->net, gain);
    pass_load(pass);
    return pass->backend->ops->finish(pass->backend, err);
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
