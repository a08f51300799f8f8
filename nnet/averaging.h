/* What is done with trained networks between iterations and after the last: the replicas' changes
 * are averaged, an outer step is taken along their mean, and the last networks are combined. */
#ifndef DROVER_NNET_AVERAGING_H
#define DROVER_NNET_AVERAGING_H

#include "nnet/checkpoint.h"
#include "nnet/trainer.h"

/* Loaders are called for one at a time, so memory does not grow with their number. They set the
 * error and give NULL if they fail. A change, from optimizer_write_change(), is lent until the next
 * call; a snapshot is given up. */
typedef const uint16_t *change_loader(void *context, size_t index, double *objective);
typedef struct nnet *snapshot_loader(void *context, size_t age);

/* Set the first two. */
struct replica_mean {
    int64_t param_count;
    float *change; /* room for [param_count] */
    int32_t count;
    double objective, best, worst;
};

/* A replica far behind the best is left out. */
int averaging_mean(change_loader *load, void *context, size_t count, struct replica_mean *mean,
                   struct error *err);

/* Adds the mean change to the network. The mean of N replicas moves only as far as one of them, on
 * N times the data, so each step also carries on a share of the earlier ones: block momentum (Chen
 * and Huo, ICASSP 2016), in Nesterov's form. */
void averaging_outer_step(struct checkpoint *checkpoint, const float *change, float momentum);

/* Averages older snapshots into `net`, which the trainer holds and has age 0, while the held-out
 * objective rises. Returns how many it is the mean of, or -1. It then needs trainer_validate(). */
int32_t averaging_combine(struct trainer *trainer, struct nnet *net, snapshot_loader *load,
                          void *context, size_t count, struct validation *v, int32_t moment_frames,
                          struct error *err);

#endif
