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

static void coarsen(const float *restrict samples, int32_t factor, int32_t count,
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

struct listener listener_open(const float *samples, size_t count, int32_t rate, int32_t frames)
{
    struct listener l = {samples,      count,
                         frames,       .factor = MAX(rate / COARSE_RATE, 1),
                         .rate = rate, .shift = (double)MAX(count, 1U) / MAX(frames, 1)};
    l.window = (int32_t)(WINDOW_SECONDS * rate / l.factor);
    l.span = l.window + rate / l.factor / PITCH_MIN_HZ;
    l.coarse = mem_alloc((size_t)l.span, sizeof *l.coarse);
    return l;
}

void listener_close(struct listener *listener)
{
    free(listener->coarse);
}

bool listener_hears_pitch(const struct listener *listener, int32_t frame)
{
    const struct listener *l = listener;
    size_t reach = (size_t)l->span * (size_t)l->factor;
    size_t middle = (size_t)((frame + 0.5) * l->shift);
    if (middle < reach / 2 || middle - reach / 2 + reach > l->count)
        return false;
    coarsen(l->samples + middle - reach / 2, l->factor, l->span, l->coarse);
    return has_pitch(l->coarse, l->window, l->rate / l->factor);
}

void listener_mark_voiced(const struct listener *listener, const float *log_energy,
                          uint8_t *loudness)
{
    bool moves = false;
    for (int32_t t = 0; t < listener->frames; t++) {
        if (loudness[t] != QUIET)
            return;
        bool is_inside = t >= EDGE_FRAMES && t < listener->frames - EDGE_FRAMES;
        moves |= is_inside &&
                 fabsf(log_energy[t] - log_energy[listener->frames / 2]) > STEADY_LOG_ENERGY;
    }
    for (int32_t t = 0; moves && t < listener->frames; t++, progress_tick())
        loudness[t] = listener_hears_pitch(listener, t) ? AUDIBLE : QUIET;
}

static bool is_voiced(const struct listener *l, const uint8_t *loudness, int32_t t)
{
    return t < l->frames && loudness[t] >= LOUD && listener_hears_pitch(l, t);
}

/* A run is tested from its far end, so that one unvoiced frame rules out all the starts before it.
 */
void listener_mark_held(const struct listener *listener, uint8_t *loudness)
{
    int32_t frames = listener->frames;
    int32_t least =
        STRIDE * (int32_t)ceil(HELD_SECONDS * listener->rate / listener->shift / STRIDE);
    /* The frames from `start` up to `known` are voiced. */
    for (int32_t start = 0, known = 0; start < frames; progress_tick()) {
        int32_t end = start + least;
        int32_t t = end - STRIDE;
        while (t >= known && is_voiced(listener, loudness, t))
            t -= STRIDE;
        if (t >= known) {
            start = t + STRIDE;
            known = end;
            continue;
        }
        while (is_voiced(listener, loudness, end))
            end += STRIDE;
        memset(loudness + start, HELD, (size_t)(MIN(end, frames) - start));
        start = known = end + STRIDE;
    }
}
