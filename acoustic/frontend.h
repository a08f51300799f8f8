/* What the models see of an utterance. Each function returns frames [first, first + count), the
 * same however they are asked for. Release with free(). */
#ifndef DROVER_ACOUSTIC_FRONTEND_H
#define DROVER_ACOUSTIC_FRONTEND_H

#include "acoustic/model.h"
#include "acoustic/shard.h"

/* Normalised MFCC with deltas, as monophones take them. */
float *frontend_deltas(const struct shard *shard, const struct utterance *u, int32_t first,
                       int32_t count);
/* Normalised MFCC of neighbouring frames, side by side. */
float *frontend_spliced(const struct shard *shard, const struct utterance *u, int32_t first,
                        int32_t count);
/* For the model's GMM: deltas or a projection of the spliced frames, and then any fMLLR. */
float *frontend_gmm(const struct model *model, const struct shard *shard, const struct utterance *u,
                    int32_t first, int32_t count);
/* For its network: the filterbank, and then those. */
float *frontend_nnet(const struct model *model, const struct shard *shard,
                     const struct utterance *u, int32_t first, int32_t count);

#endif
