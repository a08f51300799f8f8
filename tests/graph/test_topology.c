/* HMMs of topologies other than three states in a row. test_search.c checks their searches. */
#include "base/random.h"
#include "compute/cpu/speech.h"
#include "gmm/occupancy.h"
#include "gmm/tying.h"
#include "tests/support/testing.h"

enum { ONE = PHONES_BUILT_IN, SPLIT, FIVE, PHONES };

static const struct topology_arc ONE_ARCS[] = {{0, 0, 0, 0.5F}, {0, 1, 0, 0.5F}};
static const struct topology_arc SPLIT_ARCS[] = {{0, 0, 1, 0.5F}, {0, 1, 0, 0.5F}};

static struct hmm make_hmm(void)
{
    const struct topology one = {1, 2, ONE_ARCS};
    const struct topology all[PHONES] = {TOPOLOGY_KALDI_SILENCE, one, one, one, {1, 2, SPLIT_ARCS},
                                         TOPOLOGY_KALDI_SILENCE};
    struct symbols phones = {0};
    for (int i = 0; i < PHONES; i++)
        symbols_add(&phones, arena_printf(&test_arena, "%d", i));
    struct hmm hmm = {0};
    hmm_compile(&hmm, &phones, PHONES_BUILT_IN, all);
    symbols_free(&phones);
    return hmm;
}

/* Each phone comes twice, and the five-state one skips and goes back. */
static const struct {
    int32_t phone;
    const char *pdf_classes;
} SAID[] = {{ONE, "000"}, {SPLIT, "0111"}, {FIVE, "00331244"},
            {SPLIT, "0"}, {FIVE, "024"},   {ONE, "0"}};
enum { SEGMENTS = COUNT_OF(SAID), FRAMES = 20 };

static struct alignment said_alignment(const struct hmm *hmm, int repeats)
{
    struct segment *segments = arena_new(&test_arena, struct segment, (SEGMENTS * repeats));
    int32_t *pdfs = arena_new(&test_arena, int32_t, (FRAMES * repeats));
    for (int i = 0, t = 0; i < SEGMENTS * repeats; i++) {
        for (const char *at = SAID[i % SEGMENTS].pdf_classes; *at; at++)
            pdfs[t++] = hmm->first_pdf[SAID[i % SEGMENTS].phone] + *at - '0';
        segments[i] = (struct segment){.label = phone_label(SAID[i % SEGMENTS].phone, PLACE_INSIDE),
                                       .path_end = t};
    }
    return (struct alignment){SEGMENTS * repeats, FRAMES * repeats, segments, pdfs};
}

static void a_path_is_cut_into_its_phones(void **state)
{
    struct hmm hmm = make_hmm();
    struct alignment said = said_alignment(&hmm, 1);
    struct phone_node nodes[SEGMENTS];
    for (int i = 0; i < SEGMENTS; i++)
        nodes[i] = (struct phone_node){.label = said.segments[i].label};
    struct phone_graph graph = phone_graph_chain(nodes, SEGMENTS, &test_arena);
    struct trellis trellis = trellis_expand(&graph, &hmm, &test_arena);
    assert_int_equal(trellis.frames_min, 1 + 1 + 3 + 1 + 3 + 1);
    float *scores = arena_new(&test_arena, float, (FRAMES * trellis.column_count));
    for (int i = 0; i < FRAMES * trellis.column_count; i++)
        scores[i] =
            trellis.pdfs[i % trellis.column_count] == said.pdfs[i / trellis.column_count] ? 0 : -20;
    int32_t cells[FRAMES];
    require(isfinite(search_viterbi(
        &(struct search){&trellis, scores, FRAMES, 1, SEARCH_CELLS_MAX, SEARCH_BEAM}, cells)));
    struct path_frame path[FRAMES];
    for (int t = 0; t < FRAMES; t++)
        path[t] = (struct path_frame){cells[t], 1};
    struct alignment found = alignment_of_path(&graph, &trellis, path, FRAMES, &test_arena);
    assert_int_equal(found.segment_count, SEGMENTS);
    assert_memory_equal(found.pdfs, said.pdfs, FRAMES * sizeof *said.pdfs);
    for (int i = 0; i < SEGMENTS; i++)
        assert_int_equal(found.segments[i].path_end, said.segments[i].path_end);
    hmm_free(&hmm);
}

static void following_an_alignment_counts_each_visit(void **state)
{
    /* From the first pdf of speech on. The first frame of the split state does not loop. */
    static const struct pdf_counts EXPECTED[] = {{4, 4, 2}, {2, 0, 0}, {3, 3, 1}, {3, 3, 2},
                                                 {1, 1, 1}, {2, 2, 2}, {2, 2, 1}, {3, 3, 2}};
    struct hmm hmm = make_hmm();
    struct alignment said = said_alignment(&hmm, 1);
    struct pdf_counts *counts = arena_new(&test_arena, struct pdf_counts, hmm.pdf_count);
    struct occupancies shares = {0};
    occupancies_follow(&shares, &hmm, &said, counts);
    assert_int_equal(hmm.pdf_count - hmm.first_pdf[ONE], COUNT_OF(EXPECTED));
    assert_memory_equal(counts + hmm.first_pdf[ONE], EXPECTED, sizeof EXPECTED);
    free(shares.shares.items);
    hmm_free(&hmm);
}

/* Only the last state of the five depends on the phone after it. */
static void any_state_can_be_tied(void **state)
{
    struct hmm hmm = make_hmm();
    struct alignment said = said_alignment(&hmm, 200);
    int32_t root = hmm.first_pdf[FIVE] + 4;
    float *features = arena_new(&test_arena, float, said.frames);
    struct rng rng = {1};
    for (int t = 0; t < said.frames; t++)
        features[t] = (float)(rng_normal(&rng) + 10 * said.pdfs[t] +
                              (said.pdfs[t] == root && t % FRAMES > 15 ? 6 : 0));
    struct tree_stats sums = {.dim = 1};
    tree_stats_add(&sums, &hmm, &said, features, 0, said.frames);
    struct gmm gmm = {0};
    float projection = 0;
    tie_states(&hmm, &gmm, &sums, (struct tying){100, false}, 1, &projection);
    assert_int_equal(hmm.pdf_count, hmm.root_count + 1);
    assert_int_not_equal(tree_pdf(&hmm.tree, root, &(struct context){{SPLIT, SPLIT, PLACE_INSIDE}}),
                         tree_pdf(&hmm.tree, root, &(struct context){{SPLIT, ONE, PLACE_INSIDE}}));
    tree_stats_free(&sums);
    gmm_free(&gmm);
    hmm_free(&hmm);
}

static bool reads_back(const struct hmm *hmm)
{
    struct buffer bytes = {0};
    hmm_write(hmm, &bytes);
    struct reader in = reader_of(&bytes);
    struct hmm read = {0};
    hmm_read(&read, &in, 2);
    int32_t count = hmm->first_transition[PHONES];
    if (!in.failed) {
        assert_memory_equal(read.first_transition, hmm->first_transition,
                            (PHONES + 1) * sizeof count);
        assert_memory_equal(read.transitions, hmm->transitions,
                            (size_t)count * sizeof *hmm->transitions);
    }
    hmm_free(&read);
    buffer_free(&bytes);
    return !in.failed;
}

static void stored_transitions_are_checked(void **state)
{
    static const struct transition BAD[] = {{-1, 5, 1}, {5, 5, 1}, {4, 6, 1}, {3, 4, 1},
                                            {4, 1, 1},  {4, 5, 0}, {4, 5, 2}};
    struct hmm hmm = make_hmm();
    assert_true(reads_back(&hmm));
    for (size_t i = 0; i < COUNT_OF(BAD); i++) {
        hmm.transitions[hmm.first_transition[PHONES] - 1] = BAD[i];
        assert_false(reads_back(&hmm));
    }
    hmm_free(&hmm);
}

static void topologies_are_written_as_kaldi_reads_them(void **state)
{
    struct buffer text = {0};
    topology_write_kaldi(&(struct topology){1, 2, SPLIT_ARCS}, &text);
    assert_string_equal(text.data,
                        "<State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.5 "
                        "<Transition> 1 0.5 </State>\n<State> 1 </State>\n");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_is_cut_into_its_phones),
        cmocka_unit_test(following_an_alignment_counts_each_visit),
        cmocka_unit_test(any_state_can_be_tied), cmocka_unit_test(stored_transitions_are_checked),
        cmocka_unit_test(topologies_are_written_as_kaldi_reads_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
