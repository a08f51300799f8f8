/* Scores all pdfs at a fraction of the cost. Each is first scored by one Gaussian with the moments
 * of its mixture, and the mixture itself only around the frames where that comes within a beam of
 * the best. */
#ifndef DROVER_GMM_SHORTLIST_H
#define DROVER_GMM_SHORTLIST_H

#include "gmm/gmm.h"

/* Sets `coarse` to those Gaussians. */
void shortlist_coarsen(struct gmm *coarse, const struct gmm *gmm);

/* Fills scores [frames][pdf_count]. The first `exact_pdfs` are always scored in full. */
void shortlist_score(const struct gmm *gmm, const struct gmm *coarse, int32_t exact_pdfs,
                     float beam, const float *features, int32_t frames, float *scores);

#endif
