#include "base/files/cells.h"
#include "tests/support/testing.h"

#include <pthread.h>

/* `expected` has each cell in square brackets. */
static void assert_cells(const struct cells *cells, const char *expected)
{
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < cells->all.count; i++)
        buffer_printf(&text, "[%s]", cells->all.items[i]);
    assert_string_equal(buffer_text(&text), expected);
}

static void quotes_count_only_in_a_line_where_all_are_well_formed(void **state)
{
    static const struct {
        char separator;
        const char *line, *cells;
    } cases[] = {{',', "", ""},
                 {',', "  ", ""},
                 {',', "\"\"", "[]"},
                 {',', ",a,, ", "[][a][][]"},
                 {',', " a b , \" c, \"\"d\"\"\" ,\te", "[a b][ c, \"d\"][\te]"},
                 {',', "\"a,b\",5\" nail", "[\"a][b\"][5\" nail]"},
                 {',', "\"a\" b,c", "[\"a\" b][c]"},
                 {',', "a,\"b\"\"", "[a][\"b\"\"]"},
                 {',', "a,\"b\rc\"\r", "[a][b\rc]"},
                 {'\t', "a,b\t\t\"c\td\"", "[a,b][][c\td]"},
                 {' ', "a  \"b c\"", "[a][][b c]"},
                 {'\xa7', "\xe2\x82\xa7\"\xff\xc3\"\xa7x", "[\xe2\x82][\xff\xc3][x]"}};
    SCOPED(cells_free) struct cells cells = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cells_split(&cells, cases[i].line, cases[i].separator);
        assert_cells(&cells, cases[i].cells);
    }
}

static void a_lenient_split_keeps_stray_quotes_as_text(void **state)
{
    SCOPED(cells_free) struct cells cells = {0};
    cells_split_leniently(&cells, "\t\"a;b\"\t;5\"\" nail\t;\"c\" d\";\"e;\"\"", ';');
    assert_cells(&cells, "[a;b][5\"\" nail][c\" d][e;\"]");
}

static void a_quoted_cell_may_take_several_lines(void **state)
{
    SCOPED(cells_free) struct cells cells = {0};
    struct splitter s = splitter_new(&cells, ',', '"');
    require(splitter_feed(&s, "a,\"b\"\"") && splitter_feed(&s, "") && !s.is_complete);
    require(splitter_feed(&s, " c\",d") && s.is_complete);
    assert_cells(&cells, "[a][b\"\n\n c][d]");
    s = splitter_new(&cells, ',', '"');
    require(splitter_feed(&s, "a,\"b") && !splitter_feed(&s, "c,\"d\""));
}

/* A state saved for each turn of a loop would overflow ICU's stack of 8 MB. */
static void long_cells_are_whole_and_surplus_cells_are_dropped(void **state)
{
    enum { RUN = 2000000 };
    static const struct {
        const char *before, *after;
        char repeated;
        size_t first_length, count;
    } cases[] = {{"", ",b", 'a', RUN, 2},         {"\"", "\",b", 'a', RUN, 2},
                 {"\"", "\",b", '"', RUN / 2, 2}, {"", "a,b", ' ', 1, 2},
                 {"a", ",b", ' ', 1, 2},          {"a", "a,b", ' ', RUN + 2, 2},
                 {"\"a\"", ",b", ' ', 1, 2},      {"a", "", ',', 1, COLUMNS_MAX + 1}};
    SCOPED(cells_free) struct cells cells = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) struct buffer line = {0};
        buffer_add_text(&line, cases[i].before);
        memset(buffer_extend(&line, RUN), cases[i].repeated, RUN);
        buffer_add_text(&line, cases[i].after);
        require(cells_split_strictly(&cells, line.data, ',', '"'));
        assert_int_equal(strlen(cells_at(&cells, 0)), cases[i].first_length);
        assert_int_equal(cells.all.count, cases[i].count);
    }
}

/* Returns NULL if a row is split wrongly. */
static void *split_rows(void *word)
{
    SCOPED_FREE char *line = mem_printf("%s,\"%s\"", (char *)word, (char *)word);
    for (int i = 0; i < 20000; i++) {
        SCOPED(cells_free) struct cells cells = {0};
        cells_split(&cells, line, ',');
        if (strcmp(cells_at(&cells, 1), word) != 0)
            return NULL;
    }
    return word;
}

static void threads_split_rows_at_once(void **state)
{
    static char words[][8] = {"a", "bb", "cccc", "ddddddd"};
    pthread_t threads[COUNT_OF(words)];
    void *results[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        require(pthread_create(&threads[i], NULL, split_rows, words[i]) == 0);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        require(pthread_join(threads[i], &results[i]) == 0);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_non_null(results[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_split_rows_at_once),
        cmocka_unit_test(quotes_count_only_in_a_line_where_all_are_well_formed),
        cmocka_unit_test(a_lenient_split_keeps_stray_quotes_as_text),
        cmocka_unit_test(a_quoted_cell_may_take_several_lines),
        cmocka_unit_test(long_cells_are_whole_and_surplus_cells_are_dropped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
