/* The features of several recordings at once, on a GPU. */
#ifndef DROVER_CORPUS_FEATURES_FEATURE_BATCH_H
#define DROVER_CORPUS_FEATURES_FEATURE_BATCH_H

#include "compute/workspace.h"
#include "corpus/features/features.h"

/* Start from {0}. */
struct feature_batch {
    const struct extractor *extractor;
    struct workspace space;
    size_t table_bytes;
    struct features_op op;
    VECTOR(struct features_piece) pieces; /* whose samples are in the space */
    size_t frames_done;                   /* of this batch; `op` counts those of the pieces */
    VECTOR(float) rows;
};

/* Leaves `space.block` NULL if the back end cannot do it. */
int feature_batch_open(struct feature_batch *batch, const struct extractor *extractor,
                       struct backend *backend, struct error *err);
void feature_batch_close(struct feature_batch *batch);

/* Sets `place` to that of the first frame. Dither is added on the GPU, and not to `samples`. */
int feature_batch_add(struct feature_batch *batch, const float *samples, size_t count,
                      uint64_t seed, size_t *place, struct error *err);
bool feature_batch_is_full(const struct feature_batch *batch);
/* Computes all that was added, and starts a new batch. */
int feature_batch_run(struct feature_batch *batch, struct error *err);
/* After that and before the next is added to, the results of extractor_run(). */
void feature_batch_take(const struct feature_batch *batch, size_t place, int32_t frames,
                        float *mfcc, float *fbank, float *log_energy);

#endif
