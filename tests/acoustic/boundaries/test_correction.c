/* What is learnt from a TextGrid that is only partly corrected. */
#include "acoustic/boundaries/correction.h"
#include "tests/support/testing.h"

/* Of a transcript "a b a b a", with a tier of words alone. */
static struct fixed_spans spans_of(struct interval *words, int32_t count, double seconds,
                                   bool needs_fine_times)
{
    struct token tokens[] = {
        {.text = "a"}, {.text = "b"}, {.text = "A"}, {.text = "b"}, {.text = "a"}};
    struct utterance u = {"u", "s", .transcript = {tokens, .count = COUNT_OF(tokens)}};
    struct corrected_turn turn = {&u, 0, seconds, false};
    struct textgrid grid = {&(struct tier){"Word", words, count, false}, 1, 0, seconds};
    struct correction correction;
    corrections_of_grid(&grid, &turn, 1, &test_arena, &correction);
    correction_find_spans(&correction, &turn, &(struct symbols){0}, 0, needs_fine_times,
                          &test_arena);
    return correction.spans;
}

static void a_blank_is_a_pause_only_where_no_word_is_missing(void **state)
{
    struct interval words[] = {{0.1, 1, "a", 1}, {1.2, 2, "b", 1}, {2, 3, "a", 1}};
    struct fixed_spans spans = spans_of(words, COUNT_OF(words), 5, false);
    const int32_t tokens[] = {-1, 0, -1, 1, 2};
    assert_int_equal(spans.count, COUNT_OF(tokens));
    for (int32_t i = 0; i < spans.count; i++) {
        assert_int_equal(spans.items[i].token, tokens[i]);
        assert_int_equal(spans.items[i].kind, tokens[i] < 0 ? SPAN_PAUSE : SPAN_WORD);
    }
}

static void a_repeated_word_is_the_one_that_is_due(void **state)
{
    for (int32_t token = 0; token < 5; token += 2) {
        struct fixed_spans spans =
            spans_of(&(struct interval){token, token + 1, "a", 1}, 1, 5, false);
        assert_int_equal(spans.count, 1);
        assert_int_equal(spans.items->token, token);
    }
}

static void only_what_is_near_a_moved_boundary_counts_as_checked(void **state)
{
    struct interval words[] = {{0, 1.0004, "a", 1},
                               {1.0004, 2, "b", 1},
                               {2, 30, "a", 1},
                               {30, 31, "b", 1},
                               {31, 32, "a", 1}};
    assert_int_equal(spans_of(words, COUNT_OF(words), 32, true).count, 3);
    assert_int_equal(spans_of(words, COUNT_OF(words), 32, false).count, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blank_is_a_pause_only_where_no_word_is_missing),
        cmocka_unit_test(a_repeated_word_is_the_one_that_is_due),
        cmocka_unit_test(only_what_is_near_a_moved_boundary_counts_as_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
