/* Log posteriors for the frames of many utterances.
 *
 * The utterances, each padded with its context, are joined into one stream, which is computed in
 * blocks of one size. Short utterances then fill a GPU, and memory does not grow with long ones. */
#ifndef DROVER_NNET_INFERENCE_H
#define DROVER_NNET_INFERENCE_H

#include "nnet/nnet.h"

struct scorer;

/* Borrows the network. */
struct scorer *scorer_new(struct backend *backend, const struct nnet *net, struct error *err);
void scorer_free(struct scorer *scorer);

/* Adds features [frames][net->inputs], and returns the position of their first frame. */
int64_t scorer_add(struct scorer *scorer, const float *features, int32_t frames);
/* One frame's log posteriors [net->classes], good until the next call; NULL on failure. Add all
 * utterances first, then ask for rising positions. */
const float *scorer_frame(struct scorer *scorer, int64_t position, struct error *err);

#endif
