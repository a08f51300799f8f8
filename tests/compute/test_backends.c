/* Each back end against double-precision arithmetic written out here. */
#include "base/random.h"
#include "compute/cpu/vector.h"
#include "tests/support/backends.h"

/* Relative errors of whole results: float32, and one rounding to bfloat16. */
#define FLOAT_TOLERANCE 1e-5
#define BFLOAT_TOLERANCE 4e-3

static struct rng rng = {7};

/* Multiples of 1/16, which bfloat16 holds exactly, so both back ends get the same inputs. */
static float *random_values(size_t count)
{
    float *values = arena_new(&test_arena, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(rng_below(&rng, 129) - 64) / 16;
    return values;
}

static VECTOR(void *) held;

static void *place(struct backend *b, const void *host, size_t bytes)
{
    void *memory = b->ops->alloc(b, bytes);
    if (host)
        b->ops->upload(b, memory, host, bytes);
    vector_push(&held, memory);
    return memory;
}

static void *place_reals(struct backend *b, const float *values, size_t count)
{
    void *reals = place(b, NULL, count * b->ops->real_bytes);
    b->ops->to_real(b, place(b, values, count * sizeof *values), (int64_t)count, reals);
    return reals;
}

static void release_all(struct backend *b)
{
    while (held.count > 0)
        b->ops->release(b, held.items[--held.count]);
}

static void expect(struct backend *b, const void *memory, size_t bytes_each, const double *expected,
                   size_t count, double tolerance)
{
    char *raw = arena_alloc(&test_arena, count, bytes_each);
    float *values = arena_new(&test_arena, float, count);
    b->ops->download(b, raw, memory, count * bytes_each);
    assert_ok(b->ops->finish(b, &test_error));
    for (size_t i = 0; i < count; i++) /* bfloat16 is the upper half of a float */
        memcpy((char *)&values[i] + sizeof(float) - bytes_each, raw + i * bytes_each, bytes_each);
    assert_near(relative_error(values, expected, count), 0, tolerance);
}

static double real_tolerance(const struct backend *b)
{
    return b->ops->real_bytes < sizeof(float) ? BFLOAT_TOLERANCE : FLOAT_TOLERANCE;
}

static void products_in_every_form(void **state)
{
    struct backend *b = backend_of(state);
    enum { M = 40, N = 24, K = 56, LD = 64, SIZE = 2 * LD * LD };
    for (int form = 0; form < 16; form++) {
        const int64_t stride = (int64_t)LD * LD;
        struct product_op op = {M,      N,      K,        LD,       LD,       LD,       2,   stride,
                                stride, stride, form & 1, form & 2, form & 4, form & 8, true};
        const float *left = random_values(SIZE);
        const float *right = random_values(SIZE);
        const float *before = random_values(SIZE);
        double *expected = arena_new(&test_arena, double, SIZE);
        for (int at = 0; at < SIZE; at++) {
            int base = at / (LD * LD) * LD * LD;
            int i = at / LD % LD;
            int j = at % LD;
            expected[at] = i < M && j < N && !op.accumulate ? 0 : before[at];
            for (int k = 0; i < M && j < N && k < K; k++)
                expected[at] += left[base + (op.transpose_a ? k * LD + i : i * LD + k)] *
                                right[base + (op.transpose_b ? j * LD + k : k * LD + j)];
        }
        void *out =
            op.float_result ? place(b, before, SIZE * sizeof(float)) : place_reals(b, before, SIZE);
        b->ops->product(b, &op, place_reals(b, left, SIZE), place_reals(b, right, SIZE), out);
        expect(b, out, op.float_result ? sizeof(float) : b->ops->real_bytes, expected, SIZE,
               op.float_result ? FLOAT_TOLERANCE : real_tolerance(b));
        release_all(b);
    }
}

static void check_norm(struct backend *b, size_t rows, size_t dim)
{
    size_t count = rows * dim;
    const float *z = random_values(count);
    const float *g = random_values(count);
    const float *bias = random_values(dim);
    double *moments = arena_new(&test_arena, double, 2 * dim);
    double *y = arena_new(&test_arena, double, count);
    double *dz = arena_new(&test_arena, double, count);
    double *bias_gradient = arena_new(&test_arena, double, dim);
    for (size_t j = 0; j < dim; j++) {
        double mean_g = 0;
        double mean_gy = 0;
        for (size_t at = j; at < count; at += dim)
            moments[j] += fmax(z[at] + bias[j], 0) / (double)rows;
        for (size_t at = j; at < count; at += dim)
            moments[dim + j] += pow(fmax(z[at] + bias[j], 0) - moments[j], 2) / (double)rows;
        double deviation = sqrt(moments[dim + j] + NORM_EPSILON);
        for (size_t at = j; at < count; at += dim) {
            y[at] = (fmax(z[at] + bias[j], 0) - moments[j]) / deviation;
            mean_g += g[at] / (double)rows;
            mean_gy += g[at] * y[at] / (double)rows;
        }
        for (size_t at = j; at < count; at += dim) {
            dz[at] = z[at] + bias[j] > 0 ? (g[at] - mean_g - y[at] * mean_gy) / deviation : 0;
            bias_gradient[j] += dz[at];
        }
    }
    struct norm_op op = {(int32_t)rows,
                         (int32_t)dim,
                         place_reals(b, z, count),
                         place(b, bias, dim * sizeof(float)),
                         place(b, NULL, 2 * dim * sizeof(float)),
                         place(b, NULL, 2 * dim * sizeof(float)),
                         NULL,
                         0,
                         (int32_t)rows};
    void *out = place_reals(b, g, count);
    void *gradient = place_reals(b, g, count);
    float *bias_out = place(b, bias, dim * sizeof(float));
    b->ops->norm_measure(b, &op);
    b->ops->norm_apply(b, &op, out);
    b->ops->norm_measure_gradient(b, &op, gradient);
    b->ops->norm_backward(b, &op, gradient, bias_out);
    expect(b, op.moments, sizeof(float), moments, 2 * dim, 1e-4);
    expect(b, out, b->ops->real_bytes, y, count, 1e-4 + real_tolerance(b));
    expect(b, op.z, b->ops->real_bytes, dz, count, 1e-4 + real_tolerance(b));
    expect(b, bias_out, sizeof(float), bias_gradient, dim, 1e-3);
    release_all(b);
}

static void batch_norm_forward_and_backward(void **state)
{
    check_norm(backend_of(state), 37, 8);
    check_norm(backend_of(state), 5003, 264);
}

static void check_softmax(struct backend *b, size_t rows, size_t dim, size_t classes)
{
    const float *z = random_values(rows * dim);
    const float *bias = random_values(dim);
    int32_t *labels = arena_new(&test_arena, int32_t, rows);
    double *log_p = arena_new(&test_arena, double, rows *classes);
    double *gradient = arena_new(&test_arena, double, rows *dim);
    double *bias_gradient = arena_new(&test_arena, double, dim);
    struct objective_totals wanted = {0};
    for (size_t row = 0; row < rows; row++) {
        labels[row] = row % 5 == 4 ? -1 : rng_below(&rng, (int32_t)classes);
        double total = 0;
        double best = -INFINITY;
        for (size_t j = 0; j < classes; j++)
            total += exp((double)z[row * dim + j] + bias[j]);
        for (size_t j = 0; j < classes; j++) {
            double value = log_p[row * classes + j] = z[row * dim + j] + bias[j] - log(total);
            best = fmax(best, value);
            if (labels[row] >= 0)
                gradient[row * dim + j] = (exp(value) - (j == (size_t)labels[row])) / (double)rows;
            bias_gradient[j] += gradient[row * dim + j];
        }
        if (labels[row] < 0)
            continue;
        wanted.log_probability += log_p[row * classes + (size_t)labels[row]];
        wanted.correct += log_p[row * classes + (size_t)labels[row]] == best;
        wanted.frames++;
    }
    float *bias_out = place(b, bias, dim * sizeof(float));
    struct softmax_op op = {(int32_t)rows,
                            (int32_t)dim,
                            (int32_t)classes,
                            place_reals(b, z, rows * dim),
                            place(b, bias, dim * sizeof(float)),
                            bias_out};
    float *out = place(b, NULL, rows * classes * sizeof(float));
    struct objective_totals totals;
    struct objective_totals *placed = place(b, NULL, sizeof totals);
    b->ops->log_softmax(b, &op, out);
    b->ops->cross_entropy(b, &op, place(b, labels, rows * sizeof *labels), 1, placed);
    b->ops->download(b, &totals, placed, sizeof totals);
    expect(b, out, sizeof(float), log_p, rows * classes, FLOAT_TOLERANCE);
    expect(b, op.z, b->ops->real_bytes, gradient, rows * dim, real_tolerance(b));
    expect(b, bias_out, sizeof(float), bias_gradient, dim, 2 * real_tolerance(b));
    assert_near(totals.log_probability / wanted.log_probability, 1, FLOAT_TOLERANCE);
    assert_near(totals.correct, wanted.correct, 0);
    assert_near(totals.frames, wanted.frames, 0);
    release_all(b);
}

static void softmax_and_cross_entropy(void **state)
{
    check_softmax(backend_of(state), 1501, 8, 3);
    check_softmax(backend_of(state), 333, 2056, 2051);
    check_softmax(backend_of(state), 9, 4104, 4100);
    check_softmax(backend_of(state), 3, 16400, 16400);
}

enum { PARAMS = 5000, FIRST_SEGMENT = 1000 };

static double norm_of(const double *values, size_t first, size_t end)
{
    double squares = 0;
    for (size_t i = first; i < end; i++)
        squares += values[i] * values[i];
    return sqrt(squares);
}

static void shrink_to(double *values, size_t first, size_t end, double norm_max)
{
    double factor = fmin(1, norm_max / norm_of(values, first, end));
    for (size_t i = first; i < end; i++)
        values[i] *= factor;
}

/* The bits of `form` choose Adam, a limit on the gradient, one on each segment, one overall, and a
 * trial. */
static void check_step(struct backend *b, int form)
{
    const float *w = random_values(PARAMS);
    const float *g = random_values(PARAMS);
    const float *m = random_values(PARAMS);
    float *v = random_values(PARAMS);
    double *change = arena_new(&test_arena, double, PARAMS);
    double *momentum = arena_new(&test_arena, double, PARAMS);
    for (size_t i = 0; i < PARAMS; i++) {
        change[i] = g[i];
        v[i] = fabsf(v[i]) + 1;
    }
    struct step_values step = {.rate = 0.5F, .v_scale = 0.5F};
    struct update_op op = {.count = PARAMS,
                           .params = place(b, w, PARAMS * sizeof *w),
                           .m = place(b, m, PARAMS * sizeof *m),
                           .v = form & 1 ? place(b, v, PARAMS * sizeof *v) : NULL,
                           .gradient = place(b, g, PARAMS * sizeof *g),
                           .working = place_reals(b, g, PARAMS),
                           .step = place(b, &step, sizeof step),
                           .beta1 = 0.25F,
                           .beta2 = 0.75F,
                           .norm_max = form & 2 ? 50 : INFINITY,
                           .l2 = 0.125F,
                           .gain = form & 16 ? -0.5F : 1,
                           .keeps_state = form & 16,
                           .segment_change_max = form & 4 ? 14 : INFINITY,
                           .change_max = form & 8 ? 12 : INFINITY,
                           .segments = 2,
                           .segment_ends = {FIRST_SEGMENT, PARAMS}};
    shrink_to(change, 0, PARAMS, op.norm_max);
    for (size_t i = 0; i < PARAMS; i++) {
        double first = 0.25 * m[i] + (op.v ? 0.75 : 1) * change[i];
        double second = 0.75 * v[i] + 0.25 * change[i] * change[i];
        momentum[i] = op.keeps_state ? m[i] : first;
        change[i] = 0.5 * ((op.v ? first / sqrt(second / 0.5) : first) + 0.125 * w[i]);
    }
    shrink_to(change, 0, FIRST_SEGMENT, op.segment_change_max);
    shrink_to(change, FIRST_SEGMENT, PARAMS, op.segment_change_max);
    shrink_to(change, 0, PARAMS, op.change_max);
    for (size_t i = 0; i < PARAMS; i++)
        change[i] = w[i] - op.gain * change[i];
    b->ops->update(b, &op);
    expect(b, op.params, sizeof(float), change, PARAMS, FLOAT_TOLERANCE);
    expect(b, op.m, sizeof(float), momentum, PARAMS, FLOAT_TOLERANCE);
    expect(b, op.working, b->ops->real_bytes, change, PARAMS, real_tolerance(b));
    release_all(b);
}

static void optimizer_steps(void **state)
{
    for (int form = 0; form < 32; form++)
        check_step(backend_of(state), form);
}

/* The map or its transpose, written out. */
static double *map_taps(const struct taps_op *op, bool backward, const float *input,
                        const float *weights)
{
    size_t in = (size_t)op->in_dim;
    size_t out = (size_t)op->out_dim;
    double *result =
        arena_new(&test_arena, double, backward ? (size_t)op->rows_in *in : (size_t)op->rows *out);
    for (size_t row = 0; row < (size_t)op->rows; row++) {
        for (size_t at = 0; at < out * (size_t)op->taps; at++) {
            size_t x = (row + (size_t)op->shifts[at % (size_t)op->taps]) * in;
            size_t z = row * out + at / (size_t)op->taps;
            if (!backward)
                result[z] += vector_dot(input + x, weights + at * in, in);
            else
                vector_add_scaled(result + x, weights + at * in, input[z], in);
        }
    }
    return result;
}

static double *fetch_floats(struct backend *b, const float *memory, size_t count)
{
    float *values = arena_new(&test_arena, float, count);
    double *wide = arena_new(&test_arena, double, count);
    b->ops->download(b, values, memory, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        wide[i] = values[i];
    return wide;
}

/* The sums that it takes on the way must be those of the separate pass. */
static void check_taps(struct backend *b, struct taps_op op, bool backward)
{
    op.rows_in = op.rows + op.shifts[op.taps - 1];
    size_t dim = (size_t)(backward ? op.in_dim : op.out_dim);
    size_t rows = (size_t)(backward ? op.rows_in : op.rows);
    size_t inputs =
        backward ? (size_t)op.rows * (size_t)op.out_dim : (size_t)op.rows_in * (size_t)op.in_dim;
    size_t weight_count = (size_t)op.out_dim * (size_t)op.taps * (size_t)op.in_dim;
    const float *input = random_values(inputs);
    const float *weights = random_values(weight_count);
    op.weights = place_reals(b, weights, weight_count);
    void *out = place_reals(b, random_values(rows * dim), rows * dim);
    struct norm_op norm = {(int32_t)rows,
                           (int32_t)dim,
                           backward ? place_reals(b, random_values(rows * dim), rows * dim) : out,
                           place(b, random_values(dim), dim * sizeof(float)),
                           place(b, NULL, 2 * dim * sizeof(float)),
                           place(b, NULL, 2 * dim * sizeof(float)),
                           NULL,
                           0,
                           (int32_t)rows};
    if (backward)
        b->ops->norm_measure(b, &norm);
    if (!(backward ? b->ops->taps_backward
                   : b->ops->taps_forward)(b, &op, place_reals(b, input, inputs), out, &norm))
        skip();
    expect(b, out, b->ops->real_bytes, map_taps(&op, backward, input, weights), rows * dim,
           BFLOAT_TOLERANCE);
    const double *on_the_way =
        fetch_floats(b, backward ? norm.gradient_means : norm.moments, 2 * dim);
    if (backward)
        b->ops->norm_measure_gradient(b, &norm, out);
    else
        b->ops->norm_measure(b, &norm);
    expect(b, backward ? norm.gradient_means : norm.moments, sizeof(float), on_the_way, 2 * dim,
           1e-4);
    release_all(b);
}

/* Narrow and wide tiles, several to a block, with ragged edges in every direction. */
static void check_all_taps(void **state, bool backward)
{
    static const struct taps_op shapes[] = {
        {.rows = 70, .in_dim = 8, .out_dim = 16, .taps = 1},
        {.rows = 2400, .in_dim = 200, .out_dim = 136, .taps = 3, .shifts = {0, 32, 96}},
        {.rows = 20011, .in_dim = 72, .out_dim = 64, .taps = 2, .shifts = {0, 3}},
        {.rows = 13100, .in_dim = 520, .out_dim = 264, .taps = 3, .shifts = {0, 128, 256}}};
    struct backend *b = backend_of(state);
    if (!b->ops->taps_forward)
        skip();
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_taps(b, shapes[i], backward);
}

static void fused_taps_forward(void **state)
{
    check_all_taps(state, false);
}

static void fused_taps_backward(void **state)
{
    check_all_taps(state, true);
}

static void vectorised_exp_and_log_match_libm(void **state)
{
    enum { ROWS = 3, COLUMNS = 1001 };
    float values[ROWS * COLUMNS];
    float copy[ROWS * COLUMNS];
    float sums[COLUMNS];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        copy[i] = values[i] = (float)(-80 * rng_uniform(&rng) * rng_uniform(&rng));
    vector_exp(copy, 0, COUNT_OF(copy));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_near(copy[i] / exp((double)values[i]), 1, 1e-6);
    vector_log_sum_rows(values, ROWS, COLUMNS, sums);
    for (size_t j = 0; j < COLUMNS; j++)
        assert_near(sums[j], log((double)copy[j] + copy[COLUMNS + j] + copy[COLUMNS + COLUMNS + j]),
                    1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(products_in_every_form),
        ON_EACH_BACKEND(batch_norm_forward_and_backward),
        ON_EACH_BACKEND(softmax_and_cross_entropy),
        ON_EACH_BACKEND(optimizer_steps),
        cmocka_unit_test_setup_teardown(fused_taps_forward, open_cuda, close_backend),
        cmocka_unit_test_setup_teardown(fused_taps_backward, open_cuda, close_backend),
        cmocka_unit_test(vectorised_exp_and_log_match_libm),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free(held.items);
    return failures;
}
