/* The listing of a corpus with too many files for one job (corpus/survey.h). In each round, survey
 * enters some folders and survey-join picks the next. Then list makes the rows of each group.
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
        status = survey_enter(folders.items[i].path, &job->arena, &found, job->err);
    return status || put_known(job, &found);
}

static int put_groups(struct job *job, folder_list *known)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    struct scan_options options = {.folder = json_get_text(recipe, "corpus"),
                                   .lexicon = json_get_text(recipe, "lexicon")};
    struct remarks remarks = {0};
    survey_finish(&options, known, &job->arena, &remarks);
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

int run_list(struct job *job)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    SCOPED_FREE folder_list group = {0};
    SCOPED(buffer_free) struct buffer walked = {0};
    struct corpus rows = {0};
    struct corpus_options options = {.folder = json_get_text(recipe, "corpus"),
                                     .recipe = recipe,
                                     .needs_text = true,
                                     .walked = &walked};
    bool failed = load_folders(job, &group, &rows.remarks) ||
                  survey_walk_group(&group, json_get_text(recipe, "lexicon"), &walked, job->err) ||
                  corpus_list(&options, &job->arena, &rows, job->err) ||
                  parts_put_listings(job, &rows, (size_t)job_params(job, list)->recordings);
    free(rows.items.items);
    return failed;
}
