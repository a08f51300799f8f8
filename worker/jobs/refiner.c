/* refiner-egs: aligns a shard's corrected utterances as if they were not, and keeps the differences
 * as examples. refiner-fit: teaches the model's refiner all such examples. Of very many
 * corrections, the examples are a sample. */
#include "acoustic/aligner.h"
#include "acoustic/boundaries/fitting.h"
#include "acoustic/fmllr.h"
#include "worker/jobs/jobs.h"

static int add_examples(struct job *job, const struct model *model, struct shard *shard,
                        struct refiner_examples *examples)
{
    const struct align_params *params = job_params(job, align);
    struct fixed_spans *spans = arena_new(&job->arena, struct fixed_spans, shard->count);
    bool has_any = false;
    for (int32_t i = 0; i < shard->count; i++) {
        spans[i] = shard->utterances[i].fixed;
        shard->utterances[i].fixed.count = 0;
        has_any |= spans[i].count > 0;
    }
    if (!has_any || !refiner_can_read(&model->features))
        return 0;
    if (params->adapts && fmllr_estimate(model, shard, job->backend, &job->arena, job->err))
        return -1;
    for (int32_t i = 0; i < shard->count; i++) {
        if (spans[i].count == 0)
            shard->utterances[i].problem = "it was not corrected";
    }
    struct align_options options = job_align_options(job);
    if (align_shard(model, shard, &options, job->backend, &job->arena, job->err))
        return -1;
    for (int32_t i = 0; i < shard->count; i++) {
        if (!*shard->utterances[i].problem)
            refiner_examples_add(examples, &model->features, shard->frame_seconds,
                                 &shard->utterances[i], spans[i]);
    }
    return 0;
}

int run_refiner_egs(struct job *job)
{
    const struct model *model = warm_model(job);
    struct shard shard;
    SCOPED(refiner_examples_free)
    struct refiner_examples examples = {.dropped_share =
                                            job_params(job, refiner_egs)->dropped_share};
    if (!model || shard_load(job, 0, &model->hmm, &shard) ||
        add_examples(job, model, &shard, &examples))
        return -1;
    if (examples.shifts_ms.count == 0)
        return 0;
    struct buffer out = job_begin_output(FORMAT_REFINER_EGS);
    refiner_examples_write(&examples, &out);
    return job_put(job, FORMAT_REFINER_EGS, &out);
}

int run_refiner_fit(struct job *job)
{
    SCOPED(model_free) struct model model = {0};
    SCOPED(refiner_examples_free) struct refiner_examples examples = {0};
    if (model_load(job, &model))
        return -1;
    struct input_cursor in = {.format = FORMAT_REFINER_EGS};
    while (job_next_input(job, &in))
        refiner_examples_add_stored(&examples, model.hmm.phones.count, &in.reader);
    if (in.failed)
        return -1;
    facts_state(job->facts, taught_edges, (int32_t)examples.shifts_ms.count);
    if (examples.shifts_ms.count > 0)
        refiner_teach(&model, &examples, 0);
    return model_put(job, &model);
}
