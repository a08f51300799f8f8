/* Cuts utterances into chunks, and keeps those of one of several parts. Samplers with one seed walk
 * the same chunks and draw the same random numbers, so each chunk goes to exactly one of them. */
#ifndef DROVER_NNET_EGS_SAMPLER_H
#define DROVER_NNET_EGS_SAMPLER_H

#include "nnet/egs.h"

/* Set the first group and the builder's shape, and zero the rest. */
struct egs_sampler {
    int32_t part, parts; /* the part after the last is the held-out set */
    double held_out_share;
    struct rng rng;
    struct rng held_out_rng; /* apart, so that the held-out set does not depend on `parts` */
    int32_t *round;          /* room for [parts]; each part gets one chunk before any gets two */

    int64_t assigned;
    struct egs_builder builder;
};

/* `rows` is [frames][width]. A frame whose label is negative is not trained on. */
void egs_sampler_add(struct egs_sampler *sampler, const int16_t *rows, const int32_t *labels,
                     int32_t frames);
/* Writes the part's chunks in a random order. */
void egs_sampler_write(struct egs_sampler *sampler, struct buffer *out);

#endif
