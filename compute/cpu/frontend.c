/* From MFCC to what the models see: CMVN, deltas, splicing, a projection and fMLLR. */
#include "compute/cpu/speech.h"
#include "compute/cpu/vector.h"

#include <string.h>

enum { BLOCK_FRAMES = 4096 };

/* The regression slope of `dim` columns, written to the `dim` columns after them. */
static void add_deltas(float *columns, int32_t frames, int32_t dim, size_t stride)
{
    for (int32_t t = 0; t < frames; t++) {
        float *restrict slope = columns + (size_t)t * stride + dim;
        for (int32_t i = 0; i < dim; i++)
            slope[i] = 0;
        for (int32_t step = 1; step <= DELTA_REACH; step++) {
            const float *after = columns + (size_t)MIN(t + step, frames - 1) * stride;
            const float *before = columns + (size_t)MAX(t - step, 0) * stride;
            for (int32_t i = 0; i < dim; i++)
                slope[i] += DELTA_WEIGHT * (float)step * (after[i] - before[i]);
        }
    }
}

void cmvn_apply(const float *features, int32_t frames, int32_t dim, const float *cmvn,
                int32_t orders, float *out)
{
    size_t stride = (size_t)orders * (size_t)dim;
    for (size_t t = 0; t < (size_t)frames; t++, features += dim) {
        for (int32_t i = 0; i < dim; i++)
            out[t * stride + (size_t)i] = (features[i] - cmvn[i]) * cmvn[dim + i];
    }
    for (int32_t order = 1; order < orders; order++)
        add_deltas(out + (size_t)(order - 1) * (size_t)dim, frames, dim, stride);
}

void affine_apply(const float *transform, int32_t dim, const float *features, int32_t frames,
                  float *out)
{
    float *square = mem_alloc((size_t)dim * (size_t)dim, sizeof *square);
    for (int32_t i = 0; i < dim; i++)
        memcpy(square + i * dim, transform + i * (dim + 1), (size_t)dim * sizeof *transform);
    vector_product_nt(frames, dim, dim, features, square, out);
    for (int32_t t = 0; t < frames; t++, out += dim) {
        for (int32_t i = 0; i < dim; i++)
            out[i] += transform[i * (dim + 1) + dim];
    }
    free(square);
}

static float *new_rows(int32_t count, size_t dim)
{
    return mem_resize(NULL, (size_t)count * dim, sizeof(float));
}

/* Fills `out` with the features of the span's frames from `first` on, before fMLLR. */
static void project(const struct frontend_op *op, const struct frontend_span *span, int32_t first,
                    int32_t frames, float *out)
{
    int32_t last = span->source_frames - 1;
    int32_t reach = op->splice_context + op->delta_order * DELTA_REACH;
    int32_t low = MAX(MIN(first, last) - reach, 0);
    int32_t count = MIN(MAX(first + frames - 1, 0) + reach, last) + 1 - low;
    size_t width = ((size_t)op->delta_order + 1) * (size_t)op->cepstra;
    size_t spliced_dim = (2 * (size_t)op->splice_context + 1) * width;
    float *normalised = new_rows(count, width);
    cmvn_apply(span->mfcc + (size_t)low * (size_t)op->cepstra, count, op->cepstra, span->mfcc_cmvn,
               op->delta_order + 1, normalised);
    float *spliced = op->projection ? new_rows(frames, spliced_dim) : NULL;
    float *next = spliced ? spliced : out;
    for (int32_t t = first; t < first + frames; t++) {
        int32_t centre = CLAMP(t, 0, last);
        int32_t end = centre + op->splice_context + 1;
        for (int32_t at = centre - op->splice_context, run = 1; at < end; at += run) {
            run = at >= 0 && at <= last ? MIN(end, last + 1) - at : 1;
            memcpy(next, normalised + (size_t)(CLAMP(at, 0, last) - low) * width,
                   (size_t)run * width * sizeof *next);
            next += (size_t)run * width;
        }
    }
    if (spliced)
        vector_product_nt(frames, op->dim, (int32_t)spliced_dim, spliced, op->projection, out);
    free(spliced);
    free(normalised);
}

VECTORISED static void fill_inputs(const struct frontend_op *op, const struct frontend_span *span)
{
    size_t width = (size_t)op->input_width;
    float *row = mem_alloc(width, sizeof *row);
    for (int32_t t = 0; t < span->frames; t++) {
        size_t source = (size_t)CLAMP(span->first + t, 0, span->source_frames - 1);
        cmvn_apply(span->fbank + source * (size_t)op->fbank_bins, 1, op->fbank_bins,
                   span->fbank_cmvn, 1, row);
        memcpy(row + op->fbank_bins, span->features + (size_t)t * (size_t)op->dim,
               (size_t)op->input_features * sizeof *row);
        int16_t *out = span->inputs + (size_t)t * width;
        for (size_t i = 0; i < width; i++)
            out[i] = (int16_t)rintf(CLAMP(row[i] * INPUT_SCALE, -32767.0F, 32767.0F));
    }
    free(row);
}

void cpu_frontend(struct backend *b, const struct frontend_op *op)
{
    (void)b;
    float *unadapted = new_rows(MIN(op->frames_max, BLOCK_FRAMES), (size_t)op->dim);
    for (const struct frontend_span *span = op->spans; span < op->spans + op->span_count; span++) {
        for (int32_t done = 0; done < span->frames; done += BLOCK_FRAMES) {
            int32_t frames = MIN(BLOCK_FRAMES, span->frames - done);
            float *out = span->features + (size_t)done * (size_t)op->dim;
            project(op, span, span->first + done, frames, span->fmllr_transform ? unadapted : out);
            if (span->fmllr_transform)
                affine_apply(span->fmllr_transform, op->dim, unadapted, frames, out);
        }
        if (span->inputs)
            fill_inputs(op, span);
    }
    free(unadapted);
}
