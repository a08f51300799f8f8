/* features: reads a shard's recordings. normalise: turns all shards' sums into speaker transforms.
 */
#include "worker/jobs/jobs.h"

#include "acoustic/model.h"
#include "acoustic/speaker_cmvn.h"
#include "base/files/inputs.h"
#include "corpus/audio/audio.h"
#include "corpus/features/cmvn.h"
#include "corpus/features/feature_batch.h"
#include "corpus/features/voicing.h"
#include "corpus/kaldi/given.h"
#include "worker/io/origins.h"
#include <string.h>

enum { PENDING_MAX = 256 };

/* A recording that has been read, and waits for the rest of its batch. */
struct pending {
    struct utterance u;
    bool is_example;
    struct audio audio;
    size_t place;
};

struct extraction {
    struct job *job;
    struct extractor *extractor;
    struct feature_batch batch; /* on the CPU it is not open, and each recording goes by itself */
    int32_t sample_rate;
    bool squeezes;
    struct shard shard;
    struct pending pending[PENDING_MAX];
    size_t pending_count;
    struct audio_slicer slicer;
    struct given_reader given;
    struct speaker_sums sums;
    struct buffer out;
};

/* Dither is seeded by length and not by name, so that renaming a file changes nothing. */
static uint64_t seed_of(const struct audio *audio)
{
    return audio->samples.count;
}

static void merge_frames(const struct shard *shard, struct utterance *u, float *mfcc, float *fbank,
                         uint8_t *loudness, struct arena *scratch)
{
    size_t count = squeeze_merged_count(u->squeeze);
    float *merged_mfcc = arena_new(scratch, float, (count * (size_t)shard->cepstra));
    float *merged_fbank = arena_new(scratch, float, (count * (size_t)shard->fbank_bins));
    squeeze_rows(u->squeeze, shard->cepstra, mfcc, merged_mfcc);
    squeeze_rows(u->squeeze, shard->fbank_bins, fbank, merged_fbank);
    squeeze_loudness(u->squeeze, loudness);
    u->frames = u->squeeze.kept;
    u->merged_mfcc = merged_mfcc;
    u->merged_fbank = merged_fbank;
}

static void finish(struct extraction *x, struct pending *p, struct arena *scratch)
{
    struct utterance *u = &p->u;
    size_t frames = (size_t)u->frames;
    float *mfcc = arena_new(scratch, float, (frames * (size_t)x->shard.cepstra));
    float *fbank = arena_new(scratch, float, (frames * (size_t)x->shard.fbank_bins));
    float *energy = arena_new(scratch, float, frames);
    uint8_t *loudness = arena_new(scratch, uint8_t, frames);
    if (x->batch.space.block)
        feature_batch_take(&x->batch, p->place, u->frames, mfcc, fbank, energy);
    else
        extractor_run(x->extractor, p->audio.samples.items, p->audio.samples.count,
                      seed_of(&p->audio), mfcc, fbank, energy);
    detect_speech(energy, u->frames, loudness);
    struct listener listener =
        listener_open(p->audio.samples.items, p->audio.samples.count, x->sample_rate, u->frames);
    listener_mark_voiced(&listener, energy, loudness);
    listener_mark_held(&listener, loudness);
    if (x->squeezes)
        u->squeeze = squeeze_plan(x->extractor, &listener, mfcc, loudness, scratch);
    listener_close(&listener);
    if (u->squeeze.kept > 0)
        merge_frames(&x->shard, u, mfcc, fbank, loudness, scratch);
    u->mfcc = mfcc;
    u->fbank = fbank;
    u->loudness = loudness;
    if (!p->is_example)
        speaker_sums_add(&x->sums, u);
}

static int flush(struct extraction *x)
{
    if (x->batch.space.block && feature_batch_run(&x->batch, x->job->err))
        return -1;
    for (struct pending *p = x->pending; p < x->pending + x->pending_count; p++) {
        struct arena scratch = {0};
        if (p->u.seconds > 0)
            finish(x, p, &scratch);
        shard_write_features(&x->shard, &p->u, &x->out);
        arena_free(&scratch);
    }
    x->pending_count = 0;
    return 0;
}

/* The fact tells the coordinator not to keep this result beyond the present reading of the inputs.
 */
static const char *note_unread(struct job *job, const struct error *problem)
{
    json_set_int(job->facts, "unread", json_get_int(job->facts, "unread") + 1);
    return arena_strdup(&job->arena, problem->message);
}

/* A file that was replaced after the check may no longer go with its transcript, times or offsets.
 * The size is compared and not the change time, which a backup or a chmod also moves. */
static int check_unchanged(const char *path, const struct origin *origin, struct error *err)
{
    struct input_info info;
    if (origin->audio.is_command || input_inspect(path, &info) || info.bytes == origin->bytes)
        return 0;
    return fail(err, FAULT_UTTERANCE, "%s changed during the run; run again to use it", path);
}

static int extract(struct extraction *x, const struct sourced *from)
{
    const struct audio_source *source = &from->origin.audio;
    struct pending *p = &x->pending[x->pending_count++];
    struct error problem;
    p->u = (struct utterance){.speaker = from->speaker, .problem = ""};
    p->is_example = from->is_example;
    if (*source->path && (audio_slice(&x->slicer, source, x->sample_rate, &p->audio, &problem) ||
                          check_unchanged(source->path, &from->origin, &problem))) {
        p->u.problem = note_unread(x->job, &problem);
    } else if (*source->path) {
        p->u.seconds = p->audio.seconds;
        p->u.frames = extractor_frames(x->extractor, p->audio.samples.count);
        if (x->batch.space.block &&
            feature_batch_add(&x->batch, p->audio.samples.items, p->audio.samples.count,
                              seed_of(&p->audio), &p->place, x->job->err))
            return -1;
    }
    return !x->batch.space.block || x->pending_count == PENDING_MAX ||
                   feature_batch_is_full(&x->batch)
               ? flush(x)
               : 0;
}

static void take_given(struct extraction *x, const struct sourced *from, const json_t *settings)
{
    struct utterance u = {.speaker = from->speaker, .problem = ""};
    struct arena scratch = {0};
    struct error problem;
    const struct place_in_file *place = &from->origin.features;
    if (*place->path && (check_unchanged(place->path, &from->origin, &problem) ||
                         given_read(&x->given, place, from->origin.recording,
                                    json_get_int(settings, "fbank_bins"), &problem))) {
        u.problem = note_unread(x->job, &problem);
    } else if (*place->path) {
        const struct matrix *m = &x->given.matrix;
        float *mfcc = arena_new(&scratch, float, (size_t)m->rows *(size_t)x->shard.cepstra);
        float *energy = arena_new(&scratch, float, m->rows);
        uint8_t *loudness = arena_new(&scratch, uint8_t, m->rows);
        given_convert(m, strcmp(json_get_text(settings, "given"), "filterbank") == 0,
                      x->shard.cepstra, mfcc, energy);
        detect_speech(energy, m->rows, loudness);
        u.frames = m->rows;
        u.seconds = m->rows * x->shard.frame_seconds;
        u.mfcc = mfcc;
        u.fbank = m->values.items;
        u.loudness = loudness;
        speaker_sums_add(&x->sums, &u);
    }
    shard_write_features(&x->shard, &u, &x->out);
    arena_free(&scratch);
}

static int check_source(struct job *job, const struct origin *origin, bool is_given)
{
    if (is_given ? *origin->audio.path : *origin->features.path)
        return fail(job->err, FAULT_INPUT,
                    "the model is trained on %s, and '%s' has none; give the corpus %s",
                    is_given ? "features from a feats.scp" : "audio", origin->recording,
                    is_given ? "the same kind" : "a wav.scp");
    return job_check(job, FORMAT_RECORDINGS,
                     &(struct reader){.failed = origin->audio.is_command &&
                                                !json_get_bool(job->params, "input.commands")});
}

static int extract_all(struct extraction *x, const struct sourced *all, const json_t *settings)
{
    x->out = job_begin_output(FORMAT_FEATURES);
    shard_write_header(&x->shard, &x->out);
    if (x->extractor && feature_batch_open(&x->batch, x->extractor, x->job->backend, x->job->err))
        return -1;
    for (int32_t i = 0; i < x->shard.count; i++) {
        if (check_source(x->job, &all[i].origin, !x->extractor) ||
            (x->extractor && extract(x, &all[i])))
            return -1;
        if (!x->extractor)
            take_given(x, &all[i], settings);
    }
    if (flush(x) || job_put(x->job, FORMAT_FEATURES, &x->out))
        return -1;
    struct buffer sums = job_begin_output(FORMAT_SPEAKER_SUMS);
    speaker_sums_write(&x->sums, &sums);
    return job_put(x->job, FORMAT_SPEAKER_SUMS, &sums);
}

int run_features(struct job *job)
{
    const json_t *settings = json_object_get(job->params, "features");
    bool is_given = *json_get_text(settings, "given");
    struct feature_options options = feature_options_from(settings);
    options.fbank_bins = json_get_bool(job->params, "gmm_only") ? 0 : options.fbank_bins;
    struct extraction x = {.job = job,
                           .sample_rate = options.sample_rate,
                           .squeezes = json_get_bool(settings, "squeeze"),
                           .shard = {.cepstra = options.cepstra, .fbank_bins = options.fbank_bins},
                           .sums = {.cepstra = options.cepstra, .fbank_bins = options.fbank_bins}};
    struct sourced *all = NULL;
    if (origins_load(job, &all, &x.shard.count))
        return -1;
    x.extractor = is_given ? NULL : extractor_new(&options, job->err);
    if (!is_given && !x.extractor)
        return -1;
    x.shard.frame_seconds =
        is_given ? options.frame_shift_ms / 1000 : extractor_frame_seconds(x.extractor);
    int status = extract_all(&x, all, settings);
    buffer_free(&x.out);
    speaker_sums_free(&x.sums);
    for (size_t i = 0; i < PENDING_MAX; i++)
        free(x.pending[i].audio.samples.items);
    free(x.slicer.whole.samples.items);
    given_reader_close(&x.given);
    feature_batch_close(&x.batch);
    extractor_free(x.extractor);
    return status;
}

int run_normalise(struct job *job)
{
    struct speaker_sums sums = {0};
    int status = 0;
    for (size_t i = 0; i < job_input_count(job, FORMAT_SPEAKER_SUMS) && status == 0; i++) {
        struct reader in;
        status = job_open(job, FORMAT_SPEAKER_SUMS, i, &in);
        if (status == 0) {
            speaker_sums_add_stored(&sums, &in);
            status = job_check(job, FORMAT_SPEAKER_SUMS, &in);
        }
        job_release_inputs(job);
    }
    if (status == 0) {
        struct buffer out = job_begin_output(FORMAT_SPEAKERS);
        speakers_write_transforms(&sums, &out);
        status = job_put(job, FORMAT_SPEAKERS, &out);
    }
    speaker_sums_free(&sums);
    return status;
}
