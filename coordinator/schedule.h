/* What "auto" means: sizes and training schedules, from the recipe and the amount of speech. */
#ifndef DROVER_COORDINATOR_SCHEDULE_H
#define DROVER_COORDINATOR_SCHEDULE_H

#include "coordinator/plan.h"

struct mono_pass {
    double acoustic_scale;
    int32_t gaussians; /* the target after this pass */
    bool with_noise;
};

struct mono_pass schedule_mono_pass(const struct plan *plan);

/* Egs are shuffled within groups of corpus shards. Group g is shards g, g + groups, ..., so it
 * spans the corpus; its chunks are dealt into `parts` egs shards. */
struct egs_layout {
    int32_t groups, parts;
    double held_out_share; /* of group 0 */
};

struct egs_layout schedule_egs(const struct plan *plan);

/* A new reference. */
json_t *schedule_layers(const struct plan *plan);
int32_t schedule_minibatch_chunks(const struct plan *plan);
int32_t schedule_nnet_iterations(const struct plan *plan);
/* `progress` runs from 0 to 1 over the training. */
double schedule_learning_rate(const struct plan *plan, double progress);

#endif
