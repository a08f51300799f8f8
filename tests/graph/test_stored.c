/* The stored forms of graphs: each is read back, and refused if an index in it is out of range. */
#include "graph/decoding_graph.h"
#include "graph/fst/transducer.h"
#include "tests/support/testing.h"

static const struct arc GOOD_ARC = {0, 1, 3, 4, 0.5F};

/* Two states with one arc. */
static struct buffer written_transducer(struct arc arc, float final_cost)
{
    float final_costs[] = {INFINITY, final_cost};
    struct transducer *t =
        transducer_from_arcs(&(struct arc_list){2, 1, &arc, final_costs}, &test_error);
    require(t);
    struct buffer bytes = {0};
    assert_ok(transducer_write(t, &bytes, &test_error));
    transducer_free(t);
    return bytes;
}

/* Frees the bytes. */
static void assert_refused(struct buffer bytes)
{
    test_error = (struct error){0};
    assert_null(transducer_read(bytes.data, bytes.size, &test_error));
    assert_contains(test_error.message, "reading a transducer: it is malformed");
    buffer_free(&bytes);
}

static void a_transducer_is_read_back(void **state)
{
    struct buffer bytes = written_transducer(GOOD_ARC, 2);
    struct transducer *read = transducer_read(bytes.data, bytes.size, &test_error);
    buffer_free(&bytes);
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
        assert_refused(written_transducer(bad_arcs[i], 0));
    assert_refused(written_transducer(GOOD_ARC, NAN));
    struct buffer cut = written_transducer(GOOD_ARC, 0);
    cut.size--;
    assert_refused(cut);
    /* The last field is the last state's number of arcs, which becomes 2 to the 48. */
    struct buffer inflated = written_transducer(GOOD_ARC, 0);
    inflated.data[inflated.size - 2] = 1;
    assert_refused(inflated);
}

static bool arc_is_accepted(struct arc arc)
{
    struct buffer bytes = {0};
    arcs_write(&(struct arc_list){2, 1, &arc, (float[]){INFINITY, 0}}, &bytes);
    struct reader in = reader_of(&bytes);
    arcs_read(&in);
    buffer_free(&bytes);
    return !in.failed;
}

static void an_arc_list_is_checked(void **state)
{
    static const struct arc bad_arcs[] = {{2, 1, 3, 4, 0},  {-1, 1, 3, 4, 0}, {0, 2, 3, 4, 0},
                                          {0, -1, 3, 4, 0}, {0, 1, -3, 4, 0}, {0, 1, 3, -4, 0}};
    assert_true(arc_is_accepted(GOOD_ARC));
    for (size_t i = 0; i < COUNT_OF(bad_arcs); i++)
        assert_false(arc_is_accepted(bad_arcs[i]));
}

enum {
    ARCS_END,
    TO,
    UNIT,
    OUTPUT,
    LABEL,
    FIRST,
    COUNT,
    PDF,
    FIRST_JUMP,
    JUMPS,
    JUMP_FROM,
    JUMP_TO,
    FIELDS
};

/* One of everything: state, arc, word, unit, jump, phone and pdf. */
static bool decoding_graph_is_accepted(const int32_t *field)
{
    struct decoding_graph n = {0};
    vector_push(&n.first_arc, 0);
    vector_push(&n.first_arc, field[ARCS_END]);
    vector_push(&n.final_costs, 0);
    vector_push(&n.arcs, (struct decoding_arc){field[TO], field[UNIT], field[OUTPUT], 0});
    vector_push(&n.units, (struct unit){field[LABEL], field[FIRST], field[COUNT], field[FIRST_JUMP],
                                        field[JUMPS]});
    vector_push(&n.unit_states, (struct unit_state){field[PDF], 0, 0});
    vector_push(&n.jumps, (struct unit_jump){field[JUMP_FROM], field[JUMP_TO], 0});
    struct buffer bytes = {0};
    decoding_graph_write(&n, &bytes);
    decoding_graph_free(&n);
    struct reader in = reader_of(&bytes);
    decoding_graph_read(&in, &(struct hmm){.phones.count = 1, .pdf_count = 1}, 1);
    buffer_free(&bytes);
    return !in.failed;
}

static void a_decoding_graph_is_checked(void **state)
{
    int32_t highest[FIELDS] = {[ARCS_END] = 1, [OUTPUT] = 1, [LABEL] = PLACE_COUNT,
                               [COUNT] = 1,    [JUMPS] = 1,  [JUMP_TO] = 1};
    assert_true(decoding_graph_is_accepted(highest));
    for (int i = 0; i < FIELDS; i++) {
        int32_t field[FIELDS];
        memcpy(field, highest, sizeof field);
        field[i]++;
        assert_false(decoding_graph_is_accepted(field));
        field[i] = NO_UNIT - 1;
        assert_false(decoding_graph_is_accepted(field));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_transducer_is_read_back),
                                       cmocka_unit_test(a_malformed_transducer_is_refused),
                                       cmocka_unit_test(an_arc_list_is_checked),
                                       cmocka_unit_test(a_decoding_graph_is_checked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
