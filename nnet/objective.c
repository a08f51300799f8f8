#include "nnet/objective.h"

#include "compute/cpu/vector.h"

static bool labels_are_valid(const struct egs *egs)
{
    bool is_valid = true;
    for (size_t i = 0; i < (size_t)egs->count * (size_t)egs->supervision_size; i++)
        is_valid &=
            (egs->supervision[i] >= NO_SUPERVISION) & (egs->supervision[i] < egs->shape.classes);
    return is_valid;
}

static void cross_entropy(const struct objective *objective, void *workspace, struct pass *pass,
                          const int32_t *labels, struct objective_totals *totals)
{
    (void)workspace;
    struct backend *b = pass->backend;
    for (int32_t i = 0; i < pass->net->output_count; i++) {
        struct softmax_op op = pass_output(pass, i);
        b->ops->cross_entropy(b, &op, labels, objective->weights[i], totals + i);
    }
}

static double twice_the_loss_of_guessing(const struct nnet *net)
{
    return -2 * log(net->classes);
}

const struct objective CROSS_ENTROPY = {.supervision_size = nnet_output_frames,
                                        .is_valid = labels_are_valid,
                                        .compute = cross_entropy,
                                        .lower_limit = twice_the_loss_of_guessing,
                                        .weights = {1, 1, 1, 1}};

double cross_entropy_of_priors(const struct egs *egs)
{
    double *counts = mem_alloc((size_t)egs->shape.classes, sizeof *counts);
    double total = 0;
    for (size_t i = 0; i < (size_t)egs->count * (size_t)egs->supervision_size; i++) {
        if (egs->supervision[i] == NO_SUPERVISION)
            continue;
        counts[egs->supervision[i]]++;
        total++;
    }
    double sum = 0;
    for (int32_t i = 0; i < egs->shape.classes; i++)
        sum += counts[i] > 0 ? counts[i] / total * log(counts[i] / total) : 0;
    free(counts);
    return sum;
}

void cross_entropy_add_chunk(struct egs_builder *builder, const int16_t *rows,
                             const int32_t *labels, int32_t frames, int32_t first,
                             int32_t subsampling)
{
    /* Frames that a last chunk shares with the one before it go unlabelled. */
    int32_t start = egs_add_chunk(builder, rows, frames, first);
    for (int32_t t = start; t < start + builder->shape.frames; t += subsampling)
        vector_push(&builder->supervision, t >= first && t < frames ? labels[t] : NO_SUPERVISION);
}

struct egs objective_read_egs(const struct objective *objective, struct reader *in)
{
    struct egs egs = egs_read(in);
    reader_require(in, !in->failed && objective->is_valid(&egs));
    return egs;
}

int objective_check_divergence(const struct objective *objective, const struct nnet *net,
                               double value, struct error *err)
{
    float squares = vector_dot(net->params, net->params, (size_t)net->param_count) +
                    vector_dot(net->moments, net->moments, (size_t)net->moment_count);
    if (value > objective->lower_limit(net) && isfinite(squares))
        return 0;
    return fail(err, FAULT_DIVERGED, "training diverged: the objective fell to %g a frame", value);
}
