/* Cuts utterances into chunks, holds some out, and deals the rest at random into several parts. */
#ifndef DROVER_NNET_EGS_SAMPLER_H
#define DROVER_NNET_EGS_SAMPLER_H

#include "nnet/egs.h"

/* Set the first group and the training builder's shape, and zero the rest. */
struct egs_sampler {
    int32_t parts;
    double held_out_share;
    uint64_t held_out_seed; /* the same for all copies of a corpus */
    struct rng rng;

    struct egs_builder training, held_out;
    uint64_t utterances; /* so far */
    double speed;        /* of the last one */
    int32_t *order;      /* of the training chunks, once a part is written */
};

/* Starts an utterance. `speed` is that of a perturbed copy, or 0 for an original. */
void egs_sampler_begin(struct egs_sampler *sampler, double speed);
/* The builder that takes the utterance's chunk from this frame. Samplers that are given copies of
 * the same utterances hold out the same speech. */
struct egs_builder *egs_sampler_builder(struct egs_sampler *sampler, int32_t first);
/* Cuts the utterance for cross-entropy. `rows` is [frames][width]. A frame whose label is negative
 * is not trained on. */
void egs_sampler_add(struct egs_sampler *sampler, const int16_t *rows, const int32_t *labels,
                     int32_t frames);
/* These follow the last egs_sampler_add(). Parts differ by one chunk at most. */
void egs_sampler_write_part(struct egs_sampler *sampler, int32_t part, struct buffer *out);
void egs_sampler_write_held_out(struct egs_sampler *sampler, struct buffer *out);
void egs_sampler_free(struct egs_sampler *sampler);

#endif
