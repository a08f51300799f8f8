/* What "auto" means for augmentation, and what the jobs are told of it. */
#ifndef DROVER_COORDINATOR_PLAN_AUGMENTATION_H
#define DROVER_COORDINATOR_PLAN_AUGMENTATION_H

#include "coordinator/plan/plan.h"

/* The copies of the corpus that egs are cut from; 1 with no augmentation. */
int32_t augment_copies(const struct plan *plan);
/* Whether the egs differ from the corpus at all. Their jobs then need its recordings. */
bool augment_is_on(const struct plan *plan);
void spec_set_augment(const struct plan *plan, json_t *spec, int32_t copy);

/* The changes to each chunk of a minibatch, which need no copies. */
struct masking {
    int32_t time_masks, frames_max;
    int32_t frequency_masks, bins_max;
    int32_t bins; /* the filterbank, which comes first in a network's input */
    double warp_bins, filter;
};

struct masking augment_masks(const struct plan *plan, int32_t chunk_frames);

#endif
