#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files/reservation.h"
#include "tests/support/testing.h"

static const char *at(const struct manifest *m, const char *name)
{
    return arena_printf(&test_arena, "%s/%s", m->folder, name);
}

static void put(const struct manifest *m, const char *name, const char *text)
{
    struct buffer bytes = {(char *)text, strlen(text), 0};
    assert_ok(manifest_write(m, name, &bytes, NOT_DURABLE, &test_error));
}

static void expect_pruned(const struct manifest *m, int removed, int kept)
{
    json_t *report = manifest_prune(m, "a", "", "", MANIFEST_WHOLE, &test_error);
    require(report);
    assert_int_equal(json_get_int(json_object_get(report, "removed"), "count"), removed);
    assert_int_equal(json_get_int(json_object_get(report, "kept"), "count"), kept);
    json_decref(report);
}

/* Returns the refusal, or "". `input` may be "". */
static const char *reserve(const struct manifest *m, const char *terms, const char *name,
                           const char *input)
{
    struct buffer entries = {0};
    json_t *parsed = json_loads(terms, 0, NULL);
    reservation_add(&entries, RESERVE_OUTPUT, name);
    reservation_add(&entries, RESERVE_INPUT, input);
    json_t *granted = reservation_make(m, parsed, &entries, &test_error);
    const char *refusal = granted ? "" : test_error.message;
    json_decref(granted);
    json_decref(parsed);
    buffer_free(&entries);
    return refusal;
}

static void edits_stay_and_what_is_outdated_goes(void **state)
{
    struct manifest m = manifest_begin(scratch("edits"), 'a');
    struct manifest other = manifest_begin(m.folder, 'b');
    put(&other, "of another group", "1");
    const char *names[] = {"same", "edited", "old/edited", "gone/deep/er"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put(&m, names[i], "1");
    write_text(at(&m, "edited"), "x");
    write_text(at(&m, "old/edited"), "y");
    write_text(at(&m, "old/mine"), "z");
    m = manifest_begin(m.folder, 'a');
    put(&m, "same", "2");
    put(&m, "edited", "2");
    expect_pruned(&m, 1, 2);
    assert_string_equal(read_text(at(&m, "same")), "2");
    assert_string_equal(read_text(at(&m, "edited")), "x");
    assert_string_equal(read_text(at(&m, "edited.new")), "2");
    assert_string_equal(read_text(at(&m, "old/edited")), "y");
    assert_string_equal(read_text(at(&m, "old/mine")), "z");
    assert_string_equal(read_text(at(&m, "of another group")), "1");
    require(access(at(&m, "gone"), F_OK) != 0);

    /* A user who takes the new version gives the file back. */
    assert_int_equal(rename(at(&m, "edited.new"), at(&m, "edited")), 0);
    m = manifest_begin(m.folder, 'a');
    put(&m, "edited", "3");
    expect_pruned(&m, 1, 1);
    assert_string_equal(read_text(at(&m, "edited")), "3");
}

static void a_crash_between_the_record_and_the_file_is_no_edit(void **state)
{
    struct manifest m = manifest_begin(scratch("crash"), 'a');
    put(&m, "f", "1");
    struct digest second = digest_of("2", 1);
    assert_ok(manifest_record(&m, "f", &second, DURABLE, &test_error));
    assert_int_equal(manifest_ownership(&m, "f", NULL), OWNERSHIP_OWN);
    write_text(at(&m, "f"), "2");
    assert_int_equal(manifest_ownership(&m, "f", NULL), OWNERSHIP_OWN);
    write_text(at(&m, "f"), "3");
    assert_int_equal(manifest_ownership(&m, "f", NULL), OWNERSHIP_EDITED);
}

static void pipes_and_links_are_written_through(void **state)
{
    struct manifest m = manifest_begin(scratch("through"), 'a');
    const char *far = write_text(scratch("far"), "old");
    put(&m, "plain", "1");
    require(symlink("../far", at(&m, "link")) == 0 && symlink("../new", at(&m, "dangling")) == 0 &&
            symlink("/dev/null", at(&m, "null")) == 0 && mkfifo(at(&m, "pipe"), 0600) == 0);
    int reader = open(at(&m, "pipe"), O_RDONLY | O_NONBLOCK);
    const char *names[] = {"link", "dangling", "null", "pipe"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat info;
        assert_string_equal(reserve(&m, "{}", names[i], ""), "");
        put(&m, names[i], names[i]);
        require(lstat(at(&m, names[i]), &info) == 0 && !S_ISREG(info.st_mode));
    }
    char piped[8] = "";
    assert_int_equal(read(reader, piped, sizeof piped - 1), 4);
    close(reader);
    assert_string_equal(read_text(far), "link");
    assert_string_equal(read_text(at(&m, "replaced/link.~1~")), "old");
    assert_string_equal(read_text(scratch("new")), "dangling");
    write_text(far, "edited");
    put(&m, "link", "again");
    assert_string_equal(read_text(far), "edited");
}

static void other_files_need_leave_and_inputs_never_give_way(void **state)
{
    const char *overwrite = "{\"groups\": \"a\", \"overwrite\": true}";
    struct manifest m = manifest_begin(scratch("leave"), 'a');
    write_text(at(&m, "d/mine"), "mine");
    put(&m, "own", "1");
    assert_contains(reserve(&m, "{}", "d/mine", ""), "--overwrite");
    require(symlink(at(&m, "own"), scratch("soft")) == 0 &&
            link(at(&m, "own"), scratch("hard")) == 0);
    assert_contains(reserve(&m, overwrite, "d/mine", scratch("soft")), "would be lost");
    assert_contains(reserve(&m, overwrite, "d/mine", at(&m, "d")), "would be lost");
    assert_int_equal(manifest_ownership(&m, "d/mine", NULL), OWNERSHIP_FOREIGN);
    assert_string_equal(reserve(&m, overwrite, "d/mine", scratch("hard")), "");
    put(&m, "d/mine", "2");
    assert_string_equal(read_text(at(&m, "d/mine")), "2");
    assert_string_equal(read_text(at(&m, "replaced/d/mine.~1~")), "mine");
    write_text(at(&m, "d/mine"), "later");
    assert_int_equal(manifest_ownership(&m, "d/mine", NULL), OWNERSHIP_EDITED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_stay_and_what_is_outdated_goes),
        cmocka_unit_test(a_crash_between_the_record_and_the_file_is_no_edit),
        cmocka_unit_test(pipes_and_links_are_written_through),
        cmocka_unit_test(other_files_need_leave_and_inputs_never_give_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
