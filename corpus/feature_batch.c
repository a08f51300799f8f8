#include "corpus/feature_batch.h"

#include "base/progress.h"

#include <string.h>

enum { SPACE_BYTES = 32 << 20, FULL_SAMPLES = 3 << 20 };

int feature_batch_open(struct feature_batch *batch, const struct extractor *extractor,
                       struct backend *backend, struct error *err)
{
    struct arena arena = {0};
    int32_t weight_count = 0;
    struct features_op op = extractor_describe(extractor, &arena, &weight_count);
    struct workspace *space = &batch->space;
    int status = backend->ops->speech && op.padded <= SPEECH_SPECTRUM_MAX
                     ? workspace_open(space, backend, SPACE_BYTES, err)
                     : 0;
    if (space->block) {
        op.window = workspace_put(space, op.window, (size_t)op.length, sizeof(float));
        op.dct =
            workspace_put(space, op.dct, (size_t)op.cepstra * (size_t)op.mfcc_bins, sizeof(float));
        op.weights = workspace_put(space, op.weights, (size_t)weight_count, sizeof(float));
        op.triangles =
            workspace_put(space, op.triangles, (size_t)op.mfcc_bins + (size_t)op.fbank_bins,
                          sizeof *op.triangles);
    }
    batch->extractor = extractor;
    batch->op = op;
    arena_free(&arena);
    return status;
}

void feature_batch_close(struct feature_batch *batch)
{
    workspace_close(&batch->space);
    free(batch->samples.items);
    free(batch->rows.items);
}

static size_t row_length(const struct features_op *op)
{
    return (size_t)op->cepstra + (size_t)op->fbank_bins + 1;
}

/* The shifts that a frame reaches past its own. */
static size_t overhang(const struct features_op *op)
{
    return (size_t)((op->length - 1) / op->shift);
}

size_t feature_batch_add(struct feature_batch *batch, float *samples, size_t count, uint64_t seed)
{
    size_t shift = (size_t)batch->op.shift;
    size_t frames = (size_t)extractor_frames(batch->extractor, count);
    size_t start = batch->samples.count;
    batch->samples.count += frames ? (frames + overhang(&batch->op)) * shift : 0;
    vector_reserve(&batch->samples, batch->samples.count + 1);
    extractor_unroll(batch->extractor, samples, count, seed, batch->samples.count - start,
                     batch->samples.items + start);
    return start / shift;
}

bool feature_batch_is_full(const struct feature_batch *batch)
{
    return batch->samples.count >= FULL_SAMPLES;
}

int feature_batch_run(struct feature_batch *batch, struct error *err)
{
    struct features_op op = batch->op;
    struct workspace *space = &batch->space;
    size_t shift = (size_t)op.shift;
    size_t width = row_length(&op);
    size_t frames = batch->samples.count ? batch->samples.count / shift - overhang(&op) : 0;
    size_t tables = space->used;
    size_t most = (space->bytes - tables) / 8 * 7 / sizeof(float) / (shift + width);
    vector_reserve(&batch->rows, frames * width + 1);
    batch->samples.count = 0;
    for (size_t first = 0; first < frames; first += most, progress_tick()) {
        size_t count = MIN(most, frames - first);
        op.frames = (int32_t)count;
        const float *samples = workspace_put(space, batch->samples.items + first * shift,
                                             (count + overhang(&op)) * shift, sizeof(float));
        float *rows = workspace_take(space, count * width, sizeof(float));
        space->backend->ops->speech->features(space->backend, &op, samples, rows);
        space->used = tables;
        if (workspace_get(space, batch->rows.items + first * width, rows,
                          count * width * sizeof(float), err))
            return -1;
    }
    return 0;
}

void feature_batch_take(const struct feature_batch *batch, size_t place, int32_t frames,
                        float *mfcc, float *fbank, float *log_energy)
{
    size_t cepstra = (size_t)batch->op.cepstra;
    size_t bins = (size_t)batch->op.fbank_bins;
    for (size_t t = 0; t < (size_t)frames; t++) {
        const float *row = batch->rows.items + (place + t) * row_length(&batch->op);
        memcpy(mfcc + t * cepstra, row, cepstra * sizeof *row);
        memcpy(fbank + t * bins, row + cepstra, bins * sizeof *row);
        log_energy[t] = row[cepstra + bins];
    }
}
