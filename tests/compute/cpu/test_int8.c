/* Each of this processor's 8-bit kernels, against plain sums. */
#include "base/random.h"
#include "compute/cpu/int8.h"
#include "tests/support/backends.h"

enum { ROWS = 29, OUTPUTS = 21, TAPS = 3, SPAN = 4, CAPACITY = ROWS + SPAN + INT8_TILE_ROWS };

struct problem {
    int32_t width;
    bool is_signed;
    float *weights, *inputs, *centre, *bias;
};

static const int32_t SHIFTS[TAPS] = {0, 1, SPAN};

static float *random_values(int32_t count, struct rng *rng)
{
    float *values = arena_new(&test_arena, float, count);
    for (int32_t i = 0; i < count; i++)
        values[i] = (float)rng_normal(rng);
    return values;
}

static struct problem random_problem(int32_t width, bool is_signed)
{
    struct rng rng = {(uint64_t)width};
    struct problem p = {.width = width, .is_signed = is_signed};
    p.weights = random_values(OUTPUTS * TAPS * width, &rng);
    p.inputs = random_values((ROWS + SPAN) * width, &rng);
    p.centre = random_values(width, &rng);
    p.bias = random_values(OUTPUTS, &rng);
    for (int32_t i = 0; !is_signed && i < (ROWS + SPAN) * width; i++)
        p.inputs[i] = MAX(p.inputs[i], 0);
    return p;
}

static double *plain_product(const struct problem *p)
{
    double *out = arena_new(&test_arena, double, (ROWS * OUTPUTS));
    for (int32_t at = 0; at < ROWS * OUTPUTS; at++) {
        const float *weight = p->weights + at % OUTPUTS * TAPS * p->width;
        out[at] = p->bias[at % OUTPUTS];
        for (int32_t tap = 0; tap < TAPS; tap++) {
            const float *x = p->inputs + (at / OUTPUTS + SHIFTS[tap]) * p->width;
            for (int32_t i = 0; i < p->width; i++)
                out[at] += (double)*weight++ * (x[i] - p->centre[i]);
        }
    }
    return out;
}

static float *quantised_product(int8_kernel *kernel, const struct problem *p)
{
    struct int8_layer layer =
        int8_layer_new(p->weights, p->centre, p->bias, OUTPUTS, TAPS, p->width, p->is_signed);
    size_t groups = (size_t)CAPACITY * (size_t)layer.groups;
    struct int8_product op = {.layer = &layer,
                              .input = {arena_alloc(&test_arena, groups, INT8_GROUP_MAX),
                                        arena_new(&test_arena, float, groups), CAPACITY}};
    memcpy(op.shifts, SHIFTS, sizeof SHIFTS);
    for (int32_t row = 0; row < ROWS + SPAN; row++)
        int8_quantise(&layer, p->inputs + row * p->width, op.input, row);
    float *out = arena_new(&test_arena, float, (CAPACITY * layer.columns));
    int8_multiply(kernel, &op, 0, ROWS, out);
    for (int32_t at = 0; at < ROWS * OUTPUTS; at++)
        out[at] = out[at / OUTPUTS * layer.columns + at % OUTPUTS];
    int8_layer_free(&layer);
    return out;
}

static void check(const struct problem *p, double tolerance)
{
    if (!int8_kernel_at(0))
        skip();
    const double *expected = plain_product(p);
    const float *first = quantised_product(int8_kernel_at(0), p);
    assert_near(relative_error(first, expected, (size_t)ROWS * OUTPUTS), 0, tolerance);
    for (int32_t rank = 1; int8_kernel_at(rank); rank++)
        assert_memory_equal(quantised_product(int8_kernel_at(rank), p), first,
                            sizeof(float) * ROWS * OUTPUTS);
}

static void products_of_any_width_are_near_the_plain_ones(void **state)
{
    static const int32_t widths[] = {8, 40, 128, 136, 200, 512, 1032};
    for (size_t i = 0; i < 2 * COUNT_OF(widths); i++) {
        struct problem p = random_problem(widths[i / 2], i % 2);
        check(&p, 0.025);
    }
}

/* Inputs that are in step with the weights make the largest sums that the scales allow. */
static void the_largest_sums_do_not_overflow(void **state)
{
    for (int32_t trial = 0; trial < 2 * INT8_GROUP_MAX; trial++) {
        int32_t used = 1 + trial / 2;
        struct problem p = random_problem(trial % 2 ? 112 : INT8_GROUP_MAX, trial % 2);
        memset(p.centre, 0, (size_t)p.width * sizeof *p.centre);
        for (int32_t i = 0; i < (ROWS + SPAN) * p.width; i++)
            p.inputs[i] = i % p.width >= used                   ? 0
                          : p.is_signed && i / p.width % 4 == 0 ? -1.0F
                                                                : 1.0F;
        for (int32_t i = 0; i < OUTPUTS * TAPS * p.width; i++)
            p.weights[i] = i % p.width >= used ? 0 : i / (TAPS * p.width) % 2 ? 5.0F : -5.0F;
        check(&p, 0.05);
    }
}

static void zeros_give_the_bias(void **state)
{
    struct problem p = random_problem(40, true);
    memset(p.inputs, 0, sizeof(float) * (ROWS + SPAN) * 40);
    memset(p.weights, 0, sizeof(float) * OUTPUTS * TAPS * 40);
    check(&p, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_of_any_width_are_near_the_plain_ones),
        cmocka_unit_test(the_largest_sums_do_not_overflow), cmocka_unit_test(zeros_give_the_bias)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
