/* Where a word ends beside a pause, by the signal alone. An HMM errs there by far more than between
 * phones, since a stop's closure and the last of a decay fit a phone and a pause equally well.
 * Times count frames. */
#ifndef DROVER_CORPUS_FEATURES_PAUSE_EDGES_H
#define DROVER_CORPUS_FEATURES_PAUSE_EDGES_H

#include <stdint.h>

enum { EDGE_BANDS = 5 };

struct edge_signal {
    const float *mfcc; /* [frames][cepstra], not normalised */
    int32_t frames, cepstra;
    const float *band_weights; /* features_band_weights() for EDGE_BANDS */
    double frame_seconds;
};

/* A phone lies between `edge`, where it meets a pause, and `far_edge`. Returns its new edge,
 * without the frames there that are as quiet as the pause in every band. */
double pause_edge_trim(const struct edge_signal *signal, double edge, double far_edge);

/* A stop lies from `start` to `end`, and a pause from there to `pause_end`. If the stop has no
 * burst and the pause soon has one, returns the end of that; otherwise `end`. */
double pause_edge_release(const struct edge_signal *signal, double start, double end,
                          double pause_end);

#endif
