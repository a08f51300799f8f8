/* Flattens the spectrum of the change that some dozens of steps made to each layer's weights.
 *
 * Most of such a change lies in a few directions, which training settles within a few steps. The
 * many others are learnt slowly. So the change's small singular values are multiplied by a gain,
 * and none is left above the root of that gain times their former root mean square. Muon (Jordan
 * and others, 2024) does the like to every step; done rarely, it costs little. */
#ifndef DROVER_NNET_SPECTRAL_UPDATE_H
#define DROVER_NNET_SPECTRAL_UPDATE_H

#include "nnet/pass.h"

/* For a pass whose purpose is PASS_TRAIN, between steps. `before` has its earlier parameters, in
 * the back end's memory, and receives the new ones. `gain` is above 1. */
void spectral_update(struct pass *pass, float *before, float gain);

#endif
