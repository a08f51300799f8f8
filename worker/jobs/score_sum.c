/* score-sum: joins the shards' scores (score.c) into the texts and the reports of a test set's
 * folder, and prunes that folder.
 *
 * Of a long set, each score-part job first writes a part of the texts, and stores the sum of its
 * shards as scores with no lines. score-sum then writes the reports from those. */
#include "corpus/labels/error_tally.h"
#include "schemas/paths.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/lattices.h"
#include "worker/jobs/tables.h"

/* The job database gets the first rows of each table, and the files all. */
enum { STATED_SPEAKERS_MAX = 1000, STATED_CONFUSIONS_MAX = 100 };
enum { TEXTS = 3 }; /* at the start of the scores */

struct score_sum {
    struct job *job;
    struct sorted_table hypotheses, references, sources;
    struct error_tally tally;
    json_t *left_out;
};

static void score_sum_free(struct score_sum *s)
{
    error_tally_free(&s->tally);
    json_decref(s->left_out);
}

static int add_shards(struct score_sum *s)
{
    struct input_cursor in = {.format = FORMAT_SCORES};
    while (job_next_input(s->job, &in)) {
        sorted_table_add(&s->hypotheses, get_string(&in.reader));
        sorted_table_add(&s->references, get_string(&in.reader));
        sorted_table_add(&s->sources, get_string(&in.reader));
        json_auto_t *left_out = json_loads(get_string(&in.reader), 0, NULL);
        reader_require(&in.reader, json_object_update(s->left_out, left_out) == 0);
        error_tally_add_stored(&s->tally, &in.reader);
    }
    return in.failed ? -1 : 0;
}

static int join_texts(struct score_sum *s)
{
    struct job *job = s->job;
    bool failed =
        sorted_table_open(&s->hypotheses, job, table_file_name(job, "hyp.txt"), ORDER_BY_KEY) ||
        sorted_table_open(&s->references, job, table_file_name(job, "ref.txt"), ORDER_BY_KEY) ||
        sorted_table_open(&s->sources, job, table_file_name(job, OUTPUT_SOURCES), ORDER_AS_ADDED) ||
        add_shards(s);
    int status = sorted_table_close(&s->sources, job, failed ? -1 : 0);
    status = sorted_table_close(&s->hypotheses, job, status);
    return sorted_table_close(&s->references, job, status);
}

static int write_report(struct score_sum *s)
{
    json_auto_t *report = word_errors_to_json(&s->tally.total);
    json_object_set(report, "left_out", s->left_out);
    if (lattices_join_rankings(s->job, job_params(s->job, score_sum)->writes_texts, report))
        return -1;
    const char *set = job_params(s->job, score_sum)->test_set;
    facts_state(s->job->facts, test_set, set);
    if (s->tally.total.words > 0) {
        facts_state(s->job->facts, wer, json_get_real(report, "wer"));
        json_object_set(s->job->metrics,
                        arena_printf(&s->job->arena, "wer%s%s", *set ? "." : "", set),
                        json_object_get(report, "wer"));
    }
    SCOPED_FREE char *dumped = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    struct buffer text = {0};
    buffer_printf(&text, "%s\n", dumped ? dumped : "");
    return job_write_file(s->job, table_file_name(s->job, "wer.json"), &text);
}

static int write_analysis(struct score_sum *s)
{
    struct buffer text = {0};
    json_auto_t *speakers = error_tally_speakers(&s->tally, STATED_SPEAKERS_MAX, &text);
    facts_state(s->job->facts, speaker_errors, speakers);
    if (job_write_file(s->job, table_file_name(s->job, "speakers.tsv"), &text))
        return -1;
    json_auto_t *confusions = error_tally_confusions(&s->tally, STATED_CONFUSIONS_MAX, &text);
    facts_state(s->job->facts, confusions, confusions);
    return job_write_file(s->job, table_file_name(s->job, "confusions.tsv"), &text);
}

int run_score_part(struct job *job)
{
    SCOPED(score_sum_free) struct score_sum s = {.job = job, .left_out = json_object()};
    if (join_texts(&s) || lattices_join_rankings(job, true, NULL))
        return -1;
    SCOPED_FREE char *left_out = json_canonical(s.left_out);
    struct buffer out = job_begin_output(FORMAT_SCORES);
    for (int text = 0; text < TEXTS; text++)
        put_string(&out, "");
    put_string(&out, left_out);
    error_tally_write(&s.tally, &out);
    return job_put(job, FORMAT_SCORES, &out);
}

int run_score_sum(struct job *job)
{
    const struct score_sum_params *params = job_params(job, score_sum);
    SCOPED(score_sum_free) struct score_sum s = {.job = job, .left_out = json_object()};
    return (params->writes_texts ? join_texts(&s) : add_shards(&s)) || write_report(&s) ||
           write_analysis(&s) ||
           (params->prunes && outputs_prune(job, output_groups_outdated_by(GROUP_DECODE)));
}
