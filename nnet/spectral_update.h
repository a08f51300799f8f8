/* Flattens the spectrum of the change that an iteration made to each layer's weights.
 *
 * Most of such a change lies in a few directions, which training settles within a few steps and
 * block momentum then overshoots. The many others are learnt slowly, and by N replicas no faster
 * than by one. So the change's small singular values are multiplied by a gain, and none is left
 * above the root of that gain times their former root mean square. Muon (Jordan and others, 2024)
 * does the like to every step; once an iteration, it costs little. */
#ifndef DROVER_NNET_SPECTRAL_UPDATE_H
#define DROVER_NNET_SPECTRAL_UPDATE_H

#include "nnet/pass.h"

/* `net` is the network of `pass`, whose purpose is PASS_TRAIN, and `before` has its shape. The work
 * is done in the pass's memory, so it needs pass_load() afterwards. `gain` is above 1. */
void spectral_update(struct pass *pass, struct nnet *net, const struct nnet *before, float gain);

#endif
