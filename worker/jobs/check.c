/* check: reads the inputs and cuts the corpus into shards. Later jobs are keyed by what this one
 * writes, so they run again exactly where the inputs have changed. */
#include "acoustic/optionals.h"
#include "worker/jobs/jobs.h"
#include "worker/prepare/sharding.h"

#include <string.h>

enum { UNKNOWN_EXAMPLES = 5 };

/* Sentences for the run's summary, one to a line. */
static void state_notes(struct job *job, const struct validated_inputs *validation)
{
    struct buffer notes = {0};
    if (!validation->report.is_plain)
        buffer_add_text(&notes, buffer_text(&validation->report.notes));
    validated_inputs_write_notes(validation, &notes);
    json_set_text(job->facts, "notes", buffer_text(&notes));
    buffer_free(&notes);
}

static void state_facts(struct job *job, const struct validated_inputs *validation)
{
    const struct model *model = &validation->model;
    const char *scorer = json_get_text(job->params, "final_model");
    if (!model_is_loaded(model))
        scorer = "gmm"; /* until a network is attached */
    else if (strcmp(scorer, "auto") == 0)
        scorer = scorer_name(model->scorer);
    json_set_text(job->facts, "scorer", scorer);
    json_object_set_new(job->facts, "adapted", json_boolean(model->is_adapted));
    json_object_set(job->facts, "features", validation->features);
    json_object_set_new(job->facts, "optional",
                        optionals_to_json(validation->optional, &validation->optionals));
    json_set_int(job->facts, "utterances", (int64_t)validation->count);
    json_set_int(job->facts, "bad_clips", (int64_t)validation->bad_clips);
    json_set_int(job->facts, "long", (int64_t)validation->long_count);
    json_set_real(job->facts, "seconds", validation->seconds);
    double longest = 0;
    for (size_t i = 0; i < validation->count; i++)
        longest = MAX(longest, validation->utterances.items[i].seconds);
    json_set_real(job->facts, "longest_seconds", longest);
    json_set_int(job->facts, "unknown_tokens", validation->unknown.tokens);
    struct buffer examples = {0};
    for (size_t i = 0; i < MIN(validation->unknown.words.count, (size_t)UNKNOWN_EXAMPLES); i++)
        buffer_printf(&examples, "%s%.40s", i ? " " : "", validation->unknown.words.items[i].text);
    json_set_text(job->facts, "unknown_examples", buffer_text(&examples));
    buffer_free(&examples);
}

int run_check(struct job *job)
{
    struct validated_inputs validation = {0};
    int status = validate_inputs(job->params, &validation, job->err);
    if (status == 0) {
        struct buffer vocabulary = job_begin_output(FORMAT_VOCABULARY);
        lexicon_write(&validation.vocabulary, &vocabulary);
        state_facts(job, &validation);
        state_notes(job, &validation);
        status = job_put(job, FORMAT_VOCABULARY, &vocabulary) || sharding_put(job, &validation) ||
                 (model_is_loaded(&validation.model) && model_put(job, &validation.model));
    }
    validated_inputs_free(&validation);
    return status ? -1 : 0;
}
