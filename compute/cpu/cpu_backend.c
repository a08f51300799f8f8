/* The back-end table on the CPU: OpenBLAS and vectorised loops, all in float32. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "compute/backend.h"
#include "compute/convolution.h"
#include "compute/cpu/blas.h"
#include "compute/cpu/lfmmi.h"
#include "compute/cpu/speech.h"
#include "compute/cpu/vector.h"
#include "compute/masks.h"

struct cpu {
    struct backend base;
    VECTOR(char) staged;
    VECTOR(float) scratch;
};

static float *scratch(struct backend *b, size_t count)
{
    struct cpu *cpu = (struct cpu *)b;
    return memset(vector_reserve(&cpu->scratch, count), 0, count * sizeof(float));
}

static void cpu_close(struct backend *b)
{
    struct cpu *cpu = (struct cpu *)b;
    free(cpu->staged.items);
    free(cpu->scratch.items);
    free(cpu);
}

static int cpu_finish(struct backend *b, struct error *err)
{
    (void)b, (void)err;
    return 0;
}

static size_t cpu_available(struct backend *b)
{
    (void)b;
    return SIZE_MAX;
}

static void cpu_run_graph(struct backend *b, uintptr_t key, void (*queue)(void *context),
                          void *context)
{
    (void)b, (void)key;
    queue(context);
}

static void do_nothing(struct backend *b)
{
    (void)b;
}

static void *cpu_alloc(struct backend *b, size_t bytes)
{
    (void)b;
    return mem_alloc(bytes, 1);
}

static void cpu_release(struct backend *b, void *memory)
{
    (void)b;
    free(memory);
}

static void cpu_zero(struct backend *b, void *memory, size_t bytes)
{
    (void)b;
    memset(memory, 0, bytes);
}

static void cpu_copy(struct backend *b, void *target, const void *source, size_t bytes)
{
    (void)b;
    memcpy(target, source, bytes);
}

static int cpu_download_beside(const struct backend *b, void *host, const void *memory,
                               size_t bytes, struct error *err)
{
    (void)b;
    (void)err;
    memcpy(host, memory, bytes);
    return 0;
}

static void *cpu_stage(struct backend *b, size_t bytes)
{
    return vector_reserve(&((struct cpu *)b)->staged, bytes);
}

static const void *cpu_submit(struct backend *b)
{
    return ((struct cpu *)b)->staged.items;
}

static void cpu_to_real(struct backend *b, const float *values, int64_t count, void *out)
{
    cpu_copy(b, out, values, (size_t)count * sizeof *values);
}

VECTORISED static void cpu_to_bfloat16(struct backend *b, const struct bfloat16_op *given)
{
    (void)b;
    const struct bfloat16_op op = *given;
    for (int64_t at = 0; at < op.count; at++)
        bfloat16_pack(&op, at);
}

VECTORISED static void cpu_from_bfloat16(struct backend *b, const struct bfloat16_op *given)
{
    (void)b;
    const struct bfloat16_op op = *given;
    for (int64_t at = 0; at < op.count; at++)
        bfloat16_unpack(&op, at);
}

VECTORISED static void cpu_blend(struct backend *b, int64_t count, float x_scale, const float *x,
                                 float y_scale, float *y)
{
    (void)b;
    for (int64_t i = 0; i < count; i++)
        y[i] = x_scale * x[i] + y_scale * y[i];
}

static float cpu_length(struct backend *b, const float *values, int64_t count)
{
    (void)b;
    return sqrtf(vector_dot(values, values, (size_t)count));
}

VECTORISED static void cpu_mask(struct backend *b, const struct mask_op *op, const int16_t *input,
                                int16_t *out)
{
    size_t width = (size_t)op->width;
    float *keeps = scratch(b, width);
    SCOPED_FREE struct band_source *sources = mem_alloc(width, sizeof *sources);
    for (int32_t chunk = 0; chunk < op->chunks; chunk++, input += (size_t)op->frames * width) {
        for (int32_t i = 0; i < op->width; i++) {
            keeps[i] = !mask_covers(op, chunk, DRAW_FREQUENCY, i);
            sources[i] = band_source_of(op, chunk, i);
        }
        for (int32_t t = 0; t < op->frames; t++, out += width) {
            const int16_t *frame = input + (size_t)mask_source(op, chunk, t) * width;
            bool keeps_frame = !mask_covers(op, chunk, DRAW_TIME, t);
            for (size_t i = 0; i < width; i++)
                out[i] = (int16_t)(band_value(sources[i], frame) * (keeps_frame & (keeps[i] > 0)));
        }
    }
}

VECTORISED static void cpu_splice(struct backend *b, const struct splice_op *op,
                                  const int16_t *input, void *out)
{
    (void)b;
    float *target = out;
    size_t dim = (size_t)op->dim;
    for (int32_t t = 0; t < op->frames_out; t++) {
        for (int32_t chunk = 0; chunk < op->chunks; chunk++) {
            for (int32_t tap = 0; tap < op->taps; tap++, target += dim) {
                size_t frame = (size_t)chunk * op->frames_in + t + op->shifts[tap];
                for (size_t i = 0; i < dim; i++)
                    target[i] = (float)input[frame * dim + i] / INPUT_SCALE;
            }
        }
    }
}

static void cpu_product(struct backend *b, const struct product_op *op, const void *left,
                        const void *right, void *out)
{
    (void)b;
    for (int32_t i = 0; i < op->batch; i++)
        blas()->sgemm(CblasRowMajor, op->transpose_a ? CblasTrans : CblasNoTrans,
                      op->transpose_b ? CblasTrans : CblasNoTrans, op->m, op->n, op->k, 1,
                      (const float *)left + i * op->stride_a, op->lda,
                      (const float *)right + i * op->stride_b, op->ldb, op->accumulate ? 1 : 0,
                      (float *)out + i * op->stride_c, op->ldc);
}

static void cpu_spread(struct backend *b, const struct convolution *c, const void *kernel,
                       void *dense)
{
    (void)b;
    convolution_spread(c, kernel, dense);
}

static void cpu_fold(struct backend *b, const struct convolution *c, const float *dense,
                     float *kernel)
{
    (void)b;
    for (int64_t at = 0; at < convolution_kernel_size(c); at++)
        kernel[at] = convolution_fold(c, at, dense);
}

VECTORISED static void cpu_add_scaled(struct backend *b, const struct add_op *op,
                                      const void *source, void *target)
{
    (void)b;
    const float scale = op->scale;
    for (int32_t row = 0; row < op->rows; row++) {
        const float *in = (const float *)source + row * op->source_stride;
        float *out = (float *)target + row * op->target_stride;
#pragma omp simd
        for (int64_t i = 0; i < op->columns; i++)
            out[i] += scale * in[i];
    }
}

static inline float relu(float x)
{
    return x < 0 ? 0 : x;
}

VECTORISED static void cpu_norm_measure(struct backend *b, const struct norm_op *op)
{
    size_t dim = (size_t)op->dim;
    float *restrict sum = scratch(b, 2 * dim);
    float *restrict squares = sum + dim;
    const float *z = op->z;
    for (int32_t row = 0; row < op->rows; row++, z += dim) {
        for (size_t i = 0; i < dim; i++) {
            float active = relu(z[i] + op->bias[i]);
            sum[i] += active;
            squares[i] += active * active;
        }
    }
    for (size_t i = 0; i < dim; i++) {
        float mean = sum[i] / (float)op->rows;
        op->moments[i] = mean;
        op->moments[dim + i] = relu(squares[i] / (float)op->rows - mean * mean);
    }
}

static void inverse_deviations(const struct norm_op *op, float *scale)
{
    for (int32_t i = 0; i < op->dim; i++)
        scale[i] = 1 / sqrtf(op->moments[op->dim + i] + NORM_EPSILON);
}

/* A row, or with dropout a masked copy of it in `copy`, which may be the row itself. */
static inline const float *drop(const struct norm_op *op, size_t at, const float *row, float *copy)
{
    if (!op->dropout)
        return row;
    struct step_values step = *op->dropout;
    uint32_t first = dropout_index(op, at);
    for (size_t i = 0; i < (size_t)op->dim; i++)
        copy[i] = row[i] * dropout_factor(step, op->layer, first + (uint32_t)i);
    return copy;
}

VECTORISED static void cpu_norm_apply(struct backend *b, const struct norm_op *op, void *y)
{
    size_t dim = (size_t)op->dim;
    float *scale = scratch(b, dim);
    inverse_deviations(op, scale);
    const float *z = op->z;
    float *out = y;
    for (int32_t row = 0; row < op->rows; row++, z += dim, out += dim) {
#pragma omp simd
        for (size_t i = 0; i < dim; i++)
            out[i] = (relu(z[i] + op->bias[i]) - op->moments[i]) * scale[i];
        drop(op, (size_t)row * dim, out, out);
    }
}

VECTORISED static void cpu_norm_measure_gradient(struct backend *b, const struct norm_op *op,
                                                 const void *gradient)
{
    size_t dim = (size_t)op->dim;
    float *scale = scratch(b, 2 * dim);
    float *sums = memset(op->gradient_means, 0, 2 * dim * sizeof *sums);
    const float *bias = op->bias;
    const float *mean = op->moments;
    inverse_deviations(op, scale);
    for (size_t at = 0; at < (size_t)op->rows * dim; at += dim) {
        const float *z = (const float *)op->z + at;
        const float *g = drop(op, at, (const float *)gradient + at, scale + dim);
#pragma omp simd
        for (size_t i = 0; i < dim; i++) {
            sums[i] += g[i];
            sums[dim + i] += g[i] * (relu(z[i] + bias[i]) - mean[i]) * scale[i];
        }
    }
    for (size_t i = 0; i < 2 * dim; i++)
        sums[i] /= (float)op->rows;
}

/* With g the gradient of y: dz = [z + bias > 0] (g - mean(g) - y mean(g y)) / deviation. */
VECTORISED static void cpu_norm_backward(struct backend *b, const struct norm_op *op,
                                         const void *gradient, float *bias_gradient)
{
    size_t dim = (size_t)op->dim;
    float *scale = scratch(b, 2 * dim);
    const float *means = op->gradient_means;
    const float *bias = op->bias;
    const float *mean = op->moments;
    inverse_deviations(op, scale);
    memset(bias_gradient, 0, dim * sizeof *bias_gradient);
    for (size_t at = 0; at < (size_t)op->rows * dim; at += dim) {
        float *z = (float *)op->z + at;
        const float *g = drop(op, at, (const float *)gradient + at, scale + dim);
#pragma omp simd
        for (size_t i = 0; i < dim; i++) {
            float active = z[i] + bias[i];
            float y = (active - mean[i]) * scale[i];
            float through = (g[i] - means[i] - y * means[dim + i]) * scale[i];
            z[i] = active > 0 ? through : 0;
            bias_gradient[i] += z[i];
        }
    }
}

static void cpu_log_softmax(struct backend *b, const struct softmax_op *op, float *out)
{
    size_t classes = (size_t)op->classes;
    float *copy = scratch(b, classes);
    const float *z = op->z;
    for (int32_t row = 0; row < op->rows; row++, z += op->dim, out += classes) {
        for (size_t i = 0; i < classes; i++)
            out[i] = copy[i] = z[i] + op->bias[i];
        float top = vector_max(copy, classes);
        float log_total = top + logf(vector_exp(copy, top, classes));
        for (size_t i = 0; i < classes; i++)
            out[i] -= log_total;
    }
}

VECTORISED static void cpu_cross_entropy(struct backend *b, const struct softmax_op *op,
                                         const int32_t *labels, float weight,
                                         struct objective_totals *totals)
{
    (void)b;
    size_t classes = (size_t)op->classes;
    float share = weight / (float)op->rows;
    float *bias_gradient = op->bias_gradient;
    float *z = op->z;
    memset(bias_gradient, 0, (size_t)op->dim * sizeof *bias_gradient);
    for (int32_t row = 0; row < op->rows; row++, z += op->dim) {
        int32_t label = labels[row];
        size_t used = label < 0 ? 0 : classes;
        memset(z + used, 0, ((size_t)op->dim - used) * sizeof *z);
        if (label < 0)
            continue;
        for (size_t i = 0; i < classes; i++)
            z[i] += op->bias[i];
        float top = vector_max(z, classes);
        float margin = z[label] - top;
        float total = vector_exp(z, top, classes);
        totals->log_probability += margin - logf(total);
        totals->correct += margin == 0;
        totals->frames += 1;
        z[label] -= total;
        for (size_t i = 0; i < classes; i++) {
            z[i] *= share / total;
            bias_gradient[i] += z[i];
        }
    }
}

/* Small enough to stay in cache from one loop to the next. */
enum { BLOCK = 2048 };

/* Replaces a block of the gradient with its change. */
VECTORISED static void find_change(const struct update_op *op, float shrink, int64_t first,
                                   size_t count)
{
    float copies[2][BLOCK];
    float *change = op->gradient + first;
    const float *w = op->params + first;
    float *m =
        op->keeps_state ? memcpy(copies[0], op->m + first, count * sizeof *m) : op->m + first;
    const float rate = op->step->rate;
    const float beta1 = op->beta1;
    const float beta2 = op->beta2;
    const float l2 = op->l2;
    if (!op->v) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            m[i] = beta1 * m[i] + shrink * change[i];
            change[i] = rate * (m[i] + l2 * w[i]);
        }
        return;
    }
    float *v =
        op->keeps_state ? memcpy(copies[1], op->v + first, count * sizeof *v) : op->v + first;
    const float unbias = 1 / op->step->v_scale;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float g = shrink * change[i];
        m[i] = beta1 * m[i] + (1 - beta1) * g;
        v[i] = beta2 * v[i] + (1 - beta2) * g * g;
        change[i] = rate * (m[i] / (sqrtf(v[i] * unbias) + ADAM_EPSILON) + l2 * w[i]);
    }
}

VECTORISED static void apply_change(const struct update_op *op, float factor, int64_t first,
                                    int64_t end)
{
    float *working = op->working;
    float *params = op->params;
    const float *change = op->gradient;
#pragma omp simd
    for (int64_t i = first; i < end; i++)
        working[i] = params[i] -= factor * change[i];
}

static void cpu_update(struct backend *b, const struct update_op *op)
{
    (void)b;
    float norm = sqrtf(vector_dot(op->gradient, op->gradient, (size_t)op->count));
    float shrink = norm > op->norm_max ? op->norm_max / norm : 1;
    for (int64_t first = 0; first < op->count; first += BLOCK) {
        int64_t end = MIN(first + BLOCK, op->count);
        find_change(op, shrink, first, (size_t)(end - first));
        if (!update_is_limited(op))
            apply_change(op, op->gain, first, end);
    }
    if (!update_is_limited(op))
        return;
    float factors[SEGMENTS_MAX];
    for (int64_t i = 0, first = 0; i < op->segments; first = op->segment_ends[i++])
        factors[i] = vector_dot(op->gradient + first, op->gradient + first,
                                (size_t)(op->segment_ends[i] - first));
    update_factors(op, factors);
    for (int64_t i = 0, first = 0; i < op->segments; first = op->segment_ends[i++])
        apply_change(op, factors[i], first, op->segment_ends[i]);
}

static void cpu_orthogonal_step(struct backend *b, const float *products, int32_t dim, void *out)
{
    (void)b;
    size_t count = (size_t)dim * (size_t)dim;
    float trace = 0;
    for (size_t at = 0; at < count; at += (size_t)dim + 1)
        trace += products[at];
    float squares = vector_dot(products, products, count);
    float speed = orthogonal_speed(trace, squares, dim);
    for (size_t at = 0; at < count; at++)
        ((float *)out)[at] =
            -speed * (products[at] * trace / squares - (float)(at % ((size_t)dim + 1) == 0));
}

static const struct backend_ops CPU_OPS = {
    .name = "cpu",
    .real_bytes = sizeof(float),
    .close = cpu_close,
    .finish = cpu_finish,
    .available = cpu_available,
    .alloc = cpu_alloc,
    .alloc_uncleared = cpu_alloc,
    .release = cpu_release,
    .zero = cpu_zero,
    .upload = cpu_copy,
    .download = cpu_copy,
    .download_beside = cpu_download_beside,
    .stage = cpu_stage,
    .submit = cpu_submit,
    .run_graph = cpu_run_graph,
    .clear_graphs = do_nothing,
    .to_real = cpu_to_real,
    .to_bfloat16 = cpu_to_bfloat16,
    .from_bfloat16 = cpu_from_bfloat16,
    .mask = cpu_mask,
    .splice = cpu_splice,
    .product = cpu_product,
    .product_async = cpu_product,
    .join_async = do_nothing,
    .spread = cpu_spread,
    .fold = cpu_fold,
    .add_scaled = cpu_add_scaled,
    .norm_measure = cpu_norm_measure,
    .norm_apply = cpu_norm_apply,
    .norm_measure_gradient = cpu_norm_measure_gradient,
    .norm_backward = cpu_norm_backward,
    .log_softmax = cpu_log_softmax,
    .cross_entropy = cpu_cross_entropy,
    .update = cpu_update,
    .blend = cpu_blend,
    .length = cpu_length,
    .orthogonal_step = cpu_orthogonal_step,
    .lfmmi = &CPU_LFMMI_OPS,
    .speech = &CPU_SPEECH_OPS,
};

struct backend *backend_open_cpu(void)
{
    struct cpu *cpu = mem_alloc(1, sizeof *cpu);
    cpu->base.ops = &CPU_OPS;
    snprintf(cpu->base.device, sizeof cpu->base.device, "OpenBLAS, %s kernels", blas()->kernels);
    return &cpu->base;
}
