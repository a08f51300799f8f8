/* What training maximises. An objective alone reads the egs' supervision: it turns that and the
 * network's outputs into the outputs' gradients. One with data of its own, such as a denominator
 * graph, makes this struct its first member. */
#ifndef DROVER_NNET_OBJECTIVE_H
#define DROVER_NNET_OBJECTIVE_H

#include "nnet/egs.h"
#include "nnet/pass.h"

struct objective {
    /* The words of supervision for a chunk of so many input frames. */
    int32_t (*supervision_size)(const struct nnet *net, int32_t frames);
    /* Whether stored supervision is safe to compute with. */
    bool (*is_valid)(const struct egs *egs);
    /* The objective's own data and room on a back end, for minibatches of one shape. All three are
     * NULL if it needs none. */
    size_t (*workspace_bytes)(const struct objective *objective, struct backend *b,
                              const struct nnet *net, int32_t chunks, int32_t frames);
    void *(*open)(const struct objective *objective, const struct pass *pass);
    void (*close)(struct backend *b, void *workspace);
    /* Queues what comes between pass_forward() and pass_backward(), the same operations each time.
     * `supervision` is [words][chunks]. Adds to `totals`, which has one for each output. */
    void (*compute)(const struct objective *objective, void *workspace, struct pass *pass,
                    const int32_t *supervision, struct objective_totals *totals);
    /* Training that scores less than this for a frame has diverged. */
    double (*lower_limit)(const struct nnet *net);
    float weights[NNET_OUTPUTS_MAX]; /* of each output's term */
};

/* Its supervision is a class for each output frame, or NO_SUPERVISION. Every output learns those.
 */
extern const struct objective CROSS_ENTROPY;
/* egs_add_chunk(), with a label for each frame of the utterance. */
void cross_entropy_add_chunk(struct egs_builder *builder, const int16_t *rows,
                             const int32_t *labels, int32_t frames, int32_t first,
                             int32_t subsampling);

/* What a network scores that knows only how common each class of these egs is. */
double cross_entropy_of_priors(const struct egs *egs);

/* egs_read(), which also fails the reader if the supervision is not this objective's. */
struct egs objective_read_egs(const struct objective *objective, struct reader *in);
/* Fails with FAULT_DIVERGED if the network, which scored `value` a frame in training, has. */
int objective_check_divergence(const struct objective *objective, const struct nnet *net,
                               double value, struct error *err);

#endif
