/* screen: lists the utterances of a shard whose transcripts must not be trained on. */
#include "acoustic/screening.h"
#include "worker/jobs/jobs.h"
#include "worker/warm.h"

int run_screen(struct job *job)
{
    const struct model *model = warm_model(job);
    struct shard shard;
    if (!model || shard_load(job, 0, &model->hmm, &shard))
        return -1;
    struct screening found =
        screening_run(model, json_get_real(job->params, "training_frames"), &shard);
    json_set_real(job->facts, "transcript_cost", found.transcript_cost);
    json_set_real(job->facts, "chance_cost", found.chance_cost);
    json_set_int(job->facts, "suspects", found.suspects);
    return shard_put(job, FORMAT_SUSPECTS, &shard);
}
