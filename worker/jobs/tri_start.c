/* The start of triphones. tri-seed sums a shard's frames by context; tri-start grows the trees. */
#include "acoustic/gmm_training.h"
#include "worker/jobs/jobs.h"

int run_tri_seed(struct job *job)
{
    const struct model *model = warm_model(job);
    struct shard shard;
    if (!model || shard_load(job, 0, &model->hmm, &shard))
        return -1;
    struct tree_stats sums = triphone_sums_start(model);
    triphone_sums_accumulate(&sums, model, &shard);
    struct buffer out = job_begin_output(FORMAT_CONTEXTS);
    tree_stats_write(&sums, &out);
    tree_stats_free(&sums);
    return job_put(job, FORMAT_CONTEXTS, &out);
}

static int start(struct job *job, struct model *model)
{
    struct tree_stats sums = triphone_sums_start(model);
    struct input_cursor in = {.format = FORMAT_CONTEXTS};
    while (job_next_input(job, &in))
        tree_stats_add_stored(&sums, &model->hmm, &in.reader);
    int status = -1;
    if (!in.failed) {
        struct tying tying = {job_params(job, tri_start)->states,
                              job_params(job, tri_start)->word_position};
        triphone_start_model(model, &sums, tying);
        json_set_int(job->metrics, "states", model->hmm.pdf_count);
        status = model_put(job, model);
    }
    tree_stats_free(&sums);
    return status;
}

int run_tri_start(struct job *job)
{
    struct model model = {0};
    bool failed = model_load(job, &model) || start(job, &model);
    model_free(&model);
    return failed ? -1 : 0;
}
