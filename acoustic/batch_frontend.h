/* acoustic/frontend.h for a batch's members, with the results in its space. The GPU does it for a
 * model with a projection, and the CPU for any other. */
#ifndef DROVER_ACOUSTIC_BATCH_FRONTEND_H
#define DROVER_ACOUSTIC_BATCH_FRONTEND_H

#include "acoustic/batch.h"

/* Sends what lasts from batch to batch. */
void batch_frontend_open(struct batch *batch);
/* What a member takes of the space, beside the results. */
size_t batch_frontend_bytes(const struct batch *batch, const struct batch_member *m);
/* Fills the GMM's `features` [frames][dim], and the network's `stream`, in which each member's rows
 * have their context around them. Either may be NULL. Where the CPU does it, the members keep their
 * features. */
void batch_frontend_run(struct batch *batch, float *features, int16_t *stream);

#endif
