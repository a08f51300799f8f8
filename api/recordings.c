/* From the recordings of a call to a shard with features and CMVN. */
#include "api/call.h"

struct reading {
    struct call *call;
    struct utterance *being_read;
    struct utterance *next; /* to get its features */
    bool takes_part, has_failed;
    struct error *err;
};

struct speaker_place {
    const char *speaker;
    size_t index;
};

static int compare_places(const void *left, const void *right)
{
    const struct speaker_place *a = left;
    const struct speaker_place *b = right;
    int order = strcmp(a->speaker, b->speaker);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* Adaptation takes a speaker's utterances together only where they are neighbours. */
static void list_by_speaker(struct call *c)
{
    struct speaker_place *places = arena_new(&c->arena, struct speaker_place, c->count);
    for (size_t i = 0; i < c->count; i++) {
        const char *named = c->given[i].speaker;
        places[i] = (struct speaker_place){named ? arena_printf(&c->arena, "named %s", named)
                                                 : arena_printf(&c->arena, "number %010zu", i),
                                           i};
    }
    qsort(places, c->count, sizeof *places, compare_places);
    c->sources = arena_new(&c->arena, size_t, c->count);
    c->shard = (struct shard){.count = (int32_t)c->count,
                              .utterances = arena_new(&c->arena, struct utterance, c->count)};
    for (size_t i = 0; i < c->count; i++) {
        c->sources[i] = places[i].index;
        c->shard.utterances[i] =
            (struct utterance){.id = "", .speaker = places[i].speaker, .problem = ""};
    }
}

static void keep_features(void *context, const struct utterance *u)
{
    struct reading *r = context;
    struct call *c = r->call;
    c->joined.lacks_turns = !c->decodes || (!r->takes_part && c->joined.parts == 0 &&
                                            u->frames < TURNS_RECORDING_FRAMES_MIN);
    if (!*u->problem)
        joined_features_add(&c->joined, &c->shard, u, c->model->acoustic.features.cmvn, NULL);
    if (r->takes_part)
        return;
    r->next->seconds = u->seconds;
    if (!*u->problem)
        joined_features_copy(&c->joined, &c->shard, r->next, &c->arena);
    r->next++;
    joined_features_free(&c->joined);
}

static int take_part(void *context, struct audio *audio, struct error *err)
{
    struct reading *r = context;
    r->has_failed = extraction_flush(r->call->extraction, r->err);
    r->takes_part = true;
    r->has_failed =
        r->has_failed || extraction_add_part(r->call->extraction, *r->being_read, audio, r->err);
    r->takes_part = false;
    *err = *r->err;
    return r->has_failed ? -1 : 0;
}

static int check_samples(const struct drover_utterance *given, struct error *err)
{
    enum { CHANNELS_MAX = 64 };
    if (!given->samples || given->frames == 0)
        return fail(err, FAULT_UTTERANCE, "the recording holds no samples");
    if (given->rate < AUDIO_RATE_MIN || given->rate > AUDIO_RATE_MAX)
        return fail(err, FAULT_UTTERANCE, "the rate is %d Hz; give the recording's, from %d to %d",
                    given->rate, AUDIO_RATE_MIN, AUDIO_RATE_MAX);
    if (given->channels < 0 || given->channels > CHANNELS_MAX)
        return fail(err, FAULT_UTTERANCE, "the recording has %d channels; give from 1 to %d",
                    given->channels, CHANNELS_MAX);
    return 0;
}

static int read_audio(struct reading *r, const struct drover_utterance *given,
                      struct error *problem)
{
    struct call *c = r->call;
    int32_t rate = c->model->acoustic.features.sample_rate;
    struct audio_sink parts = {(size_t)rate * PART_SECONDS, take_part, r};
    struct audio_slicer slicer = {.sink = c->decodes ? &parts : NULL};
    if (given->path)
        return audio_slice(&slicer, &(struct audio_source){.path = given->path}, rate, &c->audio,
                           problem);
    struct audio_samples samples = {given->samples, given->frames, given->rate,
                                    MAX(given->channels, 1)};
    return check_samples(given, problem) ||
           audio_convert(&samples, "the recording", rate, slicer.sink, &c->audio, problem);
}

int call_read_recordings(struct call *call, struct error *err)
{
    struct call *c = call;
    list_by_speaker(c);
    struct feature_options options = c->model->acoustic.features;
    if (c->model->acoustic.scorer == SCORER_GMM)
        options.fbank_bins = 0;
    struct reading r = {c, .next = c->shard.utterances, .err = err};
    c->extraction =
        extraction_new(&options, c->decodes, &c->shard, &c->sums,
                       (struct utterance_sink){keep_features, &r}, c->session->backend, err);
    if (!c->extraction)
        return -1;
    for (size_t i = 0; i < c->count; i++) {
        struct utterance *u = r.being_read = &c->shard.utterances[i];
        struct error problem;
        if (read_audio(&r, &c->given[c->sources[i]], &problem))
            u->problem = arena_strdup(&c->arena, problem.message);
        if (r.has_failed ||
            extraction_add_audio(c->extraction, *u, *u->problem ? NULL : &c->audio, err))
            return -1;
    }
    if (extraction_flush(c->extraction, err))
        return -1;
    /* Its workspace is a large part of a GPU's memory. */
    extraction_free(c->extraction);
    c->extraction = NULL;
    speaker_cmvn_write(&c->sums, &options, &c->speaker_cmvn);
    speaker_cmvn_attach(
        &c->shard, &(struct reader){.data = c->speaker_cmvn.data, .size = c->speaker_cmvn.size},
        &c->arena);
    return 0;
}
