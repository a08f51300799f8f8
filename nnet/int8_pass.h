/* A network's forward pass on the CPU, with 8-bit products (compute/cpu/int8.h).
 *
 * Batch norm's mean is folded into the bias of the layer above, so a ReLU's zeros stay exact and
 * its values unsigned. A layer is computed only at the frames that the outputs depend on. */
#ifndef DROVER_NNET_INT8_PASS_H
#define DROVER_NNET_INT8_PASS_H

#include "nnet/nnet.h"

struct int8_pass;

/* For up to `outputs` frames at a time, `period` input frames apart; that is a multiple of the
 * network's subsampling. A longer period also interpolates (nnet/interpolation.h). Borrows the
 * network. NULL if this processor has no 8-bit products. */
struct int8_pass *int8_pass_new(const struct nnet *net, int32_t outputs, int32_t period);
void int8_pass_free(struct int8_pass *pass);
/* The network that it computes, whose context may be wider than that of the one given. */
const struct nnet *int8_pass_network(const struct int8_pass *pass);

/* From input [left + (outputs - 1) * period + 1 + right][width], as egs have it, to the first
 * output's logits [outputs][classes]. */
void int8_pass_run(struct int8_pass *pass, const int16_t *input, int32_t outputs, float *out);

#endif
