/* One GMM iteration: gmm-accumulate on runs of shards, gmm-sum on a few of their statistics at a
 * time while those are many, and then gmm-update on the rest. In its place, gmm-map
 * adapts a model that was trained elsewhere. */
#include "acoustic/gmm_training.h"
#include "gmm/map.h"
#include "worker/jobs/jobs.h"

/* Stores the statistics unless the job has failed, and frees them. */
static int put_pass(struct job *job, struct gmm_pass *pass, bool failed)
{
    if (!failed) {
        struct buffer out = job_begin_output(FORMAT_STATISTICS);
        gmm_pass_write(pass, &out);
        failed = job_put(job, FORMAT_STATISTICS, &out);
    }
    gmm_pass_free(pass);
    return failed ? -1 : 0;
}

int run_gmm_accumulate(struct job *job)
{
    const struct accumulate_params *params = job_params(job, accumulate);
    const struct model *model = warm_model(job);
    if (!model)
        return -1;
    struct gmm_pass pass = gmm_pass_start(model, params->mllt);
    bool failed = false;
    for (size_t i = 0; !failed && i < job_input_count(job, FORMAT_TRANSCRIPTS); i++) {
        struct shard shard;
        failed = shard_load(job, i, &model->hmm, &shard) ||
                 gmm_pass_accumulate(&pass, &shard, params->plain, (float)params->acoustic_scale,
                                     job->backend, job->err);
        job_release_inputs(job);
    }
    return put_pass(job, &pass, failed);
}

static int add_statistics(struct job *job, struct gmm_pass *pass)
{
    struct input_cursor in = {.format = FORMAT_STATISTICS};
    while (job_next_input(job, &in))
        gmm_pass_add_stored(pass, &in.reader);
    return in.failed ? -1 : 0;
}

int run_gmm_sum(struct job *job)
{
    const struct model *model = warm_model(job);
    if (!model)
        return -1;
    struct gmm_pass pass = gmm_pass_start(model, job_params(job, gmm_sum)->mllt);
    return put_pass(job, &pass, add_statistics(job, &pass));
}

static int update(struct job *job, struct model *model)
{
    const struct update_params *params = job_params(job, update);
    struct gmm_pass pass = gmm_pass_start(model, params->mllt);
    int status = add_statistics(job, &pass);
    if (status == 0) {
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

int run_gmm_map(struct job *job)
{
    SCOPED(model_free) struct model model = {0};
    if (model_load(job, &model))
        return -1;
    SCOPED(gmm_pass_free) struct gmm_pass pass = gmm_pass_start(&model, false);
    if (add_statistics(job, &pass))
        return -1;
    gmm_map_update(&model.gmm, &model.hmm, &pass.stats, job_params(job, map)->prior_frames);
    model.gmm_passes++;
    return model_put(job, &model);
}
