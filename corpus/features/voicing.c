#include "corpus/features/voicing.h"

#include "base/memory.h"
#include "base/progress.h"
#include "compute/cpu/speech.h"
#include "corpus/features/cmvn.h"

#include <math.h>
#include <string.h>

#define HELD_SECONDS 0.3
#define WINDOW_SECONDS 0.025
#define STEADY_LOG_ENERGY 0.25F /* about a decibel */
enum { EDGE_FRAMES = 3 };
/* Pitch shows in the lowest harmonics, so samples are summed down to this rate, or to under twice
 * it, which PITCH_POINTS_MAX allows for. */
enum { DECIMATED_RATE = 4000, PITCH_MIN_HZ = 60, PITCH_MAX_HZ = 400, STRIDE = 2 };

struct pitch_test pitch_test_at(int32_t rate)
{
    int32_t factor = MAX(rate / DECIMATED_RATE, 1);
    return (struct pitch_test){factor, (int32_t)(WINDOW_SECONDS * rate / factor),
                               rate / factor / PITCH_MAX_HZ, rate / factor / PITCH_MIN_HZ};
}

bool pitch_is_present(const struct pitch_detector *detector, int32_t frame)
{
    if (detector->has_pitch)
        return detector->has_pitch[frame];
    struct audio_span whole = {(float *)detector->samples, .sample_count = (int64_t)detector->count,
                               .frame_count = detector->frames};
    return span_has_pitch(&whole, pitch_test_at(detector->rate), frame);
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
    double shift = (double)MAX(detector->count, 1U) / MAX(frames, 1);
    int32_t least = STRIDE * (int32_t)ceil(HELD_SECONDS * detector->rate / shift / STRIDE);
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
