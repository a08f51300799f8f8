#include "corpus/features/pause_edges.h"

#include "base/memory.h"

#include <math.h>

#define DECIBEL 0.23026F /* in natural-log units of energy */
/* A frame is as quiet as a pause in this lowest share of the range of levels within so long. */
#define QUIET_SHARE 0.3F
#define NEIGHBOURHOOD_SECONDS 0.5
/* A weak onset or decay is still the phone's own, so it keeps so much beyond its loud frames. */
#define MARGIN_SECONDS 0.02
#define PHONE_SECONDS_MIN 0.03
/* A burst rises so far above the closure in some band, and soon falls half the way back. */
#define BURST_RISE (15 * DECIBEL)
#define CLOSURE_SECONDS_MAX 0.35
#define BURST_SECONDS_MAX 0.2

/* Log energies. */
struct bands {
    float levels[EDGE_BANDS];
};

static struct bands bands_at(const struct edge_signal *s, int32_t frame)
{
    const float *mfcc = s->mfcc + (size_t)CLAMP(frame, 0, s->frames - 1) * (size_t)s->cepstra;
    struct bands bands = {0};
    for (int32_t c = 0; c < s->cepstra; c++) {
        for (int32_t b = 0; b < EDGE_BANDS; b++)
            bands.levels[b] += mfcc[c] * s->band_weights[c * EDGE_BANDS + b];
    }
    return bands;
}

/* By the mean of two frames, since single frames of noise dip well below its level. */
static void lower_floor(struct bands *floor, struct bands one, struct bands next)
{
    for (int32_t b = 0; b < EDGE_BANDS; b++)
        floor->levels[b] = MIN(floor->levels[b], (one.levels[b] + next.levels[b]) / 2);
}

static float rise_above(struct bands floor, struct bands bands)
{
    float rise = -INFINITY;
    for (int32_t b = 0; b < EDGE_BANDS; b++)
        rise = MAX(rise, bands.levels[b] - floor.levels[b]);
    return rise;
}

static int32_t frames_of(const struct edge_signal *s, double seconds)
{
    return (int32_t)lround(seconds / s->frame_seconds);
}

double pause_edge_trim(const struct edge_signal *signal, double edge, double far_edge)
{
    int32_t centre = (int32_t)lround(edge);
    int32_t reach = frames_of(signal, NEIGHBOURHOOD_SECONDS);
    struct bands before = bands_at(signal, centre - reach);
    struct bands floor = before;
    struct bands peak = before;
    for (int32_t t = centre - reach + 1; t < centre + reach; t++) {
        struct bands now = bands_at(signal, t);
        lower_floor(&floor, before, now);
        for (int32_t b = 0; b < EDGE_BANDS; b++)
            peak.levels[b] = MAX(peak.levels[b], now.levels[b]);
        before = now;
    }
    float quiet = QUIET_SHARE * rise_above(floor, peak);
    int32_t step = far_edge > edge ? 1 : -1;
    int32_t t = centre;
    while ((far_edge - t) * step > frames_of(signal, PHONE_SECONDS_MIN) &&
           rise_above(floor, bands_at(signal, step > 0 ? t : t - 1)) < quiet)
        t += step;
    t -= step * frames_of(signal, MARGIN_SECONDS);
    return (t - edge) * step > 0 ? t : edge;
}

double pause_edge_release(const struct edge_signal *signal, double start, double end,
                          double pause_end)
{
    int32_t first = (int32_t)lround(start);
    int32_t last = (int32_t)pause_end - 1;
    int32_t closure_end = MIN(first + frames_of(signal, CLOSURE_SECONDS_MAX), last);
    struct bands floor = bands_at(signal, first);
    int32_t burst = first + 1;
    for (; burst < closure_end && rise_above(floor, bands_at(signal, burst)) < BURST_RISE; burst++)
        lower_floor(&floor, bands_at(signal, burst - 1), bands_at(signal, burst));
    if (burst >= closure_end || burst < end)
        return end;
    float peak = 0;
    for (int32_t t = burst; t < MIN(burst + frames_of(signal, BURST_SECONDS_MAX), last); t++) {
        float rise = rise_above(floor, bands_at(signal, t));
        if (rise < peak / 2)
            return t;
        peak = MAX(peak, rise);
    }
    return end;
}
