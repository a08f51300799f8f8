#include "corpus/features/cmvn.h"

#include <math.h>

#include "base/memory.h"

#define DECIBEL 0.23026F /* in natural-log units of energy */
/* With less range than this, the level does not tell speech from the rest. */
#define RANGE_MIN (10 * DECIBEL)
/* Digital silence would otherwise drag the threshold below the room's noise. */
#define RANGE_MAX (60 * DECIBEL)
#define AUDIBLE_SHARE 0.3F
#define LOUD_SHARE 0.55F
#define POOLED_FRAMES 50.0

/* The value that sorting would put at `rank`, by Hoare's selection. It reorders the values. */
static float order_statistic(float *values, int32_t count, int32_t rank)
{
    for (int32_t first = 0, last = count - 1; first < last;) {
        float pivot = values[rank];
        int32_t low = first;
        int32_t high = last;
        while (low <= high) {
            while (values[low] < pivot)
                low++;
            while (pivot < values[high])
                high--;
            if (low > high)
                break;
            float swapped = values[low];
            values[low++] = values[high];
            values[high--] = swapped;
        }
        first = high < rank ? low : first;
        last = rank < low ? high : last;
    }
    return values[rank];
}

void detect_speech(const float *log_energy, int32_t frames, uint8_t *loudness)
{
    if (frames == 0)
        return;
    float *levels = mem_copy(log_energy, (size_t)frames, sizeof *levels);
    float loud = order_statistic(levels, frames, frames - 1 - frames / 50);
    float quiet = order_statistic(levels, frames, frames / 50);
    float range = MIN(loud - quiet, RANGE_MAX);
    free(levels);
    for (int32_t t = 0; t < frames; t++) {
        float share = range >= RANGE_MIN ? 1 - (loud - log_energy[t]) / range : 0;
        loudness[t] = share > LOUD_SHARE ? LOUD : share > AUDIBLE_SHARE ? AUDIBLE : QUIET;
        /* A word may be too small a part of a recording to widen its range. */
        if (range < RANGE_MIN && log_energy[t] >= loud + RANGE_MIN)
            loudness[t] = LOUD;
    }
}

void cmvn_sums_add(double *sums, const float *features, int32_t frames, int32_t dim,
                   const uint8_t *loudness, bool audible)
{
    for (int32_t t = 0; t < frames; t++, features += dim) {
        if ((loudness[t] > QUIET) != audible)
            continue;
        sums[0] += 1;
        for (int32_t i = 0; i < dim; i++) {
            sums[1 + i] += features[i];
            sums[1 + dim + i] += (double)features[i] * features[i];
        }
    }
}

void cmvn_sums_add_kind(double *sums, const float *features, int32_t frames, int32_t dim,
                        const uint8_t *loudness, enum cmvn_kind kind)
{
    cmvn_sums_add(sums, features, frames, dim, loudness, true);
    if (kind != CMVN_AUDIBLE)
        cmvn_sums_add(sums, features, frames, dim, loudness, false);
    int32_t moments = kind == CMVN_NONE ? 0 : kind == CMVN_MEAN ? 1 : 2;
    for (int32_t i = moments * dim; i < 2 * dim; i++)
        sums[1 + i] = 0;
}

void cmvn_from_sums(const double *speaker, const double *pooled, int32_t dim, float *cmvn)
{
    double share = pooled[0] > 0 ? POOLED_FRAMES / pooled[0] : 0;
    double count = MAX(speaker[0] + share * pooled[0], 1);
    for (int32_t i = 0; i < dim; i++) {
        double mean = (speaker[1 + i] + share * pooled[1 + i]) / count;
        double variance =
            (speaker[1 + dim + i] + share * pooled[1 + dim + i]) / count - mean * mean;
        cmvn[i] = (float)mean;
        cmvn[dim + i] = variance > 1e-6 ? (float)(1 / sqrt(variance)) : 1;
    }
}
