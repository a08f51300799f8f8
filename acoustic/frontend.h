/* Applies a model's front end to an utterance. A frame comes out the same whichever frames are
 * asked for with it, and beyond the utterance's ends its edge frames repeat. */
#ifndef DROVER_ACOUSTIC_FRONTEND_H
#define DROVER_ACOUSTIC_FRONTEND_H

#include "acoustic/model.h"
#include "acoustic/shard.h"

/* Requests that a back end will serve in one operation. */
struct frontend_queue {
    const struct shard *shard;
    struct workspace *space;
    struct frontend_op op;
    const float *online_cmvn;
    VECTOR(struct frontend_span) spans; /* release with free(spans.items) */
};

/* Sends the projection. */
struct frontend_queue frontend_queue_start(const struct frontend *frontend, bool makes_inputs,
                                           const struct shard *shard, struct workspace *space);
/* At most what a request for so many frames takes of the workspace. */
size_t frontend_queue_bytes(const struct frontend_queue *q, int32_t frames);
/* `features` [frames][dim] and `inputs`, which may be NULL, are in the back end's memory. */
void frontend_queue_add(struct frontend_queue *q, const struct utterance *u, int32_t first,
                        int32_t frames, float *features, int16_t *inputs);
void frontend_queue_run(struct frontend_queue *q);

/* One request, on the CPU. Returns features [frames][dim], to release with free(). */
float *frontend_features(const struct frontend *frontend, const struct shard *shard,
                         const struct utterance *u, int32_t first, int32_t frames);
/* The same for the inputs of the model's network, present or to come, for all frames. */
int16_t *frontend_nnet_inputs(const struct model *model, const struct shard *shard,
                              const struct utterance *u);

#endif
