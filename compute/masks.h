/* Changes to a minibatch's input, drawn anew for each chunk at each step: a shift in time, a warp
 * and a filter over the bands, and masks over frames and over bands (SpecAugment; Park and others,
 * Interspeech 2019). A masked value becomes 0, which is the mean of normalised features. */
#ifndef DROVER_COMPUTE_MASKS_H
#define DROVER_COMPUTE_MASKS_H

#include "base/random.h"
#include "compute/backend.h"

/* So many masks, each of a width from 0 to width_max, anywhere within its range. */
struct mask_settings {
    int32_t count, width_max;
};

/* From int16 [chunks][frames][width] to the same. */
struct mask_op {
    int32_t chunks, frames, width;
    int32_t shifts; /* a chunk moves earlier by fewer frames than this; its last frame repeats */
    struct mask_settings time, frequency;
    int32_t first_band, bands; /* the values of a frame that frequency masks may cover */
    /* The most that those values move along the bands, in 1 / WARP_UNIT of a band, and the most
     * that is added to them. Both vary smoothly from band to band. */
    int32_t warp, filter;
    const struct step_values *step; /* has the seed */
};

enum mask_draw { DRAW_SHIFT, DRAW_TIME, DRAW_FREQUENCY, DRAW_WARP, DRAW_FILTER, MASK_DRAWS };
enum { WARP_UNIT = 256, WARP_PIECES = 3, FILTER_PIECES = 6 };

HOST_DEVICE static inline struct rng mask_rng(uint32_t seed, int32_t chunk, enum mask_draw draw)
{
    return rng_stream(seed, (uint64_t)chunk * MASK_DRAWS + draw);
}

/* The frame of the input that a frame of a chunk is taken from. */
HOST_DEVICE static inline int32_t mask_source(const struct mask_op *op, int32_t chunk,
                                              int32_t frame)
{
    struct rng rng = mask_rng(op->step->seed, chunk, DRAW_SHIFT);
    int32_t source = frame + rng_below(&rng, op->shifts);
    return source < op->frames ? source : op->frames - 1;
}

/* Whether a chunk's masks cover a frame, or with DRAW_FREQUENCY a value of each frame. */
HOST_DEVICE static inline bool mask_covers(const struct mask_op *op, int32_t chunk,
                                           enum mask_draw draw, int32_t index)
{
    struct rng rng = mask_rng(op->step->seed, chunk, draw);
    struct mask_settings masks = draw == DRAW_TIME ? op->time : op->frequency;
    int32_t range = draw == DRAW_TIME ? op->frames : op->bands;
    bool covers = false;
    for (int32_t i = 0; i < masks.count; i++) {
        int32_t width = rng_below(&rng, (masks.width_max < range ? masks.width_max : range) + 1);
        int32_t first =
            (draw == DRAW_TIME ? 0 : op->first_band) + rng_below(&rng, range - width + 1);
        covers |= index >= first && index < first + width;
    }
    return covers;
}

/* A line through pieces + 1 random points within the bound, spread evenly over the bands. */
HOST_DEVICE static inline int32_t random_curve(struct rng rng, int32_t bound, int32_t pieces,
                                               int32_t band, int32_t bands)
{
    rng.state += (uint64_t)(band * pieces / bands) * RNG_STRIDE;
    int32_t before = rng_below(&rng, 2 * bound + 1) - bound;
    int32_t after = rng_below(&rng, 2 * bound + 1) - bound;
    return before + (after - before) * (band * pieces % bands) / bands;
}

/* What becomes one value of each of a chunk's frames. */
struct band_source {
    int32_t index, next_share, added; /* the share is in 1 / WARP_UNIT */
};

HOST_DEVICE static inline struct band_source band_source_of(const struct mask_op *op, int32_t chunk,
                                                            int32_t index)
{
    struct band_source source = {index, 0, 0};
    int32_t band = index - op->first_band;
    if (band < 0 || band >= op->bands)
        return source;
    int32_t last = (op->bands - 1) * WARP_UNIT;
    int32_t place = band * WARP_UNIT + random_curve(mask_rng(op->step->seed, chunk, DRAW_WARP),
                                                    op->warp, WARP_PIECES, band, op->bands);
    place = place < 0 ? 0 : place > last ? last : place;
    source.index = op->first_band + place / WARP_UNIT;
    source.next_share = place % WARP_UNIT;
    source.added = random_curve(mask_rng(op->step->seed, chunk, DRAW_FILTER), op->filter,
                                FILTER_PIECES, band, op->bands);
    return source;
}

HOST_DEVICE static inline int16_t band_value(struct band_source source, const int16_t *frame)
{
    int32_t own = frame[source.index];
    int32_t next = frame[source.index + (source.next_share > 0)];
    int32_t value = own + (next - own) * source.next_share / WARP_UNIT + source.added;
    return (int16_t)(value < -INT16_MAX ? -INT16_MAX : value > INT16_MAX ? INT16_MAX : value);
}

#endif
