/* Log posteriors for the frames of many utterances.
 *
 * The utterances, each padded with its context, are joined into one stream, which is computed in
 * blocks of one size. Short utterances then fill a GPU, and memory does not grow with long ones. */
#ifndef DROVER_NNET_INFERENCE_H
#define DROVER_NNET_INFERENCE_H

#include "nnet/nnet.h"

struct inference;

/* Borrows the network. */
struct inference *inference_new(struct backend *backend, const struct nnet *net, struct error *err);
void inference_free(struct inference *inference);

/* Adds features [frames][net->inputs], and returns the position of their first output. */
int64_t inference_add(struct inference *inference, const float *features, int32_t frames);
/* One output frame's log posteriors [net->classes], good until the next call; NULL on failure. Add
 * all utterances first, then ask for rising positions. */
const float *inference_frame(struct inference *inference, int64_t position, struct error *err);

#endif
