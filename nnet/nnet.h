/* A time-delay neural network (TDNN), in host memory.
 *
 * Every layer is an affine map of the layer below at a few time offsets (taps); its kind says what
 * follows. A factorised layer (TDNN-F) is two: a narrow linear one and an ordinary one.
 * bypass: a share of a layer's input, or of the linear layer's before it, added to its output.
 * stride: a layer with stride s reads every s-th frame below it, so it and all above run s times
 *         less often. Offsets always count input frames, and must fall on frames that are read.
 * height: a layer that has one is a convolution over frequency (compute/convolution.h), with so
 * many positions of dim / height filters. It reads the features or another such layer. Each
 *         position has a bias and a batch norm of its own.
 * head:   the layers from the branch point to one output. They follow each other in the list, and
 *         have no context or stride. Inference uses the first output; the others serve training.
 * Widths are rounded up to BACKEND_WIDTH_MULTIPLE; extra inputs are zero, extra outputs ignored. */
#ifndef DROVER_NNET_NNET_H
#define DROVER_NNET_NNET_H

#include "base/buffer.h"
#include "compute/backend.h"
#include "compute/convolution.h"

enum { NNET_LAYERS_MAX = SEGMENTS_MAX, NNET_OUTPUTS_MAX = 4, NNET_STRIDE_MAX = 8 };
enum { NNET_DIM_MAX = 1 << 16, NNET_OFFSET_MAX = 100 };

enum layer_kind {
    LAYER_RELU_BATCHNORM, /* batch norm has no scale or shift */
    LAYER_LINEAR,         /* no bias; its rows are kept semi-orthogonal */
    LAYER_OUTPUT          /* logits, for an objective or a softmax */
};

struct layer_spec {
    int32_t dim, taps;
    int32_t offsets[TAPS_MAX]; /* rising */
    enum layer_kind kind;
    float bypass;   /* 0 for none */
    int32_t stride; /* 0 means 1 */
    bool is_branch_point;
    int32_t height; /* 0 for a layer that is no convolution */
};

struct nnet_layer {
    struct layer_spec spec;
    int32_t source;                 /* the layer that it reads; -1 for the features */
    int32_t period;                 /* input frames from one of its frames to the next */
    int32_t in_dim, classes;        /* the latter is spec.dim before rounding */
    int64_t weights_at;             /* in params: [dim][taps][in_dim], or a convolution's kernel */
    int64_t bias_at, end_at;        /* in params: [dim], or none */
    int64_t moments_at;             /* in moments: batch norm's mean [dim], variance [dim] */
    struct convolution convolution; /* with spec.height */
};

struct nnet {
    int32_t inputs, classes; /* before rounding; the classes are the first output's */
    int32_t left, right;     /* frames of context; either may be negative */
    int32_t subsampling;     /* input frames for each output frame */
    int32_t layer_count, output_count;
    int32_t outputs[NNET_OUTPUTS_MAX]; /* their layers */
    struct nnet_layer layers[NNET_LAYERS_MAX];
    int64_t param_count, moment_count;
    float *params, *moments;
};

int32_t nnet_round_width(int32_t width);
/* For a chunk of so many input frames. */
int32_t nnet_output_frames(const struct nnet *net, int32_t frames);
/* Appends a layer to `count` others, and returns the new count. A `bottleneck` > 0 makes it
 * factorised, which needs the offset 0. */
int32_t layers_append(struct layer_spec *specs, int32_t count, struct layer_spec spec,
                      int32_t bottleneck);
/* The input frames from a layer's first tap to its last. */
int32_t layer_span(const struct layer_spec *spec);
/* The context that a stack of layers needs on each side. */
void nnet_context(const struct layer_spec *specs, int32_t count, int32_t *left, int32_t *right);
/* The layer whose input is added to this one's output; `shift` is in their own frames. */
int32_t nnet_bypass_source(const struct nnet *net, int32_t layer, int32_t *shift);

/* Hidden weights are random, spread at least `range_min` to each side of 0, and outputs start near
 * uniform. NULL if the layers break the rules above, or do not end with an output. */
struct nnet *nnet_new(int32_t inputs, const struct layer_spec *specs, int32_t count,
                      double range_min, uint64_t seed);
/* A new network of the layers that lead to one output, with their numbers. */
struct nnet *nnet_of_output(const struct nnet *net, int32_t output);
void nnet_free(struct nnet *net);
/* The caller's copy of a layer's weights as [dim][taps][in_dim], also for a convolution. */
float *nnet_dense_weights(const struct nnet_layer *layer, const float *params);
int64_t nnet_dense_size(const struct nnet_layer *layer);

void nnet_write(const struct nnet *net, struct buffer *out);
/* NULL if the reader fails. */
struct nnet *nnet_read(struct reader *in);

/* Rows of `dim` floats to rows of nnet_round_width(dim) values in the back ends' fixed point. */
void nnet_quantise(const float *features, int32_t frames, int32_t dim, int16_t *out);
/* Copies frames [first, first + count) of quantised rows, repeating the edge frames beyond them. */
void nnet_copy_frames(const int16_t *rows, int32_t frames, int32_t width, int32_t first,
                      int32_t count, int16_t *out);

#endif
