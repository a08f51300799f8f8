/* A long recording's features go through files, and come out as if they had been made at once. */
#include "base/files/store.h"
#include "tests/support/testing.h"
#include "worker/io/shard.h"

#include <sys/mman.h>

enum { CEPSTRA = 13, BINS = 41, PART = 30001, PARTS = 3, FRAMES = PARTS * PART };

static float *counted(size_t count)
{
    float *values = arena_new(&test_arena, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)i;
    return values;
}

/* With `merged`, the middle part's first frame stands for so many. */
static void check_joining(int32_t merged)
{
    struct shard shard = {.cepstra = CEPSTRA, .fbank_bins = BINS};
    int32_t *ends = arena_new(&test_arena, int32_t, FRAMES);
    int32_t *own_ends = arena_new(&test_arena, int32_t, PART);
    for (int32_t t = 0; t < FRAMES; t++) {
        ends[t] = t + (t < PART ? 1 : merged);
        own_ends[t % PART] = t % PART + merged;
    }
    const float *values = counted((size_t)FRAMES * BINS);
    struct utterance whole = {.problem = "",
                              .seconds = 900.5,
                              .frames = FRAMES,
                              .mfcc = values + 1,
                              .fbank = values,
                              .loudness = (const uint8_t *)values,
                              .squeeze = {merged ? FRAMES : 0, ends},
                              .merged_mfcc = values + 2,
                              .merged_fbank = values + 3};
    const char *store = scratch("store");
    assert_ok(store_prepare(store, &test_error));
    struct joined_features joined = {0};
    for (size_t i = 0; i < PARTS; i++) {
        struct utterance part = whole;
        part.frames = PART;
        part.mfcc += i * PART * CEPSTRA;
        part.fbank += i * PART * BINS;
        part.loudness += i * PART;
        part.squeeze = (struct squeeze){merged && i == 1 ? PART : 0, own_ends};
        joined_features_add(&joined, &shard, &part, CMVN_AUDIBLE, store);
    }
    struct artifact_format format = {"features", 1};
    SCOPED(spool_free) struct spool out = {store, .tail = artifact_begin(&format)};
    shard_write_joined_features(&shard, &joined, whole.seconds, &out);
    whole.turns = turn_finder_finish(joined.turn_finder);
    assert_ok(spool_finish(&out, &test_error));

    struct digest digest;
    require(out.spilled > 0 && artifact_file_seal(out.fd, &digest));
    assert_ok(store_write_file(store, out.fd, &digest, NOT_DURABLE, &test_error));
    SCOPED(buffer_free) struct buffer expected = artifact_begin(&format);
    shard_write_features(&shard, &whole, &expected);
    joined_features_free(&joined);
    assert_string_equal(artifact_seal(&expected).hex, digest.hex);
    assert_int_equal(store_map(store, &digest, expected.size + 1).size, 0);
    struct buffer view = store_map(store, &digest, expected.size);
    require(view.size == expected.size && memcmp(view.data, expected.data, view.size) == 0);
    munmap(view.data, view.size);
}

static void parts_join_into_the_whole(void **state)
{
    check_joining(0);
    check_joining(5);
}

static void a_file_that_cannot_be_written_is_reported(void **state)
{
    SCOPED(spool_free) struct spool array = {.folder = scratch("absent")};
    SCOPED(spool_free) struct spool out = {.folder = scratch("absent")};
    buffer_extend(&array.tail, 5 << 20);
    spool_spill(&array);
    spool_put_array(&out, &array);
    require(spool_finish(&out, &test_error) != 0);
    assert_contains(test_error.message, "cannot write a temporary file in");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(parts_join_into_the_whole),
                                       cmocka_unit_test(a_file_that_cannot_be_written_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
