/* A network as a raw nnet3 model in text form, which Kaldi's programs run. */
#ifndef DROVER_EXCHANGE_NNET3_H
#define DROVER_EXCHANGE_NNET3_H

#include "nnet/nnet.h"

/* The model takes rows as they were before `transform`: their mean [inputs], then 1 / deviation
 * [inputs]. It puts out log posteriors. */
void nnet3_write(const struct nnet *net, const float *transform, struct buffer *out);

#endif
