/* Kaldi's online mean normalisation, with its default settings, as apply-cmvn-online and Vosk have
 * it. A frame loses the mean of the last ONLINE_CMVN_WINDOW frames, itself among them. Until there
 * are so many, up to ONLINE_CMVN_GLOBAL_FRAMES of the training set's mean are counted too. */
#ifndef DROVER_CORPUS_FEATURES_ONLINE_CMVN_H
#define DROVER_CORPUS_FEATURES_ONLINE_CMVN_H

#include <stdint.h>

enum { ONLINE_CMVN_WINDOW = 600, ONLINE_CMVN_GLOBAL_FRAMES = 200 };

/* Fills out [count][dim] with a recording's frames from `first` on. `features` starts at frame 0.
 */
void online_cmvn_apply(const float *features, int32_t first, int32_t count, int32_t dim,
                       const float *global_mean, float *out);

#endif
