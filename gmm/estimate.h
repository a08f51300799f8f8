/* Training a GMM-HMM by expectation and maximisation. */
#ifndef DROVER_GMM_ESTIMATE_H
#define DROVER_GMM_ESTIMATE_H

#include "gmm/gmm.h"
#include "graph/hmm.h"

/* The sums that one pass over the data accumulates. Start from {0}. */
struct statistics {
    int32_t dim, gaussian_count, pdf_count;
    double *sums;              /* [gaussian_count][gmm_width]; weighted sums of expanded frames */
    struct pdf_counts *counts; /* [pdf_count] */
    double log_likelihood, frames;
};

void statistics_init(struct statistics *stats, const struct gmm *gmm);
void statistics_free(struct statistics *stats);
void statistics_write(const struct statistics *stats, struct buffer *out);
/* Adds stored statistics, which must be of the same shape. */
void statistics_add_stored(struct statistics *stats, struct reader *in);

/* Shares one expanded frame among a pdf's Gaussians. */
void statistics_add_frame(struct statistics *stats, const struct gmm *gmm, int32_t pdf,
                          const float *expanded, float weight);

/* Among monophones, silence's middle state. The states on either side of it lie beside speech. */
enum { PAUSE_PDF = 1 };

/* The first monophones: one Gaussian for each pdf, as `expected` (gmm/built_in.h). What that lacks
 * comes from the sums of expanded frames that are `quiet` for silence and `loud` for all else. */
void gmm_flat_start(struct gmm *gmm, const struct hmm *hmm, int32_t dim, const double *quiet,
                    const double *loud, const float *expected);

/* Re-estimates the Gaussians, drops starved ones, and splits others towards `target` in all.
 * `prior` is from gmm/prior.h, or NULL. */
void gmm_update(struct gmm *gmm, const struct hmm *hmm, const struct statistics *stats,
                const float *prior, int32_t target, uint64_t seed);

#endif
