#include "lexicon/numbers/spelt_out.h"
#include "tests/support/testing.h"

/* Each word, and after a numeral its readings in braces. A ? follows a word that the dictionary
 * lacks. */
static const char *spell_out(const char *language, const char *words, const char *text)
{
    struct optional_symbol symbols[] = {{"silence", "sil", "", 0.5, false},
                                        {"noise", "nsn", "<noise>", 0.1, false}};
    struct optionals optionals = {2, symbols, "spn"};
    SCOPED(lexicon_free) struct lexicon dictionary = {.first_speech_phone = PHONES_BUILT_IN};
    static const char *const phones[] = {"sil", "nsn", "spn", "a"};
    for (size_t i = 0; i < COUNT_OF(phones); i++)
        symbols_add(&dictionary.phones, phones[i]);
    char *rest = arena_strdup(&test_arena, words);
    for (const char *word; (word = strsep(&rest, " "));)
        lexicon_add_one_phone_word(&dictionary, word, "a");
    struct vocabulary *vocabulary = vocabulary_new(&dictionary, &optionals, language);
    SCOPED(numbers_free) struct numbers numbers = {.vocabulary = vocabulary, .language = language};
    struct transcript t = transcript_parse(text, vocabulary, &test_arena);
    numbers_spell_out(&numbers, &t, &test_arena);
    vocabulary_free(vocabulary);

    struct buffer out = {0};
    for (int32_t i = 0, next = 0; i < t.count; i++) {
        buffer_printf(&out, " %s%s", t.tokens[i].text, t.tokens[i].word == WORD_UNKNOWN ? "?" : "");
        for (; next < t.alternative_count && t.alternatives[next].first == i; next++) {
            const struct alternative *a = &t.alternatives[next];
            for (int32_t at = a->first_token; at < a->end_token; at++)
                buffer_printf(&out, "%s%s%s", at == a->first_token ? "{" : " ", t.tokens[at].text,
                              t.tokens[at].word == WORD_UNKNOWN ? "?" : "");
            buffer_add_text(&out, "}");
        }
    }
    return arena_adopt(&test_arena, out.data) + 1;
}

static void readings_are_made_of_the_dictionarys_words(void **state)
{
    assert_string_equal(spell_out("en", "in nineteen sixty seven", "In 1967."),
                        "In 1967{nineteen sixty seven}");
    assert_string_equal(spell_out("en", "minus five percent", "(-5%), 5"),
                        "-5%{minus five percent} 5{five}");
    assert_string_equal(spell_out("en", "five million dollars", "$5 million"),
                        "$5{five dollars}{five} million{million dollars}{million}");
    assert_string_equal(spell_out("de", "neunzehn hundert siebenundsechzig", "1967"),
                        "1967{neunzehn hundert siebenundsechzig}");
    assert_string_equal(spell_out("en", "r d and plus", "R&D + r"), "R &{and} D +{plus} r");
    assert_string_equal(spell_out("zh", "二十 五 年", "25年"), "25{二十 五} 年");
}

static void lacking_words_are_left_to_be_guessed(void **state)
{
    assert_string_equal(spell_out("de", "haus", "167"),
                        "167{einhundertsiebenundsechzig?}{eins? sechs? sieben?}");
}

static void with_no_language_the_dictionary_must_show_english(void **state)
{
    assert_string_equal(spell_out("", "three seven twelve", "12"), "12{twelve}");
    assert_string_equal(spell_out("", "zwölf twelve", "12"), "12?");
    assert_string_equal(spell_out("haw", "three seven twelve", "12"), "12?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_are_made_of_the_dictionarys_words),
        cmocka_unit_test(lacking_words_are_left_to_be_guessed),
        cmocka_unit_test(with_no_language_the_dictionary_must_show_english)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
