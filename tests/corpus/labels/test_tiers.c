#include "corpus/labels/tiers.h"
#include "tests/support/testing.h"

static void labels_stay_text_in_every_form(void **state)
{
    struct interval intervals[] = {{0, 0.3, "", 0}, {0.3, 1.0009, "say \"5%\"", 0.25}};
    struct tier tier = {"words", intervals, COUNT_OF(intervals), false};
    struct buffer out = {0};
    ctm_write(&out, "a b/c%20\u3000", 1, &tier);
    assert_string_equal(out.data, "a%20b/c%2520%E3%80%80 1 0.300 0.700 say%20\"5%\" 0.250\n");

    buffer_clear(&out);
    textgrid_write(&out, &tier, 1, 1.0009);
    assert_contains(out.data, "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n");
    assert_contains(out.data, "intervals: size = 2 \n");
    assert_contains(out.data, "xmax = 1.0009 \n            text = \"say \"\"5%\"\"\" \n");

    buffer_clear(&out);
    tsv_write_cell(&out, "=SUM(a-b)\tx\ny z");
    assert_string_equal(out.data, "%3DSUM(a-b)%09x%0Ay z");
    buffer_free(&out);
}

static void slivers_go_to_their_neighbours(void **state)
{
    struct interval intervals[] = {{0.001, 0.5, "a", 0}, {0.5, 0.502, "sil", 0},
                                   {0.503, 0.9, "b", 0}, {0.9, 0.902, "c", 0},
                                   {1.5, 1.6, "sil", 0}, {1.6, 1.9998, "d", 0}};
    const struct interval closed[] = {{0, 0.503, "a", 0},
                                      {0.503, 0.9, "b", 0},
                                      {0.9, 0.902, "c", 0},
                                      {1.5, 1.6, "sil", 0},
                                      {1.6, 2, "d", 0}};
    struct tier tier = {"phones", intervals, COUNT_OF(intervals), false};
    tier_close_slivers(&tier, "sil", 2);
    assert_int_equal(tier.count, COUNT_OF(closed));
    for (size_t i = 0; i < COUNT_OF(closed); i++)
        require(interval_compare(&intervals[i], &closed[i]) == 0 &&
                *intervals[i].label == *closed[i].label);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(labels_stay_text_in_every_form),
                                       cmocka_unit_test(slivers_go_to_their_neighbours)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
