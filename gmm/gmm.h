/* Mixtures of diagonal Gaussians, one for each pdf.
 *
 * A frame x is scored in its expanded form [1, x, x^2], in which a Gaussian's weighted log density
 * is a dot product. A whole utterance is then one matrix product, and the sums that training needs
 * are sums of expanded frames. The struct is in compute/speech.h, and the back ends score it. */
#ifndef DROVER_GMM_GMM_H
#define DROVER_GMM_GMM_H

#include "base/buffer.h"
#include "compute/cpu/speech.h"
#include "compute/workspace.h"

static inline int32_t gmm_size(const struct gmm *gmm)
{
    return gmm->first[gmm->pdf_count];
}

/* Takes over `first` and `parameters`, and derives the rest. */
void gmm_init(struct gmm *gmm, int32_t dim, int32_t pdf_count, int32_t *first, float *parameters);
void gmm_free(struct gmm *gmm);

/* Gives each pdf one Gaussian, with the moments of its mixture. */
void gmm_coarsen(struct gmm *coarse, const struct gmm *gmm);

/* A copy for a back end's operations, and the room that it takes of the workspace. */
struct gmm gmm_send(const struct gmm *gmm, struct workspace *space);
size_t gmm_bytes(const struct gmm *gmm);

void gmm_write(const struct gmm *gmm, struct buffer *out);
void gmm_read(struct gmm *gmm, struct reader *in);

#endif
