/* The mean and variance of an ordinary voice, as a prior for a speaker who says very little.
 *
 * One word's mean is that of its vowel, and its variance is far below a voice's, so CMVN alone
 * would take the vowel out of it and enlarge the pauses into noise. */
#ifndef DROVER_CORPUS_FEATURES_TYPICAL_SPEECH_H
#define DROVER_CORPUS_FEATURES_TYPICAL_SPEECH_H

#include "corpus/features/features.h"

/* Falls from 1 to 0 as the audible frames reach 500, and with it the prior's weight. It is 0 for
 * features that are not drover's own, or not normalised in its way. */
double typical_speech_scarcity(const struct feature_options *options, double frames);

/* Pulls a speaker's transforms (corpus/features/cmvn.h) towards the prior, but keeps the speaker's
 * level. They were made from so many audible frames. `options->fbank_bins` may be 0. */
void typical_speech_smooth(const struct feature_options *options, double frames, float *mfcc_cmvn,
                           float *fbank_cmvn);

#endif
