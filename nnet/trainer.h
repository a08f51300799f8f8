/* Trains and evaluates a checkpoint on egs, a minibatch at a time. A step allocates nothing, and
 * the next minibatch is copied to the back end while the last one is computed. */
#ifndef DROVER_NNET_TRAINER_H
#define DROVER_NNET_TRAINER_H

#include "nnet/checkpoint.h"
#include "nnet/egs.h"

struct trainer;

/* The learning rate moves in a straight line over the steps of one call. */
struct rates {
    double first, last;
};

/* Borrows the checkpoint. `frames` is the egs' chunk length. */
struct trainer *trainer_new(struct backend *backend, struct checkpoint *checkpoint, int32_t chunks,
                            int32_t frames, struct error *err);
void trainer_free(struct trainer *trainer);

/* One pass over the egs in a random order. Chunks are used again to fill the last minibatch. Adds
 * the objective seen along the way to `totals`. */
int trainer_train(struct trainer *trainer, const struct egs *egs, struct rates rates,
                  struct rng *rng, struct objective_totals *totals, struct error *err);
/* Brings the checkpoint up to date with the training so far. */
int trainer_save(struct trainer *trainer, struct error *err);

/* Sets the network's batch-norm moments from up to `frames_max` frames. Averaged or newly trained
 * weights need this before they can score frames. */
int trainer_measure_moments(struct trainer *trainer, const struct egs *egs, int32_t frames_max,
                            struct error *err);
/* Sets `totals` to the objective of every chunk, once, under the stored moments. */
int trainer_evaluate(struct trainer *trainer, const struct egs *egs,
                     struct objective_totals *totals, struct error *err);

#endif
