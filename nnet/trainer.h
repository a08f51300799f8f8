/* Trains and evaluates a checkpoint on egs, a minibatch at a time. A step allocates nothing, and
 * the next minibatch is copied to the back end while the last one is computed. */
#ifndef DROVER_NNET_TRAINER_H
#define DROVER_NNET_TRAINER_H

#include "nnet/egs.h"
#include "nnet/optimizer.h"

struct trainer;

struct training {
    int32_t chunks, frames; /* of a minibatch, and of each chunk */
    struct optimizer_settings optimizer;
    /* Every so many minibatches, a step of this size the wrong way comes first (Wang and others,
     * Interspeech 2017). 0 for none. */
    float backstitch;
    int32_t backstitch_interval;
    int32_t shuffle_chunks; /* the order is random within runs of so many; 0 for all */
    int32_t sync_steps;     /* between averagings over the back end's gang; 0 for no gang */
};

/* Both move in a straight line over the steps of one call. */
struct rates {
    double first, last;
    double first_dropout, last_dropout;
};

/* Borrows the checkpoint. The minibatch is halved until it fits the back end's memory. */
struct trainer *trainer_new(struct backend *backend, struct checkpoint *checkpoint,
                            const struct training *training, struct error *err);
int32_t trainer_chunks(const struct trainer *trainer);
/* Reserves the rest of what training needs, which the first step does otherwise. */
int trainer_reserve(struct trainer *trainer, struct error *err);
void trainer_free(struct trainer *trainer);

/* One pass over the egs in a random order. Chunks are used again to fill the last minibatch. Adds
 * the objective seen along the way to `totals`, which means waiting for the back end. With NULL
 * there, that is left for a later call. */
int trainer_train(struct trainer *trainer, const struct egs *egs, struct rates rates,
                  struct rng *rng, struct objective_totals *totals, struct error *err);
/* Brings the checkpoint up to date with the training so far. In a gang, it first goes on averaging
 * until every rank has come here. */
int trainer_save(struct trainer *trainer, struct error *err);

/* Takes up the parameters that the checkpoint's network has now. */
void trainer_reload(struct trainer *trainer);
/* Levels the network's change since `before`, which has its shape; see nnet/spectral_update.h. */
int trainer_level(struct trainer *trainer, const struct nnet *before, float gain,
                  struct error *err);
/* Sets the network's batch-norm moments from up to `frames_max` frames. Averaged or newly trained
 * weights need this before they can score frames. */
int trainer_measure_moments(struct trainer *trainer, const struct egs *shards, size_t shard_count,
                            int32_t frames_max, struct error *err);
/* Sets `totals` to the objective of every chunk, once, under the stored moments. */
int trainer_evaluate(struct trainer *trainer, const struct egs *egs,
                     struct objective_totals *totals, struct error *err);

#endif
