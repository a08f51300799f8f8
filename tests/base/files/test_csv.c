#include "base/files/csv.h"
#include "base/text.h"
#include "tests/support/testing.h"

static void bracket_cell(void *cells, const char *text)
{
    buffer_printf(cells, "[%s]", text);
}

/* The cells in brackets, followed by "open" and "malformed" where those hold. */
static const char *split(const char *lines, char separator, bool has_quotes)
{
    SCOPED(buffer_free) struct buffer cells = {0};
    SCOPED(csv_row_free)
    struct csv_row row = {separator, has_quotes, bracket_cell, .context = &cells};
    char *cursor = arena_strdup(&test_arena, lines);
    for (const char *line = NULL; (line = text_next_line(&cursor));)
        csv_row_add_line(&row, line);
    bool was_open = row.is_open;
    csv_row_close(&row);
    return arena_printf(&test_arena, "%s%s%s", buffer_text(&cells), was_open ? " open" : "",
                        row.is_malformed ? " malformed" : "");
}

static void cells_lose_the_blanks_around_them(void **state)
{
    assert_string_equal(split(" a b ,, c\t,", ',', true), "[a b][][c][]");
    assert_string_equal(split("\ta \t\t b", '\t', true), "[][a][][b]");
    assert_string_equal(split("  ", ',', true), "");
}

static void quotes_keep_separators_blanks_and_line_ends(void **state)
{
    assert_string_equal(split(" \" a;b \" ;\"\";\"\"\"c\"\"\"", ';', true), "[ a;b ][][\"c\"]");
    assert_string_equal(split("a,\"b\n\n c\",d", ',', true), "[a][b\n\n c][d]");
    assert_string_equal(split("\"a,b\"", ',', false), "[\"a][b\"]");
}

static void stray_quotes_are_kept_and_reported(void **state)
{
    assert_string_equal(split("5\" nail,b", ',', true), "[5\" nail][b] malformed");
    assert_string_equal(split("\"a\" b\",c", ',', true), "[a\" b][c] malformed");
    assert_string_equal(split("a,\"b,c", ',', true), "[a][b,c] open");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_lose_the_blanks_around_them),
        cmocka_unit_test(quotes_keep_separators_blanks_and_line_ends),
        cmocka_unit_test(stray_quotes_are_kept_and_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
