/* label: aligns a shard with the model so far, for the training that follows. With `adapts` it
 * first does what an adapt job would, and with `screens` it withholds the transcripts that do not
 * fit. */
#include "acoustic/aligner.h"
#include "acoustic/fmllr.h"
#include "worker/jobs/jobs.h"

static int put_suspects(struct job *job, struct shard *shard)
{
    int32_t suspects = 0;
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        u->is_suspect |= u->fits_badly && u->role != ROLE_EXAMPLE &&
                         !fixed_spans_confirm(u->fixed, &u->transcript);
        u->problem = u->is_suspect ? "its transcript is not trained on" : u->problem;
        suspects += u->is_suspect;
    }
    facts_state(job->facts, suspects, suspects);
    return shard_put(job, FORMAT_SUSPECTS, shard);
}

static double labelled_frames(const struct shard *shard)
{
    double frames = 0;
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        for (int32_t t = 0; !*u->problem && u->role != ROLE_EXAMPLE && t < u->alignment.frames; t++)
            frames += u->alignment.pdfs[t] != NO_PDF;
    }
    return frames;
}

int run_label(struct job *job)
{
    const struct label_params *params = job_params(job, label);
    const struct model *model = warm_model(job);
    struct shard shard;
    if (!model || shard_load(job, 0, &model->hmm, &shard))
        return -1;
    if (params->adapts && (fmllr_estimate(model, &shard, job->backend, &job->arena, job->err) ||
                           shard_put(job, FORMAT_ADAPTATION, &shard)))
        return -1;
    struct align_options options = {.scorer = model->scorer,
                                    .use = FOR_TRAINING,
                                    .judges = true,
                                    .kept_pass = &job->warm->pass};
    if (align_shard(model, &shard, &options, job->backend, &job->arena, job->err) ||
        (params->screens && put_suspects(job, &shard)))
        return -1;
    if (params->counts_frames)
        facts_state(job->facts, training_frames, labelled_frames(&shard));
    return shard_put(job, FORMAT_ALIGNMENTS, &shard);
}
