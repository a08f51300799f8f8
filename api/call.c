#include "api/call.h"

#include "acoustic/boundaries/times.h"
#include "acoustic/fmllr.h"
#include "acoustic/segmenter.h"
#include "api/guard.h"
#include "base/settings/defaults.h"
#include "lexicon/l_arcs.h"

static void read_transcript(struct call *c, const char *text, struct utterance *u)
{
    if (!text_is_valid(text))
        u->problem = "the transcript is not UTF-8; convert it";
    else
        u->problem = transcript_size_problem(text, "the transcript", u->seconds, &c->arena);
    if (*u->problem)
        return;
    u->transcript = transcript_parse(text, c->vocabulary, &c->arena);
    numbers_spell_out(&c->session->numbers, &u->transcript, &c->arena);
    unknown_words_add(&c->unknown, &u->transcript);
    if (u->transcript.count == 0)
        u->problem = "the transcript has no words; write what is said in the recording";
    if (u->seconds > DEFAULT_CUT_ABOVE_SECONDS)
        u->role = ROLE_LONG;
}

static int read_transcripts(struct call *c, struct error *err)
{
    const struct drover_model *m = c->model;
    c->session->numbers.vocabulary = c->vocabulary = vocabulary_share(m->vocabulary);
    c->session->numbers.language = dictionary_language(&m->source);
    for (size_t i = 0; i < c->count; i++) {
        const char *text = c->given[c->sources[i]].text;
        if (!*c->shard.utterances[i].problem)
            read_transcript(c, text ? text : "", &c->shard.utterances[i]);
    }
    if (dictionary_adopt_words(&c->words, vocabulary_lexicon(c->vocabulary), &m->source, err))
        return -1;
    if (m->g2p || m->source.uses_letters)
        guesses_add(&c->words, vocabulary_spellings(c->vocabulary), &c->unknown,
                    (struct guess_options){DEFAULT_GUESSES, m->source.uses_letters, .g2p = m->g2p});
    for (size_t i = 0; i < c->count; i++)
        guesses_adopt(&c->words, dictionary_is_given(&m->source),
                      &c->shard.utterances[i].transcript);
    return 0;
}

static int make_pieces(struct call *c, struct error *err)
{
    struct arc_list l = l_arcs(&c->words, &c->model->optionals, 0, &c->arena);
    struct arc_list plain_l = l_arcs_plain(&c->words, &c->model->optionals, &c->arena);
    struct graph_options options = {.l = arcs_index(&l, &c->arena),
                                    .plain_l = arcs_index(&plain_l, &c->arena)};
    if (shard_make_pieces(&c->model->acoustic, &c->shard, &options, c->session->backend, &c->arena,
                          err))
        return -1;
    for (size_t i = 0; i < c->count; i++)
        utterance_place_pieces(&c->shard.utterances[i]);
    shard_reject_silent(&c->shard);
    return 0;
}

static int find_times(struct call *c, struct error *err)
{
    const struct model *model = &c->model->acoustic;
    struct align_options options = {model->scorer,
                                    FOR_ALIGNING,
                                    .judges = !c->shard.has_hypotheses,
                                    .rejects = !c->model->keeps_poor_fit,
                                    .is_approximate = true,
                                    .kept_pass = &c->session->pass,
                                    .kept_int8_pass = &c->session->int8_pass};
    return shard_find_times(model, &c->shard, &options, !c->decodes, c->session->backend, &c->arena,
                            err);
}

static int align(struct call *c, struct error *err)
{
    const struct model *model = &c->model->acoustic;
    struct backend *backend = c->session->backend;
    return read_transcripts(c, err) || make_pieces(c, err) ||
           (model->is_adapted && fmllr_estimate(model, &c->shard, backend, &c->arena, err)) ||
           find_times(c, err);
}

static int decode(struct call *c, struct error *err)
{
    const struct model *model = &c->model->acoustic;
    struct backend *backend = c->session->backend;
    struct recognise_options search = c->model->search;
    search.kept_pass = &c->session->pass;
    if ((model->is_adapted &&
         recognise_adapt(model, &c->shard, &search, backend, &c->arena, err)) ||
        recognise_shard(model, &c->shard, &search, backend, &c->arena, err))
        return -1;
    c->shard.has_hypotheses = true;
    return find_times(c, err);
}

static int run_call(void *context, struct error *err)
{
    struct call *c = context;
    if (!c->model || (c->count > 0 && !c->given) || c->count > INT32_MAX)
        return fail(err, FAULT_INPUT, "a call needs an open model, and its utterances");
    if (c->decodes && !c->model->search.graph)
        return fail(err, FAULT_INPUT,
                    "decoding needs a language model; open the model with 'language_model'");
    if (sessions_take(&c->model->sessions, c->count, &c->session, err) ||
        call_read_recordings(c, err) || (c->decodes ? decode(c, err) : align(c, err)))
        return -1;
    call_make_results(c);
    return 0;
}

static struct drover_results *make_call(struct call *c, struct drover_error *error)
{
    bool succeeded = guard_call(run_call, c, error);
    if (c->extraction)
        extraction_free(c->extraction);
    if (c->model)
        sessions_give_back(&c->model->sessions, c->session, !succeeded);
    free(c->audio.samples.items);
    joined_features_free(&c->joined);
    speaker_sums_free(&c->sums);
    buffer_free(&c->speaker_cmvn);
    vocabulary_free(c->vocabulary);
    unknown_words_free(&c->unknown);
    lexicon_free(&c->words);
    arena_free(&c->arena);
    if (succeeded)
        return c->results;
    drover_results_free(c->results);
    return NULL;
}

struct drover_results *drover_align(struct drover_model *model,
                                    const struct drover_utterance *utterances, size_t count,
                                    struct drover_error *error)
{
    return make_call(&(struct call){model, utterances, count, .decodes = false}, error);
}

struct drover_results *drover_decode(struct drover_model *model,
                                     const struct drover_utterance *utterances, size_t count,
                                     struct drover_error *error)
{
    return make_call(&(struct call){model, utterances, count, .decodes = true}, error);
}
