#include "corpus/features/features.h"

#include <float.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/random.h"
#include "compute/cpu/spectrum.h"
#include "compute/cpu/vector.h"

#define PRE_EMPHASIS 0.97F
#define LIFTER 22.0

struct triangle {
    int32_t first, count; /* spectrum bins */
    float *weights;
};

struct extractor {
    struct feature_options options;
    struct arena arena;
    int32_t shift, length, padded; /* in samples */
    struct spectrum_plan fft;
    struct triangle *mfcc_bank, *fbank_bank;
    float *window, *dct; /* [length], [cepstra][mfcc_bins] */
    float *raw, *frame;
    panel_row *power, *mel, *cepstra; /* a column for each of several frames */
};

static double mel_of(double hz)
{
    return 1127 * log(1 + hz / 700);
}

/* NULL if a triangle catches no bin of the spectrum. */
static struct triangle *make_bank(struct extractor *x, int32_t bins, double high_hz)
{
    struct triangle *bank = arena_new(&x->arena, struct triangle, bins);
    double low = mel_of(x->options.low_hz);
    double step = (mel_of(high_hz) - low) / (bins + 1);
    for (int32_t bin = 0; bin < bins; bin++) {
        struct triangle *triangle = &bank[bin];
        triangle->weights = arena_new(&x->arena, float, x->padded / 2);
        for (int32_t i = 0; i < x->padded / 2; i++) {
            double mel = mel_of((double)i * x->options.sample_rate / x->padded);
            double weight = 1 - fabs(mel - (low + (bin + 1) * step)) / step;
            if (weight <= 0)
                continue;
            triangle->first = triangle->count ? triangle->first : i;
            triangle->weights[triangle->count++] = (float)weight;
        }
        if (triangle->count == 0)
            return NULL;
    }
    return bank;
}

static double lifter_of(int32_t cepstrum)
{
    return 1 + LIFTER / 2 * sin(M_PI * cepstrum / LIFTER);
}

static void make_tables(struct extractor *x)
{
    int32_t bins = x->options.mfcc_bins;
    x->window = arena_new(&x->arena, float, x->length);
    for (int32_t i = 0; i < x->length; i++)
        x->window[i] = (float)pow(0.5 - 0.5 * cos(2 * M_PI * i / (x->length - 1)), 0.85);
    x->dct = arena_new(&x->arena, float, x->options.cepstra *bins);
    for (int32_t c = 0; c < x->options.cepstra; c++) {
        double scale = sqrt((c ? 2.0 : 1.0) / bins) * lifter_of(c);
        for (int32_t bin = 0; bin < bins; bin++)
            x->dct[c * bins + bin] = (float)(scale * cos(M_PI / bins * (bin + 0.5) * c));
    }
    x->fft = spectrum_plan_new(x->padded, &x->arena);
    x->raw = arena_new(&x->arena, float, x->length);
    x->frame = arena_new(&x->arena, float, x->padded);
    x->power = arena_new(&x->arena, panel_row, x->padded / 2);
    x->mel = arena_new(&x->arena, panel_row, MAX(bins, x->options.fbank_bins));
    x->cepstra = arena_new(&x->arena, panel_row, x->options.cepstra + PANEL_ROWS);
}

static int configure(struct extractor *x, struct error *err)
{
    const struct feature_options *o = &x->options;
    double nyquist = o->sample_rate / 2.0;
    double high_hz = o->high_hz > 0 ? o->high_hz : nyquist + o->high_hz;
    x->shift = (int32_t)(o->sample_rate * o->frame_shift_ms / 1000);
    x->length = (int32_t)(o->sample_rate * o->frame_length_ms / 1000);
    for (x->padded = 2; x->padded < x->length;)
        x->padded *= 2;
    if (x->shift < 1 || x->length < MAX(x->shift, 2))
        return fail(err, FAULT_INPUT,
                    "features.frame_length_ms must be at least features.frame_shift_ms");
    if (o->cepstra > o->mfcc_bins)
        return fail(err, FAULT_INPUT, "features.cepstra must be at most features.mfcc_bins");
    if (o->low_hz >= high_hz || high_hz > nyquist)
        return fail(err, FAULT_INPUT,
                    "features.low_hz and features.high_hz must rise and lie within 0 to %g Hz",
                    nyquist);
    x->mfcc_bank = make_bank(x, o->mfcc_bins, high_hz);
    x->fbank_bank = make_bank(x, o->fbank_bins, high_hz);
    if (!x->mfcc_bank || !x->fbank_bank)
        return fail(err, FAULT_INPUT,
                    "features.%s is too many for frames of %g ms at %d Hz; lower it",
                    x->mfcc_bank ? "fbank_bins" : "mfcc_bins", o->frame_length_ms, o->sample_rate);
    make_tables(x);
    return 0;
}

struct extractor *extractor_new(const struct feature_options *options, struct error *err)
{
    struct extractor *x = mem_alloc(1, sizeof *x);
    x->options = *options;
    if (configure(x, err) == 0)
        return x;
    extractor_free(x);
    return NULL;
}

void extractor_free(struct extractor *extractor)
{
    if (extractor)
        arena_free(&extractor->arena);
    free(extractor);
}

int32_t extractor_frames(const struct extractor *extractor, size_t samples)
{
    size_t shift = (size_t)extractor->shift;
    size_t length = (size_t)extractor->length;
    if (extractor->options.snip_edges)
        return samples < length ? 0 : (int32_t)(1 + (samples - length) / shift);
    return (int32_t)((samples + shift / 2) / shift);
}

const struct feature_options *extractor_options(const struct extractor *extractor)
{
    return &extractor->options;
}

double extractor_decibels(const struct extractor *extractor, int32_t cepstrum)
{
    const struct feature_options *o = &extractor->options;
    return 10 / M_LN10 /
           (cepstrum == 0 && o->use_energy ? 1 : sqrt(o->mfcc_bins) * lifter_of(cepstrum));
}

double extractor_frame_seconds(const struct extractor *extractor)
{
    return (double)extractor->shift / extractor->options.sample_rate;
}

static float dither_scale(const struct extractor *x)
{
    return (float)(x->options.dither / DITHER_DEVIATION);
}

VECTORISED static void dither(float *samples, size_t count, float scale, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        samples[i] += scale * dither_noise(seed, i);
}

static int32_t first_start(const struct extractor *x)
{
    return x->options.snip_edges ? 0 : x->shift / 2 - x->length / 2;
}

/* Fills `raw` with frame t. */
static void cut(struct extractor *x, const float *samples, int64_t count, int32_t t)
{
    int64_t start = (int64_t)t * x->shift + first_start(x);
    for (int64_t i = 0; i < x->length;) {
        int64_t at = start + i;
        int64_t run = at >= 0 && at < count ? MIN(count - at, x->length - i) : 1;
        memcpy(x->raw + i, samples + mirrored_sample(at, count), (size_t)run * sizeof *samples);
        i += run;
    }
}

static float floored_log(float value)
{
    return logf(MAX(value, FLT_EPSILON));
}

/* Removes the mean from `raw`, and fills `frame`. */
VECTORISED static void shape_frame(struct extractor *x)
{
    float *restrict raw = x->raw;
    float *restrict frame = x->frame;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t i = 0; i < x->length; i++)
        sum += raw[i];
    float mean = sum / (float)x->length;
    for (int32_t i = 0; i < x->length; i++)
        raw[i] -= mean;
    frame[0] = (1 - PRE_EMPHASIS) * raw[0] * x->window[0];
    for (int32_t i = 1; i < x->length; i++)
        frame[i] = (raw[i] - PRE_EMPHASIS * raw[i - 1]) * x->window[i];
}

/* Fills `mel` with log energies. */
VECTORISED static void apply_bank(struct extractor *x, const struct triangle *bank, int32_t bins)
{
    for (int32_t bin = 0; bin < bins; bin++) {
        panel_row sums = {0};
        for (int32_t at = 0; at < bank[bin].count; at++) {
            const float *power = x->power[bank[bin].first + at];
#pragma omp simd
            for (int32_t i = 0; i < PANEL_COLUMNS; i++)
                sums[i] += bank[bin].weights[at] * power[i];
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

void extractor_run(struct extractor *extractor, float *samples, size_t count, uint64_t seed,
                   float *mfcc, float *fbank, float *log_energy)
{
    struct extractor *x = extractor;
    const struct feature_options *o = &x->options;
    if (o->dither > 0)
        dither(samples, count, dither_scale(x), seed);
    int32_t frames = extractor_frames(x, count);
    for (int32_t first = 0; first < frames; first += PANEL_COLUMNS) {
        int32_t block = MIN(PANEL_COLUMNS, frames - first);
        panel_row raw_energy = {0};
        for (int32_t t = 0; t < block; t++) {
            cut(x, samples, (int64_t)count, first + t);
            shape_frame(x);
            spectrum_load(&x->fft, t, x->frame);
            if (o->use_energy)
                raw_energy[t] = floored_log(vector_dot(x->raw, x->raw, (size_t)x->length));
            log_energy[first + t] = floored_log(vector_dot(x->frame, x->frame, (size_t)x->length));
        }
        spectrum_power(&x->fft, x->power);
        apply_bank(x, x->fbank_bank, o->fbank_bins);
        take_columns(x->mel, o->fbank_bins, block, fbank + (size_t)first * (size_t)o->fbank_bins);
        apply_bank(x, x->mfcc_bank, o->mfcc_bins);
        vector_product_panel((size_t)o->cepstra, (size_t)o->mfcc_bins, x->dct, (float *)x->mel,
                             (float *)x->cepstra);
        if (o->use_energy)
            memcpy(x->cepstra[0], raw_energy, sizeof raw_energy);
        take_columns(x->cepstra, o->cepstra, block, mfcc + (size_t)first * (size_t)o->cepstra);
        progress_tick();
    }
}

struct features_op extractor_describe(const struct extractor *extractor, struct arena *arena,
                                      int32_t *weight_count)
{
    const struct extractor *x = extractor;
    const struct feature_options *o = &x->options;
    struct mel_triangle *triangles =
        arena_new(arena, struct mel_triangle, o->mfcc_bins + o->fbank_bins);
    /* In each bank, a bin of the spectrum lies under two triangles at most. */
    float *weights = arena_new(arena, float, 3 * x->padded);
    *weight_count = 0;
    for (int32_t i = 0; i < o->mfcc_bins + o->fbank_bins; i++) {
        const struct triangle *own =
            i < o->mfcc_bins ? &x->mfcc_bank[i] : &x->fbank_bank[i - o->mfcc_bins];
        triangles[i] = (struct mel_triangle){own->first, own->count, *weight_count};
        memcpy(weights + *weight_count, own->weights, (size_t)own->count * sizeof *weights);
        *weight_count += own->count;
    }
    return (struct features_op){.shift = x->shift,
                                .length = x->length,
                                .padded = x->padded,
                                .first_start = first_start(x),
                                .cepstra = o->cepstra,
                                .mfcc_bins = o->mfcc_bins,
                                .fbank_bins = o->fbank_bins,
                                .use_energy = o->use_energy,
                                .pre_emphasis = PRE_EMPHASIS,
                                .dither_scale = dither_scale(x),
                                .window = x->window,
                                .dct = x->dct,
                                .weights = weights,
                                .triangles = triangles};
}
