#include "base/files/store.h"
#include "base/files/user_cache.h"
#include "tests/support/testing.h"

#include <sys/stat.h>
#include <utime.h>

enum { PAYLOAD_BYTES = 1000, ROOM_FOR_TWO = 2500 };

static struct digest key_of(char letter)
{
    return user_cache_key(digest_of(&letter, 1));
}

static const char *path_of(char letter)
{
    struct digest key = key_of(letter);
    return arena_printf(
        &test_arena, "%s",
        store_path(path_printf("%s/drover/built", getenv("XDG_CACHE_HOME")).text, &key).text);
}

static void put(char letter, int64_t bytes_max)
{
    SCOPED(buffer_free)
    struct buffer artifact = artifact_begin(&(struct artifact_format){"test", 1});
    memset(buffer_extend(&artifact, PAYLOAD_BYTES), letter, PAYLOAD_BYTES);
    struct digest key = key_of(letter);
    user_cache_put(&key, &artifact, bytes_max);
    require(artifact.data[artifact.size - 1] == letter);
}

static bool has(char letter)
{
    SCOPED(buffer_free) struct buffer artifact = {0};
    struct digest key = key_of(letter);
    bool found = user_cache_get(&key, &artifact);
    require(!found || artifact.data[artifact.size - 1] == letter);
    return found;
}

static void the_least_recently_used_goes(void **state)
{
    setenv("XDG_CACHE_HOME", scratch("used"), 1);
    put('A', ROOM_FOR_TWO);
    put('B', ROOM_FOR_TWO);
    require(utime(path_of('A'), &(struct utimbuf){1, 1}) == 0);
    require(utime(path_of('B'), &(struct utimbuf){2, 2}) == 0);
    require(has('A'));
    put('C', ROOM_FOR_TWO);
    put('D', PAYLOAD_BYTES);
    require(has('A') && !has('B') && has('C') && !has('D'));
    struct stat info;
    require(stat(scratch("used/drover/built"), &info) == 0 && (info.st_mode & 077) == 0);
}

static void a_wrong_file_is_not_found_and_is_replaced(void **state)
{
    setenv("XDG_CACHE_HOME", scratch("wrong"), 1);
    put('A', ROOM_FOR_TWO);
    SCOPED(buffer_free) struct buffer file = {0};
    assert_ok(file_read(path_of('A'), ROOM_FOR_TWO, &file, &test_error));
    write_bytes(path_of('B'), file.data, file.size);
    require(!has('B'));
    file.data[PAYLOAD_BYTES / 2] ^= 1;
    for (size_t bytes = file.size; bytes > 0; bytes /= 8) {
        write_bytes(path_of('A'), file.data, bytes);
        require(!has('A'));
    }
    put('A', USER_CACHE_BYTES_MAX);
    require(has('A'));
}

static void a_folder_that_cannot_be_made_is_harmless(void **state)
{
    setenv("XDG_CACHE_HOME", write_text(scratch("file"), ""), 1);
    put('A', ROOM_FOR_TWO);
    require(!has('A'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_recently_used_goes),
                                       cmocka_unit_test(a_wrong_file_is_not_found_and_is_replaced),
                                       cmocka_unit_test(a_folder_that_cannot_be_made_is_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
