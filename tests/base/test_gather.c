#include "base/gather.h"
#include "tests/support/testing.h"

static void rows_of_any_size_land_at_any_alignment(void **state)
{
    (void)state;
    enum { ROWS = 4, ROW_MAX = 200, MARGIN = 64, UNTOUCHED = 0xff };
    const int32_t picks[ROWS] = {3, 0, 3, 1};
    uint8_t rows[ROWS * ROW_MAX];
    for (size_t i = 0; i < sizeof rows; i++)
        rows[i] = (uint8_t)(i % 251);
    for (size_t bytes = 0; bytes <= ROW_MAX; bytes++) {
        for (size_t start = 0; start < MARGIN; start++) {
            uint8_t out[sizeof rows + MARGIN];
            uint8_t expected[sizeof out];
            memset(out, UNTOUCHED, sizeof out);
            memset(expected, UNTOUCHED, sizeof expected);
            for (size_t i = 0; i < ROWS * bytes; i++)
                expected[start + i] = rows[(size_t)picks[i / bytes] * bytes + i % bytes];
            gather_rows(out + start, rows, bytes, picks, ROWS);
            assert_memory_equal(out, expected, sizeof out);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_of_any_size_land_at_any_alignment)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
