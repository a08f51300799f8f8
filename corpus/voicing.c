#include "corpus/voicing.h"

#include "base/memory.h"
#include "base/progress.h"
#include "compute/cpu/vector.h"
#include "corpus/normalise.h"

#include <stdlib.h>
#include <string.h>

#define HELD_SECONDS 0.3
#define WINDOW_SECONDS 0.025
#define CORRELATION_MIN 0.75
/* Pitch shows in the lowest harmonics, so samples are summed down to about this rate. */
enum { COARSE_RATE = 4000, PITCH_MIN_HZ = 60, PITCH_MAX_HZ = 400, STRIDE = 2 };

/* A higher pitch also repeats at a multiple of its period. A smooth signal is like itself at every
 * short lag, so the correlation must first have fallen to nothing. */
VECTORISED static bool has_pitch(const float *x, int32_t window, int32_t rate)
{
    float energy = vector_dot(x, x, (size_t)window);
    float shifted = energy;
    bool has_fallen = false;
    for (int32_t lag = 1; lag <= rate / PITCH_MIN_HZ; lag++) {
        shifted += x[window + lag - 1] * x[window + lag - 1] - x[lag - 1] * x[lag - 1];
        float product = 0;
#pragma omp simd reduction(+ : product)
        for (int32_t i = 0; i < window; i++)
            product += x[i] * x[i + lag];
        has_fallen |= product <= 0;
        if (has_fallen && lag >= rate / PITCH_MAX_HZ && product > 0 &&
            product * product > CORRELATION_MIN * CORRELATION_MIN * energy * shifted)
            return true;
    }
    return false;
}

static void coarsen(const float *samples, int32_t factor, int32_t count, float *out)
{
    float mean = 0;
    for (int32_t i = 0; i < count; i++) {
        out[i] = 0;
        for (int32_t at = 0; at < factor; at++)
            out[i] += *samples++;
        mean += out[i] / (float)count;
    }
    for (int32_t i = 0; i < count; i++)
        out[i] -= mean;
}

void mark_held(const float *samples, size_t count, int32_t rate, int32_t frames, uint8_t *loudness)
{
    int32_t factor = MAX(rate / COARSE_RATE, 1);
    int32_t window = (int32_t)(WINDOW_SECONDS * rate / factor);
    int32_t span = window + rate / factor / PITCH_MIN_HZ;
    size_t reach = (size_t)span * (size_t)factor;
    double shift = (double)count / MAX(frames, 1);
    float *coarse = mem_alloc((size_t)span, sizeof *coarse);
    for (int32_t t = 0, start = 0; start < frames; t += STRIDE) {
        size_t middle = (size_t)((t + 0.5) * shift);
        bool testable = t < frames && loudness[t] >= LOUD && middle >= reach / 2 &&
                        middle - reach / 2 + reach <= count;
        if (testable)
            coarsen(samples + middle - reach / 2, factor, span, coarse);
        if (testable && has_pitch(coarse, window, rate / factor))
            continue;
        if ((t - start) * shift >= HELD_SECONDS * rate)
            memset(loudness + start, HELD, (size_t)(MIN(t, frames) - start));
        start = t + STRIDE;
        progress_tick();
    }
    free(coarse);
}
