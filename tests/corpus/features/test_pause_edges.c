#include "corpus/features/pause_edges.h"
#include "tests/support/testing.h"

enum { FRAMES = 120, LOW = 1, HIGH = 1 << (EDGE_BANDS - 1), ALL = (1 << EDGE_BANDS) - 1 };

/* The "cepstra" are the bands' own log energies, at 0 in the pauses. */
static float levels[FRAMES][EDGE_BANDS];
static float identity[EDGE_BANDS][EDGE_BANDS];
static const struct edge_signal SIGNAL = {&levels[0][0], FRAMES, EDGE_BANDS, &identity[0][0], 0.01};

static void add_sound(int start, int end, int bands, float level)
{
    for (int t = start; t < end; t++) {
        for (int b = 0; b < EDGE_BANDS; b++)
            levels[t][b] = bands >> b & 1 ? level : 0;
    }
}

/* A vowel from frame 30 to 50. */
static int reset(void **state)
{
    for (int b = 0; b < EDGE_BANDS; b++)
        identity[b][b] = 1;
    add_sound(0, FRAMES, ALL, 0);
    add_sound(30, 50, ALL, 10);
    return 0;
}

static void a_phone_gives_up_the_pause_that_it_took(void **state)
{
    assert_near(pause_edge_trim(&SIGNAL, 5.3, 40), 28, 0);
    assert_near(pause_edge_trim(&SIGNAL, 90.3, 40), 52, 0);
    /* An edge within the margin stays, and a phone with no sound keeps some length. */
    assert_near(pause_edge_trim(&SIGNAL, 51.3, 40), 51.3, 0);
    assert_near(pause_edge_trim(&SIGNAL, 90, 50), 55, 0);
}

static void a_sound_in_one_band_is_kept(void **state)
{
    add_sound(15, 30, LOW, 4);
    add_sound(50, 70, HIGH, 4);
    assert_near(pause_edge_trim(&SIGNAL, 5, 30), 13, 0);
    assert_near(pause_edge_trim(&SIGNAL, 90, 50), 72, 0);
}

static void a_final_stop_takes_its_release(void **state)
{
    assert_near(pause_edge_release(&SIGNAL, 50, 55, FRAMES), 55, 0);
    add_sound(72, 77, HIGH, 5);
    assert_near(pause_edge_release(&SIGNAL, 50, 55, FRAMES), 77, 0);
    /* Not if it is the next word's, or the stop already has one. */
    assert_near(pause_edge_release(&SIGNAL, 50, 55, 72), 55, 0);
    add_sound(56, 59, ALL, 5);
    assert_near(pause_edge_release(&SIGNAL, 50, 60, FRAMES), 60, 0);
}

static void a_breath_or_a_late_click_is_no_release(void **state)
{
    add_sound(95, 98, ALL, 5);
    assert_near(pause_edge_release(&SIGNAL, 50, 55, FRAMES), 55, 0);
    add_sound(65, 100, ALL, 5);
    assert_near(pause_edge_release(&SIGNAL, 50, 55, FRAMES), 55, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_phone_gives_up_the_pause_that_it_took, reset),
        cmocka_unit_test_setup(a_sound_in_one_band_is_kept, reset),
        cmocka_unit_test_setup(a_final_stop_takes_its_release, reset),
        cmocka_unit_test_setup(a_breath_or_a_late_click_is_no_release, reset)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
