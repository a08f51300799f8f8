/* Whether frames have a pitch, by autocorrelation. */
#include "compute/cpu/speech.h"
#include "compute/cpu/vector.h"

#include <string.h>

VECTORISED static bool repeats(const float *x, struct pitch_test test)
{
    int32_t window = test.window;
    float energy = vector_dot(x, x, (size_t)window);
    float shifted = energy;
    bool has_fallen = false;
    for (int32_t lag = 1; lag <= test.lag_max; lag++) {
        shifted += x[window + lag - 1] * x[window + lag - 1] - x[lag - 1] * x[lag - 1];
        float product = 0;
#pragma omp simd reduction(+ : product)
        for (int32_t i = 0; i < window; i++)
            product += x[i] * x[i + lag];
        has_fallen |= product <= 0;
        if (has_fallen && lag >= test.lag_min && pitch_correlates(product, energy, shifted))
            return true;
    }
    return false;
}

static void decimate(const float *restrict samples, int32_t factor, int32_t count,
                     float *restrict out)
{
    memset(out, 0, (size_t)count * sizeof *out);
    for (int32_t at = 0; at < factor; at++) {
        for (int32_t i = 0; i < count; i++)
            out[i] += samples[i * factor + at];
    }
    float mean = 0;
    for (int32_t i = 0; i < count; i++)
        mean += out[i] / (float)count;
    for (int32_t i = 0; i < count; i++)
        out[i] -= mean;
}

bool span_has_pitch(const struct audio_span *span, struct pitch_test test, int32_t frame)
{
    int64_t first = pitch_first_sample(span, test, frame);
    if (first < 0 || first + pitch_reach(test) > span->sample_count)
        return false;
    float decimated[PITCH_POINTS_MAX];
    decimate(span->samples + (first - span->first_sample), test.factor, test.window + test.lag_max,
             decimated);
    return repeats(decimated, test);
}
