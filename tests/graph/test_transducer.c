/* The binary form of a transducer. */
#include "graph/transducer.h"
#include "tests/support/testing.h"

static const struct arc GOOD_ARC = {0, 1, 3, 4, 0.5F};

/* Writes two states with one arc, and reads back all but the last `lost` bytes. */
static struct transducer *read_back(struct arc arc, float final_cost, size_t lost)
{
    float final_costs[] = {INFINITY, final_cost};
    struct transducer *written =
        transducer_from_arcs(&(struct arc_list){2, 1, &arc, final_costs}, &test_error);
    require(written);
    struct buffer bytes = {0};
    assert_ok(transducer_write(written, &bytes, &test_error));
    transducer_free(written);
    struct transducer *read = transducer_read(bytes.data, bytes.size - lost, &test_error);
    buffer_free(&bytes);
    return read;
}

static void assert_refused(struct arc arc, float final_cost, size_t lost)
{
    test_error = (struct error){0};
    assert_null(read_back(arc, final_cost, lost));
    assert_contains(test_error.message, "reading a transducer: it is malformed");
}

static void what_is_written_is_read(void **state)
{
    struct transducer *read = read_back(GOOD_ARC, 2, 0);
    require(read);
    struct arc_list list = transducer_arcs(read, &test_arena);
    transducer_free(read);
    assert_int_equal(list.state_count, 2);
    require(list.arc_count == 1);
    assert_memory_equal(list.arcs, &GOOD_ARC, sizeof GOOD_ARC);
    assert_near(list.final_costs[1], 2, 0);
}

static void a_malformed_transducer_is_refused(void **state)
{
    static const struct arc bad_arcs[] = {
        {0, 2, 3, 4, 0}, {0, -1, 3, 4, 0}, {0, 1, -3, 4, 0}, {0, 1, 3, -4, 0}, {0, 1, 3, 4, NAN}};
    for (size_t i = 0; i < COUNT_OF(bad_arcs); i++)
        assert_refused(bad_arcs[i], 0, 0);
    assert_refused(GOOD_ARC, NAN, 0);
    assert_refused(GOOD_ARC, 0, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_is_written_is_read),
                                       cmocka_unit_test(a_malformed_transducer_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
