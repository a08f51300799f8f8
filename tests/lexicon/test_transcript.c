#include "lexicon/lexicon_file.h"
#include "lexicon/transcript.h"
#include "tests/support/testing.h"

static const struct optionals OPTIONALS = {
    3,
    (struct optional_symbol[]){{"silence", "sil", "<silence>", 0.5, false},
                               {"noise", "nsn", "<noise>", 0.1, false},
                               {"breath", "br", "<breath>", 0.1, false}},
    "spn"};

/* "text:entry|" for each token. */
static const char *tokens_of(const char *text)
{
    struct lexicon dictionary = {0};
    assert_ok(lexicon_read_file(
        &dictionary,
        (struct lexicon_source){write_text(scratch("lex"),
                                           "a x\nb x\nUS y\nus x\ndogs x\ndogs' y\n"
                                           "a.m. x\nl' x\neau x\nice-cream x\ndon't x\n"
                                           "caf\u00e9 x\n[laugh] y\n's x\n've x\n. x\n"),
                                "", NUMBERS_AUTO},
        &OPTIONALS, NULL, &test_error));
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
        {"l\u02bceau a's've don't've", "l\u02bc:l'|eau:eau|a:a|'s:'s|'ve:'ve|don't:don't|'ve:'ve|"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(tokens_of(cases[i][0]), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {

        cmocka_unit_test(words_keep_their_spelling_and_find_their_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
