/* The start of LF-MMI. lfmmi-seed sums over aligned shards. lfmmi-start makes of all such sums the
 * model that is to be trained, and its denominator graph. */
#include "acoustic/lfmmi/start.h"
#include "worker/jobs/jobs.h"

int run_lfmmi_seed(struct job *job)
{
    const struct model *model = warm_model(job);
    if (!model)
        return -1;
    SCOPED(lfmmi_sums_free) struct lfmmi_sums sums = lfmmi_sums_start(model);
    for (size_t i = 0; i < job_input_count(job, FORMAT_TRANSCRIPTS); i++) {
        struct shard shard;
        if (shard_load(job, i, &model->hmm, &shard))
            return -1;
        lfmmi_sums_accumulate(&sums, &shard);
        job_release_inputs(job);
    }
    struct buffer out = job_begin_output(FORMAT_LFMMI_SUMS);
    lfmmi_sums_write(&sums, &out);
    return job_put(job, FORMAT_LFMMI_SUMS, &out);
}

static int put_start(struct job *job, const struct model *model,
                     const struct phone_strings *strings)
{
    const struct lfmmi_start_params *params = job_params(job, lfmmi_start);
    struct phone_model_options options = {params->phone_order, params->phone_histories};
    SCOPED(denominator_free) struct denominator denominator = {0};
    if (denominator_estimate(&denominator, &model->hmm, strings, options, job->err))
        return -1;
    json_set_int(job->metrics, "states", model->hmm.pdf_count);
    facts_state(job->facts, denominator_states, denominator.graph.state_count);
    json_set_int(job->metrics, "denominator_arcs", denominator.graph.arc_count);
    struct buffer out = job_begin_output(FORMAT_DENOMINATOR);
    denominator_write(&denominator, &out);
    if (job_put(job, FORMAT_DENOMINATOR, &out))
        return -1;
    out = job_begin_output(FORMAT_UNTRAINED);
    model_write(model, &out);
    return job_put(job, FORMAT_UNTRAINED, &out);
}

/* A model that is of the LF-MMI kind already keeps its tree, its front end and its network. */
int run_lfmmi_start(struct job *job)
{
    const struct lfmmi_start_params *params = job_params(job, lfmmi_start);
    const struct model *aligning = warm_model(job);
    if (!aligning)
        return -1;
    SCOPED(lfmmi_sums_free) struct lfmmi_sums sums = lfmmi_sums_start(aligning);
    struct input_cursor in = {.format = FORMAT_LFMMI_SUMS};
    while (job_next_input(job, &in))
        lfmmi_sums_add_stored(&sums, &in.reader);
    if (in.failed)
        return -1;
    if (aligning->is_lfmmi)
        return put_start(job, aligning, &sums.strings);
    SCOPED(model_free) struct model model = {0};
    lfmmi_start_model(&model, &sums, (struct tying){params->states, params->word_position});
    return put_start(job, &model, &sums.strings);
}
