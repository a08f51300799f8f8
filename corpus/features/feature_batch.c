#include "corpus/features/feature_batch.h"

#include "base/progress.h"

#include <string.h>

enum { SPACE_BYTES = 32 << 20, FULL_SAMPLES = 3 << 20, SLACK_BYTES = 4096 };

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
    batch->table_bytes = space->used;
    batch->op = op;
    arena_free(&arena);
    return status;
}

void feature_batch_close(struct feature_batch *batch)
{
    workspace_close(&batch->space);
    free(batch->pieces.items);
    free(batch->rows.items);
}

static size_t row_length(const struct features_op *op)
{
    return (size_t)op->cepstra + (size_t)op->fbank_bins + 1;
}

static int run_pieces(struct feature_batch *batch, struct error *err)
{
    struct workspace *space = &batch->space;
    struct features_op op = batch->op;
    size_t values = (size_t)op.frames * row_length(&op);
    size_t done = batch->frames_done * row_length(&op);
    op.piece_count = (int32_t)batch->pieces.count;
    op.pieces = workspace_put(space, batch->pieces.items, batch->pieces.count, sizeof *op.pieces);
    float *rows = workspace_take(space, values, sizeof *rows);
    space->backend->ops->speech->features(space->backend, &op, rows);
    space->used = batch->table_bytes;
    batch->frames_done += (size_t)op.frames;
    batch->pieces.count = 0;
    batch->op.frames = 0;
    vector_reserve(&batch->rows, done + values + 1);
    progress_tick();
    return workspace_get(space, batch->rows.items + done, rows, values * sizeof *rows, err);
}

/* How many frames another piece may have. Its samples reach a frame's length past both its ends. */
static size_t room_of(const struct feature_batch *batch)
{
    const struct features_op *op = &batch->op;
    size_t taken = batch->space.used + SLACK_BYTES +
                   (batch->pieces.count + 1) * sizeof(struct features_piece) +
                   ((size_t)op->frames * row_length(op) + 3 * (size_t)op->length) * sizeof(float);
    return (batch->space.bytes - MIN(taken, batch->space.bytes)) /
           (((size_t)op->shift + row_length(op)) * sizeof(float));
}

int feature_batch_add(struct feature_batch *batch, const float *samples, size_t count,
                      uint64_t seed, size_t *place, struct error *err)
{
    struct features_op *op = &batch->op;
    int64_t start = op->first_start;
    *place = batch->frames_done + (size_t)op->frames;
    for (size_t left = (size_t)extractor_frames(batch->extractor, count); left > 0;) {
        if (room_of(batch) == 0 && run_pieces(batch, err))
            return -1;
        int32_t frames = (int32_t)MIN(left, room_of(batch));
        int64_t next = start + (int64_t)frames * op->shift;
        int64_t first = MAX(start - op->length, 0);
        int64_t end = MIN(next + 2 * (int64_t)op->length, (int64_t)count);
        const float *sent =
            workspace_put(&batch->space, samples + first, (size_t)(end - first), sizeof *samples);
        vector_push(&batch->pieces,
                    (struct features_piece){sent, first, (int64_t)count, start, seed, op->frames});
        op->frames += frames;
        left -= (size_t)frames;
        start = next;
    }
    return 0;
}

bool feature_batch_is_full(const struct feature_batch *batch)
{
    return (batch->frames_done + (size_t)batch->op.frames) * (size_t)batch->op.shift >=
           FULL_SAMPLES;
}

int feature_batch_run(struct feature_batch *batch, struct error *err)
{
    int status = run_pieces(batch, err);
    batch->frames_done = 0;
    return status;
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
