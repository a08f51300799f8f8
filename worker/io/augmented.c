#include "worker/io/augmented.h"

#include "worker/io/sources.h"

static struct augmenter *open_augmenter(struct job *job, const struct feature_options *features)
{
    const struct augment_params *params = job_params(job, augment);
    struct augment_options options = {params->copies,
                                      params->speed,
                                      params->volume,
                                      params->snr_low,
                                      params->snr_high,
                                      params->probability,
                                      .telephone = params->telephone,
                                      .seed = (uint64_t)params->augment_seed};
    if (job_input_count(job, FORMAT_CLIPS) > 0) {
        struct reader in;
        if (job_open(job, FORMAT_CLIPS, 0, &in))
            return NULL;
        for (enum clip_kind kind = 0; kind < CLIP_KINDS; kind++)
            options.clips[kind] = clip_list_read(&in, &job->arena);
        if (job_check(job, FORMAT_CLIPS, &in))
            return NULL;
    }
    return augmenter_new(&options, features, job->err);
}

/* The original stands in for a copy that cannot be made. As it is `unread`, the next run tries
 * again. */
static void note_unperturbed(struct job *job, const struct error *problem)
{
    struct facts facts = facts_read(job->facts);
    facts_state(job->facts, unread, facts.unread + 1);
    facts_state(job->facts, unperturbed, facts.unperturbed + 1);
    fprintf(stderr, "%s\n", problem->message);
}

int shard_augment(struct augmented_shards *shards, struct job *job, size_t index,
                  const struct feature_options *features, struct shard *shard)
{
    if (job_input_count(job, FORMAT_RECORDINGS) == 0)
        return 0;
    const struct augment_params *params = job_params(job, augment);
    struct source_entry *sources = NULL;
    int32_t count = 0;
    if (!shards->augmenter)
        shards->augmenter = open_augmenter(job, features);
    if (!shards->augmenter || sources_load(job, index, &sources, &count))
        return -1;
    bool fits = count == shard->count && params->copies > 0 && params->copy >= 0;
    for (int32_t i = 0; i < count; i++)
        fits &= params->commands || !sources[i].source.audio.is_command;
    if (job_check(job, FORMAT_RECORDINGS, &(struct reader){.failed = !fits}))
        return -1;
    arena_free(&shards->arena);
    for (int32_t i = 0; i < count; i++) {
        if (*shard->utterances[i].problem)
            continue;
        int32_t variant = (shards->utterances++ + params->copy % params->copies) % params->copies;
        struct error problem;
        if (augmenter_apply(shards->augmenter, variant, &sources[i].source.audio,
                            &shard->utterances[i], &shards->arena, &problem))
            note_unperturbed(job, &problem);
    }
    return 0;
}

void augmented_shards_free(struct augmented_shards *shards)
{
    augmenter_free(shards->augmenter);
    arena_free(&shards->arena);
}
