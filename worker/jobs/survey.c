/* The listing of a corpus with too many files for one job (corpus/survey.h). In each round, survey
 * enters some folders and survey-join picks the next. Then list makes the rows of each group,
 * and of each range of a table.
 *
 * FORMAT_FOLDERS is one job's folders, with any remarks on the corpus. FORMAT_SURVEY is folders
 * that are known. */
#include "worker/jobs/jobs.h"
#include "worker/prepare/parts.h"

/* A folder's size is not known before it is entered, so a round is spread over many jobs. */
enum { ROUND_JOBS_MAX = 256 };

static int put_known(struct job *job, const folder_list *known)
{
    struct buffer out = job_begin_output(FORMAT_SURVEY);
    folders_write(known->items, known->count, &out);
    return job_put(job, FORMAT_SURVEY, &out);
}

static int load_folders(struct job *job, folder_list *folders, struct remarks *remarks)
{
    struct reader in;
    if (job_open(job, FORMAT_FOLDERS, 0, &in))
        return -1;
    remarks_add_stored(remarks, &in, &job->arena);
    folders_read(folders, &in);
    return job_check(job, FORMAT_FOLDERS, &in);
}

int run_survey(struct job *job)
{
    SCOPED_FREE folder_list folders = {0};
    SCOPED_FREE folder_list found = {0};
    int status = load_folders(job, &folders, &(struct remarks){0});
    for (size_t i = 0; i < folders.count && status == 0; i++)
        status = survey_enter(&folders.items[i], (size_t)job_params(job, enter)->files, &job->arena,
                              &found, job->err);
    return status || put_known(job, &found);
}

static const char *corpus_of(const struct job *job)
{
    return json_get_text(job_params(job, recipe)->recipe,
                         job_params(job, listed)->is_test ? "test.corpus" : "corpus");
}

static int put_groups(struct job *job, folder_list *known)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    struct scan_options options = {.folder = corpus_of(job),
                                   .lexicon = json_get_text(recipe, "lexicon")};
    struct remarks remarks = {0};
    survey_finish(&options, known, &job->arena,
                  corpus_is_walked(options.folder) ? &remarks : &(struct remarks){0});
    size_t names = 0;
    int32_t recordings = 0;
    for (size_t i = 0; i < known->count; i++) {
        names += (size_t)known->items[i].names;
        recordings += known->items[i].recordings;
    }
    facts_state(job->facts, utterances, recordings);
    parts_state_files(job, names);
    for (size_t first = 0, end = 0; first < known->count; first = end) {
        end = survey_group_end(known, first, parts_files_max(recipe));
        if (parts_put_folders(job, known->items + first, end - first, &remarks))
            return -1;
        remarks = (struct remarks){0};
    }
    return 0;
}

int run_survey_join(struct job *job)
{
    SCOPED_FREE folder_list known = {0};
    SCOPED_FREE folder_list next = {0};
    for (size_t i = 0; i < job_input_count(job, FORMAT_SURVEY); i++) {
        struct reader in;
        if (job_open(job, FORMAT_SURVEY, i, &in))
            return -1;
        folders_read(&known, &in);
        if (job_check(job, FORMAT_SURVEY, &in))
            return -1;
    }
    survey_next_round(&known, &next);
    if (next.count == 0)
        return put_groups(job, &known);
    facts_state(job->facts, survey_rounds, job_params(job, survey)->round + 1);
    size_t size = (next.count + ROUND_JOBS_MAX - 1) / ROUND_JOBS_MAX;
    for (size_t first = 0; first < next.count; first += size) {
        if (parts_put_folders(job, next.items + first, MIN(size, next.count - first),
                              &(struct remarks){0}))
            return -1;
    }
    return put_known(job, &known);
}

static int list_rows(struct job *job, struct corpus_options options, struct corpus *rows,
                     size_t corpus_rows)
{
    options.folder = corpus_of(job);
    options.recipe = job_params(job, recipe)->recipe;
    options.needs_text = !job_params(job, listed)->is_test;
    bool failed = corpus_list(&options, &job->arena, rows, job->err) ||
                  parts_put_listings(job, rows, corpus_rows);
    free(rows->items.items);
    return failed;
}

int run_list(struct job *job)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    struct corpus rows = {0};
    size_t corpus_rows = (size_t)job_params(job, list)->recordings;
    if (job_input_count(job, FORMAT_ROW_RANGE) > 0) {
        SCOPED(row_choice_free) struct row_choice choice = {0};
        return parts_load_range(job, &choice, &rows, &corpus_rows) ||
               list_rows(job,
                         (struct corpus_options){.prefers_features = rows.given.frame_shift_ms > 0,
                                                 .names_max = parts_files_max(recipe),
                                                 .rows = &choice},
                         &rows, corpus_rows);
    }
    SCOPED_FREE folder_list group = {0};
    SCOPED(buffer_free) struct buffer walked = {0};
    return load_folders(job, &group, &rows.remarks) ||
           survey_walk_group(&group, json_get_text(recipe, "lexicon"), &walked, job->err) ||
           (group.count > 0 &&
            list_rows(job,
                      (struct corpus_options){.walked = &walked, .names = group.items[0].range},
                      &rows, corpus_rows));
}
