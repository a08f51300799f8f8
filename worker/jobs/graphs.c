/* graphs: composes L with each transcript of a shard. Given a model and features, it first cuts
 * long recordings into pieces. */
#include "acoustic/segmenter.h"
#include "worker/jobs/jobs.h"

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
    struct arc_list l = arcs_read(&in);
    struct arc_list plain_l = arcs_read(&in);
    if (job_check(job, FORMAT_LANG, &in))
        return -1;
    options.l = arcs_index(&l, &job->arena);
    options.plain_l = arcs_index(&plain_l, &job->arena);
    return shard_make_pieces(model, &shard, &options, job->backend, &job->arena, job->err) ||
           shard_put(job, FORMAT_GRAPHS, &shard);
}
