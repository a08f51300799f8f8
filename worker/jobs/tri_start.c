/* The start of triphones. tri-seed sums a shard's frames by context; tri-start grows the trees. */
#include "acoustic/gmm_training.h"
#include "worker/jobs/jobs.h"

static int put_contexts(struct job *job, const struct model *model, const struct shard *shard)
{
    struct context_sums sums = triphone_sums_start(model);
    triphone_sums_accumulate(&sums, model, shard);
    struct buffer out = job_begin_output(FORMAT_CONTEXTS);
    context_sums_write(&sums, &out);
    context_sums_free(&sums);
    return job_put(job, FORMAT_CONTEXTS, &out);
}

int run_tri_seed(struct job *job)
{
    struct model model = {0};
    struct shard shard;
    bool failed = model_load(job, &model) || shard_load(job, 0, &model.hmm, &shard) ||
                  put_contexts(job, &model, &shard);
    model_free(&model);
    return failed ? -1 : 0;
}

static int sum_contexts(struct job *job, const struct hmm *hmm, struct context_sums *sums)
{
    for (size_t i = 0; i < MAX(job_input_count(job, FORMAT_CONTEXTS), 1U); i++) {
        struct reader in;
        if (job_open(job, FORMAT_CONTEXTS, i, &in))
            return -1;
        context_sums_add_stored(sums, hmm, &in);
        if (job_check(job, FORMAT_CONTEXTS, &in))
            return -1;
        job_release_inputs(job);
    }
    return 0;
}

static int start(struct job *job, struct model *model)
{
    struct context_sums sums = triphone_sums_start(model);
    int status = sum_contexts(job, &model->hmm, &sums);
    if (status == 0) {
        struct tying tying = {job_params(job, tri_start)->states,
                              job_params(job, tri_start)->word_position};
        triphone_start_model(model, &sums, tying);
        json_set_int(job->metrics, "states", model->hmm.pdf_count);
        status = model_put(job, model);
    }
    context_sums_free(&sums);
    return status;
}

int run_tri_start(struct job *job)
{
    struct model model = {0};
    bool failed = model_load(job, &model) || start(job, &model);
    model_free(&model);
    return failed ? -1 : 0;
}
