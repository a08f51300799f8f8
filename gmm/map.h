/* Maximum a posteriori (MAP) adaptation of a GMM-HMM (Gauvain and Lee, 1994). Each Gaussian is
 * estimated from its new frames together with `prior_frames` frames of its present self, so one
 * that sees little speech stays as it was, and one that sees much is trained anew. */
#ifndef DROVER_GMM_MAP_H
#define DROVER_GMM_MAP_H

#include "gmm/estimate.h"

/* Moves the weights, means and variances, and the HMM's loops and priors. */
void gmm_map_update(struct gmm *gmm, struct hmm *hmm, const struct statistics *stats,
                    double prior_frames);

#endif
