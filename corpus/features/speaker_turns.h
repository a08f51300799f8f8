/* Divides a long recording where its speaker or its channel changes, so that each part can be
 * normalised and adapted by itself. A change is where two full-covariance Gaussians of the cepstra
 * beat one by the Bayesian information criterion (Chen and Gopalakrishnan, 1998). */
#ifndef DROVER_CORPUS_FEATURES_SPEAKER_TURNS_H
#define DROVER_CORPUS_FEATURES_SPEAKER_TURNS_H

#include "corpus/features/features.h"

/* A turn has at least so many audible frames. A recording with fewer frames than the second number
 * is taken to be one speaker's. */
enum { TURN_FRAMES_MIN = 400, TURNS_RECORDING_FRAMES_MIN = 6000 };

/* A recording with no change has a count of 0. */
struct speaker_turns {
    int32_t count;
    const int32_t *ends; /* [count]; the frame after each */
    const float *cmvn;   /* [count]; the MFCC's and then the filterbank's, as in cmvn.h */
};

/* The turn that has a frame. The first and the last reach beyond the recording. */
int32_t speaker_turn_at(struct speaker_turns turns, int32_t frame);

/* Takes a recording's frames in order, in memory that grows with the turns alone. */
struct turn_finder;

struct turn_finder *turn_finder_new(int32_t cepstra, int32_t fbank_bins, enum cmvn_kind mfcc_cmvn);
void turn_finder_free(struct turn_finder *finder);
void turn_finder_add(struct turn_finder *finder, const float *mfcc, const float *fbank,
                     const uint8_t *loudness, int32_t frames);
/* The result lives until turn_finder_free(). */
struct speaker_turns turn_finder_finish(struct turn_finder *finder);

#endif
