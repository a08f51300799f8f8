/* Trains and evaluates a network on egs, a minibatch at a time. A step allocates nothing, and
 * the next minibatch is copied to the back end while the last one is computed. */
#ifndef DROVER_NNET_TRAINER_H
#define DROVER_NNET_TRAINER_H

#include "compute/masks.h"
#include "nnet/objective.h"
#include "nnet/optimizer.h"

struct trainer;

struct trainer_options {
    const struct objective *objective;
    int32_t chunks, frames; /* of a minibatch, and of each chunk */
    struct optimizer_settings optimizer;
    /* Every so many minibatches, a step of this size the wrong way comes first (Wang and others,
     * Interspeech 2017). 0 for none. */
    float backstitch;
    int32_t backstitch_interval;
    int32_t shuffle_chunks;  /* the order is random within runs of so many; 0 for all */
    int32_t levelling_steps; /* between spectral updates */
    int32_t sync_steps;      /* between averagings over the back end's gang; 0 for no gang */
    /* Masks on the input of each training chunk. The frequency masks fall within `bands` values of
     * a frame, from `first_band`; 0 bands means all from there. */
    struct mask_settings time_masks, frequency_masks;
    int32_t first_band, bands;
    /* The most by which those values move along the bands, and the most that is added to them. */
    float warp, filter;
    /* For a network with a stride: each time, a chunk's outputs are computed at a random one of
     * the input frames that they stand for, in place of the first. */
    bool shifts_frames;
    bool drops_by_chunk; /* as in nnet/pass.h */
};

/* The learning rate and the dropout each move in a straight line. */
struct ramp {
    double first_rate, last_rate, first_dropout, last_dropout;
};

/* The part of a ramp between two shares of its length, at a lower rate for each divergence. */
struct ramp ramp_part(struct ramp whole, double from, double to, double divergences);

/* Egs for trainer_validate(), and its result. */
struct validation {
    struct egs *shards, held_out;
    size_t shard_count;
    struct objective_totals totals;
};

/* Borrows the network. The minibatch is halved until it fits the back end's memory. */
struct trainer *trainer_new(struct backend *backend, struct nnet *net,
                            const struct trainer_options *options, struct error *err);
/* The network on the back end. It needs pass_load() if the weights are changed on the host. */
struct pass *trainer_pass(const struct trainer *trainer);
/* Reserves the rest of what training needs, which the first step does otherwise. NULL on failure.
 */
struct optimizer *trainer_optimizer(struct trainer *trainer, struct error *err);
void trainer_free(struct trainer *trainer);

/* One pass over the egs in a random order, rounded to whole minibatches. Adds the first output's
 * objective to `totals`, which means waiting for the back end. With NULL there, that is left for a
 * later call. */
int trainer_train(struct trainer *trainer, const struct egs *egs, struct ramp ramp, struct rng *rng,
                  struct objective_totals *totals, struct error *err);
/* The same for a rank that has yet to join its gang. It is held before a step that would average,
 * and then leaves `rng` as it was: the same call to trainer_train() takes the rest of the steps. */
int trainer_train_unjoined(struct trainer *trainer, const struct egs *egs, struct ramp ramp,
                           struct rng *rng, struct objective_totals *totals, bool *is_held,
                           struct error *err);
/* Gives the steps since the last spectral update theirs, unless it `skips` that. */
void trainer_level(struct trainer *trainer, bool skips);
/* Goes on averaging until every rank has come here. All then have the same weights. */
int trainer_await_gang(struct trainer *trainer, struct error *err);
/* Brings the network on the host up to date with the training so far. */
int trainer_save(struct trainer *trainer, struct error *err);

/* Sets the batch-norm moments from about so many frames, spread over the shards, which averaged or
 * newly trained weights need, and then the totals of every held-out chunk. */
int trainer_validate(struct trainer *trainer, struct validation *v, int32_t moment_frames,
                     struct error *err);

#endif
