/* The monophones' prior: what the built-in model expects (gmm/built_in.h), brought to the corpus's
 * voices and channel. It weighs as a few frames of each pdf, so it stands in for what a small
 * corpus lacks, and counts for nothing beside a large one. */
#ifndef DROVER_GMM_PRIOR_H
#define DROVER_GMM_PRIOR_H

#include "gmm/estimate.h"

/* The prior's weight in a pdf's mean and in its variance. */
#define PRIOR_MEAN_FRAMES 25.0
#define PRIOR_VARIANCE_FRAMES 60.0

/* Returns rows [pdf_count][gmm_width] as in a GMM's parameters, to release with free(). A pdf with
 * no prior has a weight of 0. */
float *prior_fit(const struct gmm *gmm, const struct hmm *hmm, const struct statistics *stats,
                 const float *expected);

#endif
