/* One round of fMLLR for several groups of frames at once, with the sums taken on a GPU. */
#ifndef DROVER_GMM_AFFINE_BATCH_H
#define DROVER_GMM_AFFINE_BATCH_H

#include "compute/speech.h"
#include "compute/workspace.h"
#include "gmm/affine.h"

/* Start from {0}. */
struct affine_batch {
    const struct gmm *gmm;
    struct workspace space;
    struct adaptation_op op;
    VECTOR(float) points;
    VECTOR(int32_t) group_of, first_share;
    VECTOR(struct point_share) shares;
};

/* Leaves `space.block` NULL if the back end cannot do it. */
int affine_batch_open(struct affine_batch *batch, const struct gmm *gmm, struct backend *backend,
                      struct error *err);
void affine_batch_close(struct affine_batch *batch);

/* Groups count from 0, and are added in order. */
void affine_batch_add(struct affine_batch *batch, int32_t group,
                      const struct occupancies *occupancies, const float *features);
/* Improves the groups' maps, and empties the batch. Returns 1, having changed none, if there is no
 * room. */
int affine_batch_solve(struct affine_batch *batch, int32_t group_count, float *maps,
                       struct error *err);

#endif
