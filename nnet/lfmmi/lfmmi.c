#include "nnet/lfmmi/lfmmi.h"

#include <assert.h>

#include "nnet/lfmmi/numerator.h"

static int32_t supervision_size(const struct nnet *net, int32_t frames)
{
    return numerator_words(nnet_output_frames(net, frames));
}

static struct lfmmi_shape shape_of(const struct objective *objective, const struct nnet *net,
                                   int32_t chunks, int32_t frames)
{
    const struct denominator *d = ((const struct lfmmi *)objective)->denominator;
    assert(d->classes == net->classes && net->output_count <= 2);
    assert(net->layers[net->outputs[net->output_count - 1]].classes == net->classes);
    return (struct lfmmi_shape){&d->graph, chunks, nnet_output_frames(net, frames), net->classes};
}

static size_t workspace_bytes(const struct objective *objective, struct backend *b,
                              const struct nnet *net, int32_t chunks, int32_t frames)
{
    struct lfmmi_shape shape = shape_of(objective, net, chunks, frames);
    return b->ops->lfmmi->bytes(b, &shape);
}

static void *open_workspace(const struct objective *objective, const struct pass *pass)
{
    struct lfmmi_shape shape = shape_of(objective, pass->net, pass->chunks, pass->frames);
    return pass->backend->ops->lfmmi->open(pass->backend, &shape);
}

static void close_workspace(struct backend *b, void *workspace)
{
    b->ops->lfmmi->close(b, workspace);
}

static void compute(const struct objective *objective, void *workspace, struct pass *pass,
                    const int32_t *supervision, struct objective_totals *totals)
{
    const struct lfmmi *settings = (const struct lfmmi *)objective;
    struct lfmmi_op op = {.output = pass_output(pass, 0),
                          .supervision = supervision,
                          .leak = settings->leak,
                          .l2 = settings->l2,
                          .range_penalty = settings->range_penalty,
                          .regulariser_weight = objective->weights[1],
                          .broad = settings->broad,
                          .totals = totals};
    if (pass->net->output_count > 1)
        op.regulariser = pass_output(pass, 1);
    pass->backend->ops->lfmmi->compute(pass->backend, workspace, &op);
}

/* A network that knows nothing loses less than a guess of each pdf would. */
static double lower_limit(const struct nnet *net)
{
    return 2 * -log(net->classes);
}

const struct lfmmi LF_MMI = {.objective = {.supervision_size = supervision_size,
                                           .is_valid = numerators_are_valid,
                                           .workspace_bytes = workspace_bytes,
                                           .open = open_workspace,
                                           .close = close_workspace,
                                           .compute = compute,
                                           .lower_limit = lower_limit,
                                           .weights = {1, 0.1F}},
                             .leak = 0.1F,
                             .l2 = 5e-5F,
                             .range_penalty = 0.01F};
