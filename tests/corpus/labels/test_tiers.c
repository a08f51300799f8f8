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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(labels_stay_text_in_every_form)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
