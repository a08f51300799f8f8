/* A network placed on a back end, with room for minibatches of one shape.
 *
 * Activations are time-major, [frame][chunk][unit], so a tap is a pointer offset and nothing is
 * spliced above the input. All memory is one block, reserved by pass_new(). */
#ifndef DROVER_NNET_PASS_H
#define DROVER_NNET_PASS_H

#include "nnet/nnet.h"

enum pass_purpose { PASS_SCORE, PASS_TRAIN };
enum pass_moments { MOMENTS_STORED, MOMENTS_MEASURED };

struct pass {
    struct backend *backend;
    const struct nnet *net; /* borrowed; gives the shape */
    int32_t chunks, frames; /* output frames in a chunk */
    /* The rest is in the back end's memory. */
    const struct step_values *dropout; /* the user's to set; NULL for none */
    char *block;
    float *params, *moments, *gradient, *gradient_means;
    void *working; /* params as `real` */
    struct {
        int32_t rows;
        void *input, *z;
        void *z_gradient; /* takes z's place, unless z is the next layer's input */
    } layers[NNET_HIDDEN_MAX + 1];
    void *flowing[2]; /* gradients of activations, used in turn */
    struct objective_totals *totals;
};

size_t pass_bytes(struct backend *backend, const struct nnet *net, int32_t chunks, int32_t frames,
                  enum pass_purpose purpose);
/* Copies the network's parameters and moments to the back end. */
struct pass *pass_new(struct backend *backend, const struct nnet *net, int32_t chunks,
                      int32_t frames, enum pass_purpose purpose, struct error *err);
void pass_free(struct pass *pass);

/* The same again, for another network of that shape. */
void pass_load(struct pass *pass, const struct nnet *net);

/* The values in one chunk of input, context included. */
size_t pass_chunk_values(const struct pass *pass);

/* `input` is [chunks][pass_chunk_values()]. */
void pass_forward(struct pass *pass, const int16_t *input, enum pass_moments moments);
/* After pass_forward(), one of these two. `out` is [frames][chunks][classes], and `labels` is
 * [frames][chunks]. The objective needs PASS_TRAIN. */
void pass_log_posteriors(struct pass *pass, float *out);
void pass_objective(struct pass *pass, const int32_t *labels);
/* After pass_objective() with measured moments: fills `gradient`. */
void pass_backward(struct pass *pass);

/* Waits for the back end; returns and clears what pass_objective() has added up. */
int pass_take_totals(struct pass *pass, struct objective_totals *totals, struct error *err);

#endif
