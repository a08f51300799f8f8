/* score-sum: joins the shards' scores (score.c) into the texts and the reports of a test set's
 * folder, and prunes that folder. */
#include "corpus/labels/error_tally.h"
#include "schemas/paths.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/lattices.h"
#include "worker/jobs/sorted_table.h"

/* The job database gets the first rows of each table, and the files all. */
enum { STATED_SPEAKERS_MAX = 1000, STATED_CONFUSIONS_MAX = 100 };

struct score_sum {
    struct job *job;
    struct sorted_table hypotheses, references, sources;
    struct error_tally tally;
    json_t *left_out;
};

static const char *name_of(struct job *job, const char *file)
{
    return arena_printf(&job->arena, "%s%s", job_params(job, output)->folder, file);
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

static int write_report(struct score_sum *s)
{
    json_auto_t *report = word_errors_to_json(&s->tally.total);
    json_object_set(report, "left_out", s->left_out);
    if (lattices_join_rankings(s->job, report))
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
    return job_write_file(s->job, name_of(s->job, "wer.json"), &text);
}

static int write_analysis(struct score_sum *s)
{
    struct buffer text = {0};
    json_auto_t *speakers = error_tally_speakers(&s->tally, STATED_SPEAKERS_MAX, &text);
    facts_state(s->job->facts, speaker_errors, speakers);
    if (job_write_file(s->job, name_of(s->job, "speakers.tsv"), &text))
        return -1;
    json_auto_t *confusions = error_tally_confusions(&s->tally, STATED_CONFUSIONS_MAX, &text);
    facts_state(s->job->facts, confusions, confusions);
    return job_write_file(s->job, name_of(s->job, "confusions.tsv"), &text);
}

int run_score_sum(struct job *job)
{
    struct score_sum s = {.job = job, .left_out = json_object()};
    bool failed =
        sorted_table_open(&s.hypotheses, job, name_of(job, "hyp.txt"), ORDER_BY_KEY) ||
        sorted_table_open(&s.references, job, name_of(job, "ref.txt"), ORDER_BY_KEY) ||
        sorted_table_open(&s.sources, job, name_of(job, OUTPUT_SOURCES), ORDER_AS_ADDED) ||
        add_shards(&s);
    failed = sorted_table_close(&s.sources, job, failed ? -1 : 0);
    failed = sorted_table_close(&s.references, job,
                                sorted_table_close(&s.hypotheses, job, failed ? -1 : 0)) ||
             write_report(&s) || write_analysis(&s) ||
             outputs_prune(job, output_groups_outdated_by(GROUP_DECODE));
    error_tally_free(&s.tally);
    json_decref(s.left_out);
    return failed ? -1 : 0;
}
