/* The boundary refiner's network on each back end. */
#include "compute/refiner.h"
#include "compute/workspace.h"
#include "tests/support/backends.h"

enum { ROWS = 400, PHONES = 3, BOUNDARIES = 300, EDGE_ROW = 200 };

static float bands[ROWS][REFINER_BANDS];
static struct boundary boundaries[BOUNDARIES];

static void run(struct backend *backend, const float *weights, float frame_ms, int32_t count,
                float *shifts_ms)
{
    struct error err;
    SCOPED(workspace_close) struct workspace space;
    assert_int_equal(workspace_open(&space, backend, 0, 8 << 20, &err), 0);
    size_t bytes = (size_t)count * sizeof *shifts_ms;
    struct refiner_op op = {.frame_ms = frame_ms, .count = count};
    op.weights = workspace_put(&space, weights, refiner_length(PHONES), sizeof *weights);
    op.bands = workspace_put(&space, bands, ROWS, sizeof *bands);
    op.boundaries = workspace_put(&space, boundaries, (size_t)count, sizeof *boundaries);
    op.shifts_ms = workspace_take_for(&space, shifts_ms, bytes);
    workspace_ops(&space)->refiner(space.backend, &op);
    assert_int_equal(workspace_get(&space, shifts_ms, op.shifts_ms, bytes, &err), 0);
}

/* One unit measures the rise of a band across the candidate, and only phone 1's start uses it. */
static void a_rise_draws_the_boundary_of_the_phone_that_asks_for_it(void **state)
{
    struct backend *backend = backend_of(state);
    SCOPED_FREE float *weights = mem_alloc(refiner_length(PHONES), sizeof *weights);
    struct refiner_layers *layers = (struct refiner_layers *)weights;
    layers->first[5][3 * REFINER_STEP_INPUTS + 4] = 1;
    layers->first[5][2 * REFINER_STEP_INPUTS + 4] = -1;
    layers->second[7][5] = 1;
    ((struct refiner_side *)refiner_sides(weights))[2 * 1 + 1].output[7] = 4;
    for (int32_t row = 0; row < ROWS; row++)
        bands[row][4] = row < EDGE_ROW ? 20 : 26;
    for (int32_t frame_ms = 5; frame_ms <= 10; frame_ms += 5) {
        float shifts_ms[4];
        const int32_t rows[] = {EDGE_ROW - 3, EDGE_ROW + 2, EDGE_ROW - 3, EDGE_ROW - 3};
        const int32_t phones[][2] = {{0, 1}, {2, 1}, {1, 0}, {0, 2}};
        for (int32_t i = 0; i < 4; i++)
            boundaries[i] = (struct boundary){rows[i], 1, {80, 900}, {phones[i][0], phones[i][1]}};
        run(backend, weights, (float)frame_ms, 4, shifts_ms);
        assert_float_equal(shifts_ms[0], 2.5F * (float)frame_ms - 1, 3);
        assert_float_equal(shifts_ms[1], -2.5F * (float)frame_ms - 1, 3);
        assert_float_equal(shifts_ms[2], 0, 1e-3);
        assert_float_equal(shifts_ms[3], 0, 1e-3);
    }
}

static void results_are_the_cpus_through_any_microphone(void **state)
{
    struct backend *backend = backend_of(state);
    struct rng rng = {7};
    SCOPED_FREE float *weights = mem_alloc(refiner_length(PHONES), sizeof *weights);
    for (size_t i = 0; i < refiner_length(PHONES); i++)
        weights[i] = (float)(0.15 * rng_normal(&rng));
    for (int32_t i = 0; i < ROWS * REFINER_BANDS; i++)
        bands[i / REFINER_BANDS][i % REFINER_BANDS] = (float)(15 + 4 * rng_normal(&rng));
    for (int32_t i = 0; i < BOUNDARIES; i++)
        boundaries[i] = (struct boundary){
            50 + i,
            (float)(10 * rng_uniform(&rng) - 5),
            {(float)(1 + rng_below(&rng, 200)), (float)(1 + rng_below(&rng, 200))},
            {rng_below(&rng, PHONES), rng_below(&rng, PHONES)}};
    float expected[BOUNDARIES];
    float found[BOUNDARIES];
    run(NULL, weights, 10, BOUNDARIES, expected);
    for (int32_t i = 0; i < ROWS * REFINER_BANDS; i++)
        bands[i / REFINER_BANDS][i % REFINER_BANDS] += (float)(i % REFINER_BANDS - 3);
    run(backend, weights, 10, BOUNDARIES, found);
    double moved = 0;
    for (int32_t i = 0; i < BOUNDARIES; i++) {
        assert_float_equal(found[i], expected[i], 0.02);
        moved += fabsf(found[i]);
    }
    assert_true(moved > BOUNDARIES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(a_rise_draws_the_boundary_of_the_phone_that_asks_for_it),
        ON_EACH_BACKEND(results_are_the_cpus_through_any_microphone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
