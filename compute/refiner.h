/* The boundary refiner: a small network that scores REFINER_TIMES candidate times around the one at
 * which the search put a boundary. The result is the median of the softmax of those scores.
 *
 * band:  the mean log energy over a fixed range of frequencies, in one frame. Between frames it is
 *        interpolated, so the network does not depend on the frames' shift.
 * step:  one of the times, REFINER_STEP_MS apart, at which the bands are read. A candidate lies
 *        halfway between two, and sees REFINER_TAPS of them.
 * side:  what a phone adds to the network's biases and output weights. A phone has one for the
 *        boundary at its end, and then one for that at its start.
 *
 * A step's inputs are its bands, less their means over all steps, and its distances from the
 * spectra of the two phones. So neither gain nor a microphone's response changes them. A candidate
 * also has its place: how far it is from the search's time, and how far into either phone. */
#ifndef DROVER_COMPUTE_REFINER_H
#define DROVER_COMPUTE_REFINER_H

#include "base/memory.h"
#include "compute/speech.h"

enum {
    REFINER_TIMES = 16,
    REFINER_TAPS = 6,
    REFINER_STEPS = REFINER_TIMES + REFINER_TAPS - 1,
    REFINER_BANDS = 10,
    REFINER_STEP_INPUTS = REFINER_BANDS + 2,
    REFINER_PLACE_INPUTS = 6,
    REFINER_INPUTS = REFINER_TAPS * REFINER_STEP_INPUTS + REFINER_PLACE_INPUTS,
    REFINER_FIRST = 32, /* the units of the two hidden layers */
    REFINER_SECOND = 16
};

#define REFINER_STEP_MS 7.0F
/* A longer phone counts as this long, so a held vowel is like any other. */
#define REFINER_PHONE_MS_MAX 120.0F
/* No band is read further from the boundary. */
#define REFINER_REACH_MS (0.7F * REFINER_PHONE_MS_MAX)

struct refiner_side {
    float first[REFINER_FIRST], second[REFINER_SECOND], output[REFINER_SECOND];
};

/* A refiner's weights are one block of floats: these, and then two sides for each phone. */
struct refiner_layers {
    float first[REFINER_FIRST][REFINER_INPUTS], second[REFINER_SECOND][REFINER_FIRST];
    struct refiner_side common;
};

static inline size_t refiner_length(int32_t phones)
{
    return (sizeof(struct refiner_layers) + 2 * (size_t)phones * sizeof(struct refiner_side)) /
           sizeof(float);
}

HOST_DEVICE static inline const struct refiner_side *refiner_sides(const float *weights)
{
    return (const struct refiner_side *)((const struct refiner_layers *)weights + 1);
}

struct boundary {
    int32_t row;         /* of the bands */
    float offset_ms;     /* from the middle of that row's frame */
    float lengths_ms[2]; /* of the phones before and after it; above 0 */
    int32_t phones[2];
};

struct refiner_op {
    const float *weights;
    const float *bands; /* [rows][REFINER_BANDS], with all rows in reach of a boundary */
    float frame_ms;
    int32_t count;
    const struct boundary *boundaries;
    float *shifts_ms; /* the result, [count] */
};

/* Steps and candidates count their times from the boundary. */
HOST_DEVICE static inline float refiner_step_ms(int32_t step)
{
    return ((float)step - (REFINER_STEPS - 1) / 2.0F) * REFINER_STEP_MS;
}

HOST_DEVICE static inline float refiner_candidate_ms(int32_t candidate)
{
    return ((float)candidate - (REFINER_TIMES - 1) / 2.0F) * REFINER_STEP_MS;
}

/* The bands at some time are those of `row`, moved by `share` of the way to the next row's. */
struct band_reading {
    const float *row;
    float share;
};

HOST_DEVICE static inline struct band_reading refiner_reading(const struct refiner_op *op,
                                                              const struct boundary *b, float ms)
{
    float frames = (b->offset_ms + ms) / op->frame_ms;
    float whole = floorf(frames);
    struct band_reading reading = {op->bands + (b->row + (int64_t)whole) * REFINER_BANDS,
                                   frames - whole};
    return reading;
}

HOST_DEVICE static inline float refiner_band(struct band_reading at, int32_t band)
{
    return at.row[band] + at.share * (at.row[REFINER_BANDS + band] - at.row[band]);
}

/* A phone's spectrum is the mean of so many readings in its middle. `side` is 0 or 1. */
enum { REFINER_PHONE_READINGS = 3 };

HOST_DEVICE static inline float refiner_phone_ms(const struct boundary *b, int32_t side,
                                                 int32_t reading)
{
    float length = b->lengths_ms[side];
    return (side ? 1.0F : -1.0F) * (0.3F + 0.2F * (float)reading) *
           MIN(length, REFINER_PHONE_MS_MAX);
}

/* The inputs are scaled to about 1, and digital silence is kept from swamping them. */
HOST_DEVICE static inline float refiner_band_input(float above_mean)
{
    return 0.5F * CLAMP(above_mean, -8.0F, 8.0F);
}

HOST_DEVICE static inline float refiner_distance_input(float squares)
{
    return sqrtf(MIN(squares / REFINER_BANDS, 144.0F)) - 1.5F;
}

HOST_DEVICE static inline float refiner_place_input(const struct boundary *b, int32_t input,
                                                    int32_t candidate)
{
    float ms = refiner_candidate_ms(candidate);
    float length = b->lengths_ms[input % 2];
    float into_phone = (input % 2 ? ms : -ms) / length;
    if (input < 2)
        return (input ? fabsf(ms) : ms) / 20;
    if (input < 4)
        return 2 * CLAMP(into_phone, 0.0F, 1.5F);
    return 2 * MIN(length / REFINER_PHONE_MS_MAX, 1.0F) - 1;
}

/* Added to a candidate's score. With it, weights of 0 leave a boundary where it is. */
HOST_DEVICE static inline float refiner_prior(int32_t candidate)
{
    return -0.06F * fabsf(refiner_candidate_ms(candidate));
}

/* Each candidate's probability is spread evenly over its step. */
HOST_DEVICE static inline float refiner_median_ms(const float probabilities[REFINER_TIMES])
{
    float left = 0.5F;
    int32_t at = 0;
    while (at + 1 < REFINER_TIMES && probabilities[at] < left)
        left -= probabilities[at++];
    return refiner_candidate_ms(at) + (left / probabilities[at] - 0.5F) * REFINER_STEP_MS;
}

#endif
