/* Speech detection, and the statistics of per-speaker mean and variance normalisation (CMVN), which
 * cmvn_apply() applies. */
#ifndef DROVER_CORPUS_FEATURES_CMVN_H
#define DROVER_CORPUS_FEATURES_CMVN_H

#include "compute/cpu/speech.h"
#include "corpus/features/features.h"

enum loudness { QUIET, AUDIBLE, LOUD, HELD /* see corpus/features/voicing.h */ };

/* Grades each frame against the recording's own range. It is a rough guess, good enough to seed the
 * models and to keep pauses out of a speaker's statistics. */
void detect_speech(const float *log_energy, int32_t frames, uint8_t *loudness);

/* sums: a count, then the sums [dim], then the sums of squares [dim]. */
static inline size_t cmvn_sums_length(int32_t dim)
{
    return 1 + 2 * (size_t)dim;
}

/* Adds the frames that are above QUIET, or else those that are not. */
void cmvn_sums_add(double *sums, const float *features, int32_t frames, int32_t dim,
                   const uint8_t *loudness, bool audible);

/* Adds the frames and the moments that a kind of CMVN uses. A moment that is left at 0 makes
 * cmvn_from_sums() leave the mean, or the variance, as it is. */
void cmvn_sums_add_kind(double *sums, const float *features, int32_t frames, int32_t dim,
                        const uint8_t *loudness, enum cmvn_kind kind);

/* cmvn: the mean [dim], then 1 / deviation [dim]. A speaker with few frames leans on `pooled`,
 * the sums of all speakers. */
void cmvn_from_sums(const double *speaker, const double *pooled, int32_t dim, float *cmvn);

#endif
