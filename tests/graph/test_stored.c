/* The stored forms of graphs: each is read back, and refused if an index in it is out of range. */
#include "graph/decoding_graph.h"
#include "tests/support/testing.h"

static const struct arc GOOD_ARC = {0, 1, 3, 4, 0.5F};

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
                                          {0, -1, 3, 4, 0}, {0, 1, -3, 4, 0}, {0, 1, 3, -4, 0},
                                          {0, 1, 3, 4, NAN}};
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
    FIRST_UNIT_ARC,
    FIELDS
};

/* One of everything: state, arc, word, unit, jump, phone and pdf. */
static bool decoding_graph_is_accepted(const int32_t *field)
{
    struct decoding_graph n = {0};
    vector_push(&n.first_arc, 0);
    vector_push(&n.first_arc, field[ARCS_END]);
    vector_push(&n.first_unit_arc, field[FIRST_UNIT_ARC]);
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
    int32_t highest[FIELDS] = {[ARCS_END] = 1, [OUTPUT] = 1,  [LABEL] = PLACE_COUNT, [COUNT] = 1,
                               [JUMPS] = 1,    [JUMP_TO] = 1, [FIRST_UNIT_ARC] = 1};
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
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_arc_list_is_checked),
                                       cmocka_unit_test(a_decoding_graph_is_checked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
