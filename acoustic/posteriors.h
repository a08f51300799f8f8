/* Forward-backward over a shard's pieces, for training and adapting: in batches on a GPU, and
 * otherwise one by one. */
#ifndef DROVER_ACOUSTIC_POSTERIORS_H
#define DROVER_ACOUSTIC_POSTERIORS_H

#include "acoustic/batch.h"
#include "gmm/occupancy.h"

struct expectations {
    float scale;
    struct batch batch;
    VECTOR(float) features; /* of the batch, if the GPU made them */
};

/* `gmm` scores the frames; the model gives all else. Close it after a failure too. */
int expectations_open(struct expectations *e, struct backend *backend, struct error *err,
                      const struct model *model, const struct gmm *gmm, const struct shard *shard,
                      bool takes_plain_graphs, float scale);
void expectations_close(struct expectations *e);

/* For pieces of words, in the shard's order. Returns the piece's features for the caller to free,
 * or NULL. `counts` may be NULL. */
float *expectations_find(struct expectations *e, const struct utterance *u,
                         const struct piece *piece, struct occupancies *out,
                         struct pdf_counts *counts);

#endif
