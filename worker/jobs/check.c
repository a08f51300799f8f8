/* check: reads the inputs and cuts the corpus into shards. Later jobs are keyed by what this one
 * writes, so they run again exactly where the inputs have changed. */
#include "acoustic/optionals.h"
#include "worker/jobs/jobs.h"
#include "worker/prepare/sharding.h"

#include <string.h>

enum { UNKNOWN_EXAMPLES = 5 };

/* Sentences for the run's summary, one to a line. */
static void state_notes(struct job *job, const struct survey *survey)
{
    struct buffer notes = {0};
    if (!survey->report.is_plain)
        buffer_add_text(&notes, buffer_text(&survey->report.notes));
    survey_write_notes(survey, &notes);
    json_set_text(job->facts, "notes", buffer_text(&notes));
    buffer_free(&notes);
}

static void state_facts(struct job *job, const struct survey *survey)
{
    const json_t *settings = survey->model.settings;
    const char *scorer = json_get_text(job->params, "final_model");
    if (!settings)
        scorer = "gmm"; /* until a network is attached */
    else if (strcmp(scorer, "auto") == 0)
        scorer = json_get_text(settings, "scorer");
    json_set_text(job->facts, "scorer", scorer);
    json_object_set_new(job->facts, "adapted", json_boolean(json_get_bool(settings, "adapted")));
    json_object_set(job->facts, "features", survey->features);
    json_object_set_new(job->facts, "optional",
                        optionals_to_json(survey->optional, &survey->optionals));
    json_set_int(job->facts, "utterances", (int64_t)survey->count);
    json_set_int(job->facts, "bad_clips", (int64_t)survey->bad_clips);
    json_set_int(job->facts, "long", (int64_t)survey->long_count);
    json_set_real(job->facts, "seconds", survey->seconds);
    double longest = 0;
    for (size_t i = 0; i < survey->count; i++)
        longest = MAX(longest, survey->utterances.items[i].seconds);
    json_set_real(job->facts, "longest_seconds", longest);
    json_set_int(job->facts, "unknown_tokens", survey->unknown.tokens);
    struct buffer examples = {0};
    for (size_t i = 0; i < MIN(survey->unknown.words.count, (size_t)UNKNOWN_EXAMPLES); i++)
        buffer_printf(&examples, "%s%.40s", i ? " " : "", survey->unknown.words.items[i].text);
    json_set_text(job->facts, "unknown_examples", buffer_text(&examples));
    buffer_free(&examples);
}

int run_check(struct job *job)
{
    struct survey survey = {0};
    int status = survey_run(job->params, &survey, job->err);
    if (status == 0) {
        struct buffer vocabulary = job_begin_output(FORMAT_VOCABULARY);
        lexicon_write(&survey.vocabulary, &vocabulary);
        state_facts(job, &survey);
        state_notes(job, &survey);
        status = job_put(job, FORMAT_VOCABULARY, &vocabulary) || sharding_put(job, &survey) ||
                 (survey.model.settings && model_put(job, &survey.model));
    }
    survey_free(&survey);
    return status ? -1 : 0;
}
