#include "base/random.h"
#include "lexicon/g2p/g2p.h"
#include "lexicon/g2p/letter_phones.h"
#include "tests/support/testing.h"

/* A spelling with rules that need context: c is S before e or i, x is two phones, "ph" is one, and
 * a last e is silent. */
static const char *say(const char *word)
{
    struct buffer phones = {0};
    for (const char *at = word; *at; at++) {
        if (*at == 'c')
            buffer_add_text(&phones, at[1] == 'e' || at[1] == 'i' ? " S" : " K");
        else if (*at == 'x')
            buffer_add_text(&phones, " K S");
        else if (*at == 'p' && at[1] == 'h')
            buffer_add_text(&phones, " F");
        else if (*at != 'h' && (*at != 'e' || at[1]))
            buffer_printf(&phones, " %c", *at - 'a' + 'A');
    }
    return arena_adopt(&test_arena, phones.data) + 1;
}

static const char *invent(struct rng *rng)
{
    static const char *const onsets[] = {"c", "ph", "p", "x", "m", "t", "l"};
    const char *word = "";
    for (int32_t left = 2 + rng_below(rng, 3); left > 0; left--) {
        const char *onset = onsets[rng_below(rng, COUNT_OF(onsets))];
        word = arena_printf(&test_arena, "%s%s%c", word, onset, "aeiou"[rng_below(rng, 5)]);
    }
    return word;
}

/* With `is_regular` false, each word has another's phones. */
static struct lexicon make_dictionary(int32_t words, bool is_regular)
{
    struct lexicon dictionary = {0};
    struct rng rng = {1};
    while (dictionary.words.count < words) {
        const char *word = invent(&rng);
        char *text = arena_strdup(&test_arena, say(is_regular ? word : invent(&rng)));
        int32_t phones[32];
        struct pronunciation entry = {.probability = 1};
        for (const char *phone; (phone = strsep(&text, " "));)
            phones[entry.length++] = symbols_add(&dictionary.phones, phone);
        lexicon_add(&dictionary, symbols_add(&dictionary.words, word), phones, &entry);
    }
    return dictionary;
}

static const char *phones_of(const struct lexicon *guesses, size_t entry)
{
    struct buffer text = {0};
    guess_write_phones(guesses, &guesses->pronunciations.items[entry], &text);
    return arena_adopt(&test_arena, text.data);
}

static void rules_are_learnt_from_entries(void **state)
{
    SCOPED(lexicon_free) struct lexicon dictionary = make_dictionary(1500, true);
    const char *words[100];
    struct rng rng = {2};
    for (size_t i = 0; i < COUNT_OF(words);) {
        words[i] = invent(&rng);
        i += symbols_find(&dictionary.words, words[i]) < 0;
    }
    SCOPED(lexicon_free) struct lexicon guesses = {0};
    g2p_guess(&dictionary, words, COUNT_OF(words), 1, &guesses);
    require(guesses.words.count > 90);
    for (int32_t i = 0; i < guesses.words.count; i++)
        assert_string_equal(phones_of(&guesses, (size_t)i), say(guesses.words.names[i]));
}

static void guesses_do_not_depend_on_the_other_words(void **state)
{
    SCOPED(lexicon_free) struct lexicon dictionary = make_dictionary(400, false);
    const char *words[] = {"Phocimale", "maxi", "tolupe", "cacecico", "zebra", "ta2"};
    SCOPED(lexicon_free) struct lexicon alone = {0};
    SCOPED(lexicon_free) struct lexicon together = {0};
    g2p_guess(&dictionary, words, 1, 5, &alone);
    g2p_guess(&dictionary, words, COUNT_OF(words), 5, &together);
    assert_int_equal(together.words.count, 4); /* z and 2 are not among its letters */
    assert_int_equal(alone.pronunciations.count, 5);
    for (size_t i = 0; i < alone.pronunciations.count; i++) {
        const struct pronunciation *entry = &alone.pronunciations.items[i];
        assert_string_equal(phones_of(&alone, i), phones_of(&together, i));
        assert_near(entry->probability, together.pronunciations.items[i].probability, 1e-6);
        require(i == 0 ? entry->probability == 1 : entry->probability <= entry[-1].probability);
    }
}

static void a_dictionary_is_judged_on_its_own_words(void **state)
{
    SCOPED(lexicon_free) struct lexicon regular = make_dictionary(300, true);
    SCOPED(lexicon_free) struct lexicon irregular = make_dictionary(300, false);
    SCOPED(lexicon_free) struct lexicon tiny = make_dictionary(10, true);
    require(g2p_try(&regular).is_reliable && g2p_try(&regular).phone_errors < 0.05);
    require(!g2p_try(&irregular).is_reliable && g2p_try(&irregular).phone_errors > 0.4);
    require(!g2p_try(&tiny).is_reliable);
    require(!g2p_try(&(struct lexicon){0}).is_reliable);
}

static void letters_serve_as_phones(void **state)
{
    SCOPED(lexicon_free) struct lexicon lexicon = {0};
    letter_phones_add(&lexicon, (const char *[]){"Ñandú", "x-ray", "b52", "한"}, 4);
    assert_int_equal(lexicon.words.count, 3);
    assert_string_equal(phones_of(&lexicon, 0), "ñ a n d ú");
    assert_string_equal(phones_of(&lexicon, 1), "x r a y");
    assert_int_equal(lexicon.pronunciations.items[2].length, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rules_are_learnt_from_entries),
                                       cmocka_unit_test(guesses_do_not_depend_on_the_other_words),
                                       cmocka_unit_test(a_dictionary_is_judged_on_its_own_words),
                                       cmocka_unit_test(letters_serve_as_phones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
