/* adapt: estimates a shard's fMLLR transforms from its graphs, or refines those that it is given.
 */
#include "acoustic/fmllr.h"
#include "worker/jobs/jobs.h"

int run_adapt(struct job *job)
{
    const struct model *model = warm_model(job);
    struct shard shard;
    return !model || shard_load(job, 0, &model->hmm, &shard) ||
           fmllr_estimate(model, &shard, job->backend, &job->arena, job->err) ||
           shard_put(job, FORMAT_ADAPTATION, &shard);
}
