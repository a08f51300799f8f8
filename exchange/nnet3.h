/* A network as an nnet3 model, which Kaldi's programs run. */
#ifndef DROVER_EXCHANGE_NNET3_H
#define DROVER_EXCHANGE_NNET3_H

#include "exchange/kaldi_stream.h"
#include "nnet/nnet.h"

/* The model takes rows as they were before `transform`: their mean [inputs], then 1 / deviation
 * [inputs]. It is a raw model in text form, and puts out log posteriors. */
void nnet3_write(const struct nnet *net, const float *transform, struct buffer *out);
/* The same network as the part of a final.mdl that follows the transition model. As in Kaldi's
 * chain models, it has no softmax and no priors. `scale` multiplies its output. Its rows start with
 * `unused_inputs` values that it does not read. */
void nnet3_write_chain(const struct nnet *net, const float *transform, int32_t unused_inputs,
                       float scale, struct kaldi_stream s);

#endif
