/* check: reads the inputs and cuts the corpus into shards. Later jobs are keyed by what this one
 * writes, so they run again exactly where the inputs have changed. */
#include "worker/jobs/jobs.h"

#include <string.h>

#include "schemas/recipe.h"
#include "worker/survey.h"

/* Enough shards to keep a workstation busy, each long enough to outweigh its commit and short
 * enough to sit in an executor's cache. */
#define SHARDS_WANTED 16
#define SHARD_SECONDS_MIN 110.0
#define SHARD_SECONDS_MAX 900.0

enum { SHARD_UTTERANCES_MAX = 5000, UNKNOWN_EXAMPLES = 5 };

static int put_shard(struct job *job, const struct survey *survey, size_t first, size_t end)
{
    struct shard shard = {.count = (int32_t)(end - first)};
    struct buffer transcripts = job_begin_output(FORMAT_TRANSCRIPTS);
    struct buffer recordings = job_begin_output(FORMAT_RECORDINGS);
    shard_write_header(&shard, &transcripts);
    put_i32(&recordings, shard.count);
    for (size_t i = first; i < end; i++) {
        shard_write_transcript(&survey->utterances[i], &transcripts);
        put_string(&recordings, survey->utterances[i].speaker);
        put_string(&recordings, survey->recordings[i].path);
        put_i64(&recordings, survey->recordings[i].bytes);
        put_i64(&recordings, survey->recordings[i].changed_ns);
    }
    bool failed = job_put(job, FORMAT_TRANSCRIPTS, &transcripts) ||
                  job_put(job, FORMAT_RECORDINGS, &recordings);
    buffer_free(&recordings);
    return failed ? -1 : 0;
}

/* By audio length alone. Shards end at multiples of one length, so that they come out even, and
 * there is an even number of them, so that two or four workers finish together. */
static int put_shards(struct job *job, const struct survey *survey)
{
    double wanted = CLAMP(survey->seconds / SHARDS_WANTED, SHARD_SECONDS_MIN, SHARD_SECONDS_MAX);
    int64_t pairs = (int64_t)(survey->seconds / wanted / 2 + 0.5);
    double length = recipe_number(job->params, "jobs.shard_seconds",
                                  survey->seconds / (2 * (double)MAX(pairs, 1)));
    double seconds = 0;
    double boundary = length;
    size_t first = 0;
    for (size_t i = 0; i < survey->count; i++) {
        double own = survey->utterances[i].seconds;
        if (i > first &&
            ((own > 0 && seconds + own / 2 > boundary) || i - first == SHARD_UTTERANCES_MAX)) {
            if (put_shard(job, survey, first, i))
                return -1;
            first = i;
        }
        while (own > 0 && seconds + own / 2 > boundary)
            boundary += length;
        seconds += own;
    }
    return put_shard(job, survey, first, survey->count);
}

static void state_facts(struct job *job, const struct survey *survey)
{
    const char *scorer = json_get_text(job->params, "final_model");
    if (!survey->model.settings)
        scorer = "gmm"; /* until a network is attached */
    else if (strcmp(scorer, "auto") == 0)
        scorer = json_get_text(survey->model.settings, "scorer");
    json_set_text(job->facts, "scorer", scorer);
    json_object_set(job->facts, "features", survey->features);
    json_set_int(job->facts, "utterances", (int64_t)survey->count);
    json_set_real(job->facts, "seconds", survey->seconds);
    json_set_int(job->facts, "unknown_tokens", survey->unknown_tokens);
    struct buffer examples = {0};
    for (size_t i = 0; i < MIN(survey->unknown.count, (size_t)UNKNOWN_EXAMPLES); i++)
        buffer_printf(&examples, "%s%.40s", i ? " " : "", survey->unknown.items[i].text);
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
        status = job_put(job, FORMAT_VOCABULARY, &vocabulary) || put_shards(job, &survey) ||
                 (survey.model.settings && model_put(job, &survey.model));
    }
    survey_free(&survey);
    return status ? -1 : 0;
}
