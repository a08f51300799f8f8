/* align: finds the phones and their times in each utterance of a shard. With `adapts`, it
 * first does what an adapt job would. */
#include "acoustic/boundaries/times.h"
#include "acoustic/fmllr.h"
#include "worker/jobs/jobs.h"

struct align_options job_align_options(const struct job *job)
{
    const struct align_params *params = job_params(job, align);
    return (struct align_options){.scorer = scorer_from_name(job_params(job, scorer)->scorer),
                                  .use = params->trains ? FOR_TRAINING : FOR_ALIGNING,
                                  .judges = job_input_count(job, FORMAT_HYPOTHESES) == 0,
                                  .rejects = params->rejects,
                                  .is_approximate = params->approximates,
                                  .kept_pass = &job->warm->pass,
                                  .kept_int8_pass = &job->warm->int8_pass};
}

int run_align(struct job *job)
{
    const struct align_params *params = job_params(job, align);
    struct align_options options = job_align_options(job);
    const struct model *model = warm_model(job);
    struct shard shard;
    return !model || shard_load(job, 0, &model->hmm, &shard) ||
           (params->adapts && fmllr_estimate(model, &shard, job->backend, &job->arena, job->err)) ||
           shard_find_times(model, &shard, &options, params->refines, job->backend, &job->arena,
                            job->err) ||
           shard_put(job, FORMAT_ALIGNMENTS, &shard);
}
