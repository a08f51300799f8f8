/* From monophones to tied triphones. */
#ifndef DROVER_GMM_TYING_H
#define DROVER_GMM_TYING_H

#include "gmm/contexts.h"
#include "gmm/gmm.h"

struct tying {
    int32_t pdfs; /* at most, unless there are more roots */
    bool asks_place;
};

/* Grows the HMM's trees, always at the leaf that gains most. Fills projection [dim][sums->dim] by
 * LDA of the new pdfs, and gives each of them one Gaussian in that space. */
void tie_states(struct hmm *hmm, struct gmm *gmm, const struct tree_stats *sums, struct tying tying,
                int32_t dim, float *projection);

#endif
