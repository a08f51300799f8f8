#include "corpus/features/features.h"

#include "base/progress.h"
#include "corpus/features/voicing.h"

enum { SPACE_BYTES = 32 << 20, SLACK_BYTES = 4096 };

struct extractor {
    struct feature_options options;
    struct arena arena;
    struct features_op op; /* with its tables in host memory, and no spans */
    int32_t weight_count;
};

double features_mel(double hz)
{
    return 1127 * log(1 + hz / 700);
}

/* False if a triangle catches no bin of the spectrum. */
static bool make_bank(struct extractor *x, int32_t bins, double high_hz, struct mel_triangle *bank,
                      float *weights)
{
    double low = features_mel(x->options.low_hz);
    double step = (features_mel(high_hz) - low) / (bins + 1);
    for (int32_t bin = 0; bin < bins; bin++) {
        struct mel_triangle *triangle = &bank[bin];
        triangle->weights_at = x->weight_count;
        for (int32_t i = 0; i < x->op.padded / 2; i++) {
            double mel = features_mel((double)i * x->options.sample_rate / x->op.padded);
            double weight = 1 - fabs(mel - (low + (bin + 1) * step)) / step;
            if (weight <= 0)
                continue;
            triangle->first = triangle->count ? triangle->first : i;
            weights[triangle->weights_at + triangle->count++] = (float)weight;
        }
        if (triangle->count == 0)
            return false;
        x->weight_count += triangle->count;
    }
    return true;
}

double features_lifter(double lifter, int32_t cepstrum)
{
    return lifter == 0 ? 1 : 1 + lifter / 2 * sin(M_PI * cepstrum / lifter);
}

static double lifter_of(int32_t cepstrum)
{
    return features_lifter(FEATURES_LIFTER, cepstrum);
}

static double window_at(enum window_type type, double phase)
{
    static const struct {
        double mean, power;
    } SHAPES[] = {[WINDOW_POVEY] = {0.5, 0.85},
                  [WINDOW_HAMMING] = {0.54, 1},
                  [WINDOW_HANNING] = {0.5, 1},
                  [WINDOW_RECTANGULAR] = {1, 1}};
    return pow(SHAPES[type].mean - (1 - SHAPES[type].mean) * cos(phase), SHAPES[type].power);
}

static void make_tables(struct extractor *x)
{
    int32_t bins = x->options.mfcc_bins;
    float *window = arena_new(&x->arena, float, x->op.length);
    for (int32_t i = 0; i < x->op.length; i++)
        window[i] = (float)window_at(x->options.window, 2 * M_PI * i / (x->op.length - 1));
    float *dct = arena_new(&x->arena, float, x->options.cepstra *bins);
    for (int32_t c = 0; c < x->options.cepstra; c++) {
        double scale = sqrt((c ? 2.0 : 1.0) / bins) * lifter_of(c);
        for (int32_t bin = 0; bin < bins; bin++)
            dct[c * bins + bin] = (float)(scale * cos(M_PI / bins * (bin + 0.5) * c));
    }
    x->op.window = window;
    x->op.dct = dct;
}

double features_high_hz(const struct feature_options *options)
{
    return options->high_hz > 0 ? options->high_hz : options->sample_rate / 2.0 + options->high_hz;
}

/* A band is the mean of the inverse DCT at several points. Later cepstra hold only finer detail,
 * and their lifter comes near 0. */
float *features_band_weights(const struct feature_options *options, int32_t bands)
{
    enum { POINTS = 8, CEPSTRA_MAX = 16, TOP_HZ = 8000 };
    float *weights = mem_alloc((size_t)options->cepstra * (size_t)bands, sizeof *weights);
    double bins = options->mfcc_bins;
    double low = features_mel(options->low_hz);
    double step = MAX(features_mel(features_high_hz(options)) - low, 1) / (bins + 1);
    for (int32_t point = 0; point < bands * POINTS; point++) {
        double mel = features_mel(TOP_HZ) * (point + 0.5) / (bands * POINTS);
        double bin = CLAMP((mel - low) / step - 1, 0, bins - 1);
        weights[point / POINTS] += (float)((options->use_energy ? 1 : sqrt(1 / bins)) / POINTS);
        for (int32_t c = 1; c < MIN(options->cepstra, CEPSTRA_MAX); c++)
            weights[c * bands + point / POINTS] +=
                (float)(sqrt(2 / bins) * cos(M_PI / bins * (bin + 0.5) * c) / lifter_of(c) /
                        POINTS);
    }
    return weights;
}

static int configure(struct extractor *x, struct error *err)
{
    const struct feature_options *o = &x->options;
    double nyquist = o->sample_rate / 2.0;
    double high_hz = features_high_hz(o);
    x->op.shift = (int32_t)(o->sample_rate * o->frame_shift_ms / 1000);
    x->op.length = (int32_t)(o->sample_rate * o->frame_length_ms / 1000);
    for (x->op.padded = 2; x->op.padded < x->op.length;)
        x->op.padded *= 2;
    if (x->op.shift < 1 || x->op.length < MAX(x->op.shift, 2))
        return fail(err, FAULT_INPUT,
                    "features.frame_length_ms must be at least features.frame_shift_ms");
    if (o->cepstra > o->mfcc_bins)
        return fail(err, FAULT_INPUT, "features.cepstra must be at most features.mfcc_bins");
    if (o->low_hz >= high_hz || high_hz > nyquist)
        return fail(err, FAULT_INPUT,
                    "features.low_hz and features.high_hz must rise and lie within 0 to %g Hz",
                    nyquist);
    struct mel_triangle *triangles =
        arena_new(&x->arena, struct mel_triangle, o->mfcc_bins + o->fbank_bins);
    /* In each bank, a bin of the spectrum lies under two triangles at most. */
    float *weights = arena_new(&x->arena, float, 3 * x->op.padded);
    x->op.triangles = triangles;
    x->op.weights = weights;
    bool has_mfcc_bank = make_bank(x, o->mfcc_bins, high_hz, triangles, weights);
    if (!has_mfcc_bank || !make_bank(x, o->fbank_bins, high_hz, triangles + o->mfcc_bins, weights))
        return fail(err, FAULT_INPUT,
                    "features.%s is too many for frames of %g ms at %d Hz; lower it",
                    has_mfcc_bank ? "fbank_bins" : "mfcc_bins", o->frame_length_ms, o->sample_rate);
    make_tables(x);
    return 0;
}

struct extractor *extractor_new(const struct feature_options *options, struct error *err)
{
    struct extractor *x = mem_alloc(1, sizeof *x);
    x->options = *options;
    x->op = (struct features_op){.cepstra = options->cepstra,
                                 .mfcc_bins = options->mfcc_bins,
                                 .fbank_bins = options->fbank_bins,
                                 .use_energy = options->use_energy,
                                 .dither_scale = (float)(options->dither / DITHER_DEVIATION),
                                 .pitch = pitch_test_at(options->sample_rate)};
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
    size_t shift = (size_t)extractor->op.shift;
    size_t length = (size_t)extractor->op.length;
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
    return (double)extractor->op.shift / extractor->options.sample_rate;
}

int extractor_open_space(const struct extractor *extractor, struct workspace *space,
                         struct backend *backend, struct error *err)
{
    return workspace_open(space, extractor->op.padded <= SPEECH_SPECTRUM_MAX ? backend : NULL, 0,
                          SPACE_BYTES, err);
}

struct feature_queue feature_queue_start(const struct extractor *extractor, struct workspace *space)
{
    struct feature_queue q = {extractor, space, .op = extractor->op};
    struct features_op *op = &q.op;
    op->window = workspace_put(space, op->window, (size_t)op->length, sizeof(float));
    op->dct =
        workspace_put(space, op->dct, (size_t)op->cepstra * (size_t)op->mfcc_bins, sizeof(float));
    op->weights = workspace_put(space, op->weights, (size_t)extractor->weight_count, sizeof(float));
    op->triangles =
        workspace_put(space, op->triangles, (size_t)op->mfcc_bins + (size_t)op->fbank_bins,
                      sizeof *op->triangles);
    q.tables_end = space->used;
    return q;
}

void feature_queue_free(struct feature_queue *q)
{
    free(q->spans.items);
}

struct feature_rows feature_queue_rows(const struct feature_queue *q, struct feature_rows rows,
                                       size_t first)
{
    return (struct feature_rows){
        rows.mfcc + first * (size_t)q->op.cepstra, rows.fbank + first * (size_t)q->op.fbank_bins,
        rows.log_energy + first, rows.has_pitch ? rows.has_pitch + first : NULL};
}

static int run_spans(struct feature_queue *q, struct feature_rows out, struct error *err)
{
    struct workspace *space = q->space;
    size_t frames = (size_t)q->op.frames;
    size_t column = frames * sizeof(float);
    out = feature_queue_rows(q, out, q->rows_done);
    void *host[] = {out.mfcc, out.fbank, out.log_energy, out.has_pitch};
    size_t bytes[] = {column * (size_t)q->op.cepstra, column * (size_t)q->op.fbank_bins, column,
                      frames * sizeof(bool)};
    void *rows[COUNT_OF(host)] = {0};
    size_t count = COUNT_OF(host) - !out.has_pitch;
    q->op.span_count = (int32_t)q->spans.count;
    q->op.spans = workspace_put(space, q->spans.items, q->spans.count, sizeof *q->op.spans);
    for (size_t i = 0; i < count; i++)
        rows[i] = workspace_take_for(space, host[i], bytes[i]);
    workspace_ops(space)->features(space->backend, &q->op,
                                   (struct feature_rows){rows[0], rows[1], rows[2], rows[3]});
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++)
        status = workspace_get(space, host[i], rows[i], bytes[i], err);
    workspace_rewind(space, q->tables_end);
    q->rows_done += frames;
    q->spans.count = 0;
    q->op.frames = 0;
    progress_tick();
    return status;
}

/* A span's samples reach so far past both its ends, for the frames there and their pitch. */
static int64_t margin_of(const struct features_op *op)
{
    return 2 * (int64_t)op->length + pitch_reach(op->pitch);
}

/* How many frames another span may have. */
static size_t room_of(const struct feature_queue *q)
{
    size_t row = (size_t)q->op.cepstra + (size_t)q->op.fbank_bins + 2;
    size_t taken = q->space->used + SLACK_BYTES + (q->spans.count + 1) * sizeof(struct audio_span) +
                   ((size_t)q->op.frames * row + 2 * (size_t)margin_of(&q->op)) * sizeof(float);
    return (q->space->bytes - MIN(taken, q->space->bytes)) /
           (((size_t)q->op.shift + row) * sizeof(float));
}

int feature_queue_add(struct feature_queue *q, const struct waveform *wave, struct feature_rows out,
                      struct error *err)
{
    struct features_op *op = &q->op;
    int64_t start = q->extractor->options.snip_edges ? 0 : op->shift / 2 - op->length / 2;
    int32_t total = extractor_frames(q->extractor, wave->count);
    for (int32_t done = 0, frames = 0; done < total; done += frames) {
        if (room_of(q) == 0 && run_spans(q, out, err))
            return -1;
        frames = (int32_t)MIN((size_t)(total - done), room_of(q));
        int64_t next = start + (int64_t)frames * op->shift;
        int64_t first = MAX(start - margin_of(op), 0);
        int64_t end = MIN(next + margin_of(op), (int64_t)wave->count);
        float *sent =
            workspace_put(q->space, wave->samples + first, (size_t)(end - first), sizeof *sent);
        vector_push(&q->spans, (struct audio_span){sent, first, end, (int64_t)wave->count, start,
                                                   wave->seed, op->frames, frames, done, total});
        op->frames += frames;
        start = next;
    }
    return 0;
}

int feature_queue_run(struct feature_queue *q, struct feature_rows out, struct error *err)
{
    int status = q->spans.count > 0 ? run_spans(q, out, err) : 0;
    q->rows_done = 0;
    return status;
}

int extractor_run(const struct extractor *extractor, struct workspace *space,
                  const struct waveform *waves, size_t count, struct feature_rows out,
                  struct error *err)
{
    SCOPED(feature_queue_free) struct feature_queue q = feature_queue_start(extractor, space);
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++)
        status = feature_queue_add(&q, &waves[i], out, err);
    status = status ? -1 : feature_queue_run(&q, out, err);
    workspace_rewind(space, 0);
    return status;
}
