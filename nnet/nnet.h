/* A time-delay neural network, in host memory.
 *
 * Each hidden layer is an affine map of the layer below at a few time offsets (taps), then ReLU,
 * then batch norm with no scale or shift. A factorised layer is two: a narrow linear one, with
 * no bias and nothing after it, and an ordinary one. A layer with a bypass adds a share of its
 * input, or of the linear layer's, to its output. The last layer is affine, and a softmax follows
 * it. Widths are rounded up to BACKEND_WIDTH_MULTIPLE; the extra inputs are zero and the extra
 * outputs are ignored. */
#ifndef DROVER_NNET_NNET_H
#define DROVER_NNET_NNET_H

#include "base/buffer.h"
#include "compute/backend.h"

enum { NNET_HIDDEN_MAX = 64, NNET_DIM_MAX = 1 << 16, NNET_OFFSET_MAX = 100 };

struct layer_spec {
    int32_t dim, taps;
    int32_t offsets[TAPS_MAX]; /* rising, in frames */
    bool is_linear;
    float bypass; /* that share, or 0 */
};

struct nnet_layer {
    struct layer_spec spec;
    int32_t in_dim;
    int64_t weights_at; /* in params: [dim][taps][in_dim] */
    int64_t bias_at;    /* in params: [dim], or none */
    int64_t end_at;
    int64_t moments_at; /* in moments: mean [dim], variance [dim] */
};

struct nnet {
    int32_t inputs, classes; /* before rounding */
    int32_t left, right;     /* frames of context; either may be negative */
    int32_t layer_count;     /* the output layer included */
    struct nnet_layer layers[NNET_HIDDEN_MAX + 1];
    int64_t param_count, moment_count;
    float *params, *moments;
};

int32_t nnet_round_width(int32_t width);
/* The frames by which a layer's output is shorter than its input. */
int32_t layer_span(const struct layer_spec *spec);
/* The context that a stack of layers needs on each side. */
void nnet_context(const struct layer_spec *hidden, int32_t count, int32_t *left, int32_t *right);

/* The layer whose input is added to this one's output, and by how many frames the two are apart. */
int32_t nnet_bypass_source(const struct nnet *net, int32_t layer, int32_t *shift);

/* Random hidden weights, spread at least `range_min` to each side of 0, and an output layer that
 * starts near uniform. */
struct nnet *nnet_new(int32_t inputs, const struct layer_spec *hidden, int32_t hidden_count,
                      int32_t classes, double range_min, uint64_t seed);
void nnet_free(struct nnet *net);
bool nnet_is_finite(const struct nnet *net);

void nnet_write(const struct nnet *net, struct buffer *out);
/* NULL if the reader fails. */
struct nnet *nnet_read(struct reader *in);

/* Rows of `dim` floats to rows of nnet_round_width(dim) values in the back ends' fixed point. */
void nnet_quantise(const float *features, int32_t frames, int32_t dim, int16_t *out);
/* Copies frames [first, first + count) of quantised rows, repeating the edge frames beyond them. */
void nnet_copy_frames(const int16_t *rows, int32_t frames, int32_t width, int32_t first,
                      int32_t count, int16_t *out);

#endif
