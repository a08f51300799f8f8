#include "lexicon/lexicon_file.h"
#include "tests/support/testing.h"

static const struct optionals OPTIONALS = {
    2, (struct optional_symbol[]){{.phone = "sil"}, {.phone = "nsn"}}, "spn"};

static const char *notes;

/* "word p=PROBABILITY phones|" for each entry, or the error. */
static const char *entries_at(struct lexicon_source source)
{
    struct lexicon lexicon = {0};
    struct lexicon_report report = {0};
    struct buffer out = {0};
    bool failed = lexicon_read_file(&lexicon, source, &OPTIONALS, &report, &test_error);
    for (size_t i = 0; i < lexicon.pronunciations.count; i++) {
        const struct pronunciation *entry = &lexicon.pronunciations.items[i];
        buffer_printf(&out, "%s p=%g", lexicon.words.names[entry->word], entry->probability);
        for (int32_t at = 0; at < entry->length; at++)
            buffer_printf(&out, " %s", lexicon.phones.names[lexicon_phones(&lexicon, entry)[at]]);
        buffer_add_text(&out, "|");
    }
    const char *copy = arena_strdup(&test_arena, failed ? test_error.message : buffer_text(&out));
    notes = arena_strdup(&test_arena, buffer_text(&report.notes));
    buffer_free(&out);
    lexicon_report_free(&report);
    lexicon_free(&lexicon);
    return copy;
}

static const char *entries_with(const char *text, const char *encoding, int32_t numbers)
{
    return entries_at((struct lexicon_source){write_text(scratch("lex"), text), encoding, numbers});
}

static const char *entries_of(const char *text)
{
    return entries_with(text, "", NUMBERS_AUTO);
}

static void common_dictionary_forms_are_read(void **state)
{
    static const char *const cases[][2] = {
        {";;; note\r\nA  AH\r\nA(2)\tEY # rare\r\n\r\n#HASH HH\r\n",
         "A p=1 AH|A p=1 EY|#HASH p=1 HH|"},
        {"# made by hand\n##\n;; old\n# x y\n;semi x\na x y #name\n",
         "# p=1 x y|;semi p=1 x|a p=1 x y|"},
        {"a 1 x\nb 0.5 y z\n", "a p=1 x|b p=0.5 y z|"},
        {"a 1 x\nb 1 y\n", "a p=1 x|b p=1 y|"},
        {"a 0,5 x\nb 0.0 y\nc 5e-1 z\n", "a p=0.5 x|b p=0.005 y|c p=0.5 z|"},
        {"a\t0.9\t0.1\t1.2\t0.8\tx\nb\ty\n", "a p=0.9 x|b p=1 y|"},
        {"a\t1\tx y\nb\ty x\nc\t1\t0\t1\t1\tx x\nd\t1 t\n",
         "a p=1 x y|b p=1 y x|c p=1 x x|d p=1 1 t|"},
        {"eux 2\nun 1 t\nla l a\n", "eux p=1 2|un p=1 1 t|la p=1 l a|"},
        {"a 1 2 3 4 5\nb 7\n", "a p=1 1 2 3 4 5|b p=1 7|"},
        {"\\'EM [] ax m sp\nA [A B] 0.5 ey sp\n\"O'\" ow sil\nSIL [] sil\n",
         "'EM p=1 ax m|A p=0.5 ey|O' p=1 ow|SIL p=1 sil|"},
        {"\"QUOTE k w\n[noise] [n]\n", "\"QUOTE p=1 k w|[noise] p=1 [n]|"},
        {"new\tn u\nyork\ty o\nnew york\tn u y o\n", "new p=1 n u|york p=1 y o|"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(entries_of(cases[i][0]), cases[i][1]);
    assert_contains(notes, "lex:3: an entry of several words is left out");
}

static void the_reading_of_columns_is_told_and_can_be_overridden(void **state)
{
    entries_of("la 0.5 l a\neux 2\n");
    assert_contains(notes, "lex:2: 'eux' is read as starting with a phone");
    assert_contains(notes, "phones alone on 1 lines, a probability and phones on 1");
    assert_string_equal(entries_with("y 1 t\n", "", 0), "y p=1 1 t|");
    assert_string_equal(entries_with("y 1 0 1 1 t\n", "", NUMBERS_WITH_PAUSES), "y p=1 t|");
    assert_contains(entries_with("y 1 t\nla l a\n", "", 1), "lex:2: 'la' lacks a number");
}

static void a_spreadsheets_file_is_read(void **state)
{
    static const char *const cases[] = {"la,l a\nal,a l\na,a\n",
                                        "la;1,0;l a\nal;1,0;a l\na;1,0;a\n",
                                        "\"la\"\t\"l a\"\n\"al\"\t\"a l\"\n\"a\"\t\"a\"\n"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(entries_of(cases[i]), "la p=1 l a|al p=1 a l|a p=1 a|");
    assert_string_equal(entries_of("la\tl a\tnoun\nal\ta l\t7\n"), "la p=1 l a|al p=1 a l|");
    assert_contains(notes, "the other columns are left out");
    assert_string_equal(entries_of("word,phones\nla,l a\nal,a l\n"), "la p=1 l a|al p=1 a l|");
    assert_contains(notes, "a title or header is left out");
    assert_contains(entries_of("la l a\tnoun\nal a l\tverb\n"),
                    "lex:1: 'la' is not in the first column alone");
    assert_contains(entries_of("la\t0.5\tl a\nal\tn/a\ta l\n"), "lex:2: 'al' has a column before");
}

static void columns_are_read_in_any_order_and_below_a_title(void **state)
{
    static const char *const cases[] = {"Phones,Word\nl a,la\na l,al\n",
                                        "l a\tla\na l\tal\n",
                                        "l a;la\na l;al\n",
                                        "Nouns;;\nid;word;IPA\n1;la;l a\n2;al;a l\n",
                                        "word\tpos\tpronunciation\nla\tN\tl a\nal\tV\ta l\n",

                                        "sep=;\nla;l a\nal;a l\n",
                                        "```text\nla l a\nal a l\n```\n"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(entries_of(cases[i]), "la p=1 l a|al p=1 a l|");
    assert_string_equal(entries_of("phones,probability,word\nl a,0.5,la\na l,1,al\n"),
                        "la p=0.5 l a|al p=1 a l|");
    assert_string_equal(entries_of("Nomen,\nWort,Lautschrift\nla,l a\nal,a l\naa,a a\n"),
                        "la p=1 l a|al p=1 a l|aa p=1 a a|");
    assert_string_equal(entries_of("al,a l\nword,phones\nla,l a\n"), "al p=1 a l|la p=1 l a|");
    assert_contains(entries_of("```\nphones,word\nl a,la\n,al\n```"), "lex:4: 'al' has no phones");
    assert_contains(entries_of("lala\nla\tl a\nal\ta l\n"), "lex:1: 'lala' has no phones");
}

static void phones_that_are_not_split_are_refused(void **state)
{
    assert_contains(entries_of("a ə\ncat kæt\ndog dɔɡ, dɑɡ\n"),
                    "lex:2: the pronunciation of 'cat' is not split into phones, like most here; "
                    "put spaces between the phones");
    assert_contains(entries_of("cat\t/kæt/\ndog\t/dɔɡ/, /dɑɡ/\n"), "'cat' is in slashes");
    assert_contains(entries_of("cat [k æ t]\ndog [d ɔ ɡ]\n"), "'cat' is in slashes or brackets");
    assert_string_equal(entries_of("one w_one\ntwo w_two\n"), "one p=1 w_one|two p=1 w_two|");
    assert_string_equal(entries_of("你 ni3\n好 hao3\n"), "你 p=1 ni3|好 p=1 hao3|");
}

static void a_line_that_does_not_decode_costs_its_entry(void **state)
{
    assert_string_equal(entries_of("a x\nd\xe9j\xe0 y\n"), "a p=1 x|");
    assert_contains(notes, "lex:2: not UTF-8, so its entry is left out; save the file as UTF-8");
    const char *russian = "\xc1 a\n\xc2 b\n\xc3 c\n\xc4 d\n";
    assert_contains(entries_of(russian), "lex:1: not UTF-8");
    assert_string_equal(entries_with(russian, "koi8-r", NUMBERS_AUTO),
                        "а p=1 a|б p=1 b|ц p=1 c|д p=1 d|");
}

static void every_bad_line_is_listed(void **state)
{
    const char *message = entries_of("a x\nb\nc 1.5 x\nd 0.5\ne x 0.5\n");
    assert_contains(message, "lex:2: 'b' has no phones; add some");
    assert_contains(message, "lex:3: 'c' has a probability");
    assert_contains(message, "lex:4: 'd' has no phones");
    assert_contains(message, "lex:5: 'e' has a number among its phones");
    assert_contains(entries_of("\n"), "has no entries");
    assert_contains(entries_of(arena_printf(&test_arena, "a x%01001d\n", 0)), "over 1,000 bytes");
}

static void a_dict_folder_gives_its_fullest_lexicon_and_its_silences(void **state)
{
    struct lexicon_source folder = {scratch("dict"), "", NUMBERS_AUTO};
    write_text(scratch("dict/optional_silence.txt"), "SIL\n");
    write_text(scratch("dict/silence_phones.txt"), "SIL\nGARBAGE LAU\n");
    assert_contains(entries_at(folder), "is a folder with no lexicon.txt");
    write_text(scratch("dict/lexicon.txt"), "!SIL SIL\n<UNK> GARBAGE\n[laugh] LAU\na x\n");
    write_text(scratch("dict/lexiconp.txt"),
               "!SIL 1 SIL\n<UNK> 1 GARBAGE\n[laugh] 1 LAU\na 0.5 x\n");
    assert_string_equal(entries_at(folder),
                        "!SIL p=1 sil|<UNK> p=1 spn|[laugh] p=1 nsn|a p=0.5 x|");
    write_text(scratch("dict/lexicon.txt"), "edited x\n");
    assert_string_equal(entries_at(folder), "edited p=1 x|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_dictionary_forms_are_read),
        cmocka_unit_test(the_reading_of_columns_is_told_and_can_be_overridden),
        cmocka_unit_test(a_spreadsheets_file_is_read),
        cmocka_unit_test(columns_are_read_in_any_order_and_below_a_title),
        cmocka_unit_test(phones_that_are_not_split_are_refused),
        cmocka_unit_test(a_line_that_does_not_decode_costs_its_entry),
        cmocka_unit_test(every_bad_line_is_listed),
        cmocka_unit_test(a_dict_folder_gives_its_fullest_lexicon_and_its_silences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
