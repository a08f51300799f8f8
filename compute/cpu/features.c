/* MFCC and filterbank features, PANEL_COLUMNS frames at a time, one in each vector lane. */
#include "base/progress.h"
#include "compute/cpu/spectrum.h"
#include "compute/cpu/speech.h"

#include <float.h>
#include <string.h>

struct analyser {
    const struct features_op *op;
    struct spectrum_plan fft;
    float *raw, *frames[PANEL_COLUMNS];
    panel_row *power, *mel, *cepstra;
};

VECTORISED static void dither(const struct audio_span *span, float scale)
{
    float *samples = span->samples;
    uint64_t seed = span->seed;
    for (int64_t first = span->first_sample, i = 0, count = span->end_sample - first; i < count;
         i++)
        samples[i] += scale * dither_noise(seed, (uint64_t)(first + i));
}

/* Fills `raw` with frame t. */
static void cut(struct analyser *x, const struct audio_span *span, int32_t t)
{
    int64_t count = span->sample_count;
    for (int64_t i = 0; i < x->op->length;) {
        int64_t at = span->start + (int64_t)t * x->op->shift + i;
        int64_t run = at >= 0 && at < count ? MIN(count - at, x->op->length - i) : 1;
        memcpy(x->raw + i, span->samples + (mirrored_sample(at, count) - span->first_sample),
               (size_t)run * sizeof(float));
        i += run;
    }
}

static float floored_log(float value)
{
    return logf(MAX(value, FLT_EPSILON));
}

/* Removes the mean from `raw`, and fills `frame`. */
VECTORISED static void shape_frame(struct analyser *x, float *restrict frame)
{
    float *restrict raw = x->raw;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t i = 0; i < x->op->length; i++)
        sum += raw[i];
    float mean = sum / (float)x->op->length;
    for (int32_t i = 0; i < x->op->length; i++)
        raw[i] -= mean;
    frame[0] = (1 - PRE_EMPHASIS) * raw[0] * x->op->window[0];
    for (int32_t i = 1; i < x->op->length; i++)
        frame[i] = (raw[i] - PRE_EMPHASIS * raw[i - 1]) * x->op->window[i];
}

/* Fills `mel` with log energies. */
VECTORISED static void apply_bank(struct analyser *x, const struct mel_triangle *bank, int32_t bins)
{
    for (int32_t bin = 0; bin < bins; bin++) {
        panel_row sums = {0};
        for (int32_t at = 0; at < bank[bin].count; at++) {
            const float *power = x->power[bank[bin].first + at];
#pragma omp simd
            for (int32_t i = 0; i < PANEL_COLUMNS; i++)
                sums[i] += x->op->weights[bank[bin].weights_at + at] * power[i];
        }
        memcpy(x->mel[bin], sums, sizeof sums);
    }
    vector_log((float *)x->mel, FLT_EPSILON, (size_t)bins * PANEL_COLUMNS);
}

static void take_columns(panel_row *rows, int32_t dim, int32_t frames, float *out)
{
    for (int32_t t = 0; t < frames; t++) {
        for (int32_t i = 0; i < dim; i++)
            *out++ = rows[i][t];
    }
}

static void analyse_panel(struct analyser *x, const struct audio_span *span, int32_t first,
                          struct feature_rows out)
{
    const struct features_op *op = x->op;
    int32_t frames = MIN(PANEL_COLUMNS, span->frames - first);
    size_t row = (size_t)span->first_row + (size_t)first;
    panel_row raw_energy = {0};
    for (int32_t t = 0; t < frames; t++) {
        cut(x, span, first + t);
        shape_frame(x, x->frames[t]);
        if (op->use_energy)
            raw_energy[t] = floored_log(vector_dot(x->raw, x->raw, (size_t)op->length));
        out.log_energy[row + (size_t)t] =
            floored_log(vector_dot(x->frames[t], x->frames[t], (size_t)op->length));
    }
    spectrum_power(&x->fft, (const float *const *)x->frames, x->power);
    apply_bank(x, op->triangles + op->mfcc_bins, op->fbank_bins);
    take_columns(x->mel, op->fbank_bins, frames, out.fbank + row * (size_t)op->fbank_bins);
    apply_bank(x, op->triangles, op->mfcc_bins);
    vector_product_panel((size_t)op->cepstra, (size_t)op->mfcc_bins, op->dct, (float *)x->mel,
                         (float *)x->cepstra);
    if (op->use_energy)
        memcpy(x->cepstra[0], raw_energy, sizeof raw_energy);
    take_columns(x->cepstra, op->cepstra, frames, out.mfcc + row * (size_t)op->cepstra);
    progress_tick();
}

void cpu_features(struct backend *b, const struct features_op *op, struct feature_rows out)
{
    (void)b;
    struct arena arena = {0};
    struct analyser x = {op,
                         spectrum_plan_new(op->padded, &arena),
                         arena_new(&arena, float, op->length),
                         .power = vector_new_panel((size_t)op->padded / 2, &arena),
                         .mel =
                             vector_new_panel((size_t)MAX(op->mfcc_bins, op->fbank_bins), &arena),
                         .cepstra = vector_new_panel((size_t)op->cepstra, &arena)};
    /* The gap keeps the frames from sharing the cache's sets. */
    for (int32_t t = 0; t < PANEL_COLUMNS; t++)
        x.frames[t] = arena_new(&arena, float, op->padded + PANEL_COLUMNS);
    for (const struct audio_span *span = op->spans; span < op->spans + op->span_count; span++) {
        for (int32_t t = 0; out.has_pitch && t < span->frames; t++)
            out.has_pitch[span->first_row + t] = span_has_pitch(span, op->pitch, t);
        if (op->dither_scale > 0)
            dither(span, op->dither_scale);
        for (int32_t first = 0; first < span->frames; first += PANEL_COLUMNS)
            analyse_panel(&x, span, first, out);
    }
    arena_free(&arena);
}
