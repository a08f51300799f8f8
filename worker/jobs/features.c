/* features: reads a shard's recordings. normalise: turns all shards' sums into speaker transforms.
 */
#include "worker/jobs/jobs.h"

#include "corpus/audio.h"
#include "corpus/normalise.h"
#include "corpus/voicing.h"
#include "worker/model.h"
#include "worker/speakers.h"

struct extraction {
    struct extractor *extractor;
    int32_t sample_rate;
    struct shard shard;
    struct audio audio;
    struct speaker_sums sums;
    struct buffer out;
};

static void extract(struct extraction *x, const char *speaker, bool is_example, const char *path)
{
    struct utterance utterance = {.speaker = speaker, .problem = ""};
    struct utterance *u = &utterance;
    struct arena scratch = {0};
    struct error problem;
    if (*path && audio_read(path, x->sample_rate, &x->audio, &problem)) {
        u->problem = problem.message;
    } else if (*path) {
        u->seconds = x->audio.seconds;
        u->frames = extractor_frames(x->extractor, x->audio.samples.count);
        size_t frames = (size_t)u->frames;
        float *mfcc = arena_new(&scratch, float, frames *(size_t)x->shard.cepstra);
        float *fbank = arena_new(&scratch, float, frames *(size_t)x->shard.fbank_bins);
        float *energy = arena_new(&scratch, float, frames);
        uint8_t *loudness = arena_new(&scratch, uint8_t, frames);
        /* Seeded by length and not by name, so that renaming a file changes nothing. */
        extractor_run(x->extractor, x->audio.samples.items, x->audio.samples.count,
                      x->audio.samples.count, mfcc, fbank, energy);
        detect_speech(energy, u->frames, loudness);
        mark_held(x->audio.samples.items, x->audio.samples.count, x->sample_rate, u->frames,
                  loudness);
        u->mfcc = mfcc;
        u->fbank = fbank;
        u->loudness = loudness;
        if (!is_example)
            speaker_sums_add(&x->sums, u);
    }
    shard_write_features(&x->shard, u, &x->out);
    arena_free(&scratch);
}

int run_features(struct job *job)
{
    struct feature_options options = feature_options_from(json_object_get(job->params, "features"));
    options.fbank_bins = json_get_bool(job->params, "gmm_only") ? 0 : options.fbank_bins;
    struct reader in;
    if (job_open(job, FORMAT_RECORDINGS, 0, &in))
        return -1;
    struct extraction x = {.extractor = extractor_new(&options, job->err),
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
    for (int32_t i = 0; i < x.shard.count && !in.failed; i++) {
        const char *speaker = get_string(&in);
        bool is_example = get_i32(&in);
        extract(&x, speaker, is_example, get_string(&in));
        get_i64(&in); /* the size and the time serve only to change this job's key */
        get_i64(&in);
    }
    struct buffer sums = job_begin_output(FORMAT_SPEAKER_SUMS);
    speaker_sums_write(&x.sums, &sums);
    bool failed = job_check(job, FORMAT_RECORDINGS, &in) || job_put(job, FORMAT_FEATURES, &x.out) ||
                  job_put(job, FORMAT_SPEAKER_SUMS, &sums);
    buffer_free(&sums);
    buffer_free(&x.out);
    speaker_sums_free(&x.sums);
    free(x.audio.samples.items);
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
