/* Aligns a shard's pieces in batches on a GPU: both models' scores, Viterbi, and the boundaries'
 * posteriors. */
#ifndef DROVER_ACOUSTIC_BATCH_ALIGNER_H
#define DROVER_ACOUSTIC_BATCH_ALIGNER_H

#include "acoustic/batch.h"
#include "acoustic/scores.h"
#include "nnet/pass.h"

struct batch_aligner {
    const struct model *model;
    float path_scale, boundary_scale;
    struct batch batch;
    struct pass *pass; /* NULL for the GMM alone */
    struct combine_op combine;
};

/* Set the first three fields, and zero the rest. Close it after a failure too. The model is the
 * warm one. */
int batch_aligner_open(struct batch_aligner *a, struct backend *backend, struct pass **kept,
                       struct arena *arena, struct error *err, const struct shard *shard,
                       struct blend blend);
void batch_aligner_close(struct batch_aligner *a);

/* For pieces of words, in the shard's order. Sets `found`, good until the next call, or to NULL if
 * the piece is left to the CPU. */
int batch_aligner_find(struct batch_aligner *a, const struct utterance *u,
                       const struct piece *piece, struct alignment **found);
/* Fetches the phone posteriors [frames][phones] of the piece that was last found. */
int batch_aligner_posteriors(struct batch_aligner *a, float *posteriors);

#endif
