/* Mixtures of diagonal Gaussians, one for each pdf.
 *
 * A frame x is scored in its expanded form [1, x, x^2], in which a Gaussian's weighted log density
 * is a dot product. A whole utterance is then one matrix product, and the sums that training needs
 * are sums of expanded frames. */
#ifndef DROVER_GMM_GMM_H
#define DROVER_GMM_GMM_H

#include "base/buffer.h"

enum { MIXTURE_MAX = 128 };

/* Start from {0}. */
struct gmm {
    int32_t dim, pdf_count;
    int32_t *first;    /* [pdf_count + 1]; a pdf's Gaussians */
    float *parameters; /* [Gaussians][gmm_width]: weight, mean [dim], variance [dim] */
    float *linear;     /* [Gaussians][gmm_width]: what multiplies an expanded frame */
};

static inline size_t gmm_width(int32_t dim)
{
    return 1 + 2 * (size_t)dim;
}

static inline int32_t gmm_size(const struct gmm *gmm)
{
    return gmm->first[gmm->pdf_count];
}

/* Takes over `first` and `parameters`, and derives the rest. */
void gmm_init(struct gmm *gmm, int32_t dim, int32_t pdf_count, int32_t *first, float *parameters);
void gmm_free(struct gmm *gmm);

void gmm_expand(const float *features, int32_t frames, int32_t dim, float *expanded);
/* Fills scores [frames][count] with the log likelihoods of the listed pdfs. */
void gmm_score(const struct gmm *gmm, const float *features, int32_t frames, const int32_t *pdfs,
               int32_t count, float *scores);

/* Fills `shares` with the posteriors of a pdf's Gaussians for an expanded frame, and returns the
 * frame's log likelihood. */
float gmm_shares(const struct gmm *gmm, int32_t pdf, const float *expanded,
                 float shares[MIXTURE_MAX]);

void gmm_write(const struct gmm *gmm, struct buffer *out);
void gmm_read(struct gmm *gmm, struct reader *in);

#endif
