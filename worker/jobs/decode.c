/* decode: recognises a shard, and stores the words as hypotheses and their phones as graphs. With a
 * speaker-adapted model it first adapts, so that this work on the host goes on beside other shards'
 * searches on a GPU. */
#include "acoustic/recogniser.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/lattices.h"

static int adapt(struct job *job, const struct model *model, struct shard *shard,
                 const struct recognise_options *options)
{
    return recognise_adapt(model, shard, options, job->backend, &job->arena, job->err) ||
           shard_put(job, FORMAT_ADAPTATION, shard);
}

static int recognise(struct job *job, const struct model *model, struct shard *shard,
                     struct recognise_options options)
{
    struct rescorer rescorer;
    struct reader in;
    if (job_input_count(job, FORMAT_RESCORER) > 0) {
        if (job_open(job, FORMAT_RESCORER, 0, &in))
            return -1;
        rescorer = rescorer_read(&in);
        reader_require(&in, rescorer.word_count == options.words->count);
        if (job_check(job, FORMAT_RESCORER, &in))
            return -1;
        options.rescorer = &rescorer;
    }
    SCOPED(lattice_results_free) struct lattice_results results = {job, shard, .options = &options};
    options.lattice_beam = (float)job_params(job, lattices)->lattice_beam;
    if (options.lattice_beam > 0)
        options.sink = lattice_results_begin(&results, &model->hmm);
    return recognise_shard(model, shard, &options, job->backend, &job->arena, job->err) ||
           (options.lattice_beam > 0 && lattice_results_put(&results));
}

int run_decode(struct job *job)
{
    const struct decode_params *params = job_params(job, decode);
    const struct model *model = warm_model(job);
    struct shard shard;
    struct reader in;
    if (!model || shard_load(job, 0, &model->hmm, &shard) || job_open(job, FORMAT_HCLG, 0, &in))
        return -1;
    struct symbols words = {0};
    struct decoding_graph graph = hclg_read(&in, &model->hmm, &words);
    struct decoder_counts counts = {0};
    struct recognise_options options = {&graph,
                                        &words,
                                        scorer_from_name(job_params(job, scorer)->scorer),
                                        (float)params->lm_weight,
                                        (float)params->word_penalty,
                                        (float)params->beam,
                                        .kept_pass = &job->warm->pass,
                                        .counts = &counts};
    bool failed = job_check(job, FORMAT_HCLG, &in) ||
                  (model->is_adapted && adapt(job, model, &shard, &options)) ||
                  recognise(job, model, &shard, options) ||
                  shard_put(job, FORMAT_HYPOTHESES, &shard) ||
                  shard_put(job, FORMAT_GRAPHS, &shard);
    facts_state(job->facts, searched_frames, (double)counts.frames);
    facts_state(job->facts, narrowed_frames, (double)counts.narrowed_frames);
    symbols_free(&words);
    return failed ? -1 : 0;
}
