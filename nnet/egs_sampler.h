/* Cuts utterances into chunks, holds some out, and deals the rest at random into several parts. */
#ifndef DROVER_NNET_EGS_SAMPLER_H
#define DROVER_NNET_EGS_SAMPLER_H

#include "nnet/egs.h"

/* Set the first group and the training builder's shape, and zero the rest. */
struct egs_sampler {
    int32_t parts;
    double held_out_share;
    struct rng rng;

    struct egs_builder training, held_out;
    int32_t *order; /* of the training chunks, once a part is written */
};

/* `rows` is [frames][width]. A frame whose label is negative is not trained on. */
void egs_sampler_add(struct egs_sampler *sampler, const int16_t *rows, const int32_t *labels,
                     int32_t frames);
/* These follow the last egs_sampler_add(). Parts differ by one chunk at most. */
void egs_sampler_write_part(struct egs_sampler *sampler, int32_t part, struct buffer *out);
void egs_sampler_write_held_out(struct egs_sampler *sampler, struct buffer *out);
void egs_sampler_free(struct egs_sampler *sampler);

#endif
