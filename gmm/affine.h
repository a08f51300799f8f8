/* Affine transforms of the features that make them likelier under a GMM: one for a speaker (fMLLR),
 * or one for the model, which carries its means along (MLLT). Both follow Gales, "Maximum
 * likelihood linear transformations for HMM-based speech recognition" (1998), and share their
 * statistics and solver.
 *
 * A transform is [dim][dim + 1], with the offset last. Row w_i is chosen to maximise
 *   frames log|det| + sum over i of (w_i . linear_i - w_i quadratic_i w_i / 2).
 * The back ends gather these sums; see compute/speech.h. */
#ifndef DROVER_GMM_AFFINE_H
#define DROVER_GMM_AFFINE_H

#include "gmm/gmm.h"

void affine_identity(float *transform, int32_t dim);
/* With few frames the transform stays near the identity. */
void affine_solve(const double *sums, int32_t dim, float *transform);
/* Applies an MLLT to the means, and to the projection [dim][columns] that makes the features. */
void affine_rotate_model(const float *transform, struct gmm *gmm, float *projection,
                         int32_t columns);

#endif
