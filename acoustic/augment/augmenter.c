#include "acoustic/augment/augmenter.h"

#include "corpus/audio/perturb.h"
#include "corpus/features/cmvn.h"

/* With fewer audible frames, the change in an utterance's variance says little. */
enum { VARIANCE_FRAMES_MIN = 20 };
#define VARIANCE_MIN 1e-3

struct augmenter {
    struct augment_options options;
    struct feature_options features;
    struct rng rng;
    struct extractor *extractor;
    struct workspace space;
    struct clip_pool pools[CLIP_KINDS];
    struct audio_slicer slicer;
    char *held_path; /* the slicer outlives its sources */
    struct audio audio;
};

struct augmenter *augmenter_new(const struct augment_options *options,
                                const struct feature_options *features, struct error *err)
{
    struct augmenter *a = mem_alloc(1, sizeof *a);
    *a = (struct augmenter){*options, *features, rng_stream(options->seed, 0),
                            .extractor = extractor_new(features, err)};
    bool failed = !a->extractor || extractor_open_space(a->extractor, &a->space, NULL, err);
    for (enum clip_kind kind = 0; kind < CLIP_KINDS && !failed; kind++)
        failed = clip_pool_fill(&a->pools[kind], &options->clips[kind], kind, features->sample_rate,
                                &a->rng, err);
    if (!failed)
        return a;
    augmenter_free(a);
    return NULL;
}

void augmenter_free(struct augmenter *augmenter)
{
    if (!augmenter)
        return;
    for (enum clip_kind kind = 0; kind < CLIP_KINDS; kind++)
        clip_pool_free(&augmenter->pools[kind]);
    workspace_close(&augmenter->space);
    extractor_free(augmenter->extractor);
    free(augmenter->slicer.whole.samples.items);
    free(augmenter->held_path);
    free(augmenter->audio.samples.items);
    free(augmenter);
}

static double draw_between(struct augmenter *a, double low, double high)
{
    return low + (high - low) * rng_uniform(&a->rng);
}

/* Pairs of variants lie evenly on both sides of 1. One that has no partner takes either side. */
static double speed_of(struct augmenter *a, int32_t variant)
{
    int32_t pairs = a->options.variants / 2;
    int32_t pair = (variant + 1) / 2;
    bool is_slower =
        variant % 2 == 1 && (variant < a->options.variants - 1 || rng_below(&a->rng, 2));
    return 1 + (is_slower ? -1 : 1) * a->options.speed * pair / MAX(pairs, 1);
}

static bool draws_clip(struct augmenter *a, enum clip_kind kind)
{
    return a->pools[kind].excerpts.count > 0 && rng_uniform(&a->rng) < a->options.probability;
}

static int32_t recording_frames(const struct utterance *u)
{
    return u->squeeze.kept > 0 ? u->squeeze.ends[u->squeeze.kept - 1] : u->frames;
}

static int read_original(struct augmenter *a, const struct audio_source *source,
                         const struct utterance *u, struct error *err)
{
    int status = audio_slice(&a->slicer, source, a->features.sample_rate, &a->audio, err);
    if (a->slicer.held.path == source->path) {
        free(a->held_path);
        a->slicer.held.path = a->held_path = mem_strdup(source->path);
    }
    if (status != 0)
        return -1;
    if (extractor_frames(a->extractor, a->audio.samples.count) != recording_frames(u))
        return fail(err, FAULT_UTTERANCE, "%s changed during the run; run again to use it",
                    source->path);
    return 0;
}

/* Merges the same stretches of speech as in the original, so that the one's kept frames map evenly
 * onto the other's. */
static struct squeeze stretch_squeeze(const struct utterance *u, int32_t frames,
                                      struct arena *arena)
{
    double ratio = (double)frames / recording_frames(u);
    int32_t kept = MAX((int32_t)(u->frames * ratio), 1);
    int32_t *ends = arena_new(arena, int32_t, kept);
    for (int32_t t = 0; t < kept; t++) {
        double end = ratio * squeeze_place(u->squeeze, (double)(t + 1) * u->frames / kept);
        ends[t] = CLAMP((int32_t)lround(end), t ? ends[t - 1] + 1 : 1, frames - (kept - 1 - t));
    }
    return (struct squeeze){kept, ends};
}

/* Sets the copy's frames and features from the perturbed audio. */
static int extract(struct augmenter *a, const struct utterance *u, struct utterance *copy,
                   struct arena *arena, struct error *err)
{
    size_t frames = (size_t)extractor_frames(a->extractor, a->audio.samples.count);
    size_t cepstra = (size_t)a->features.cepstra;
    size_t bins = (size_t)a->features.fbank_bins;
    /* First the energies, which nothing reads, and then the frames that are merged. */
    SCOPED_FREE float *spare = mem_alloc(frames, MAX(cepstra, bins) * sizeof *spare);
    struct feature_rows rows = {arena_alloc(arena, frames, cepstra * sizeof(float)),
                                arena_alloc(arena, frames, bins * sizeof(float)), spare, NULL};
    struct waveform wave = {a->audio.samples.items, a->audio.samples.count, rng_next(&a->rng)};
    if (extractor_run(a->extractor, &a->space, &wave, 1, rows, err))
        return -1;
    if (u->squeeze.kept > 0)
        copy->squeeze = stretch_squeeze(u, (int32_t)frames, arena);
    squeeze_rows(copy->squeeze, a->features.cepstra, rows.mfcc, spare);
    squeeze_rows(copy->squeeze, a->features.fbank_bins, rows.fbank, spare);
    copy->frames = copy->squeeze.kept > 0 ? copy->squeeze.kept : (int32_t)frames;
    copy->seconds = a->audio.seconds;
    copy->mfcc = rows.mfcc;
    copy->fbank = rows.fbank;
    copy->merged_mfcc = copy->merged_fbank = NULL;
    return 0;
}

/* The edge between the copy's frames that is nearest, in the speech, to this one of the original's.
 */
static int32_t stretch_edge(const struct utterance *u, const struct utterance *copy, int32_t edge)
{
    if (edge >= u->frames)
        return copy->frames;
    double place = squeeze_place(u->squeeze, edge) / copy->speed;
    int32_t t = (int32_t)MAX((int64_t)edge * copy->frames / u->frames - 2, 0);
    while (t < copy->frames && squeeze_place(copy->squeeze, t + 0.5) < place)
        t++;
    return t;
}

/* Every phone keeps at least a frame, and its frames take their pdfs from that phone alone. */
static void stretch_alignment(const struct utterance *u, struct utterance *copy,
                              struct arena *arena)
{
    const struct alignment *old = &u->alignment;
    size_t count = (size_t)old->segment_count;
    struct segment *segments = arena_copy(arena, old->segments, count, sizeof *segments);
    int32_t *pdfs = arena_new(arena, int32_t, copy->frames);
    int32_t t = 0;
    for (int32_t i = 0; i < old->segment_count; i++) {
        int32_t first = t;
        int32_t old_first = i ? old->segments[i - 1].path_end : 0;
        double old_length = old->segments[i].path_end - old_first;
        int32_t end = CLAMP(stretch_edge(u, copy, old->segments[i].path_end), first + 1,
                            copy->frames - (old->segment_count - 1 - i));
        for (; t < end; t++)
            pdfs[t] =
                old->pdfs[old_first + (int32_t)((t - first + 0.5) * old_length / (end - first))];
        segments[i].path_end = end;
        segments[i].end_frame *= (double)recording_frames(copy) / recording_frames(u);
    }
    while (t < copy->frames)
        pdfs[t++] = NO_PDF;
    copy->alignment = (struct alignment){old->segment_count, copy->frames, segments, pdfs};
}

static void stretch_marks(const struct utterance *u, struct utterance *copy, struct arena *arena)
{
    uint8_t *loudness = arena_new(arena, uint8_t, copy->frames);
    for (int32_t t = 0; t < copy->frames; t++)
        loudness[t] = u->loudness[(int32_t)((t + 0.5) * u->frames / copy->frames)];
    struct fmllr_span *spans = arena_copy(arena, u->spans, (size_t)u->span_count, sizeof *spans);
    for (int32_t i = 0; i < u->span_count; i++)
        spans[i].end_frame = stretch_edge(u, copy, spans[i].end_frame);
    copy->loudness = loudness;
    copy->spans = spans;
    copy->piece_count = 0;
}

static double *audible_sums(const struct utterance *u, const float *features, int32_t dim)
{
    double *sums = mem_alloc(cmvn_sums_length(dim), sizeof *sums);
    cmvn_sums_add(sums, features, u->frames, dim, u->loudness, true);
    return sums;
}

/* A speaker with this voice or in this room would have statistics of their own. The copy's CMVN
 * stands in for those: it gives the copy the mean and variance that the original has once it is
 * normalised. */
static const float *follow_cmvn(const float *cmvn, const double *before, const double *after,
                                int32_t dim, struct arena *arena)
{
    float *moved = arena_copy(arena, cmvn, 2 * (size_t)dim, sizeof *moved);
    for (int32_t i = 0; before[0] > 0 && after[0] > 0 && i < dim; i++) {
        double old_mean = before[1 + i] / before[0];
        double new_mean = after[1 + i] / after[0];
        double old_variance = before[1 + dim + i] / before[0] - old_mean * old_mean;
        double new_variance = after[1 + dim + i] / after[0] - new_mean * new_mean;
        double spread =
            before[0] < VARIANCE_FRAMES_MIN
                ? 1
                : sqrt(MAX(new_variance, VARIANCE_MIN) / MAX(old_variance, VARIANCE_MIN));
        moved[i] = (float)(new_mean - (old_mean - cmvn[i]) * spread);
        moved[dim + i] = (float)(cmvn[dim + i] / spread);
    }
    return moved;
}

static void follow_speaker(const struct feature_options *o, const struct utterance *u,
                           struct utterance *copy, struct arena *arena)
{
    SCOPED_FREE double *old_mfcc = audible_sums(u, u->mfcc, o->cepstra);
    SCOPED_FREE double *new_mfcc = audible_sums(copy, copy->mfcc, o->cepstra);
    SCOPED_FREE double *old_fbank = audible_sums(u, u->fbank, o->fbank_bins);
    SCOPED_FREE double *new_fbank = audible_sums(copy, copy->fbank, o->fbank_bins);
    copy->mfcc_cmvn = follow_cmvn(u->mfcc_cmvn, old_mfcc, new_mfcc, o->cepstra, arena);
    copy->fbank_cmvn = follow_cmvn(u->fbank_cmvn, old_fbank, new_fbank, o->fbank_bins, arena);
}

static int perturb(struct augmenter *a, int32_t variant, const struct audio_source *source,
                   struct utterance *u, struct arena *arena, struct error *err)
{
    struct utterance copy = *u;
    copy.speed = speed_of(a, variant);
    /* A recording with no frame to spare cannot be made faster. */
    if (u->frames / copy.speed < u->alignment.segment_count + 2)
        copy.speed = 1;
    bool reverberates = draws_clip(a, CLIP_RESPONSE);
    bool adds_noise = draws_clip(a, CLIP_NOISE);
    bool telephones = a->options.telephone > 0 && rng_uniform(&a->rng) < a->options.telephone;
    if (copy.speed == 1 && !reverberates && !adds_noise && !telephones)
        return 0;
    if (read_original(a, source, u, err))
        return -1;
    if (copy.speed != 1)
        audio_change_speed(&a->audio, copy.speed);
    if (reverberates)
        audio_reverberate(&a->audio, clip_pool_draw(&a->pools[CLIP_RESPONSE], &a->rng));
    if (adds_noise) {
        SCOPED_FREE float *noise = mem_alloc(a->audio.samples.count, sizeof *noise);
        clip_pool_draw_noise(&a->pools[CLIP_NOISE], &a->rng, noise, a->audio.samples.count);
        audio_add_noise(&a->audio, noise, draw_between(a, a->options.snr_low, a->options.snr_high));
    }
    if (telephones) {
        double low_hz = draw_between(a, 100, 400);
        audio_telephone(&a->audio, a->features.sample_rate, low_hz, draw_between(a, 3300, 3900));
    }
    if (extract(a, u, &copy, arena, err))
        return -1;
    if (copy.frames < u->alignment.segment_count)
        return 0;
    stretch_alignment(u, &copy, arena);
    stretch_marks(u, &copy, arena);
    follow_speaker(&a->features, u, &copy, arena);
    *u = copy;
    return 0;
}

/* A gain adds a constant to every log energy, so it needs no audio. The speaker's CMVN stays, and
 * so the copy is louder or softer than the speaker's other utterances. */
static void change_volume(const struct augmenter *a, double decibels, struct utterance *u,
                          struct arena *arena)
{
    size_t frames = (size_t)u->frames;
    size_t cepstra = (size_t)a->features.cepstra;
    size_t values = frames * (size_t)a->features.fbank_bins;
    float *mfcc = arena_copy(arena, u->mfcc, frames * cepstra, sizeof *mfcc);
    float *fbank = arena_copy(arena, u->fbank, values, sizeof *fbank);
    float level = (float)(decibels / extractor_decibels(a->extractor, 0));
    for (size_t t = 0; t < frames; t++)
        mfcc[t * cepstra] += level;
    for (size_t i = 0; i < values; i++)
        fbank[i] += (float)(decibels * M_LN10 / 10);
    u->mfcc = mfcc;
    u->fbank = fbank;
}

int augmenter_apply(struct augmenter *augmenter, int32_t variant, const struct audio_source *source,
                    struct utterance *u, struct arena *arena, struct error *err)
{
    double volume = augmenter->options.volume;
    if (variant > 0 && u->frames > 0 && perturb(augmenter, variant, source, u, arena, err))
        return -1;
    if (volume > 0)
        change_volume(augmenter, draw_between(augmenter, -volume, volume), u, arena);
    return 0;
}
