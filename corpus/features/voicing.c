#include "corpus/features/voicing.h"

#include "base/memory.h"
#include "base/progress.h"
#include "compute/cpu/vector.h"
#include "corpus/features/cmvn.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define HELD_SECONDS 0.3
#define WINDOW_SECONDS 0.025
#define CORRELATION_MIN 0.75
#define STEADY_LOG_ENERGY 0.25F /* about a decibel */
enum { EDGE_FRAMES = 3 };
/* Pitch shows in the lowest harmonics, so samples are summed down to about this rate. */
enum { DECIMATED_RATE = 4000, PITCH_MIN_HZ = 60, PITCH_MAX_HZ = 400, STRIDE = 2 };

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

struct pitch_detector pitch_detector_open(const float *samples, size_t count, int32_t rate,
                                          int32_t frames)
{
    struct pitch_detector d = {samples,      count,
                               frames,       .factor = MAX(rate / DECIMATED_RATE, 1),
                               .rate = rate, .shift = (double)MAX(count, 1U) / MAX(frames, 1)};
    d.window = (int32_t)(WINDOW_SECONDS * rate / d.factor);
    d.span = d.window + rate / d.factor / PITCH_MIN_HZ;
    d.decimated = mem_alloc((size_t)d.span, sizeof *d.decimated);
    return d;
}

void pitch_detector_close(struct pitch_detector *detector)
{
    free(detector->decimated);
}

bool pitch_is_present(const struct pitch_detector *detector, int32_t frame)
{
    const struct pitch_detector *d = detector;
    size_t reach = (size_t)d->span * (size_t)d->factor;
    size_t middle = (size_t)((frame + 0.5) * d->shift);
    if (middle < reach / 2 || middle - reach / 2 + reach > d->count)
        return false;
    decimate(d->samples + middle - reach / 2, d->factor, d->span, d->decimated);
    return has_pitch(d->decimated, d->window, d->rate / d->factor);
}

void pitch_mark_voiced(const struct pitch_detector *detector, const float *log_energy,
                       uint8_t *loudness)
{
    bool moves = false;
    for (int32_t t = 0; t < detector->frames; t++) {
        if (loudness[t] != QUIET)
            return;
        bool is_inside = t >= EDGE_FRAMES && t < detector->frames - EDGE_FRAMES;
        moves |= is_inside &&
                 fabsf(log_energy[t] - log_energy[detector->frames / 2]) > STEADY_LOG_ENERGY;
    }
    for (int32_t t = 0; moves && t < detector->frames; t++, progress_tick())
        loudness[t] = pitch_is_present(detector, t) ? AUDIBLE : QUIET;
}

static bool is_voiced(const struct pitch_detector *d, const uint8_t *loudness, int32_t t)
{
    return t < d->frames && loudness[t] >= LOUD && pitch_is_present(d, t);
}

/* A run is tested from its far end, so that one unvoiced frame rules out all the starts before it.
 */
void pitch_mark_held(const struct pitch_detector *detector, uint8_t *loudness)
{
    int32_t frames = detector->frames;
    int32_t least =
        STRIDE * (int32_t)ceil(HELD_SECONDS * detector->rate / detector->shift / STRIDE);
    /* The frames from `start` up to `known` are voiced. */
    for (int32_t start = 0, known = 0; start < frames; progress_tick()) {
        int32_t end = start + least;
        int32_t t = end - STRIDE;
        while (t >= known && is_voiced(detector, loudness, t))
            t -= STRIDE;
        if (t >= known) {
            start = t + STRIDE;
            known = end;
            continue;
        }
        while (is_voiced(detector, loudness, end))
            end += STRIDE;
        memset(loudness + start, HELD, (size_t)(MIN(end, frames) - start));
        start = known = end + STRIDE;
    }
}
