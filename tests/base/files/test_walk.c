#include "base/files/inputs.h"
#include "base/symbols.h"
#include "tests/support/testing.h"

#include <sys/stat.h>
#include <unistd.h>

/* Fails if a path is listed twice. */
static struct symbols listed(const char *folder, const char *ignored)
{
    struct buffer paths = {0};
    struct symbols found = {0};
    assert_ok(input_list(folder, ignored, &paths, &test_error));
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1) {
        require(symbols_find(&found, paths.data + at) < 0);
        symbols_add(&found, paths.data + at);
    }
    buffer_free(&paths);
    return found;
}

static void links_are_followed_and_loops_are_not(void **state)
{
    static const char *const expected[] = {"a/b/deep", "top", "broken", "linked/outside"};
    write_text(scratch("tree/a/b/deep"), "");
    write_text(scratch("tree/top"), "");
    write_text(scratch("tree/.hidden/file"), "");
    write_text(scratch("tree/__MACOSX/top"), "");
    write_text(scratch("other/outside"), "");
    const char *ignored = write_text(scratch("tree/a/lexicon"), "");
    require(symlink("../..", scratch("tree/a/b/loop")) == 0 &&
            symlink("nothing", scratch("tree/broken")) == 0 &&
            symlink("../other", scratch("tree/linked")) == 0 &&
            symlink("a/lexicon", scratch("tree/alias")) == 0 &&
            mkfifo(scratch("tree/pipe"), 0600) == 0);
    for (int slash = 0; slash < 2; slash++) {
        struct symbols found = listed(scratch("tree%s", slash ? "/" : ""), ignored);
        assert_int_equal(found.count, COUNT_OF(expected));
        for (size_t i = 0; i < COUNT_OF(expected); i++)
            require(symbols_find(&found, scratch("tree/%s", expected[i])) >= 0);
        symbols_free(&found);
    }
}

static void every_file_of_a_large_tree_is_listed_once(void **state)
{
    enum { FILES = 20000 };
    for (int i = 0; i < FILES; i++)
        write_text(scratch("large/%d/%d/%d", i % 3, i % 7, i), "");
    struct symbols found = listed(scratch("large"), "");
    assert_int_equal(found.count, FILES);
    symbols_free(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(links_are_followed_and_loops_are_not),
                                       cmocka_unit_test(every_file_of_a_large_tree_is_listed_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
