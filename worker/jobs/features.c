/* features: reads a shard's recordings. normalise: turns all shards' sums into speaker transforms.
 */
#include "worker/jobs/jobs.h"

#include "corpus/audio.h"
#include "corpus/feature_batch.h"
#include "corpus/normalise.h"
#include "corpus/voicing.h"
#include "worker/model.h"
#include "worker/speakers.h"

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
    struct shard shard;
    struct pending pending[PENDING_MAX];
    size_t pending_count;
    struct speaker_sums sums;
    struct buffer out;
};

/* Dither is seeded by length and not by name, so that renaming a file changes nothing. */
static uint64_t seed_of(const struct audio *audio)
{
    return audio->samples.count;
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
    mark_held(p->audio.samples.items, p->audio.samples.count, x->sample_rate, u->frames, loudness);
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

static int extract(struct extraction *x, const char *speaker, bool is_example, const char *path)
{
    struct pending *p = &x->pending[x->pending_count++];
    struct error problem;
    p->u = (struct utterance){.speaker = speaker, .problem = ""};
    p->is_example = is_example;
    if (*path && audio_read(path, x->sample_rate, &p->audio, &problem)) {
        p->u.problem = arena_strdup(&x->job->arena, problem.message);
    } else if (*path) {
        p->u.seconds = p->audio.seconds;
        p->u.frames = extractor_frames(x->extractor, p->audio.samples.count);
        if (x->batch.space.block)
            p->place = feature_batch_add(&x->batch, p->audio.samples.items, p->audio.samples.count,
                                         seed_of(&p->audio));
    }
    return !x->batch.space.block || x->pending_count == PENDING_MAX ||
                   feature_batch_is_full(&x->batch)
               ? flush(x)
               : 0;
}

int run_features(struct job *job)
{
    struct feature_options options = feature_options_from(json_object_get(job->params, "features"));
    options.fbank_bins = json_get_bool(job->params, "gmm_only") ? 0 : options.fbank_bins;
    struct reader in;
    if (job_open(job, FORMAT_RECORDINGS, 0, &in))
        return -1;
    struct extraction x = {.job = job,
                           .extractor = extractor_new(&options, job->err),
                           .sample_rate = options.sample_rate,
                           .sums = {.cepstra = options.cepstra, .fbank_bins = options.fbank_bins}};
    if (!x.extractor)
        return -1;
    x.shard = (struct shard){.count = get_count(&in),
                             .frame_seconds = extractor_frame_seconds(x.extractor),
                             .cepstra = options.cepstra,
                             .fbank_bins = options.fbank_bins};
    x.out = job_begin_output(FORMAT_FEATURES);
    shard_write_header(&x.shard, &x.out);
    bool failed = feature_batch_open(&x.batch, x.extractor, job->backend, job->err);
    for (int32_t i = 0; i < x.shard.count && !in.failed && !failed; i++) {
        const char *speaker = get_string(&in);
        bool is_example = get_i32(&in);
        failed = extract(&x, speaker, is_example, get_string(&in));
        get_i64(&in); /* the size and the time serve only to change this job's key */
        get_i64(&in);
    }
    failed = failed || flush(&x);
    struct buffer sums = job_begin_output(FORMAT_SPEAKER_SUMS);
    speaker_sums_write(&x.sums, &sums);
    failed = failed || job_check(job, FORMAT_RECORDINGS, &in) ||
             job_put(job, FORMAT_FEATURES, &x.out) || job_put(job, FORMAT_SPEAKER_SUMS, &sums);
    buffer_free(&sums);
    buffer_free(&x.out);
    speaker_sums_free(&x.sums);
    for (size_t i = 0; i < PENDING_MAX; i++)
        free(x.pending[i].audio.samples.items);
    feature_batch_close(&x.batch);
    extractor_free(x.extractor);
    return failed ? -1 : 0;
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
