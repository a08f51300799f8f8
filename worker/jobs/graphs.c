/* graphs: composes L with each transcript of a shard. Given a model and features, it first cuts
 * long recordings into pieces. */
#include "acoustic/segmenter.h"
#include "worker/jobs/jobs.h"

static struct transducer *read_l(struct job *job, struct reader *in)
{
    struct arc_list arcs = arcs_read(in);
    return job_check(job, FORMAT_LANG, in) ? NULL : transducer_from_arcs(&arcs, job->err);
}

int run_graphs(struct job *job)
{
    const struct graphs_params *params = job_params(job, graphs);
    struct graph_options options = {.skip_probability = params->skip,
                                    .filler_probability = params->filler,
                                    .makes_plain_graphs = params->trains};
    const struct model *model = NULL;
    struct shard shard;
    struct reader in;
    if ((job_input_count(job, FORMAT_MODEL) > 0 && !(model = warm_model(job))) ||
        shard_load(job, 0, NULL, &shard) || job_open(job, FORMAT_LANG, 0, &in))
        return -1;
    options.l = read_l(job, &in);
    options.plain_l = options.l ? read_l(job, &in) : NULL;
    bool failed = !options.plain_l ||
                  shard_make_pieces(model, &shard, &options, job->backend, &job->arena, job->err) ||
                  shard_put(job, FORMAT_GRAPHS, &shard);
    transducer_free(options.l);
    transducer_free(options.plain_l);
    return failed ? -1 : 0;
}
