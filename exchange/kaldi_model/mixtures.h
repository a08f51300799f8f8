/* Mixtures that are put together one Gaussian at a time, in the form of gmm/gmm.h. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_MIXTURES_H
#define DROVER_EXCHANGE_KALDI_MODEL_MIXTURES_H

#include "gmm/gmm.h"

enum { MIXTURES_GAUSSIANS_MAX = 1 << 20 };

/* Start from {0}, and set `dim`. */
struct mixtures {
    int32_t dim;
    VECTOR(int32_t) ends;     /* of each mixture that is closed, in Gaussians */
    VECTOR(float) parameters; /* [Gaussians][gmm_width] */
};

void mixtures_free(struct mixtures *mixtures);

static inline int32_t mixtures_first(const struct mixtures *mixtures, int32_t pdf)
{
    return pdf > 0 ? mixtures->ends.items[pdf - 1] : 0;
}

static inline int32_t mixtures_size(const struct mixtures *mixtures, int32_t pdf)
{
    return mixtures->ends.items[pdf] - mixtures_first(mixtures, pdf);
}

/* Adds a Gaussian to the open mixture, for the caller to fill. */
float *mixtures_extend(struct mixtures *mixtures);
/* Adds all those of another's mixture, whose weights come to `weight`. */
void mixtures_add(struct mixtures *mixtures, const struct mixtures *source, int32_t pdf,
                  double weight);
/* Makes the open mixture's weights sum to 1. Beyond its heaviest `size_max` Gaussians, each is
 * merged with the nearest of those. */
void mixtures_close(struct mixtures *mixtures, int32_t size_max);
/* Leaves the mixtures empty. */
void mixtures_move_to(struct mixtures *mixtures, struct gmm *gmm);

#endif
