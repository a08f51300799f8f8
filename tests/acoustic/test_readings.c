/* A word that is said as one of several readings. */
#include "acoustic/timing.h"
#include "tests/support/testing.h"

#include <math.h>

enum { X = PHONES_BUILT_IN, Y, Z };

static const struct optionals OPTIONALS = {
    2,
    (struct optional_symbol[]){{"silence", "sil", "<silence>", 0.5, false},
                               {"noise", "nsn", "<noise>", 0, false}},
    "spn"};

/* "12 z", where 12 is read as "x y" or as "y". Word i has the phone X + i. */
static struct token TOKENS[] = {
    {"12", .word = 0}, {"z", .word = 2}, {"x", .word = 0}, {"y", .word = 1}, {"y", .word = 1}};
static const struct alternative READINGS[] = {{0, 1, 2, 4, 0, true}, {0, 1, 4, 5, 1, true}};
static const struct transcript TRANSCRIPT = {TOKENS, 2, 0, COUNT_OF(READINGS), READINGS};

static struct lexicon make_lexicon(void)
{
    static const char *const phones[] = {"sil", "nsn", "spn", "x", "y", "z"};
    struct lexicon lexicon = {.first_speech_phone = X};
    for (size_t i = 0; i < COUNT_OF(phones); i++)
        symbols_add(&lexicon.phones, phones[i]);
    for (int32_t phone = X; phone <= Z; phone++)
        lexicon_add_one_phone_word(&lexicon, phones[phone], phones[phone]);
    return lexicon;
}

static void only_the_readings_are_in_the_graph(void **state)
{
    SCOPED(lexicon_free) struct lexicon lexicon = make_lexicon();
    struct arc_list arcs = l_arcs(&lexicon, &OPTIONALS, 0, &test_arena);
    struct indexed_arcs l = arcs_index(&arcs, &test_arena);
    struct phone_graph graph =
        phone_graph_build(&l, &(struct transcript_span){&TRANSCRIPT, 0, 2, 0, 0}, &test_arena);
    float starts[COUNT_OF(TOKENS)] = {NAN, NAN, NAN, NAN, NAN};
    for (const struct phone_node *n = graph.nodes; n < graph.nodes + graph.node_count; n++) {
        if (n->token >= 0)
            starts[n->token] = n->start_cost;
    }
    require(isnan(starts[0]) && isinf(starts[1]) && isinf(starts[3]));
    assert_near(starts[4] - starts[2], 1, 1e-5);
}

static void a_reading_is_timed_as_one_word(void **state)
{
    SCOPED(lexicon_free) struct lexicon lexicon = make_lexicon();
    const struct segment segments[] = {
        {.label = phone_label(X, PLACE_WHOLE), .token = 2, .end_frame = 10},
        {.label = phone_label(PHONE_SILENCE, PLACE_GAP), .token = -1, .end_frame = 20},
        {.label = phone_label(Y, PLACE_WHOLE), .token = 3, .end_frame = 30},
        {.label = phone_label(Z, PLACE_WHOLE), .token = 1, .end_frame = 40}};
    struct utterance u = {.transcript = TRANSCRIPT,
                          .seconds = 0.4,
                          .alignment = {.segment_count = COUNT_OF(segments), .segments = segments}};
    struct timing timing =
        timing_of(&u, &(struct hmm){.phones = lexicon.phones}, &OPTIONALS, 0.01, &test_arena);
    assert_int_equal(timing.words.count, 2);
    assert_string_equal(timing.words.intervals[0].label, "12");
    assert_near(timing.words.intervals[0].end, 0.3, 1e-9);
    assert_int_equal(timing.tokens[1].position, 2);
    assert_int_equal(timing_heard(&u, &test_arena).count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_readings_are_in_the_graph),
                                       cmocka_unit_test(a_reading_is_timed_as_one_word)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
