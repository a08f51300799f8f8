/* Masks and shifts on each back end. */
#include "compute/masks.h"
#include "tests/support/backends.h"

enum { CHUNKS = 200, FRAMES = 20, WIDTH = 16 };

typedef int16_t chunk_values[FRAMES][WIDTH];

/* Value i of frame t is t + 1 + i * slope beforehand. */
static chunk_values *run_on_slope(struct backend *b, struct mask_op op, uint32_t seed, int slope)
{
    size_t bytes = CHUNKS * sizeof(chunk_values);
    int16_t *values = arena_alloc(&test_arena, bytes, 1);
    for (int32_t at = 0; at < CHUNKS * FRAMES * WIDTH; at++)
        values[at] = (int16_t)(at / WIDTH % FRAMES + 1 + at % WIDTH * slope);
    char *memory = b->ops->alloc(b, 2 * bytes + sizeof *op.step);
    b->ops->upload(b, memory, values, bytes);
    b->ops->upload(b, memory + 2 * bytes, &(struct step_values){.seed = seed}, sizeof *op.step);
    op.chunks = CHUNKS, op.frames = FRAMES, op.width = WIDTH;
    op.step = (void *)(memory + 2 * bytes);
    b->ops->mask(b, &op, (void *)memory, (void *)(memory + bytes));
    b->ops->download(b, values, memory + bytes, bytes);
    assert_ok(b->ops->finish(b, &test_error));
    b->ops->release(b, memory);
    return (chunk_values *)values;
}

static chunk_values *run(struct backend *b, struct mask_op op, uint32_t seed)
{
    return run_on_slope(b, op, seed, 0);
}

/* On a slope of WARP_UNIT, a value shows the place that it was taken from. */
static void warps_and_filters_are_smooth_and_bounded(void **state)
{
    enum { FIRST = 2, BANDS = 12, BOUND = 2 * WARP_UNIT };
    for (int warps = 0; warps < 2; warps++) {
        struct mask_op op = {.shifts = 1,
                             .first_band = FIRST,
                             .bands = BANDS,
                             .warp = warps * BOUND,
                             .filter = !warps * BOUND};
        chunk_values *out = run_on_slope(backend_of(state), op, 3, WARP_UNIT);
        int low = 0;
        int high = 0;
        for (int row = 0; row < CHUNKS * FRAMES; row++) {
            const int16_t *values = out[row / FRAMES][row % FRAMES];
            for (int i = 0; i < WIDTH; i++) {
                int place = values[i] - row % FRAMES - 1;
                bool is_band = i >= FIRST && i < FIRST + BANDS;
                assert_int_equal(place, out[row / FRAMES][0][i] - 1);
                assert_near(place, i * WARP_UNIT, is_band ? BOUND : 0);
                if (is_band && i > FIRST)
                    assert_near(values[i] - values[i - 1], WARP_UNIT,
                                2 + 2.0 * BOUND * (warps ? WARP_PIECES : FILTER_PIECES) / BANDS);
                if (is_band && warps)
                    require(place >= FIRST * WARP_UNIT && place <= (FIRST + BANDS - 1) * WARP_UNIT);
                low = MIN(low, place - i * WARP_UNIT);
                high = MAX(high, place - i * WARP_UNIT);
            }
        }
        require(low < -0.9 * BOUND && high > 0.9 * BOUND);
    }
}

static void each_chunk_has_one_shift(void **state)
{
    chunk_values *out = run(backend_of(state), (struct mask_op){.shifts = 3}, 1);
    int seen[3] = {0};
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        int shift = out[chunk][0][0] - 1;
        require(shift >= 0 && shift < 3);
        seen[shift]++;
        for (int at = 0; at < FRAMES * WIDTH; at++)
            assert_int_equal(out[chunk][at / WIDTH][at % WIDTH],
                             MIN(at / WIDTH + shift + 1, FRAMES));
    }
    for (int shift = 0; shift < 3; shift++)
        assert_near(seen[shift], CHUNKS / 3.0, 25);
}

static void masks_cover_whole_frames_and_bands_within_their_range(void **state)
{
    struct backend *b = backend_of(state);
    struct mask_op op = {.time = {1, 6}, .frequency = {1, 99}, .first_band = 4, .bands = 8};
    chunk_values *out = run(b, op, 1);
    double frames = 0;
    double bands = 0;
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        int kept = 0;
        while (out[chunk][kept][0] == 0)
            kept++;
        for (int t = 0; t < FRAMES; t++) {
            frames += out[chunk][t][0] == 0;
            for (int i = 0; i < WIDTH; i++) {
                bool is_band_masked = i >= 4 && i < 12 && out[chunk][kept][i] == 0;
                assert_int_equal(out[chunk][t][i], out[chunk][t][0] && !is_band_masked ? t + 1 : 0);
                bands += t == 0 && is_band_masked;
            }
        }
    }
    assert_near(frames / CHUNKS, 3, 0.5);
    assert_near(bands / CHUNKS, 4, 0.6);
    struct backend *cpu = backend_open_cpu();
    assert_memory_equal(out, run(cpu, op, 1), CHUNKS * sizeof *out);
    assert_memory_not_equal(out, run(b, op, 2), CHUNKS * sizeof *out);
    backend_close(cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(each_chunk_has_one_shift),
        ON_EACH_BACKEND(warps_and_filters_are_smooth_and_bounded),
        ON_EACH_BACKEND(masks_cover_whole_frames_and_bands_within_their_range)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
