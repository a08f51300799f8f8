/* Which pdfs account for each frame of an utterance: the expectation of all training. */
#ifndef DROVER_GMM_OCCUPANCY_H
#define DROVER_GMM_OCCUPANCY_H

#include "graph/alignment.h"

/*  Start from {0}; release with free(shares.items). */
struct occupancies {
    VECTOR(struct pdf_share) shares;
};

/* Both replace `out`, and add to counts [pdf_count] unless that is NULL. */

/* From forward-backward. An utterance that is too short has no shares. */
void occupancies_pool(struct occupancies *out, const struct trellis *trellis,
                      const struct posteriors *posteriors, struct pdf_counts *counts);
/* By following an alignment that monophones made. */
void occupancies_follow(struct occupancies *out, const struct hmm *hmm,
                        const struct alignment *alignment, struct pdf_counts *counts);

#endif
