/* Word errors, and boundaries against a reference. */
#include "base/json.h"
#include "base/text.h"
#include "corpus/labels/boundaries.h"
#include "corpus/labels/word_errors.h"
#include "tests/support/testing.h"

static int32_t split(const char *text, const char **words)
{
    char *cursor = arena_strdup(&test_arena, text);
    int32_t count = 0;
    while ((words[count] = text_next_field(&cursor)))
        count++;
    return count;
}

/* The counts are those of sclite 2.4, ties included. */
static void word_errors_are_counted_as_by_sclite(void **state)
{
    static const struct {
        const char *reference, *hypothesis;
        int substituted, deleted, inserted;
    } cases[] = {{"a b c", "A b \u00c9", 1, 0, 0},
                 {"a b", "", 0, 2, 0},
                 {"", "a", 0, 0, 1},
                 {"a b", "b a", 0, 1, 1},
                 {"a b c", "d e a", 3, 0, 0},
                 {"a b c d", "x a y c d d", 1, 0, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *reference[8];
        const char *hypothesis[8];
        struct word_errors errors = {0};
        word_errors_add(&errors, reference, split(cases[i].reference, reference), hypothesis,
                        split(cases[i].hypothesis, hypothesis));
        assert_int_equal(errors.counts[EDIT_SUBSTITUTE], cases[i].substituted);
        assert_int_equal(errors.counts[EDIT_DELETE], cases[i].deleted);
        assert_int_equal(errors.counts[EDIT_INSERT], cases[i].inserted);
    }
}

static const char SHORT_FORM[] =
    "File type = \"ooTextFile\"\r\nObject class = \"TextGrid\"\r\n\r\n0\r\n3\r\n<exists>\r\n2\r\n"
    "\"TextTier\"\n\"bell\"\n0\n3\n1\n0.5\n\"ding\"\n"
    "\"IntervalTier\"\n\"Ann - words\" ! 4 of "
    "them\n0\n3\n4\n0\n1\n\"\"\n1\n1.5\n\"\"\"Hi\"\"\"\n1.5\n2\n\"there\"\n2\n3e0\n\"lost\"\n";

static void boundaries_are_compared_across_formats(void **state)
{
    write_text(scratch("reference/ann/u 1.TextGrid"), SHORT_FORM);
    struct buffer grid = {0};
    textgrid_write(&grid,
                   &(struct tier){"words", (struct interval[]){{0, 2, "absent [1]", 1}}, 1, false},
                   1, 2);
    write_text(scratch("reference/u2.TextGrid"), grid.data);
    buffer_free(&grid);
    write_text(scratch("out/words.ctm"), ";; note\nx/u%201 1 1.53 0.47 THERE 1\nx/u%201 1 0.2 0.3 "
                                         "<noise>\n\nx/u%201 A 1.01 0.49 \"hi\"\n");
    struct timed_labels sides[2] = {0};
    assert_ok(timed_labels_read(scratch("reference"), TIER_WORDS, &sides[0], &test_error));
    assert_ok(timed_labels_read(scratch("out"), TIER_WORDS, &sides[1], &test_error));
    struct paired_labels paired = {0};
    json_t *report = boundaries_compare(&sides[0], &sides[1], TIER_WORDS, &paired);
    free(paired.pairs.items);
    static const struct {
        const char *name;
        double value;
    } expected[] = {{"utterances", 2},     {"found", 1},       {"edges", 8},
                    {"paired", 50},        {"mean_ms", 10},    {"median_ms", 5},
                    {"within_10ms", 37.5}, {"within_50ms", 50}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_near(json_get_real(report, expected[i].name), expected[i].value, 1e-9);
    json_decref(report);
    timed_labels_free(&sides[0]);
    timed_labels_free(&sides[1]);
}

static void bad_files_get_their_line(void **state)
{
    const char *cases[][2] = {
        {write_text(scratch("bad.ctm"), "u 1 0 1 a\nu 1 0,5 1 b\n"), "bad.ctm:2: expected ID"},
        {write_bytes(scratch("cut.TextGrid"), SHORT_FORM, sizeof SHORT_FORM - 4),
         "cut.TextGrid:31: the TextGrid is malformed"},
        {write_text(scratch("other.TextGrid"), "hello"), "is not a TextGrid"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct timed_labels labels = {0};
        require(timed_labels_read(cases[i][0], TIER_WORDS, &labels, &test_error));
        assert_contains(test_error.message, cases[i][1]);
        timed_labels_free(&labels);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(word_errors_are_counted_as_by_sclite),
                                       cmocka_unit_test(boundaries_are_compared_across_formats),
                                       cmocka_unit_test(bad_files_get_their_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
