#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files/store.h"
#include "tests/support/testing.h"

static const struct artifact_format FORMAT = {"sample", 3};

static struct buffer sample(void)
{
    const float values[] = {1, 2, 3};
    struct buffer artifact = artifact_begin(&FORMAT);
    put_string(&artifact, "text");
    put_array(&artifact, values, COUNT_OF(values), sizeof *values);
    put_i64(&artifact, -5);
    return artifact;
}

static const char *new_store(const char *name)
{
    const char *store = scratch("%s", name);
    assert_ok(store_prepare(store, &test_error));
    return store;
}

static void round_trip_checks_kind_and_version(void **state)
{
    const char *store = new_store("round");
    struct buffer artifact = sample();
    struct digest digest;
    struct reader in;
    digest = artifact_seal(&artifact);
    assert_ok(store_write(store, &artifact, &digest, DURABLE, &test_error));
    assert_ok(store_get(store, &digest, &artifact, &test_error));
    assert_ok(artifact_open(&artifact, &FORMAT, "it", &in, &test_error));
    assert_string_equal(get_string(&in), "text");
    const float *values = get_array(&in, 3, sizeof *values);
    require(values && values[2] == 3 && get_i64(&in) == -5 && !in.failed);
    require(get_i32(&in) == 0 && in.failed);

    require(
        artifact_open(&artifact, &(struct artifact_format){"sample", 2}, "it", &in, &test_error));
    assert_contains(test_error.message, "upgrade drover");
    require(
        artifact_open(&artifact, &(struct artifact_format){"other", 3}, "it", &in, &test_error));
    buffer_free(&artifact);
}

static void any_changed_byte_or_cut_is_noticed(void **state)
{
    const char *store = new_store("damage");
    struct buffer artifact = sample();
    char *room = arena_new(&test_arena, char, artifact.size);
    struct buffer read = {0};
    struct digest digest = artifact_seal(&artifact);
    assert_ok(store_write(store, &artifact, &digest, DURABLE, &test_error));
    const char *path = scratch("damage/%.2s/%s", digest.hex, digest.hex);
    for (size_t at = 0; at < artifact.size; at++) {
        artifact.data[at] ^= 1;
        write_bytes(path, artifact.data, artifact.size);
        require(store_get(store, &digest, &read, &test_error) &&
                test_error.fault == FAULT_ARTIFACT);
        require(store_read(store, &digest, room, artifact.size) == 0);
        artifact.data[at] ^= 1;
        write_bytes(path, artifact.data, at);
        require(store_get(store, &digest, &read, &test_error) &&
                test_error.fault == FAULT_ARTIFACT);
        require(store_read(store, &digest, room, artifact.size) == 0);
    }
    buffer_free(&artifact);
    buffer_free(&read);
}

static void large_artifacts_are_read_whole_and_checked_to_their_end(void **state)
{
    const char *store = new_store("large");
    const size_t sizes[] = {200001, 65535, 65536, 65537, 131072};
    struct buffer read = {0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct buffer artifact = artifact_begin(&FORMAT);
        /* The sizes are of what is digested, which is read in blocks of 64 KiB. */
        for (size_t at = sizeof FORMAT; at < sizes[i]; at++)
            *buffer_extend(&artifact, 1) = (char)(at % 127);
        struct digest digest = artifact_seal(&artifact);
        assert_ok(store_write(store, &artifact, &digest, DURABLE, &test_error));
        assert_ok(store_get(store, &digest, &read, &test_error));
        assert_int_equal(read.size, artifact.size);
        assert_memory_equal(read.data, artifact.data, artifact.size);
        char *room = arena_new(&test_arena, char, artifact.size);
        assert_int_equal(store_read(store, &digest, room, artifact.size - 1), 0);
        assert_int_equal(store_read(store, &digest, room, artifact.size), artifact.size);
        assert_memory_equal(room, artifact.data, artifact.size);
        artifact.data[artifact.size - 1] ^= 1;
        write_bytes(scratch("large/%.2s/%s", digest.hex, digest.hex), artifact.data, artifact.size);
        require(store_get(store, &digest, &read, &test_error));
        assert_contains(test_error.message, "is damaged");
        buffer_free(&artifact);
    }
    buffer_free(&read);
}

static void a_write_that_fails_at_any_byte_leaves_nothing(void **state)
{
    const char *store = new_store("limit");
    struct buffer artifact = sample();
    struct digest digest;
    struct rlimit before;
    require(getrlimit(RLIMIT_FSIZE, &before) == 0);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t limit = 0; limit < artifact.size; limit++) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, before.rlim_max});
        digest = artifact_seal(&artifact);
        int status = store_write(store, &artifact, &digest, DURABLE, &test_error);
        setrlimit(RLIMIT_FSIZE, &before);
        require(status != 0 && !store_has(store, &digest));
    }
    assert_int_equal(rmdir(scratch("limit/tmp")), 0);
    buffer_free(&artifact);
}

static void only_digests_are_taken_for_names(void **state)
{
    struct digest digest;
    require(digest_parse("0123456789abcdef0123456789abcdef", &digest));
    require(!digest_parse("../../../../../../../../../etc/x", &digest));
    require(!digest_parse("0123456789abcdef0123456789abcdef/", &digest));
    require(!digest_parse("0123", &digest) && !digest_parse(NULL, &digest));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trip_checks_kind_and_version),
        cmocka_unit_test(any_changed_byte_or_cut_is_noticed),
        cmocka_unit_test(large_artifacts_are_read_whole_and_checked_to_their_end),
        cmocka_unit_test(a_write_that_fails_at_any_byte_leaves_nothing),
        cmocka_unit_test(only_digests_are_taken_for_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
