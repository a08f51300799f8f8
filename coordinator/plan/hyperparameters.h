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

/* At least 1, and few enough for any count that follows from it to fit its type. */
double hyper_training_frames(const struct plan *plan);

/* The monophone pass that is the first to split Gaussians. Transcripts are screened before it. */
int32_t hyper_screening_pass(const struct plan *plan);
struct gmm_pass_settings hyper_mono_pass(const struct plan *plan);
struct gmm_pass_settings hyper_tri_pass(const struct plan *plan);
struct gmm_pass_settings hyper_sat_pass(const struct plan *plan);
/* Whether there is speech enough for more than monophones. */
bool hyper_affords_triphones(const struct plan *plan);
/* The frames on each side that the LDA takes. */
int32_t hyper_splice_context(const struct plan *plan);
int32_t hyper_tri_states(const struct plan *plan);

/* "gmm", "nnet" or "combined", for a run that trains. */
const char *hyper_final_scorer(const struct plan *plan);
double hyper_skip_probability(const struct plan *plan);

/* Whether CPU slots should borrow a GPU for features, scores and searches. */
bool hyper_batches(const struct plan *plan);
/* The same, or a guess while the corpus is being checked. */
bool hyper_may_batch(const struct plan *plan);

#endif
