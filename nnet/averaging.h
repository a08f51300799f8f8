/* What is done with trained networks between iterations and after the last: replicas are averaged,
 * an outer step is taken from the mean, and the last iterations' networks are combined. */
#ifndef DROVER_NNET_AVERAGING_H
#define DROVER_NNET_AVERAGING_H

#include "nnet/trainer.h"

/* Networks are loaded one at a time, so memory does not grow with their number. A loader gives up
 * its result, or sets the error and gives NULL. All replicas have one shape. */
typedef struct checkpoint *replica_loader(void *context, size_t index, double *objective);
typedef struct nnet *snapshot_loader(void *context, size_t age);

/* Start from {0}; the checkpoint is the caller's to free. */
struct replica_mean {
    struct checkpoint *checkpoint;
    int32_t count;
    double objective, best, worst;
};

/* Averages weights and optimizer state. A replica far behind the best is left out. */
int averaging_mean(replica_loader *load, void *context, size_t count, struct replica_mean *mean,
                   struct error *err);

/* Reshapes the change from `before` to `mean`, which the trainer holds: by block momentum if
 * `momentum` > 0, and then by spectral_update() if `gain` > 1. */
int averaging_outer_step(struct trainer *trainer, struct checkpoint *mean,
                         const struct checkpoint *before, float momentum, float gain,
                         struct error *err);

/* Averages older snapshots into `net`, which the trainer holds and has age 0, while the held-out
 * objective rises. Returns how many it is the mean of, or -1. It then needs trainer_validate(). */
int32_t averaging_combine(struct trainer *trainer, struct nnet *net, snapshot_loader *load,
                          void *context, size_t count, struct validation *v, int32_t moment_frames,
                          struct error *err);

#endif
