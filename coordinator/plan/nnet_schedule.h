/* What "auto" means for the network: its size, its egs, and how its training is cut into
 * iterations.
 *
 * iteration: the unit of checkpoint and retry. It takes the next egs shards of an endless cycle,
 *            and deals them to the replicas. */
#ifndef DROVER_COORDINATOR_PLAN_NNET_SCHEDULE_H
#define DROVER_COORDINATOR_PLAN_NNET_SCHEDULE_H

#include "coordinator/plan/plan.h"

/* Egs are shuffled within groups of corpus shards. Group g is shards g, g + groups, ..., so it
 * spans the corpus; one job deals its chunks into `parts` egs shards. */
struct egs_layout {
    int32_t groups, parts;
    int32_t chunk_frames;
    int64_t shard_frames;  /* the mean, at which the training's progress counts each shard */
    double held_out_share; /* of group 0 */
};

/* The number of corpus shards, or else of blocks of imported frames. */
int32_t schedule_egs_sources(const struct plan *plan);
struct egs_layout schedule_egs(const struct plan *plan);
/* The network's inputs in each frame. */
double schedule_inputs(const struct plan *plan);
double schedule_egs_bytes_per_frame(const struct plan *plan);

/* The hidden layers, in the form of nnet.layers. A new reference. */
json_t *schedule_layers(const struct plan *plan);
int32_t schedule_replicas(const struct plan *plan);
/* Of each replica. */
int32_t schedule_minibatch_chunks(const struct plan *plan);
/* Between averagings through NCCL, or 0 if the present iteration has none. */
int32_t schedule_sync_minibatches(const struct plan *plan);
/* Whether the recipe leaves it to drover to use NCCL or not. */
bool schedule_nccl_is_optional(const struct plan *plan);
double schedule_block_momentum(const struct plan *plan);
/* The gain of nnet/spectral_update.h, and the minibatches from one such update to the next. */
double schedule_levelling(const struct plan *plan);
int32_t schedule_levelling_minibatches(const struct plan *plan);
double schedule_l2(const struct plan *plan);
bool schedule_uses_adam(const struct plan *plan);
double schedule_momentum(const struct plan *plan);
/* The least half-width of the range of the hidden layers' first weights. */
double schedule_weight_range(const struct plan *plan);

/* What suits a network of this size, as in the keys of those names. `spectral` is a multiple of the
 * usual warp and filter. All are 0 for cross-entropy. */
struct tier_augmentation {
    int32_t copies;
    double speed;
    int32_t time_masks, frequency_masks;
    double spectral;
};

struct tier_augmentation schedule_augmentation(const struct plan *plan);

/* `progress` runs from 0 to 1 over the training. */
double schedule_learning_rate(const struct plan *plan, double progress);
double schedule_dropout(const struct plan *plan, double progress);

/* Realignments divide the training into periods of equal length. */
int64_t schedule_periods(const struct plan *plan);

/* The iteration that follows those that are finished. */
struct nnet_iteration {
    int32_t replicas;
    int64_t first_shard, shards; /* in the cycle, and of all replicas together */
    int32_t left;                /* the iterations after it */
    double progress_before, progress_after;
    bool uses_store;      /* a job of its own averages the replicas */
    bool realigns_before; /* the labels are made again */
    bool will_score;      /* its network aligns or decodes */
    bool validates;
    int32_t snapshots; /* how many of the last networks to keep for combining; 0 for none */
    struct nnet_progress after;
};

struct nnet_iteration schedule_iteration(const struct plan *plan);
/* Of the whole training, if its settings stay as they are now. */
int32_t schedule_iterations(const struct plan *plan);

#endif
