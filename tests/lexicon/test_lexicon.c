#include "lexicon/transcript.h"
#include "tests/support/testing.h"

static const struct optionals OPTIONALS = {
    3,
    (struct optional_symbol[]){{"silence", "sil", "<silence>", 0.5, false},
                               {"noise", "nsn", "<noise>", 0.1, false},
                               {"breath", "br", "<breath>", 0.1, false}},
    "spn"};

/* "word p=PROBABILITY phones|" for each entry, or the error. */
static const char *entries_of(const char *text)
{
    struct lexicon lexicon = {0};
    struct buffer out = {0};
    if (lexicon_read_file(&lexicon, write_text(scratch("lex"), text), &OPTIONALS, &test_error))
        buffer_add_text(&out, test_error.message);
    for (size_t i = 0; i < lexicon.pronunciations.count && (i > 0 || !out.size); i++) {
        const struct pronunciation *entry = &lexicon.pronunciations.items[i];
        buffer_printf(&out, "%s p=%g", lexicon.words.names[entry->word], entry->probability);
        for (int32_t at = 0; at < entry->length; at++)
            buffer_printf(&out, " %s",
                          lexicon.phones.names[lexicon.spelled.items[entry->first + at]]);
        buffer_add_text(&out, "|");
    }
    const char *copy = arena_strdup(&test_arena, buffer_text(&out));
    buffer_free(&out);
    lexicon_free(&lexicon);
    return copy;
}

static void common_dictionary_forms_are_read(void **state)
{
    assert_string_equal(entries_of(";;; note\r\nA  AH\r\nA(2)\tEY # rare\r\n\r\n#HASH HH\r\n"),
                        "A p=1 AH|A p=1 EY|#HASH p=1 HH|");
    assert_string_equal(entries_of("a 1 x\nb 0.5 y z\n"), "a p=1 x|b p=0.5 y z|");
    assert_string_equal(entries_of("a\t0.9\t0.1\t1.2\t0.8\tx\nb\ty\n"), "a p=0.9 x|b p=1 y|");
    assert_string_equal(entries_of("eux 2\nun 1 t\nla l a\n"), "eux p=1 2|un p=1 1 t|la p=1 l a|");
}

static void every_bad_line_is_listed(void **state)
{
    const char *message = entries_of("a x\nb\nc 1.5 x\nd\xe9 x\ne x 0.5\n");
    assert_contains(message, "lex:2: 'b' has no phones; add some");
    assert_contains(message, "lex:3: 'c' has a probability");
    assert_contains(message, "lex:4: 'd%E9' is not UTF-8");
    assert_contains(message, "lex:5: 'e' has a number among its phones");
    assert_contains(entries_of("\n"), "has no entries");
}

/* "text:entry|" for each token. */
static const char *tokens_of(const char *text)
{
    struct lexicon dictionary = {0};
    assert_ok(
        lexicon_read_file(&dictionary,
                          write_text(scratch("lex"), "a x\nb x\nUS y\nus x\ndogs x\ndogs' y\n"
                                                     "a.m. x\nl' x\neau x\nice-cream x\ndon't x\n"
                                                     "caf\u00e9 x\n[laugh] y\n. x\n"),
                          &OPTIONALS, &test_error));
    struct vocabulary *vocabulary = vocabulary_new(&dictionary, &OPTIONALS);
    struct transcript transcript = transcript_parse(text, vocabulary, &test_arena);
    const char *out = "";
    for (int32_t i = 0; i < transcript.count; i++) {
        int32_t word = transcript.tokens[i].word;
        out = arena_printf(&test_arena, "%s%s:%s|", out, transcript.tokens[i].text,
                           word == WORD_UNKNOWN ? "?"
                           : word == WORD_FIRST_SYMBOL + SYMBOL_NOISE
                               ? "!"
                               : vocabulary_lexicon(vocabulary)->words.names[word]);
    }
    vocabulary_free(vocabulary);
    lexicon_free(&dictionary);
    return out;
}

static void words_keep_their_spelling_and_find_their_entry(void **state)
{
    static const char *const cases[][2] = {
        {"\"A,b.\" ... (a)\n", "A:a|b:b|a:a|"},
        {"US us Us", "US:US|us:us|Us:us (any case)|"},
        {"dogs', dogs. A.M.,", "dogs':dogs'|dogs:dogs|A.M.:a.m.|"},
        {"Don\u2019t CAFE\u0301\u00a0a\u200b", "Don\u2019t:don't|CAFE\u0301:caf\u00e9|a:a|"},
        {"ice-cream a-zz yy-zz l'eau", "ice-cream:ice-cream|a:a|zz:?|yy-zz:?|l':l'|eau:eau|"},
        {"3.5, # it's - a\u2014b", "3.5:?|#:?|it's:?|a:a|b:b|"},
        {"a[door  slams], [laugh] <unk> [b", "a:a|[door slams]:!|[laugh]:[laugh]|<unk>:?|b:b|"},
        {"[Breath] <br>", "[Breath]:transcribed breath|<br>:transcribed breath|"},
        {" ?! ", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(tokens_of(cases[i][0]), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_dictionary_forms_are_read),
        cmocka_unit_test(every_bad_line_is_listed),
        cmocka_unit_test(words_keep_their_spelling_and_find_their_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
