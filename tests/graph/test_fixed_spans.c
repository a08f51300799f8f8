/* Which scores a person's spans spare. */
#include "graph/fixed_spans.h"
#include "tests/support/testing.h"

enum { A = PHONES_BUILT_IN, B, C, PHONE_COUNT, FRAMES = 7 };

static const struct transcript TWO_WORDS = {.count = 2};

static void a_span_spares_its_phone_or_else_its_word(void **state)
{
    SCOPED(symbols_free) struct symbols phones = {0};
    const char *const names[PHONE_COUNT] = {"sil", "nsn", "spn", "a", "b", "c"};
    for (int32_t i = 0; i < PHONE_COUNT; i++)
        symbols_add(&phones, names[i]);
    SCOPED(hmm_free) struct hmm hmm = {0};
    hmm_init(&hmm, &phones, A, 0.01);
    struct phone_node nodes[] = {{phone_label(PHONE_SILENCE, PLACE_GAP), .token = -1},
                                 {phone_label(A, PLACE_BEGIN), .token = 0},
                                 {phone_label(B, PLACE_END), .token = -1},
                                 {phone_label(C, PLACE_WHOLE), .token = 1}};
    struct phone_graph graph = phone_graph_chain(nodes, COUNT_OF(nodes), &test_arena);
    struct trellis trellis = trellis_expand(&graph, &hmm, &test_arena);
    const struct fixed_span spans[] = {
        {0, 1, SPAN_PAUSE, -1, .token = -1}, {1, 2, SPAN_PHONE, B, .token = 0},
        {2, 3, SPAN_PHONE, C, .token = 0},   {3, 4, SPAN_WORD, -1, .token = 1},
        {5, 6, SPAN_PHONE, A, .token = -1},  {6, 7, SPAN_WORD, -1, .token = 5}};
    const unsigned spared[FRAMES] = {
        1 << PHONE_SILENCE, 1 << B, 1 << A | 1 << B, 1 << C, ~0U, 1 << A, ~0U};
    const double times[FRAMES] = {0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5};
    float *scores = arena_new(&test_arena, float, (FRAMES * trellis.column_count));
    fixed_spans_penalise((struct fixed_spans){COUNT_OF(spans), spans}, &TWO_WORDS, &graph, &trellis,
                         &hmm, times, FRAMES, 9, scores);
    for (int32_t t = 0; t < FRAMES; t++) {
        for (const struct cell *c = trellis.cells; c < trellis.cells + trellis.cell_count; c++)
            assert_near(scores[t * trellis.column_count + c->column],
                        spared[t] >> c->phone & 1 ? 0 : -9, 0);
    }
}

static void a_transcript_is_confirmed_by_its_words_and_not_by_many_phones(void **state)
{
    const struct fixed_span spans[] = {{.token = 0}, {.token = 0}, {.token = -1}, {.token = 1}};
    assert_false(fixed_spans_confirm((struct fixed_spans){3, spans}, &TWO_WORDS));
    assert_true(fixed_spans_confirm((struct fixed_spans){4, spans}, &TWO_WORDS));
    assert_false(fixed_spans_confirm((struct fixed_spans){0}, &(struct transcript){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_span_spares_its_phone_or_else_its_word),
        cmocka_unit_test(a_transcript_is_confirmed_by_its_words_and_not_by_many_phones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
