/* The start of triphones. tri-seed sums the frames of a run of shards by context, tri-sum adds a
 * few such sums, and tri-start grows the trees. */
#include "acoustic/gmm_training.h"
#include "worker/jobs/jobs.h"

/* Stores the sums unless the job has failed, and frees them. */
static int put_contexts(struct job *job, struct tree_stats *sums, bool failed)
{
    if (!failed) {
        struct buffer out = job_begin_output(FORMAT_CONTEXTS);
        tree_stats_write(sums, &out);
        failed = job_put(job, FORMAT_CONTEXTS, &out);
    }
    tree_stats_free(sums);
    return failed ? -1 : 0;
}

int run_tri_seed(struct job *job)
{
    const struct model *model = warm_model(job);
    if (!model)
        return -1;
    struct tree_stats sums = triphone_sums_start(model, job_params(job, splice)->context);
    bool failed = false;
    for (size_t i = 0; !failed && i < job_input_count(job, FORMAT_TRANSCRIPTS); i++) {
        struct shard shard;
        failed = shard_load(job, i, &model->hmm, &shard);
        if (!failed)
            triphone_sums_accumulate(&sums, model, &shard);
        job_release_inputs(job);
    }
    return put_contexts(job, &sums, failed);
}

static int add_contexts(struct job *job, const struct model *model, struct tree_stats *sums)
{
    *sums = triphone_sums_start(model, job_params(job, splice)->context);
    struct input_cursor in = {.format = FORMAT_CONTEXTS};
    while (job_next_input(job, &in))
        tree_stats_add_stored(sums, &model->hmm, &in.reader);
    return in.failed ? -1 : 0;
}

int run_tri_sum(struct job *job)
{
    const struct model *model = warm_model(job);
    struct tree_stats sums;
    return model ? put_contexts(job, &sums, add_contexts(job, model, &sums)) : -1;
}

static int start(struct job *job, struct model *model)
{
    struct tree_stats sums;
    int status = add_contexts(job, model, &sums);
    if (status == 0) {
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
