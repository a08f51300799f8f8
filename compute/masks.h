/* Changes to a minibatch's input, drawn anew for each chunk at each step: a shift in time, and
 * masks over frames and over bands (SpecAugment; Park and others, Interspeech 2019). A masked value
 * becomes 0, which is the mean of normalised features. */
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
    int32_t first_band, bands;      /* the values of a frame that frequency masks may cover */
    const struct step_values *step; /* has the seed */
};

enum mask_draw { DRAW_SHIFT, DRAW_TIME, DRAW_FREQUENCY, MASK_DRAWS };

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

#endif
