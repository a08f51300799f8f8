/* The lang folder. */
#include "base/files/file.h"
#include "lexicon/arcs.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

static const char LEXICON[] = "to t u\ntwo t u\nA 0.5 a\nA(2) u\n<s> sil\n";

static float get_float(struct reader *in)
{
    return (union {
               int32_t bits;
               float value;
           }){get_i32(in)}
        .value;
}

/* OpenFst's binary form: a header, and each state's final cost, number of arcs and arcs. */
static struct arc_list read_fst(const char *path)
{
    static const char TYPES[] = "\xd6\xfd\xb2\x7e\6\0\0\0vector\10\0\0\0standard";
    struct buffer bytes = {0};
    assert_ok(file_read(path, 1 << 20, &bytes, &test_error));
    assert_memory_equal(bytes.data, TYPES, sizeof TYPES - 1);
    struct reader in = reader_of(&bytes);
    in.position = sizeof TYPES - 1 + 16; /* the version, flags and properties */
    assert_int_equal(get_i64(&in), 0);   /* the start */
    struct arc_list list = {(int32_t)get_i64(&in), 0,
                            arena_new(&test_arena, struct arc, bytes.size),
                            arena_new(&test_arena, float, bytes.size)};
    get_i64(&in);
    for (int32_t from = 0; from < list.state_count; from++) {
        list.final_costs[from] = get_float(&in);
        for (int64_t left = get_i64(&in); left > 0; left--) {
            struct arc *arc = &list.arcs[list.arc_count++];
            *arc = (struct arc){.from = from, .input = get_i32(&in)};
            arc->output = get_i32(&in);
            arc->cost = get_float(&in);
            arc->to = get_i32(&in);
        }
    }
    require(!in.failed && in.position == bytes.size);
    buffer_free(&bytes);
    return list;
}

/* The cost of the only path that reads these phones, which end in 0, if there is one. */
static double cost_of(const struct arc_list *l, int32_t state, const int32_t *phones)
{
    double least = *phones ? INFINITY : l->final_costs[state];
    for (const struct arc *arc = l->arcs; arc < l->arcs + l->arc_count; arc++) {
        if (arc->from == state && (arc->input == 0 || arc->input == *phones))
            least = fmin(least, arc->cost + cost_of(l, arc->to, phones + (arc->input > 0)));
    }
    return least;
}

static void silence_alone_gives_the_weights_of_kaldi(void **state)
{
    const char *out = scratch("kaldi");
    assert_contains(drover_exits(0, "lang", write_text(scratch("lex"), LEXICON), out, "--set",
                                 "optional={noise: {probability: 0}, silence: {probability: 0.3}}"),
                    "<s> and </s>: 1.");
    assert_string_equal(read_text(output_file(out, "words.txt")),
                        "<eps> 0\n<unk> 1\nA 2\nto 3\ntwo 4\n#0 5\n<s> 6\n</s> 7\n");
    const char *phones = read_text(output_file(out, "phones.txt"));
    assert_contains(phones, "<eps> 0\nsil 1\nsil_B 2\nsil_E 3\nsil_I 4\nsil_S 5\nspn 6\n");
    assert_contains(phones, "a_S 14\nt_B 15\n");
    assert_contains(phones, "u_E 20\nu_I 21\nu_S 22\n#0 23\n#1 24\n#2 25\n#3 26\n");
    assert_string_equal(read_text(output_file(out, "phones/disambig.csl")), "23:24:25:26\n");
    assert_contains(read_text(output_file(out, "phones/align_lexicon.txt")), "\nto to t_B u_E\n");
    assert_contains(read_text(output_file(out, "phones/roots.int")),
                    "\nshared split 15 16 17 18\n");
    struct arc_list l = read_fst(output_file(out, "L.fst"));
    assert_near(cost_of(&l, 0, (int32_t[]){1, 14, 15, 20, 1, 0}), -log(0.3 * 0.5 * 0.7 * 0.3),
                1e-5);
    require(isinf(cost_of(&l, 0, (int32_t[]){1, 1, 14, 0})));
}

static void noise_positions_and_a_language_model_are_options(void **state)
{
    const char *out = scratch("own");
    const char *lm = write_text(scratch("lm"),
                                "\\data\\\n\\1-grams:\n-1 </s>\n-1 a\n-2 TWO\n-2 three\n\\end\\\n");
    assert_contains(drover_exits(0, "lang", write_text(scratch("lex"), LEXICON), out, "--set",
                                 "phones.word_position=false", "--lm", lm),
                    "left out of G: 1 (first: three)");
    assert_string_equal(read_text(output_file(out, "phones.txt")),
                        "<eps> 0\nsil 1\nnsn 2\nspn 3\na 4\nt 5\nu 6\n#0 7\n#1 8\n#2 9\n#3 10\n");
    struct arc_list l = read_fst(output_file(out, "L.fst"));
    assert_near(cost_of(&l, 0, (int32_t[]){1, 2, 1, 6, 0}), -log(0.5 * 0.02 * 0.5 * 0.98 * 0.48),
                1e-5);
    struct arc_list g = read_fst(output_file(out, "G.fst"));
    assert_near(cost_of(&g, 0, (int32_t[]){5, 2, 4, 0}), 4 * M_LN10, 1e-5);
    assert_contains(drover_exits(2, "lang", write_text(scratch("lex"), "a #0\n"), out, "--set",
                                 "phones.word_position=false"),
                    "would have '#0' twice");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silence_alone_gives_the_weights_of_kaldi),
        cmocka_unit_test(noise_positions_and_a_language_model_are_options)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
