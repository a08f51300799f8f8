/* Makes a network cheap to compute at every `period`-th frame alone.
 *
 * A layer that reads frames between those would need the layers below it at all of them. Hidden
 * units change slowly, so it can read the linear interpolation of the two frames around instead.
 * That is again a TDNN layer, whose taps are multiples of the period. */
#ifndef DROVER_NNET_INTERPOLATION_H
#define DROVER_NNET_INTERPOLATION_H

#include "nnet/nnet.h"

/* A new network, whose context may be wider. NULL if a layer would have too many taps. */
struct nnet *nnet_interpolated(const struct nnet *net, int32_t period);

#endif
