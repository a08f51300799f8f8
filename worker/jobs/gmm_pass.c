/* One GMM iteration: gmm-accumulate on each shard, then gmm-update on their sum. */
#include "acoustic/gmm_training.h"
#include "worker/jobs/jobs.h"

int run_gmm_accumulate(struct job *job)
{
    const struct accumulate_params *params = job_params(job, accumulate);
    const struct model *model = warm_model(job);
    struct shard shard;
    if (!model || shard_load(job, 0, &model->hmm, &shard))
        return -1;
    struct gmm_pass pass = gmm_pass_start(model, params->mllt);
    int status = gmm_pass_accumulate(&pass, &shard, params->plain, (float)params->acoustic_scale,
                                     job->backend, job->err);
    if (status == 0) {
        struct buffer out = job_begin_output(FORMAT_STATISTICS);
        gmm_pass_write(&pass, &out);
        status = job_put(job, FORMAT_STATISTICS, &out);
    }
    gmm_pass_free(&pass);
    return status;
}

static int update(struct job *job, struct model *model)
{
    const struct update_params *params = job_params(job, update);
    struct gmm_pass pass = gmm_pass_start(model, params->mllt);
    struct input_cursor in = {.format = FORMAT_STATISTICS};
    while (job_next_input(job, &in))
        gmm_pass_add_stored(&pass, &in.reader);
    int status = -1;
    if (!in.failed) {
        gmm_pass_update(&pass, model, params->gaussians, (uint64_t)params->seed);
        model->is_adapted = params->adapted;
        facts_state(job->facts, adapted, params->adapted);
        if (pass.stats.frames > 0)
            json_set_real(job->metrics, "objective", pass.stats.log_likelihood / pass.stats.frames);
        if (pass.stats.frames == 0) /* every long recording proved too short for its words */
            facts_state(job->facts, training_frames, 0);
        json_set_int(job->metrics, "gaussians", gmm_size(&model->gmm));
        status = model_put(job, model);
    }
    gmm_pass_free(&pass);
    return status;
}

int run_gmm_update(struct job *job)
{
    struct model model = {0};
    bool failed = model_load(job, &model) || update(job, &model);
    model_free(&model);
    return failed ? -1 : 0;
}
