/* A network placed on a back end, with room for minibatches of one shape.
 *
 * Activations are time-major, [frame][chunk][unit], so a tap is a pointer offset and nothing is
 * spliced above the input. All memory is one block, reserved by pass_new(). */
#ifndef DROVER_NNET_PASS_H
#define DROVER_NNET_PASS_H

#include "nnet/nnet.h"

enum pass_purpose { PASS_SCORE, PASS_TRAIN };
enum pass_moments { MOMENTS_STORED, MOMENTS_MEASURED };

/* The pointers are to `real` matrices in the back end's memory. z is the affine map's result. */
struct pass_layer {
    int32_t rows_in, rows;
    void *input, *z, *output; /* the input is the source's output, unless spliced or subsampled */
    void *input_gradient, *z_gradient,
        *output_gradient; /* z's replaces z, unless z is the output */
    /* Dense, and for a convolution apart from the parameters. The gradient is in floats. */
    void *weights;
    float *weight_gradient;
};

struct pass {
    struct backend *backend;
    const struct nnet *net; /* borrowed; gives the shape */
    int32_t chunks, frames; /* input frames in a chunk, without the context */
    int32_t layer_count;    /* PASS_SCORE stops at the first output */
    bool drops_by_chunk;    /* the user's to set: a unit is dropped in all of a chunk's frames */
    /* The rest is in the back end's memory. */
    const struct step_values *dropout; /* the user's to set; NULL for none */
    char *block;
    float *params, *moments, *gradient, *gradient_means;
    void *working; /* params as `real` */
    struct pass_layer layers[NNET_LAYERS_MAX];
};

size_t pass_bytes(struct backend *backend, const struct nnet *net, int32_t chunks, int32_t frames,
                  enum pass_purpose purpose);
/* Copies the network's parameters and moments to the back end. */
struct pass *pass_new(struct backend *backend, const struct nnet *net, int32_t chunks,
                      int32_t frames, enum pass_purpose purpose, struct error *err);
void pass_free(struct pass *pass);
/* Copies them again, after they have changed on the host. */
void pass_load(struct pass *pass);

/* `input` is [chunks][left + frames + right][width], as egs are. */
void pass_forward(struct pass *pass, const int16_t *input, enum pass_moments moments);
/* After pass_forward(): the first output's, as [output frames][chunks][classes]. */
void pass_log_posteriors(struct pass *pass, float *out);
/* After pass_forward(): an output's logits, whose rows are [output frames][chunks]. */
struct softmax_op pass_output(const struct pass *pass, int32_t output);
/* Fills `gradient`. It needs PASS_TRAIN, measured moments, and an objective that has replaced each
 * output's z with its gradient and set its bias's. */
void pass_backward(struct pass *pass);

#endif
