/* screen: lists the utterances of a shard whose transcripts must not be trained on. */
#include "acoustic/screening.h"
#include "worker/jobs/jobs.h"

int run_screen(struct job *job)
{
    const struct model *model = warm_model(job);
    struct shard shard;
    struct screening found;
    if (!model || shard_load(job, 0, &model->hmm, &shard) ||
        screening_run(model, job_params(job, screen)->training_frames, &shard, &found, job->err))
        return -1;
    facts_state(job->facts, transcript_cost, found.transcript_cost);
    facts_state(job->facts, chance_cost, found.chance_cost);
    facts_state(job->facts, suspects, found.suspects);
    return shard_put(job, FORMAT_SUSPECTS, &shard);
}
