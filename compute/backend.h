/* The table behind which the CPU and CUDA back ends do a network's arithmetic.
 *
 * Pointers are to the back end's memory unless named `host`. Matrices are row-major.
 * real: the type of activations and of the working copy of the weights; float32 on the CPU and
 *       bfloat16 on CUDA. Parameters, gradients and statistics are float32 on both.
 * Widths of `real` matrices are multiples of BACKEND_WIDTH_MULTIPLE.
 *
 * Operations are queued in order and report nothing. The first failure sticks, makes later
 * operations do nothing, and is reported by finish(). compute/cpu/ is the readable definition. */
#ifndef DROVER_COMPUTE_BACKEND_H
#define DROVER_COMPUTE_BACKEND_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { BACKEND_ABI = 2, BACKEND_WIDTH_MULTIPLE = 8, TAPS_MAX = 16 };

/* Input features are int16 in units of 1 / INPUT_SCALE. */
#define INPUT_SCALE 2048.0F
#define NORM_EPSILON 1e-3F
#define ADAM_EPSILON 1e-8F

/* C[m][n] (+)= op(A)[m][k] op(B)[k][n], for each of `batch` triples a stride of elements apart. */
struct product_op {
    int32_t m, n, k, lda, ldb, ldc, batch;
    int64_t stride_a, stride_b, stride_c;
    bool transpose_a, transpose_b, accumulate;
    bool float_result; /* C is float32 and not real */
};

/* From int16 [chunks][frames_in][dim] to real [frames_out][chunks][taps][dim]. Output frame t takes
 * input frames t + shifts[tap]. */
struct splice_op {
    int32_t chunks, frames_in, frames_out, dim, taps;
    int32_t shifts[TAPS_MAX];
};

/* The rest of a hidden layer: y = (relu(z + bias) - mean) / sqrt(variance + NORM_EPSILON). */
struct norm_op {
    int32_t rows, dim;
    const void *z;     /* real [rows][dim] */
    const float *bias; /* [dim] */
    float *moments;    /* mean [dim], then variance [dim] */
};

/* The rest of the output layer: softmax(z + bias) over the first `classes` columns. */
struct softmax_op {
    int32_t rows, dim, classes;
    void *z; /* real [rows][dim] */
    const float *bias;
};

struct objective_totals {
    double log_probability, correct, frames;
};

/* One step over all parameters. The gradient is first scaled down to a norm of `norm_max`.
 *   SGD:  m = beta1 m + g;  w -= rate m
 *   Adam: m, v = running means of g and g^2;  w -= rate m / (sqrt(v / v_scale) + ADAM_EPSILON) */
struct update_op {
    int64_t count;
    float *params, *m, *v; /* v is NULL for SGD */
    const float *gradient;
    void *working; /* real; receives the new parameters */
    float rate, beta1, beta2, v_scale, norm_max;
};

struct backend {
    const struct backend_ops *ops;
    char device[128]; /* a name for people */
};

struct backend_ops {
    const char *name;
    size_t real_bytes;
    void (*close)(struct backend *b);
    /* Waits for all queued work. */
    int (*finish)(struct backend *b, struct error *err);

    void *(*alloc)(struct backend *b, size_t bytes); /* zeroed; NULL after a failure */
    void (*release)(struct backend *b, void *memory);
    void (*zero)(struct backend *b, void *memory, size_t bytes);
    /* These two return when the host memory is free to use. */
    void (*upload)(struct backend *b, void *memory, const void *host, size_t bytes);
    void (*download)(struct backend *b, void *host, const void *memory, size_t bytes);
    /* Minibatches: fill the host buffer from stage() (NULL after a failure); submit() copies it
     * while earlier work runs. The copy serves the operations queued before the next submit(). */
    void *(*stage)(struct backend *b, size_t bytes);
    const void *(*submit)(struct backend *b);

    void (*to_real)(struct backend *b, const float *values, int64_t count, void *out);
    void (*splice)(struct backend *b, const struct splice_op *op, const int16_t *input, void *out);
    void (*product)(struct backend *b, const struct product_op *op, const void *left,
                    const void *right, void *out);
    /* Sets the moments to those of these rows. */
    void (*norm_measure)(struct backend *b, const struct norm_op *op);
    void (*norm_apply)(struct backend *b, const struct norm_op *op, void *y);
    /* Turns the gradient of y into that of z, in place, given measured moments. */
    void (*norm_backward)(struct backend *b, const struct norm_op *op, void *gradient,
                          float *bias_gradient);
    /* out is [rows][classes]. */
    void (*log_softmax)(struct backend *b, const struct softmax_op *op, float *out);
    /* Adds to `totals`, and replaces z with the gradient of the cross-entropy summed over rows and
     * divided by their number. A row labelled -1 counts for nothing. */
    void (*cross_entropy)(struct backend *b, const struct softmax_op *op, const int32_t *labels,
                          float *bias_gradient, struct objective_totals *totals);
    void (*update)(struct backend *b, const struct update_op *op);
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
};

/* Names the file of libcublasLt to use. */
#define CUBLAS_VARIABLE "DROVER_CUBLASLT"

struct backend *backend_open_cpu(void);
/* Loads it, or gives NULL with the reason. */
const struct backend_plugin *backend_cuda_plugin(struct error *err);

/* `ordinal` follows CUDA_VISIBLE_DEVICES. */
struct backend *backend_open_cuda(int ordinal, struct error *err);
void backend_close(struct backend *b);
/* Checks a small product. */
int backend_self_test(struct backend *b, struct error *err);

#ifdef __cplusplus
}
#endif
#endif
