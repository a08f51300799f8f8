/* check: reads the inputs and cuts the corpus into shards. Later jobs are keyed by what this one
 * writes, so they run again exactly where the inputs have changed. */
#include "acoustic/optionals.h"
#include "worker/jobs/jobs.h"
#include "worker/prepare/sharding.h"

#include <string.h>

enum { UNKNOWN_EXAMPLES = 5 };

void job_state_corpus(struct job *job, const struct validated_inputs *validation,
                      bool notes_lexicon)
{
    double longest = 0;
    for (size_t i = 0; i < validation->count; i++)
        longest = MAX(longest, validation->utterances.items[i].seconds);
    facts_state(job->facts, utterances, (int32_t)validation->count);
    facts_state(job->facts, seconds, validation->seconds);
    facts_state(job->facts, longest_seconds, longest);
    struct buffer notes = {0};
    if (notes_lexicon)
        buffer_add_text(&notes, buffer_text(&validation->report.notes));
    validated_inputs_write_notes(validation, &notes);
    facts_state(job->facts, notes, buffer_text(&notes));
    buffer_free(&notes);
}

static void state_facts(struct job *job, const struct validated_inputs *validation)
{
    const struct model *model = &validation->model;
    const char *scorer = json_get_text(job_params(job, recipe)->recipe, "final_model");
    if (!model_is_loaded(model))
        scorer = "gmm"; /* until a network is attached */
    else if (strcmp(scorer, "auto") == 0)
        scorer = scorer_name(model->scorer);
    facts_state(job->facts, scorer, scorer);
    facts_state(job->facts, adapted, model->is_adapted);
    facts_state(job->facts, features, validation->features);
    json_t *optional = optionals_to_json(validation->optional, &validation->optionals);
    facts_state(job->facts, optional, optional);
    json_decref(optional);
    facts_state(job->facts, bad_clips, (int32_t)validation->bad_clips);
    facts_state(job->facts, long_utterances, (int32_t)validation->long_count);
    facts_state(job->facts, unknown_tokens, (int32_t)validation->unknown.tokens);
    struct buffer examples = {0};
    for (size_t i = 0; i < MIN(validation->unknown.words.count, (size_t)UNKNOWN_EXAMPLES); i++)
        buffer_printf(&examples, "%s%.40s", i ? " " : "", validation->unknown.words.items[i].text);
    facts_state(job->facts, unknown_examples, buffer_text(&examples));
    buffer_free(&examples);
}

int run_check(struct job *job)
{
    struct validated_inputs validation = {0};
    int status = validate_inputs(job_params(job, recipe)->recipe, &validation, job->err);
    if (status == 0) {
        struct buffer vocabulary = job_begin_output(FORMAT_VOCABULARY);
        lexicon_write(&validation.vocabulary, &vocabulary);
        state_facts(job, &validation);
        job_state_corpus(job, &validation, !validation.report.is_plain);
        status = job_put(job, FORMAT_VOCABULARY, &vocabulary) || sharding_put(job, &validation) ||
                 (model_is_loaded(&validation.model) && model_put(job, &validation.model));
    }
    validated_inputs_free(&validation);
    return status ? -1 : 0;
}
