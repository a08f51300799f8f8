#include "acoustic/extraction.h"

#include "corpus/features/cmvn.h"
#include "corpus/features/voicing.h"
#include "corpus/kaldi/given.h"

/* A batch on a GPU. The CPU takes each recording while it is still in the cache. */
enum { PENDING_MAX = 256, BATCH_SAMPLES = 3 << 20 };

/* A recording that waits for the rest of its batch. */
struct pending {
    struct utterance u;
    struct pitch_detector pitch;
};

struct extraction {
    struct feature_options options;
    bool for_recognition;
    struct speaker_sums *sums;
    struct utterance_sink sink;
    struct extractor *extractor; /* NULL unless the source is audio */
    struct workspace space;
    struct feature_queue queue;
    struct pending pending[PENDING_MAX];
    size_t pending_count, pending_samples, pending_frames;
    VECTOR(float) mfcc, fbank, log_energy;
    VECTOR(bool) has_pitch;
};

struct extraction *extraction_new(const struct feature_options *options, bool for_recognition,
                                  struct shard *shard, struct speaker_sums *sums,
                                  struct utterance_sink sink, struct backend *backend,
                                  struct error *err)
{
    struct extraction *x = mem_alloc(1, sizeof *x);
    *x = (struct extraction){*options, for_recognition, .sums = sums, .sink = sink};
    if (options->source == FROM_AUDIO &&
        (!(x->extractor = extractor_new(options, err)) ||
         extractor_open_space(x->extractor, &x->space, backend, err))) {
        extraction_free(x);
        return NULL;
    }
    if (x->extractor)
        x->queue = feature_queue_start(x->extractor, &x->space);
    shard->cepstra = sums->cepstra = options->cepstra;
    shard->fbank_bins = sums->fbank_bins = options->fbank_bins;
    shard->frame_seconds =
        x->extractor ? extractor_frame_seconds(x->extractor) : options->frame_shift_ms / 1000;
    return x;
}

void extraction_free(struct extraction *x)
{
    feature_queue_free(&x->queue);
    workspace_close(&x->space);
    free(x->mfcc.items);
    free(x->fbank.items);
    free(x->log_energy.items);
    free(x->has_pitch.items);
    extractor_free(x->extractor);
    free(x);
}

static void merge_frames(const struct feature_options *options, struct utterance *u, float *mfcc,
                         float *fbank, uint8_t *loudness, struct arena *scratch)
{
    size_t count = squeeze_merged_count(u->squeeze);
    float *merged_mfcc = arena_new(scratch, float, (count * (size_t)options->cepstra));
    float *merged_fbank = arena_new(scratch, float, (count * (size_t)options->fbank_bins));
    squeeze_rows(u->squeeze, options->cepstra, mfcc, merged_mfcc);
    squeeze_rows(u->squeeze, options->fbank_bins, fbank, merged_fbank);
    squeeze_loudness(u->squeeze, loudness);
    u->frames = u->squeeze.kept;
    u->merged_mfcc = merged_mfcc;
    u->merged_fbank = merged_fbank;
}

static void finish(struct extraction *x, struct pending *p, struct feature_rows rows,
                   struct arena *scratch)
{
    struct utterance *u = &p->u;
    uint8_t *loudness = arena_new(scratch, uint8_t, u->frames);
    detect_speech(rows.log_energy, u->frames, loudness);
    p->pitch.has_pitch = rows.has_pitch;
    pitch_mark_voiced(&p->pitch, rows.log_energy, loudness);
    pitch_mark_held(&p->pitch, loudness);
    if (x->options.squeeze)
        u->squeeze =
            squeeze_plan(x->extractor, &p->pitch, rows.mfcc, loudness, x->for_recognition, scratch);
    if (u->squeeze.kept > 0)
        merge_frames(&x->options, u, rows.mfcc, rows.fbank, loudness, scratch);
    u->mfcc = rows.mfcc;
    u->fbank = rows.fbank;
    u->loudness = loudness;
    if (u->role != ROLE_EXAMPLE)
        speaker_sums_add(x->sums, u, x->options.cmvn);
}

/* A GPU tests every frame for pitch, so that the host need not keep the samples. */
static struct feature_rows reserve_rows(struct extraction *x)
{
    size_t frames = x->pending_frames;
    return (struct feature_rows){vector_reserve(&x->mfcc, frames * (size_t)x->options.cepstra),
                                 vector_reserve(&x->fbank, frames * (size_t)x->options.fbank_bins),
                                 vector_reserve(&x->log_energy, frames),
                                 x->space.is_host ? NULL : vector_reserve(&x->has_pitch, frames)};
}

int extraction_flush(struct extraction *x, struct error *err)
{
    struct feature_rows rows = reserve_rows(x);
    if (feature_queue_run(&x->queue, rows, err))
        return -1;
    for (struct pending *p = x->pending; p < x->pending + x->pending_count; p++) {
        struct arena scratch = {0};
        if (p->u.seconds > 0)
            finish(x, p, rows, &scratch);
        x->sink.take(x->sink.context, &p->u);
        arena_free(&scratch);
        rows = feature_queue_rows(&x->queue, rows, (size_t)p->pitch.frames);
    }
    x->pending_count = x->pending_samples = x->pending_frames = 0;
    return 0;
}

int extraction_add_audio(struct extraction *x, struct utterance u, struct audio *audio,
                         struct error *err)
{
    struct pending *p = &x->pending[x->pending_count++];
    *p = (struct pending){.u = u};
    if (audio) {
        size_t count = audio->samples.count;
        p->u.seconds = audio->seconds;
        p->u.frames = extractor_frames(x->extractor, count);
        p->pitch = (struct pitch_detector){x->space.is_host ? audio->samples.items : NULL, count,
                                           x->options.sample_rate, p->u.frames, NULL};
        x->pending_samples += count;
        x->pending_frames += (size_t)p->u.frames;
        /* Dither is seeded by length and not by name, so that renaming a file changes nothing. */
        if (feature_queue_add(&x->queue, &(struct waveform){audio->samples.items, count, count},
                              reserve_rows(x), err))
            return -1;
    }
    bool is_full =
        x->space.is_host || x->pending_count == PENDING_MAX || x->pending_samples >= BATCH_SAMPLES;
    return is_full ? extraction_flush(x, err) : 0;
}

int extraction_add_part(struct extraction *x, struct utterance u, struct audio *audio,
                        struct error *err)
{
    /* A second stays behind, so that the last part has frames. */
    size_t rate = (size_t)x->options.sample_rate;
    size_t shift = (size_t)lround(extractor_frame_seconds(x->extractor) * (double)rate);
    size_t count = audio->samples.count;
    audio->samples.count = (count - rate) / shift * shift;
    audio->seconds = (double)audio->samples.count / (double)rate;
    size_t used = (size_t)extractor_frames(x->extractor, audio->samples.count) * shift;
    SCOPED_FREE float *rest = mem_copy(audio->samples.items + used, count - used, sizeof *rest);
    bool failed = extraction_add_audio(x, u, audio, err) || extraction_flush(x, err);
    audio->samples.count = count - used;
    memcpy(vector_reserve(&audio->samples, count - used), rest, (count - used) * sizeof *rest);
    return failed ? -1 : 0;
}

void extraction_add_matrix(struct extraction *x, struct utterance u, const struct matrix *matrix)
{
    struct arena scratch = {0};
    if (matrix) {
        float *mfcc =
            arena_new(&scratch, float, ((size_t)matrix->rows * (size_t)x->options.cepstra));
        float *energy = arena_new(&scratch, float, matrix->rows);
        uint8_t *loudness = arena_new(&scratch, uint8_t, matrix->rows);
        given_convert(matrix, x->options.source == FROM_FILTERBANK, x->options.cepstra, mfcc,
                      energy);
        detect_speech(energy, matrix->rows, loudness);
        u.frames = matrix->rows;
        u.seconds = matrix->rows * (x->options.frame_shift_ms / 1000);
        u.mfcc = mfcc;
        u.fbank = matrix->values.items;
        u.loudness = loudness;
        speaker_sums_add(x->sums, &u, x->options.cmvn);
    }
    x->sink.take(x->sink.context, &u);
    arena_free(&scratch);
}
