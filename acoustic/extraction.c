#include "acoustic/extraction.h"

#include "corpus/features/cmvn.h"
#include "corpus/features/voicing.h"
#include "corpus/kaldi/given.h"

/* A batch on a GPU. The CPU takes each recording while it is still in the cache. */
enum { PENDING_MAX = 256, BATCH_SAMPLES = 3 << 20 };

/* A recording that waits for the rest of its batch. */
struct pending {
    struct utterance u;
    struct audio audio;
};

struct extraction {
    struct feature_options options;
    bool for_recognition;
    struct speaker_sums *sums;
    struct utterance_sink sink;
    struct extractor *extractor; /* NULL unless the source is audio */
    struct workspace space;
    struct pending pending[PENDING_MAX];
    size_t pending_count, pending_samples;
    VECTOR(float) rows;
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
    shard->cepstra = sums->cepstra = options->cepstra;
    shard->fbank_bins = sums->fbank_bins = options->fbank_bins;
    shard->frame_seconds =
        x->extractor ? extractor_frame_seconds(x->extractor) : options->frame_shift_ms / 1000;
    return x;
}

void extraction_free(struct extraction *x)
{
    for (size_t i = 0; i < PENDING_MAX; i++)
        free(x->pending[i].audio.samples.items);
    workspace_close(&x->space);
    free(x->rows.items);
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
    struct pitch_detector detector = pitch_detector_open(
        p->audio.samples.items, p->audio.samples.count, x->options.sample_rate, u->frames);
    pitch_mark_voiced(&detector, rows.log_energy, loudness);
    pitch_mark_held(&detector, loudness);
    if (x->options.squeeze)
        u->squeeze =
            squeeze_plan(x->extractor, &detector, rows.mfcc, loudness, x->for_recognition, scratch);
    pitch_detector_close(&detector);
    if (u->squeeze.kept > 0)
        merge_frames(&x->options, u, rows.mfcc, rows.fbank, loudness, scratch);
    u->mfcc = rows.mfcc;
    u->fbank = rows.fbank;
    u->loudness = loudness;
    if (u->role != ROLE_EXAMPLE)
        speaker_sums_add(x->sums, u, x->options.cmvn);
}

int extraction_flush(struct extraction *x, struct error *err)
{
    struct waveform waves[PENDING_MAX];
    size_t frames = 0;
    for (size_t i = 0; i < x->pending_count; i++) {
        const struct pending *p = &x->pending[i];
        /* Dither is seeded by length and not by name, so that renaming a file changes nothing. */
        size_t count = p->u.seconds > 0 ? p->audio.samples.count : 0;
        waves[i] = (struct waveform){p->audio.samples.items, count, count};
        frames += (size_t)p->u.frames;
    }
    size_t cepstra = (size_t)x->options.cepstra;
    size_t bins = (size_t)x->options.fbank_bins;
    float *all = vector_reserve(&x->rows, frames * (cepstra + bins + 1));
    struct feature_rows rows = {all, all + frames * cepstra, all + frames * (cepstra + bins)};
    if (frames > 0 && extractor_run(x->extractor, &x->space, waves, x->pending_count, rows, err))
        return -1;
    for (struct pending *p = x->pending; p < x->pending + x->pending_count; p++) {
        struct arena scratch = {0};
        size_t own = (size_t)p->u.frames;
        if (p->u.seconds > 0)
            finish(x, p, rows, &scratch);
        x->sink.take(x->sink.context, &p->u);
        arena_free(&scratch);
        rows = (struct feature_rows){rows.mfcc + own * cepstra, rows.fbank + own * bins,
                                     rows.log_energy + own};
    }
    x->pending_count = x->pending_samples = 0;
    return 0;
}

int extraction_add_audio(struct extraction *x, struct utterance u, struct audio *audio,
                         struct error *err)
{
    struct pending *p = &x->pending[x->pending_count++];
    p->u = u;
    if (audio) {
        struct audio spent = p->audio;
        p->audio = *audio;
        *audio = spent;
        p->u.seconds = p->audio.seconds;
        p->u.frames = extractor_frames(x->extractor, p->audio.samples.count);
        x->pending_samples += p->audio.samples.count;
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
