/* Affine maps of the features that make them likelier under a GMM: one for a speaker (fMLLR), or
 * one for the model, which carries its means along (MLLT). Both follow Gales, "Maximum likelihood
 * linear transformations for HMM-based speech recognition" (1998), and share their statistics and
 * solver.
 *
 * A map is [dim][dim + 1], with the offset last. Row w_i is chosen to maximise
 *   frames log|det| + sum over i of (w_i . linear_i - w_i quadratic_i w_i / 2). */
#ifndef DROVER_GMM_AFFINE_H
#define DROVER_GMM_AFFINE_H

#include "gmm/gmm.h"
#include "gmm/occupancy.h"

enum affine_kind { AFFINE_FMLLR, AFFINE_MLLT };

/* A frame counts for a Gaussian from this weight on. */
#define AFFINE_SHARE_MIN 0.02F

struct affine_sums;

static inline size_t affine_size(int32_t dim)
{
    return (size_t)dim * ((size_t)dim + 1);
}

struct affine_sums *affine_sums_new(enum affine_kind kind, int32_t dim);
void affine_sums_free(struct affine_sums *sums);
/* `seen` is the features as the GMM scores them now, and `raw` those that the map is for. */
void affine_sums_add(struct affine_sums *sums, const struct gmm *gmm,
                     const struct occupancies *occupancies, const float *seen, const float *raw);
/* Adds what a GPU has summed for one group; see adaptation_row_length(). */
void affine_sums_add_rows(struct affine_sums *sums, const float *rows);
void affine_sums_write(struct affine_sums *sums, struct buffer *out);
void affine_sums_add_stored(struct affine_sums *sums, struct reader *in);

void affine_identity(float *map, int32_t dim);
/* With few frames the map stays near the identity. */
void affine_solve(struct affine_sums *sums, float *map);
void affine_apply(const float *map, int32_t dim, const float *features, int32_t frames, float *out);
/* Applies an MLLT to the means, and to the projection [dim][columns] that makes the features. */
void affine_rotate_model(const float *map, struct gmm *gmm, float *projection, int32_t columns);

#endif
