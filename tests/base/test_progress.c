#include "base/progress.h"
#include "tests/support/testing.h"

#define assert_left(countdown, share, now, seconds)                                                \
    assert_float_equal(countdown_update(countdown, share, now), seconds, 1e-6)

static void the_time_left_counts_down_while_no_job_ends(void **state)
{
    struct countdown countdown = {.started = 100};
    assert_left(&countdown, 0, 105, -1);
    assert_left(&countdown, 0.25, 110, 30);
    assert_left(&countdown, 0.25, 130, 10);
    assert_left(&countdown, 0.5, 135, 35);
    assert_left(&countdown, 1, 150, 0);
}

static void an_estimate_that_has_run_out_is_made_again(void **state)
{
    struct countdown countdown = {0};
    assert_left(&countdown, 0.5, 10, 10);
    assert_left(&countdown, 0.5, 25, 25);
}

static void work_done_before_a_resume_does_not_set_the_pace(void **state)
{
    struct countdown countdown = {.first_share = 0.5};
    assert_left(&countdown, 0.5, 1, -1);
    assert_left(&countdown, 0.75, 10, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_left_counts_down_while_no_job_ends),
        cmocka_unit_test(an_estimate_that_has_run_out_is_made_again),
        cmocka_unit_test(work_done_before_a_resume_does_not_set_the_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
