#include "lexicon/lexicon_file.h"
#include "lexicon/transcript.h"
#include "tests/support/testing.h"

static const struct optionals OPTIONALS = {
    3,
    (struct optional_symbol[]){{"silence", "sil", "<silence>", 0.5, false},
                               {"noise", "nsn", "<noise>", 0.1, false},
                               {"breath", "br", "<breath>", 0.1, false}},
    "spn"};

static const char *describe(struct vocabulary *vocabulary, const struct token *token)
{
    return arena_printf(&test_arena, "%s:%s|", token->text,
                        token->word == WORD_UNKNOWN ? "?"
                        : token->word == WORD_FIRST_SYMBOL + SYMBOL_NOISE
                            ? "!"
                            : vocabulary_lexicon(vocabulary)->words.names[token->word]);
}

/* "text:entry|" for each word, and then " FIRST-END" and the same for each alternative. */
static const char *tokens_with(const char *entries, const char *language, const char *text)
{
    struct lexicon dictionary = {0};
    struct lexicon_source source = {write_text(scratch("lex"), entries), "", NUMBERS_AUTO};
    assert_ok(lexicon_read_file(&dictionary, source, &OPTIONALS, NULL, &test_error));
    struct vocabulary *vocabulary = vocabulary_new(&dictionary, &OPTIONALS, language);
    struct transcript transcript = transcript_parse(text, vocabulary, &test_arena);
    const char *out = "";
    for (int32_t i = 0; i < transcript_size(&transcript); i++) {
        const struct alternative *a = transcript_alternative_of(&transcript, i);
        if (a && a->first_token == i)
            out = arena_printf(&test_arena, "%s %d-%d ", out, a->first, a->end);
        out = arena_printf(&test_arena, "%s%s", out, describe(vocabulary, &transcript.tokens[i]));
    }
    vocabulary_free(vocabulary);
    lexicon_free(&dictionary);
    return out;
}

static const char *tokens_of(const char *text)
{
    return tokens_with("a x\nb x\nUS y\nus x\ndogs x\ndogs' y\na.m. x\nl' x\neau x\nice-cream x\n"
                       "don't x\ncaf\u00e9 x\n[laugh] y\n's x\n've x\n. x\n",
                       "", text);
}

/* Each case is a lexicon, a text and its tokens. */
static void expect_tokens(const char *const (*cases)[3], size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_string_equal(tokens_with(cases[i][0], "", cases[i][1]), cases[i][2]);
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
        {"a (0.3) b(1.5), (.) a(.25)b", "a:a|b:b|a:a|b:b|"},
        {"(1984) (3.141) (2.5 a)", "1984:?|3.141:?|2.5:?|a:a|"},
        {"(A&b) a&&b a&", "A:a|&:?|b:b|a:a|b:b|a:a|"},
        {"\033[1;32ma\033[0m b", "a:a|b:b|"},
        {"l\u02bceau a's've don't've", "l\u02bc:l'|eau:eau|a:a|'s:'s|'ve:'ve|don't:don't|'ve:'ve|"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(tokens_of(cases[i][0]), cases[i][1]);
}

static void an_open_bracket_takes_no_words(void **state)
{
    assert_string_equal(tokens_of("[a b\nb [x] a"), "a:a|b:b|b:b|[x]:!|a:a|");
    assert_string_equal(tokens_of("[a b\nb a] a"), "a:a|b:b|b:b|a:a|a:a|");
    assert_string_equal(tokens_of("<a <x> b"), "a:a|<x>:!|b:b|");
    assert_string_equal(tokens_of("[door\nslams] [x [y] z]"), "[door slams]:!|[x [y] z]:!|");
}

static void a_word_is_joined_across_the_end_of_a_line(void **state)
{
    const char *words = "script x\ntranscript x\nin x\nto x\ninto x\n";
    assert_string_equal(tokens_with(words, "", "(Tran- \r\n script), tran\u2010\nscript"),
                        "Transcript:transcript|transcript:transcript|");
    assert_string_equal(tokens_with(words, "", "in-\nto tr-\nscript"),
                        "in:in|to:to|tr:?|script:script|");
    assert_string_equal(tokens_with(words, "", "tran- script tran--\nscript -\nin-\n"),
                        "tran:?|script:script|tran:?|script:script|in:in|");
}

static void case_follows_the_language(void **state)
{
    const char *turkish = "ışık x\niçin x\nkız x\nkir y\nkır x\n";
    assert_string_equal(tokens_with(turkish, "", "Işık İçin KIZ KIR KİR Için"),
                        "Işık:ışık|İçin:için|KIZ:kız|KIR:kır|KİR:kir|Için:için|");
    assert_string_equal(tokens_with("kir y\n", "tr-TR", "KIR KİR"), "KIR:?|KİR:kir|");
    assert_string_equal(tokens_with("KIR y\n", "aze", "kır kir"), "kır:KIR|kir:?|");
    assert_string_equal(tokens_with(turkish, "en", "KIR İçin"), "KIR:kir|İçin:için|");
    assert_string_equal(tokens_with("οδός x\nstraße y\n", "", "ΟΔΟΣ STRASSE"),
                        "ΟΔΟΣ:οδός|STRASSE:straße|");
}

static void optional_marks_hide_no_word_and_may_tell_words_apart(void **state)
{
    static const char *const cases[][3] = {
        {"замок x\nеще x\nмои x\n", "За\u0301мок ещё мой", "За\u0301мок:замок|ещё:еще|мой:?|"},
        {"за\u0301мок x\nзамо\u0301к y\nму\u0301ка x\n", "Замо\u0301к замок мука\u0301 мука",
         "Замо\u0301к:замо\u0301к|замок:замок (any case)|мука\u0301:?|мука:му\u0301ка|"},
        {"كتب x\nكتاب x\nשלום x\n", "كَتَبَ كتـــاب שָׁלוֹם", "كَتَبَ:كتب|كتـــاب:كتاب|שָׁלוֹם:שלום|"},
        {"كَتَبَ x\nكُتُب y\n", "كُتب", "كُتب:كُتُب|"},
        {"cafe x\nschon x\n", "café schön", "café:cafe|schön:?|"},
        {"hablo x\npapá y\n", "habló papa", "habló:?|papa:?|"},
        {"a x\nb x\nabb y\n", "a\u200bb a\u200bb\u00adb \u200d \u2066Ａ\ufe0f",
         "a:a|b:b|abb:abb|Ａ\ufe0f:a|"},
        {"ab x\na\u200cb y\nc\u200cd x\n", "ab a\u200cb cd",
         "ab:ab|a\u200cb:a\u200cb|cd:c\u200cd|"},
    };
    expect_tokens(cases, COUNT_OF(cases));
}

static void what_the_lexicon_uses_as_a_letter_is_a_letter(void **state)
{
    static const char *const cases[][3] = {
        {"t'o x y\nto y\no x\nse:l x\n!ui x\nmi y\n", "’o t'o, to' se:l !mi mi: (mi). !",
         "’o:?|t'o:t'o|to':?|se:l:se:l|!mi:?|mi::?|mi:mi|"},
        {"'ai ʔ a i\nao a o\n", "'ao", "'ao:?|"},
        {"we w i\nwe'll w i l\nwell w e l\n!SIL sil\nyes! j\n", "'well' we!", "well:well|we:we|"},
    };
    expect_tokens(cases, COUNT_OF(cases));
}

static void text_without_spaces_is_split_by_the_lexicon(void **state)
{
    static const char *const cases[][3] = {
        {"冰箱 b x\n冰 b\n箱 x\n上面 s\n", "冰箱上面。", "冰箱:冰箱|上面:上面|"},
        {"研究 y j\n研究生 y j s\n生命 s m\n命 m\n", "研究生命",
         "研究:研究|生命:生命| 0-2 研究生:研究生|命:命|"},
        {"今日 k o\n今 i m a\n日 h i\nは w a\n", "「は今日は」",
         "は:は|今日:今日|は:は| 1-2 今:今|日:日|"},
        {"我 w\n的 d\nT恤 t\nphone f\n年 n\n", "我的t恤Phone鑫淼的e-mail,1967年",
         "我:我|的:的|t恤:T恤|Phone:phone|鑫淼:?|的:的|e-mail:?|1967:?|年:年|"},
        {"ผ้า p\nวาง w\nตู้เย็น t\nว x\nม m\n", "ผ้าวางตู้เย็นแมวา", "ผ้า:ผ้า|วาง:วาง|ตู้เย็น:ตู้เย็น|แมวา:?|"},
        {"コーヒー k\nを o\nキ k\n", "ｺｰﾋｰをキャ", "ｺｰﾋｰ:コーヒー|を:を|キャ:?|"},
    };
    expect_tokens(cases, COUNT_OF(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_keep_their_spelling_and_find_their_entry),
        cmocka_unit_test(an_open_bracket_takes_no_words),
        cmocka_unit_test(a_word_is_joined_across_the_end_of_a_line),
        cmocka_unit_test(case_follows_the_language),
        cmocka_unit_test(optional_marks_hide_no_word_and_may_tell_words_apart),
        cmocka_unit_test(what_the_lexicon_uses_as_a_letter_is_a_letter),
        cmocka_unit_test(text_without_spaces_is_split_by_the_lexicon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
