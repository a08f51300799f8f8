#include "base/random.h"
#include "lexicon/estimates.h"
#include "lexicon/lexicon_file.h"
#include "tests/support/testing.h"

static void symbol_probabilities_are_recovered_from_gaps(void **state)
{
    enum { COUNT = 3 };
    const double truth[COUNT] = {0.45, 0.2, 0.1};
    double taken[COUNT] = {0};
    double ended[COUNT + 1] = {0};
    struct rng rng = {1};
    for (int gaps = 0, last = COUNT; gaps < 200000;) {
        double draw = rng_uniform(&rng);
        int next = 0;
        for (; next < COUNT && (next == last || (draw -= truth[next]) >= 0); next++)
            continue;
        *(next < COUNT ? &taken[next] : &ended[last]) += 1;
        gaps += next == COUNT;
        last = next;
    }
    struct optional_symbol symbols[COUNT] = {{.probability = 0.1, .estimate = true},
                                             {.probability = 0.6, .estimate = true},
                                             {.probability = 0.1}};
    optionals_estimate(&(struct optionals){COUNT, symbols, "spn"}, taken, ended);
    assert_near(symbols[0].probability, truth[0], 0.005);
    assert_near(symbols[1].probability, truth[1], 0.005);
    assert_near(symbols[2].probability, 0.1, 0);
}

/* Eight times "a(x) pause b", and twice "a(y) b", with no pause at the edges. */
static void word_figures_follow_the_paper(void **state)
{
    struct lexicon lexicon = {0};
    struct optionals optionals = {2, (struct optional_symbol[]){{.phone = "sil"}, {.phone = "nsn"}},
                                  "spn"};
    assert_ok(lexicon_read_file(
        &lexicon,
        (struct lexicon_source){write_text(scratch("lex"), "a x\na y\nb z\nc 0.4 x y\n"), "",
                                NUMBERS_AUTO},
        &optionals, NULL, &test_error));
    struct pair_counts counts = {0};
    for (int i = 0; i < 10; i++) {
        pair_counts_add(&counts, UTTERANCE_EDGE, i >= 8, false);
        pair_counts_add(&counts, i >= 8, 2, i < 8);
        pair_counts_add(&counts, 2, UTTERANCE_EDGE, false);
    }
    double overall = 8.0 / 30;
    assert_near(estimates_make(&lexicon, &counts).silence, overall, 1e-9);
    const struct pronunciation *entries = lexicon.pronunciations.items;
    double after[2] = {(8 + 2 * overall) / 10, 2 * overall / 4};
    double expected = 8 * after[0] + 2 * after[1];
    assert_near(entries[0].probability, 1, 0);
    assert_near(entries[1].probability, 3.0 / 9, 1e-6);
    assert_near(entries[3].probability, 0.4, 1e-6);
    assert_near(entries[0].silence.after, after[0], 1e-6);
    assert_near(entries[1].silence.after, after[1], 1e-6);
    assert_near(entries[2].silence.before_silence, (8 + 2) / (expected + 2), 1e-6);
    assert_near(entries[2].silence.before_nonsilence, (2 + 2) / (10 - expected + 2), 1e-6);
    pair_counts_free(&counts);
    lexicon_free(&lexicon);
}

static void variants_are_weighed_unless_the_lexicon_weighs_them(void **state)
{
    static const struct {
        const char *text;
        double second;
    } cases[] = {{"a x\na y\n", 3.0 / 9}, {"a 1 x\na 0.8 y\n", 0.8}};
    struct optionals optionals = {2, (struct optional_symbol[]){{.phone = "sil"}, {.phone = "nsn"}},
                                  "spn"};
    SCOPED(pair_counts_free) struct pair_counts counts = {0};
    for (int i = 0; i < 10; i++)
        pair_counts_add(&counts, i >= 8, UTTERANCE_EDGE, true);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(lexicon_free) struct lexicon lexicon = {0};
        struct lexicon_source source = {write_text(scratch("variants"), cases[i].text), "",
                                        NUMBERS_AUTO};
        assert_ok(lexicon_read_file(&lexicon, source, &optionals, NULL, &test_error));
        estimates_weigh_variants(&lexicon, &counts);
        assert_near(lexicon.pronunciations.items[0].probability, 1, 0);
        assert_near(lexicon.pronunciations.items[1].probability, cases[i].second, 1e-6);
        assert_near(lexicon.pronunciations.items[1].silence.after, 0, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbol_probabilities_are_recovered_from_gaps),
        cmocka_unit_test(word_figures_follow_the_paper),
        cmocka_unit_test(variants_are_weighed_unless_the_lexicon_weighs_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
