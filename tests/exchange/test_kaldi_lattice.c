/* The bytes of a compact lattice. bench/lattices.sh has Kaldi read real ones. */
#include "exchange/kaldi_lattice.h"
#include "tests/support/testing.h"

static void add_weight(struct buffer *out, float graph, float acoustic, const char *ids)
{
    buffer_add(out, &graph, sizeof graph);
    buffer_add(out, &acoustic, sizeof acoustic);
    put_i32(out, (int32_t)strlen(ids));
    for (; *ids; ids++)
        put_i32(out, *ids - '0');
}

/* Unit 0 has three states that loop, and unit 1 is as in LF-MMI. The second of the search's frames
 * stands for three of the recording's. */
static void phones_become_frames_and_last_arcs_final_weights(void **state)
{
    struct unit units[] = {{.first = 0, .count = 3}, {.first = 3, .count = 2}};
    struct unit_state states[] = {
        {.self_loop = 1}, {.self_loop = 1}, {.self_loop = 1}, {.self_loop = INFINITY}, {0}};
    struct decoding_graph graph = {.units = {units, 2, 0}, .unit_states = {states, 5, 0}};
    struct lattice_phone phones[] = {{0, 5}, {1, 1}, {1, 3}, {0, 9}};
    struct word_arc arcs[] = {
        {0, 2, 0, 3, 1, 0.5F, 8}, {0, 1, 7, 0, 2, 1.5F, -2}, {1, 2, 0, 2, 1, 3, 4}};
    struct word_lattice lattice = {2, .arcs = {arcs, 3, 0}, .phones = {phones, 4, 0},
                                   .is_last = true};
    struct squeeze squeeze = {9, (int32_t[]){1, 4, 5, 6, 7, 8, 9, 10, 11}};
    SCOPED(buffer_free) struct buffer out = {0};
    kaldi_lattice_write_header(lattice.end, &out);
    kaldi_lattice_write_states(&lattice, &(lattice_path){(int32_t[]){1, 2}, 2, 0}, 0, &graph,
                               (int32_t[]){1, 2, 3, 4, 5}, squeeze, &out);

    static const char header[] = "\xd6\xfd\xb2\x7e\6\0\0\0vector\20\0\0\0compactlattice44\2\0\0\0"
                                 "\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0"
                                 "\0\0\0\0\0\0\0\0";
    SCOPED(buffer_free) struct buffer expected = {0};
    buffer_add(&expected, header, sizeof header - 1);
    add_weight(&expected, 0.5F + 0.001F, 8, "11122223333");
    put_i64(&expected, 1);
    put_i32(&expected, 7);
    put_i32(&expected, 7);
    add_weight(&expected, 1.5F, -2, "11223334");
    put_i32(&expected, 1);
    add_weight(&expected, 3, 4, "455");
    put_i64(&expected, 0);
    assert_int_equal(out.size, expected.size);
    assert_memory_equal(out.data, expected.data, out.size);
}

/* The piece starts at the search's second frame, which stands for three, and at state 5. */
static void an_earlier_piece_leads_on_to_the_next(void **state)
{
    struct decoding_graph graph = {.units = {(struct unit[]){{.count = 1}}, 1, 0},
                                   .unit_states = {(struct unit_state[]){{.self_loop = 1}}, 1, 0}};
    struct word_lattice lattice = {1, .arcs = {(struct word_arc[]){{0, 1, 0, 0, 1, 3, 4}}, 1, 0},
                                   .phones = {(struct lattice_phone[]){{0, 2}}, 1, 0},
                                   .first_frame = 1};
    SCOPED(buffer_free) struct buffer out = {0};
    kaldi_lattice_write_states(&lattice, &(lattice_path){(int32_t[]){0}, 1, 0}, 5, &graph,
                               (int32_t[]){1}, (struct squeeze){3, (int32_t[]){2, 5, 6}}, &out);
    SCOPED(buffer_free) struct buffer expected = {0};
    add_weight(&expected, INFINITY, INFINITY, "");
    put_i64(&expected, 1);
    put_i64(&expected, 0);
    add_weight(&expected, 3, 4, "1111");
    put_i32(&expected, 6);
    assert_int_equal(out.size, expected.size);
    assert_memory_equal(out.data, expected.data, out.size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phones_become_frames_and_last_arcs_final_weights),
        cmocka_unit_test(an_earlier_piece_leads_on_to_the_next)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
