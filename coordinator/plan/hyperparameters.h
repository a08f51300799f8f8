/* What "auto" means: sizes and training schedules, from the recipe and the amount of speech. */
#ifndef DROVER_COORDINATOR_PLAN_HYPERPARAMETERS_H
#define DROVER_COORDINATOR_PLAN_HYPERPARAMETERS_H

#include "coordinator/plan/plan.h"

/* The present iteration of a GMM stage. */
struct gmm_pass_settings {
    double acoustic_scale;
    int32_t gaussians;    /* the number to grow to in this pass */
    bool plain;           /* searches graphs with no noise, skips or fillers */
    bool keeps_alignment; /* takes the monophones' alignment, with no search */
    bool estimates_mllt;
    bool adapted;          /* takes its features through fMLLR */
    bool refreshes_inputs; /* first cuts long recordings (mono) or adapts (sat) again */
};

/* The monophone pass that is the first to split Gaussians. Transcripts are screened before it. */
int32_t hyper_screening_pass(const struct plan *plan);
struct gmm_pass_settings hyper_mono_pass(const struct plan *plan);
struct gmm_pass_settings hyper_tri_pass(const struct plan *plan);
struct gmm_pass_settings hyper_sat_pass(const struct plan *plan);
/* Whether there is speech enough for more than monophones. */
bool hyper_affords_triphones(const struct plan *plan);
int32_t hyper_tri_states(const struct plan *plan);

/* "gmm", "nnet" or "combined", for a run that trains. */
const char *hyper_final_scorer(const struct plan *plan);
double hyper_skip_probability(const struct plan *plan);

/* Egs are shuffled within groups of corpus shards. Group g is shards g, g + groups, ..., so it
 * spans the corpus; its chunks are dealt into `parts` egs shards. */
struct egs_layout {
    int32_t groups, parts;
    double held_out_share; /* of group 0 */
};

/* The number of corpus shards, or else of blocks of imported frames. */
int32_t hyper_egs_sources(const struct plan *plan);
struct egs_layout hyper_egs(const struct plan *plan);

/* The frames in each egs shard, roughly. */
double hyper_egs_frames(const struct plan *plan);
/* The hidden layers, in the form of nnet.layers. A new reference. */
json_t *hyper_layers(const struct plan *plan);
int32_t hyper_minibatch_chunks(const struct plan *plan);
int32_t hyper_nnet_iterations(const struct plan *plan);
/* The first egs shard that a replica takes in the present iteration, counted on through the epochs.
 */
int64_t hyper_first_shard(const struct plan *plan, int32_t replica);
/* The share of the training that is done when the present iteration starts, and when it ends. */
double hyper_progress_before(const struct plan *plan);
double hyper_progress_after(const struct plan *plan);
/* Whether the labels are made again before the present iteration, and after it. */
bool hyper_realigns_before(const struct plan *plan);
bool hyper_realigns_after(const struct plan *plan);
struct nnet_progress hyper_after_iteration(const struct plan *plan);
bool hyper_uses_adam(const struct plan *plan);
/* `progress` runs from 0 to 1 over the training. */
double hyper_learning_rate(const struct plan *plan, double progress);
/* The least half-width of the range of the hidden layers' initial weights. */
double hyper_weight_range(const struct plan *plan);
double hyper_momentum(const struct plan *plan);
double hyper_block_momentum(const struct plan *plan);
/* The gain of nnet/spectral_update.h, or 1 for none. */
double hyper_levelling(const struct plan *plan);
double hyper_dropout(const struct plan *plan, double progress);
/* How many of the last iterations' networks the final one may be the mean of. */
int32_t hyper_combined(const struct plan *plan);

/* Whether CPU slots should borrow a GPU for features, scores and searches. */
bool hyper_batches(const struct plan *plan);

#endif
