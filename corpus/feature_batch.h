/* The features of several recordings at once, on a GPU. They are joined into one stream of frames,
 * and the few frames that span a joint are thrown away. */
#ifndef DROVER_CORPUS_FEATURE_BATCH_H
#define DROVER_CORPUS_FEATURE_BATCH_H

#include "compute/workspace.h"
#include "corpus/features.h"

/* Start from {0}. */
struct feature_batch {
    const struct extractor *extractor;
    struct workspace space;
    struct features_op op;
    VECTOR(float) samples, rows;
};

/* Leaves `space.block` NULL if the back end cannot do it. */
int feature_batch_open(struct feature_batch *batch, const struct extractor *extractor,
                       struct backend *backend, struct error *err);
void feature_batch_close(struct feature_batch *batch);

/* Dithers the samples in place, and returns the place of their first frame. */
size_t feature_batch_add(struct feature_batch *batch, float *samples, size_t count, uint64_t seed);
bool feature_batch_is_full(const struct feature_batch *batch);
/* Computes all that was added, and starts a new stream. */
int feature_batch_run(struct feature_batch *batch, struct error *err);
/* After that, the results of extractor_run(). */
void feature_batch_take(const struct feature_batch *batch, size_t place, int32_t frames,
                        float *mfcc, float *fbank, float *log_energy);

#endif
