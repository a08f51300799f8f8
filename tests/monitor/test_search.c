#include "monitor/search.h"
#include "tests/support/testing.h"

static bool finds(const char *typed, const char *text)
{
    SCOPED(search_free) struct search search = search_for(typed);
    return search_finds(&search, text);
}

static void any_case_of_any_script_is_found(void **state)
{
    assert_true(finds("cat", "CONCATENATE"));
    assert_true(finds("мир", "ПРИВЕТ МИР"));
    assert_true(finds("CAFÉ", "cafe\u0301"));
    assert_false(finds("мир", "ПРИВЕТ"));
    assert_true(finds("", ""));
    assert_false(finds("", NULL));
}

static void quotes_ask_for_whole_words(void **state)
{
    assert_true(finds("\"a\"", "an apple A day"));
    assert_true(finds("\"an apple\"", "an apple"));
    assert_false(finds("\"a\"", "an apple banana"));
    assert_true(finds("\"", "say \"so"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_case_of_any_script_is_found),
                                       cmocka_unit_test(quotes_ask_for_whole_words)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
