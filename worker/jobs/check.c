/* check: reads the inputs and cuts the corpus into shards. Later jobs are keyed by what this one
 * writes, so they run again exactly where the inputs have changed.
 *
 * Of a large corpus it only lists the parts (worker/prepare/parts.h). check-part then reads each,
 * check-merge makes their one vocabulary and adds any examples as a last part, and shards cuts
 * each. Of a corpus with too many files or rows to list, it only starts a survey, or cuts ranges
 * (survey.c). */
#include "acoustic/optionals.h"
#include "base/text.h"
#include "lexicon/g2p/guesses.h"
#include "worker/jobs/jobs.h"
#include "worker/prepare/parts.h"
#include "worker/prepare/sharding.h"
#include "worker/prepare/start_model.h"

#include <string.h>

enum { UNKNOWN_EXAMPLES = 5, EXAMPLE_BYTES = 60 };

void job_state_corpus(struct job *job, const struct validated_inputs *validation,
                      bool notes_lexicon)
{
    facts_state(job->facts, utterances, (int32_t)validation->count);
    facts_state(job->facts, seconds, validation->seconds);
    facts_state(job->facts, longest_seconds, validation->longest_seconds);
    struct buffer notes = {0};
    if (notes_lexicon)
        buffer_add_text(&notes, buffer_text(&validation->report.notes));
    validated_inputs_write_notes(validation, &notes);
    facts_state(job->facts, notes, buffer_text(&notes));
    buffer_free(&notes);
}

/* The words that the lexicon lacks, which either got a guess or not. */
static int32_t list_lacking(const struct validated_inputs *validation, bool guessed,
                            struct buffer *examples)
{
    int64_t tokens = 0;
    for (size_t i = 0, shown = 0; i < validation->unknown.words.count; i++) {
        const struct unknown_word *word = &validation->unknown.words.items[i];
        if ((guesses_find(&validation->vocabulary, word->text) >= 0) != guessed)
            continue;
        tokens += word->count;
        if (shown++ < UNKNOWN_EXAMPLES)
            buffer_printf(examples, "%s%.*s", shown > 1 ? " " : "",
                          text_fit(word->text, EXAMPLE_BYTES), word->text);
    }
    return (int32_t)tokens;
}

static void state_lacking(struct job *job, const struct validated_inputs *validation)
{
    SCOPED(buffer_free) struct buffer unknown = {0};
    SCOPED(buffer_free) struct buffer guessed = {0};
    facts_state(job->facts, unknown_tokens, list_lacking(validation, false, &unknown));
    facts_state(job->facts, unknown_examples, buffer_text(&unknown));
    facts_state(job->facts, guessed_tokens, list_lacking(validation, true, &guessed));
    facts_state(job->facts, guessed_examples, buffer_text(&guessed));
}

static void state_facts(struct job *job, const struct validated_inputs *validation)
{
    const struct model *model = &validation->model;
    const json_t *recipe = job_params(job, recipe)->recipe;
    const char *scorer = json_get_text(recipe, "final_model");
    bool is_start = json_object_get(recipe, "start_from");
    if (is_start)
        start_model_state(model, recipe, job->facts);
    if (!model_is_loaded(model))
        scorer = "gmm"; /* until a network is attached */
    else if (is_start || strcmp(scorer, "auto") == 0)
        scorer = scorer_name(model->scorer);
    facts_state(job->facts, scorer, scorer);
    facts_state(job->facts, adapted, model->is_adapted);
    facts_state(job->facts, is_lfmmi, model->is_lfmmi);
    facts_state(job->facts, features, validation->features);
    json_t *optional = optionals_to_json(validation->optional, &validation->optionals);
    facts_state(job->facts, optional, optional);
    json_decref(optional);
    facts_state(job->facts, bad_clips, (int32_t)validation->bad_clips);
    facts_state(job->facts, long_utterances, (int32_t)validation->long_count);
    state_lacking(job, validation);
}

static int put_clips(struct job *job, const struct clip_list lists[CLIP_KINDS])
{
    if (lists[CLIP_NOISE].count + lists[CLIP_RESPONSE].count == 0)
        return 0;
    struct buffer out = job_begin_output(FORMAT_CLIPS);
    for (enum clip_kind kind = 0; kind < CLIP_KINDS; kind++)
        clip_list_write(&lists[kind], &out);
    return job_put(job, FORMAT_CLIPS, &out);
}

/* Stores and states all but the shards. */
static int finish(struct job *job, struct validated_inputs *validation)
{
    if (validate_whole(job_params(job, recipe)->recipe, validation, job->err))
        return -1;
    struct buffer vocabulary = job_begin_output(FORMAT_VOCABULARY);
    lexicon_write(&validation->vocabulary, &vocabulary);
    state_facts(job, validation);
    job_state_corpus(job, validation, !validation->report.is_plain);
    return job_put(job, FORMAT_VOCABULARY, &vocabulary) ||
           put_clips(job, validation->augment_clips) ||
           (model_is_loaded(&validation->model) && model_put(job, &validation->model));
}

int run_check(struct job *job)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    struct validated_inputs validation = {.names_max = parts_files_max(recipe)};
    bool failed = validate_list(recipe, &validation, job->err);
    if (!failed && parts_are_needed(recipe, &validation.listed)) {
        failed = parts_split(job, &validation);
    } else if (!failed) {
        failed = validate_listed(recipe, &validation, job->err) || finish(job, &validation) ||
                 sharding_put(job, &validation);
    }
    validated_inputs_free(&validation);
    return failed;
}

int run_check_part(struct job *job)
{
    struct validated_inputs part = {0};
    bool failed = parts_load_listing(job, 0, &part.listed) ||
                  validate_listed(job_params(job, recipe)->recipe, &part, job->err) ||
                  parts_put(job, &part, 0);
    validated_inputs_free(&part);
    return failed;
}

int run_check_merge(struct job *job)
{
    struct validated_inputs whole = {0};
    size_t utterances = 0;
    bool failed = parts_merge(job, &whole, &utterances) || finish(job, &whole) ||
                  (whole.utterances.count > whole.count && parts_put(job, &whole, whole.count));
    facts_state(job->facts, utterances, (int32_t)utterances);
    validated_inputs_free(&whole);
    return failed;
}

int run_shards(struct job *job)
{
    struct validated_inputs part = {0};
    struct lexicon vocabulary = {0};
    bool failed = job_vocabulary(job, &vocabulary) || parts_load(job, &vocabulary, &part) ||
                  sharding_put_part(job, &part, job_params(job, shards)->corpus_seconds);
    lexicon_free(&vocabulary);
    validated_inputs_free(&part);
    return failed;
}
