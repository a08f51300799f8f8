#include "tests/support/testing.h"
#include "worker/jobs/reference_words.h"

#include <string.h>

/* The reference is "in 1967 or 3". */
static const char *reference_for(const char *hypothesis)
{
    static const char *const texts[] = {"in",  "1967", "or",  "3",     "nineteen", "sixty", "seven",
                                        "one", "nine", "six", "seven", "three",    "third"};
    static const struct alternative readings[] = {{1, 2, 4, 7, 0, true},
                                                  {1, 2, 7, 11, 1, true},
                                                  {3, 4, 11, 12, 0, true},
                                                  {3, 4, 12, 13, 1, true}};
    struct token tokens[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        tokens[i] = (struct token){.text = texts[i]};
    const char *heard[COUNT_OF(texts)];
    int32_t count = 0;
    for (char *rest = arena_strdup(&test_arena, hypothesis); rest && *rest;)
        heard[count++] = strsep(&rest, " ");
    struct transcript said =
        reference_words(&(struct transcript){tokens, 4, 0, COUNT_OF(readings), readings}, heard,
                        count, &test_arena);
    const char *out = "";
    for (int32_t i = 0; i < said.count; i++)
        out = arena_printf(&test_arena, "%s %s", out, said.tokens[i].text);
    return out + 1;
}

static void a_numeral_takes_the_reading_that_was_heard_in_its_place(void **state)
{
    static const char *const cases[][2] = {
        {"in one nine six seven or third", "in one nine six seven or third"},
        {"one nine sticks seven oar third", "in one nine six seven or third"},
        {"third in nineteen sixty seven or tree", "in nineteen sixty seven or three"},
        {"", "in nineteen sixty seven or three"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(reference_for(cases[i][0]), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_numeral_takes_the_reading_that_was_heard_in_its_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
