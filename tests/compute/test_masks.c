/* Masks and shifts on each back end. */
#include "compute/masks.h"
#include "tests/support/backends.h"

enum { CHUNKS = 200, FRAMES = 20, WIDTH = 16 };

typedef int16_t chunk_values[FRAMES][WIDTH];

/* Every value of frame t is t + 1 beforehand. */
static chunk_values *run(struct backend *b, struct mask_op op, uint32_t seed)
{
    size_t bytes = CHUNKS * sizeof(chunk_values);
    int16_t *values = arena_alloc(&test_arena, bytes, 1);
    for (int32_t at = 0; at < CHUNKS * FRAMES * WIDTH; at++)
        values[at] = (int16_t)(at / WIDTH % FRAMES + 1);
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
        ON_EACH_BACKEND(masks_cover_whole_frames_and_bands_within_their_range)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
