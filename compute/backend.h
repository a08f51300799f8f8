/* The table behind which the CPU and CUDA back ends do a network's arithmetic.
 *
 * Pointers are to the back end's memory unless named `host`. Matrices are row-major.
 * real: the type of activations and of the working copy of the weights: bfloat16, or float32 on the
 *       CPU and in the plain CUDA plug-in. Widths of its matrices are multiples of
 *       BACKEND_WIDTH_MULTIPLE. Parameters, gradients and statistics are always float32.
 *
 * Operations are queued in order and report nothing. The first failure sticks, makes later
 * operations do nothing, and is reported by finish(). compute/cpu/ is the readable definition. */
#ifndef DROVER_COMPUTE_BACKEND_H
#define DROVER_COMPUTE_BACKEND_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "base/host_device.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { BACKEND_ABI = 20, BACKEND_WIDTH_MULTIPLE = 8, TAPS_MAX = 16, SEGMENTS_MAX = 72 };

/* What to leave of available() for the room that operations take by themselves. */
#define BACKEND_SCRATCH_BYTES ((size_t)16 << 20)

/* Input features are int16 in units of 1 / INPUT_SCALE. */
#define INPUT_SCALE 2048.0F
#define NORM_EPSILON 1e-3F
#define ADAM_EPSILON 1e-8F

/* Egs hold a byte for each input value. Its steps grow with the value, and are 1 / 16 at 1. */
HOST_DEVICE static inline int16_t input_of_code(int8_t code)
{
    return (int16_t)(2 * code * (code < 0 ? -code : code));
}

/* bfloat16: the upper half of a float, rounded to even. */
HOST_DEVICE static inline uint16_t bfloat16_of(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)(value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

HOST_DEVICE static inline float float_of_bfloat16(uint16_t half)
{
    uint32_t bits = (uint32_t)half << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Between floats and their differences from `base`, in bfloat16. Unpacking moves the base too, and
 * adds block momentum if there is a velocity. */
struct bfloat16_op {
    int64_t count;
    float *values;
    uint16_t *packed;
    float *base, *velocity; /* either may be NULL */
    float momentum;
};

HOST_DEVICE static inline void bfloat16_pack(const struct bfloat16_op *op, int64_t at)
{
    op->packed[at] = bfloat16_of(op->values[at] - (op->base ? op->base[at] : 0));
}

HOST_DEVICE static inline void bfloat16_unpack(const struct bfloat16_op *op, int64_t at)
{
    float value = float_of_bfloat16(op->packed[at]);
    if (op->velocity)
        value += op->velocity[at] = op->momentum * (value + op->velocity[at]);
    op->values[at] = op->base ? op->base[at] += value : value;
}

/* What changes from one step to the next. It travels with the minibatch, so that a step is the same
 * operations every time. */
struct step_values {
    float rate, v_scale, dropout;
    uint32_t seed;
};

/* Dropout's factor for one element of a layer. */
HOST_DEVICE static inline float dropout_factor(struct step_values step, uint32_t layer,
                                               uint32_t index)
{
    uint32_t x = (index ^ step.seed) * 0x9e3779b1U + layer * 0x85ebca6bU;
    x = (x ^ x >> 16) * 0x21f0aaadU;
    x = (x ^ x >> 15) * 0x735a2d97U;
    return (float)(x >> 8) * (1.0F / (1 << 24)) < step.dropout ? 0 : 1 / (1 - step.dropout);
}

/* C[m][n] (+)= op(A)[m][k] op(B)[k][n], for each of `batch` triples a stride of elements apart. */
struct product_op {
    int32_t m, n, k, lda, ldb, ldc, batch;
    int64_t stride_a, stride_b, stride_c;
    bool transpose_a, transpose_b, accumulate;
    bool float_result; /* C is float32 and not real */
    bool is_tuned;     /* it will run often enough to be worth timing several ways to do it */
};

/* One product of whole matrices. */
static inline struct product_op dense_product(int32_t m, int32_t n, int32_t k, bool transpose_a,
                                              bool transpose_b)
{
    int32_t lda = transpose_a ? m : k;
    int32_t ldb = transpose_b ? k : n;
    struct product_op op = {m, n, k, lda, ldb, n, 1, 0, 0, 0, transpose_a, transpose_b, 0, 0, 0};
    return op;
}

/* target += scale source, for real matrices whose rows are a stride of elements apart. */
struct add_op {
    int32_t rows;
    int64_t columns, source_stride, target_stride;
    float scale;
};

/* A layer's map: z[row] = the sum over taps of x[row + shifts[tap]] W[tap]', with x
 * [rows_in][in_dim], z [rows][out_dim] and W [out_dim][taps][in_dim], all real. */
struct taps_op {
    int32_t rows, rows_in, in_dim, out_dim, taps;
    int32_t shifts[TAPS_MAX];
    const void *weights;
};

/* From int16 [chunks][frames_in][dim] to real [frames_out][chunks][taps][dim]. Output frame t takes
 * input frames t + shifts[tap]. */
struct splice_op {
    int32_t chunks, frames_in, frames_out, dim, taps;
    int32_t shifts[TAPS_MAX];
};

/* The rest of a hidden layer: y = (relu(z + bias) - mean) / sqrt(variance + NORM_EPSILON), and then
 * any dropout. */
struct norm_op {
    int32_t rows, dim;
    void *z;                           /* real [rows][dim] */
    const float *bias;                 /* [dim] */
    float *moments;                    /* mean [dim], then variance [dim] */
    float *gradient_means;             /* of y's gradient [dim], then of that times y [dim] */
    const struct step_values *dropout; /* NULL for none */
    uint32_t layer;
    int32_t dropout_rows; /* after so many, the same units are dropped again */
};

/* The index for dropout_factor() of an element. */
HOST_DEVICE static inline uint32_t dropout_index(const struct norm_op *op, size_t element)
{
    return (uint32_t)element % ((uint32_t)op->dropout_rows * (uint32_t)op->dim);
}

/* The rest of an output layer: softmax(z + bias) over the first `classes` columns. */
struct softmax_op {
    int32_t rows, dim, classes;
    void *z; /* real [rows][dim] */
    const float *bias;
    float *bias_gradient; /* [dim], in training */
};

struct objective_totals {
    double log_probability, correct, frames;
};

/* One step over all parameters. The gradient is first scaled down to a norm of `norm_max`.
 *   SGD:  m = beta1 m + g;                   u = m
 *   Adam: m, v = running means of g and g^2; u = m / (sqrt(v / v_scale) + ADAM_EPSILON)
 * The change, rate (u + l2 w), is then scaled down to the limits, and w -= gain change. */
struct update_op {
    int64_t count;
    float *params, *m, *v; /* v is NULL for SGD */
    float *gradient;       /* is used up */
    void *working;         /* real; receives the new parameters */
    const struct step_values *step;
    float beta1, beta2, norm_max, l2, gain;
    bool keeps_state; /* leaves m and v as they were, for backstitch */
    /* On the norm of each segment's change, and then of the whole; INFINITY for none. */
    float segment_change_max, change_max;
    int32_t segments;
    int64_t segment_ends[SEGMENTS_MAX];
};

static inline bool update_is_limited(const struct update_op *op)
{
    return op->segment_change_max < INFINITY || op->change_max < INFINITY;
}

/* Turns the squared norms of the segments' changes into their factors. */
HOST_DEVICE static inline void update_factors(const struct update_op *op, float *values)
{
    float squares = 0;
    for (int32_t i = 0; i < op->segments; i++) {
        float norm = sqrtf(values[i]);
        values[i] = norm > op->segment_change_max ? op->segment_change_max / norm : 1;
        squares += norm * values[i] * norm * values[i];
    }
    for (int32_t i = 0; i < op->segments; i++)
        values[i] *=
            op->gain * (sqrtf(squares) > op->change_max ? op->change_max / sqrtf(squares) : 1);
}

/* For the products P = M M' of a matrix's rows, with a = tr(P P) / tr(P): the real matrix
 * Q = -speed (P / a - I). Adding Q M to M brings its rows nearer to being orthogonal and of one
 * length (Povey and others, Interspeech 2018). */
HOST_DEVICE static inline float orthogonal_speed(float trace, float squares, int32_t dim)
{
    /* 1 when they are. Far from it, a full step would overshoot. */
    float unevenness = squares * (float)dim / (trace * trace);
    return unevenness > 1.1F ? 0.125F : unevenness > 1.02F ? 0.25F : 0.5F;
}

enum { GANG_ID_BYTES = 128 };

struct backend;
struct convolution; /* compute/convolution.h */
struct mask_op;     /* compute/masks.h */

/* Processes that average their memory, each with a GPU. Every wait ends by the deadline. */
struct gang_ops {
    /* One rank makes the id, and all join with it. */
    int (*make_id)(struct backend *b, char id[GANG_ID_BYTES], struct error *err);
    /* `tick` is called while it waits for the others. */
    void (*join)(struct backend *b, const char id[GANG_ID_BYTES], int32_t rank, int32_t ranks,
                 double deadline_seconds, void (*tick)(void));
    /* Replaces bfloat16 values with their mean over the ranks, and waits for that. */
    void (*average)(struct backend *b, uint16_t *values, int64_t count);
    /* After success it first sees that the others get all that this rank has sent. */
    void (*leave)(struct backend *b, bool has_failed);
};

/* Makes a minibatch of the chunks at `host_indices`: their input, as int16 [chunks][chunk_values];
 * then their supervision, as int32 [supervision_size][chunks]; then `step`. */
struct gather_op {
    int32_t chunks, supervision_size;
    int64_t chunk_values;
    const int8_t *input;        /* codes: [][chunk_values] */
    const int32_t *supervision; /* [][supervision_size] */
    int32_t *host_indices;
    struct step_values step;
};

/* For training on egs that stay in the back end's memory. */
struct egs_cache_ops {
    /* Host memory for copy_async(). NULL if there is too little, which is no failure. */
    void *(*alloc_pinned)(struct backend *b, size_t bytes);
    /* Also gives the memory that has been released back to the system. */
    void (*free_pinned)(struct backend *b, void *host);
    /* Starts a copy beside the operations queued since the last one. It follows those before them,
     * and later ones wait for it. The last copy's host memory is free once this returns. */
    void (*copy_async)(struct backend *b, void *memory, const void *host, size_t bytes);
    /* Sleeps if the host is many minibatches ahead. False after a failure. */
    bool (*gather)(struct backend *b, const struct gather_op *op, void *minibatch);
};

struct backend {
    const struct backend_ops *ops;
    char device[128];      /* a name for people */
    bool has_own_memory;   /* apart from the host's; it then has `egs_cache` operations */
    size_t budget_bytes;   /* the owner's limit on alloc() in all; 0 for none */
    size_t reserved_bytes; /* from the system, now */
    int64_t reservations;  /* so far. What is released is used again, so this stands still in a
                              steady state. */
};

struct backend_ops {
    const char *name;
    size_t real_bytes;
    void (*close)(struct backend *b);
    /* Waits for all queued work. */
    int (*finish)(struct backend *b, struct error *err);

    /* How much more alloc() can give. */
    size_t (*available)(struct backend *b);
    void *(*alloc)(struct backend *b, size_t bytes); /* zeroed; NULL after a failure */
    void *(*alloc_uncleared)(struct backend *b, size_t bytes);
    void (*release)(struct backend *b, void *memory);
    void (*zero)(struct backend *b, void *memory, size_t bytes);
    /* These two return when the host memory is free to use. */
    void (*upload)(struct backend *b, void *memory, const void *host, size_t bytes);
    void (*download)(struct backend *b, void *host, const void *memory, size_t bytes);
    /* The same, for another thread, beside the queued operations. The memory was last written
     * before a finish(). */
    int (*download_beside)(const struct backend *b, void *host, const void *memory, size_t bytes,
                           struct error *err);
    /* Minibatches: fill the host buffer from stage() (NULL after a failure); submit() copies it
     * while earlier work runs. The copy serves the operations queued before the next submit(). */
    void *(*stage)(struct backend *b, size_t bytes);
    const void *(*submit)(struct backend *b);

    /* Calls `queue`, or replays what it queued the last time for this key, as a CUDA graph. */
    void (*run_graph)(struct backend *b, uintptr_t key, void (*queue)(void *context),
                      void *context);
    void (*clear_graphs)(struct backend *b);

    void (*to_real)(struct backend *b, const float *values, int64_t count, void *out);
    void (*to_bfloat16)(struct backend *b, const struct bfloat16_op *op);
    void (*from_bfloat16)(struct backend *b, const struct bfloat16_op *op);
    void (*mask)(struct backend *b, const struct mask_op *op, const int16_t *input, int16_t *out);
    void (*splice)(struct backend *b, const struct splice_op *op, const int16_t *input, void *out);
    void (*product)(struct backend *b, const struct product_op *op, const void *left,
                    const void *right, void *out);
    /* The same, but it may run beside the operations that follow, until join_async(). */
    void (*product_async)(struct backend *b, const struct product_op *op, const void *left,
                          const void *right, void *out);
    void (*join_async)(struct backend *b);
    /* From a real kernel to real dense weights, and from their gradient to the kernel's. */
    void (*spread)(struct backend *b, const struct convolution *c, const void *kernel, void *dense);
    void (*fold)(struct backend *b, const struct convolution *c, const float *dense, float *kernel);
    /* The source may be the target. */
    void (*add_scaled)(struct backend *b, const struct add_op *op, const void *source,
                       void *target);
    /* Sets the moments to those of these rows. */
    void (*norm_measure)(struct backend *b, const struct norm_op *op);
    void (*norm_apply)(struct backend *b, const struct norm_op *op, void *y);
    /* With measured moments: the first sets the gradient's means, and the second replaces z with
     * its gradient. */
    void (*norm_measure_gradient)(struct backend *b, const struct norm_op *op,
                                  const void *gradient);
    void (*norm_backward)(struct backend *b, const struct norm_op *op, const void *gradient,
                          float *bias_gradient);
    /* out is [rows][classes]. */
    void (*log_softmax)(struct backend *b, const struct softmax_op *op, float *out);
    /* Adds to `totals`, and replaces z with the gradient of the cross-entropy summed over rows,
     * times `weight` over their number. A row labelled -1 counts for nothing. */
    void (*cross_entropy)(struct backend *b, const struct softmax_op *op, const int32_t *labels,
                          float weight, struct objective_totals *totals);
    void (*update)(struct backend *b, const struct update_op *op);
    /* For floats: y = x_scale x + y_scale y. */
    void (*blend)(struct backend *b, int64_t count, float x_scale, const float *x, float y_scale,
                  float *y);
    /* The Euclidean length of floats. It waits for the back end. */
    float (*length)(struct backend *b, const float *values, int64_t count);
    /* From P [dim][dim] to Q; see orthogonal_speed(). */
    void (*orthogonal_step)(struct backend *b, const float *products, int32_t dim, void *out);
    const struct lfmmi_ops *lfmmi; /* compute/lfmmi.h */

    /* The rest may be NULL. These two do a layer's map, and its transpose from z's gradient to x's,
     * in one piece, and measure the result for `norm` unless that is NULL; backward, it has no
     * dropout. They return false if they cannot. */
    bool (*taps_forward)(struct backend *b, const struct taps_op *op, const void *x, void *z,
                         const struct norm_op *norm);
    bool (*taps_backward)(struct backend *b, const struct taps_op *op, const void *z_gradient,
                          void *x_gradient, const struct norm_op *norm);
    const struct gang_ops *gang;
    const struct egs_cache_ops *egs_cache;
    const struct speech_ops *speech; /* compute/speech.h */
};

/* Versions are 1000 major + 10 minor, or 0 if unknown. */
struct gpu_software {
    int32_t driver, runtime;
    int32_t cublas, cublas_built; /* the one loaded, and the one compiled against */
};

struct gpu_report {
    char name[128], uuid[48];
    const char *compute_mode;
    int32_t major, minor;
    int64_t free_megabytes, megabytes; /* the former is 0 if no context can be made */
};

/* What the CUDA plug-in exports, under the name `drover_plugin`. */
struct backend_plugin {
    int32_t abi;
    int (*count)(struct error *err);
    struct backend *(*open)(int ordinal, struct error *err);
    void (*describe_software)(struct gpu_software *software);
    void (*describe_gpu)(int ordinal, struct gpu_report *report);
    int (*capability)(int ordinal); /* its major number, without starting the GPU */
    /* Ends the process's context on a GPU whose back ends are all closed. */
    void (*stop)(int ordinal);
};

/* Names the file of libcublasLt to use. */
#define CUBLAS_VARIABLE "DROVER_CUBLASLT"
/* Set to 1, this treats any GPU as an old, integrated one: the plain plug-in, and mapped buffers.
 */
#define PLAIN_VARIABLE "DROVER_CUDA_PLAIN"

struct backend *backend_open_cpu(void);
/* Loads the one that suits a GPU, or with -1 either; or gives NULL with the reason. */
const struct backend_plugin *backend_cuda_plugin(int ordinal, struct error *err);

/* Most of a context's start and end is for its queues. A process that will not overlap streams can
 * ask for one alone, before it first opens a GPU. */
void backend_use_one_queue(void);
/* `ordinal` follows CUDA_VISIBLE_DEVICES. */
struct backend *backend_open_cuda(int ordinal, struct error *err);
void backend_close(struct backend *b);
/* Closing keeps a GPU's context, so that opening it again is quick. This gives that up too. */
void backend_stop_cuda(int ordinal);
/* Checks a small product. */
int backend_self_test(struct backend *b, struct error *err);

#ifdef __cplusplus
}
#endif
#endif
