/* features: reads a shard's recordings. normalise: turns the sums of a run of shards into speaker
 * transforms, which it lists once for each of those shards. */
#include "acoustic/extraction.h"
#include "base/files/inputs.h"
#include "corpus/kaldi/given.h"
#include "worker/io/sources.h"
#include "worker/jobs/jobs.h"

/* A test set's shards are long, so their features go to the disk as they are made. */
enum { HELD_BYTES_MAX = 24 << 20 };

struct features_job {
    struct job *job;
    struct feature_options options;
    struct extraction *extraction;
    struct shard shard;
    struct audio audio;
    struct audio_slicer slicer;
    struct given_reader given;
    int32_t given_dim;
    struct speaker_sums sums;
    struct spool out;
    /* For a recording that is read in parts. */
    const struct utterance *being_read;
    struct joined_features joined;
    bool takes_part, has_failed;
};

/* The fact tells the coordinator not to keep this result beyond the present reading of the inputs.
 */
static const char *note_unread(struct job *job, const struct error *problem)
{
    facts_state(job->facts, unread, facts_read(job->facts).unread + 1);
    return arena_strdup(&job->arena, problem->message);
}

/* A file that was replaced after the check may no longer go with its transcript, times or offsets.
 * The size is compared and not the change time, which a backup or a chmod also moves. */
static int check_unchanged(const char *path, const struct utterance_source *source,
                           struct error *err)
{
    struct input_info info;
    if (source->audio.is_command || input_inspect(path, &info) || info.bytes == source->bytes)
        return 0;
    return fail(err, FAULT_UTTERANCE, "%s changed during the run; run again to use it", path);
}

static int check_source(struct job *job, const struct utterance_source *source, bool is_given)
{
    if (is_given ? *source->audio.path : *source->features.path)
        return fail(job->err, FAULT_INPUT,
                    "the model is trained on %s, and '%s' has none; give the corpus %s",
                    is_given ? "features from a feats.scp" : "audio", source->recording,
                    is_given ? "the same kind" : "a wav.scp");
    return job_check(job, FORMAT_RECORDINGS,
                     &(struct reader){.failed = source->audio.is_command &&
                                                !job_params(job, features)->commands});
}

static int read_utterance(struct features_job *r, const struct source_entry *from)
{
    const struct utterance_source *source = &from->source;
    bool is_given = r->options.source != FROM_AUDIO;
    if (check_source(r->job, source, is_given))
        return -1;
    struct utterance u = {.speaker = from->speaker,
                          .problem = "",
                          .role = from->is_example ? ROLE_EXAMPLE : ROLE_ORDINARY};
    const char *path = is_given ? source->features.path : source->audio.path;
    struct error problem;
    r->being_read = &u;
    if (*path && (is_given ? check_unchanged(path, source, &problem) ||
                                 given_read(&r->given, &source->features, source->recording,
                                            r->given_dim, &problem)
                           : audio_slice(&r->slicer, &source->audio, r->options.sample_rate,
                                         &r->audio, &problem) ||
                                 check_unchanged(path, source, &problem)))
        u.problem = note_unread(r->job, &problem);
    r->being_read = NULL;
    if (r->has_failed)
        return -1;
    bool is_read = *path && !*u.problem;
    if (!is_given)
        return extraction_add_audio(r->extraction, u, is_read ? &r->audio : NULL, r->job->err);
    extraction_add_matrix(r->extraction, u, is_read ? &r->given.matrix : NULL);
    return 0;
}

static void write_utterance(void *context, const struct utterance *u)
{
    struct features_job *r = context;
    bool may_have_turns =
        job_params(r->job, features)->for_recognition && u->frames >= TURNS_RECORDING_FRAMES_MIN;
    bool is_joined = r->takes_part || ((r->joined.parts > 0 || may_have_turns) && !*u->problem);
    if (is_joined)
        joined_features_add(&r->joined, &r->shard, u, r->options.cmvn, r->out.folder);
    if (r->takes_part)
        return;
    if (is_joined)
        shard_write_joined_features(&r->shard, &r->joined, u->seconds, &r->out);
    else
        shard_write_features(&r->shard, u, &r->out.tail);
    joined_features_free(&r->joined);
    if (r->out.spilled > 0 || r->out.tail.size > HELD_BYTES_MAX)
        spool_spill(&r->out);
}

static int take_part(void *context, struct audio *audio, struct error *err)
{
    struct features_job *r = context;
    r->has_failed = extraction_flush(r->extraction, r->job->err);
    r->takes_part = true;
    r->has_failed =
        r->has_failed || extraction_add_part(r->extraction, *r->being_read, audio, r->job->err);
    r->takes_part = false;
    *err = *r->job->err;
    return r->has_failed ? -1 : 0;
}

static int read_all(struct features_job *r, const struct source_entry *all)
{
    r->out = job_begin_spool(r->job, FORMAT_FEATURES);
    /* Room that stays untouched costs nothing, and growing would copy the features again. */
    struct buffer *tail = &r->out.tail;
    tail->data = mem_grow(tail->data, &tail->capacity, HELD_BYTES_MAX, 1);
    shard_write_header(&r->shard, tail);
    for (int32_t i = 0; i < r->shard.count; i++) {
        if (read_utterance(r, &all[i]))
            return -1;
    }
    if (extraction_flush(r->extraction, r->job->err) ||
        job_put_spool(r->job, FORMAT_FEATURES, &r->out))
        return -1;
    struct buffer sums = job_begin_output(FORMAT_SPEAKER_SUMS);
    speaker_sums_write(&r->sums, &sums);
    return job_put(r->job, FORMAT_SPEAKER_SUMS, &sums);
}

int run_features(struct job *job)
{
    struct features_job r = {.job = job,
                             .options = feature_options_from(job_params(job, front_end)->features)};
    r.given_dim = r.options.fbank_bins;
    if (job_params(job, features)->gmm_only)
        r.options.fbank_bins = 0;
    struct audio_sink parts = {(size_t)r.options.sample_rate * PART_SECONDS, take_part, &r};
    r.slicer.sink = job_params(job, features)->reads_parts ? &parts : NULL;
    struct source_entry *all = NULL;
    if (sources_load(job, 0, &all, &r.shard.count))
        return -1;
    facts_state(job->facts, example_shards, r.shard.count > 0 && all[0].is_example);
    r.extraction =
        extraction_new(&r.options, job_params(job, features)->for_recognition, &r.shard, &r.sums,
                       (struct utterance_sink){write_utterance, &r}, job->backend, job->err);
    if (!r.extraction)
        return -1;
    int status = read_all(&r, all);
    extraction_free(r.extraction);
    spool_free(&r.out);
    joined_features_free(&r.joined);
    speaker_sums_free(&r.sums);
    free(r.audio.samples.items);
    free(r.slicer.whole.samples.items);
    given_reader_close(&r.given);
    return status;
}

int run_normalise(struct job *job)
{
    struct speaker_sums sums = {0};
    struct input_cursor in = {.format = FORMAT_SPEAKER_SUMS};
    while (job_next_input(job, &in))
        speaker_sums_add_stored(&sums, &in.reader);
    int status = -1;
    if (!in.failed) {
        struct buffer out = job_begin_output(FORMAT_SPEAKERS);
        struct feature_options options = feature_options_from(job_params(job, front_end)->features);
        speaker_cmvn_write(&sums, job_params(job, normalise)->is_trained ? &options : NULL, &out);
        status = job_put(job, FORMAT_SPEAKERS, &out);
    }
    json_t *listed = json_object_get(job->outputs, format_name(FORMAT_SPEAKERS));
    for (int32_t i = 1; i < MIN(job_params(job, normalise)->shards, (int32_t)in.next); i++)
        json_array_append(listed, json_array_get(listed, 0));
    speaker_sums_free(&sums);
    return status;
}
