#include "base/files/text_file.h"
#include "tests/support/testing.h"

static const char *read_as_text(const char *bytes, size_t count, const char *encoding)
{
    struct buffer text = {0};
    int status =
        text_read_file(write_bytes(scratch("t"), bytes, count), encoding, 100, &text, &test_error);
    const char *copy = status ? test_error.message : arena_strdup(&test_arena, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

#define READ_AS(encoding, literal) read_as_text(literal, sizeof(literal) - 1, encoding)
#define READ(literal) READ_AS("", literal)

static void encodings_and_line_ends_give_the_same_text(void **state)
{
    assert_string_equal(READ("\xef\xbb\xbfz\xc3\xa9\r\nx\ry\n"), "z\xc3\xa9\nx\ny\n");
    assert_string_equal(READ("\xff\xfez\0\xe9\0\r\0\n\0"), "z\xc3\xa9\n");
    assert_string_equal(READ("\xfe\xff\0z\0\xe9"), "z\xc3\xa9");
    assert_string_equal(READ_AS("utf-16le", "z\0y\0"), "zy");
    assert_string_equal(READ(""), "");
    assert_string_equal(READ("\xff\xfe\0\0z\0\0\0"), "z");
    assert_string_equal(READ("a\r\r\n\xef\xbb\xbfz\u2028y\x1a"), "a\nz\ny");
    assert_string_equal(READ_AS("koi8-r", "\xc4\xc1\n"), "да\n");
    assert_string_equal(READ_AS("UTF16", "\xff\xfez\0"), "z");
    assert_contains(READ("one\ntwo\0three"), ":2: a NUL byte");
}

static void the_named_encoding_is_obeyed_and_none_is_guessed(void **state)
{
    /* These bytes are valid UTF-8 too. */
    assert_string_equal(READ_AS("gbk", "\xd0\xa1\xd1\xa7"), "小学");
    assert_contains(READ("z\0y\0"), ":1: a NUL byte");
    assert_contains(READ_AS("latin1", "\xff\xfez\0"), ":1: not latin1, for it has the byte-order");
    require(text_encoding_is_known("cp1251") && !text_encoding_is_known("klingon"));
}

static void a_line_that_does_not_decode_spares_the_others(void **state)
{
    assert_string_equal(READ_AS("gbk", "a\xd0\n\xd0\xa1\n\xd0"), "a\xff\n小\n\xff");
    assert_string_equal(READ("\xff\xfe\0\xd8\n\0z\0"), "\xff\nz");
    SCOPED(buffer_free) struct buffer text = {0};
    const char *path = write_text(scratch("t"), "a\r\nb\xe9");
    require(text_read_valid_file(path, "ascii", 100, &text, &test_error) != 0);
    assert_contains(test_error.message, ":2: not ascii; save the file as UTF-8");
}

static void shortened_text_ends_at_a_whole_character(void **state)
{
    assert_int_equal(text_fit("abc", 3), 3);
    assert_int_equal(text_fit("aéb", 2), 1);
    assert_int_equal(text_fit("วผ้า", 8), strlen("ว"));
    assert_int_equal(text_fit("วผ้า", 9), strlen("วผ้"));
}

static const char *key_of(const char *text, enum text_case mode)
{
    struct buffer key = {0};
    text_key(text, strlen(text), mode, &key);
    const char *copy = arena_strdup(&test_arena, buffer_text(&key));
    buffer_free(&key);
    return copy;
}

static void spellings_of_one_word_share_a_key(void **state)
{
    assert_string_equal(key_of("CAFE\u0301", FOLD_CASE), "caf\u00e9");
    assert_string_equal(key_of("Don\u2019t", KEEP_CASE), "Don't");
    assert_string_equal(key_of("Ice\u00adCream", FOLD_CASE), "icecream");
    assert_string_equal(key_of("ABC", FOLD_CASE), "abc");
}

static void fields_split_at_any_space(void **state)
{
    char line[] = " a\u00a0b\t\u3000c ";
    char *cursor = line;
    assert_string_equal(text_next_field(&cursor), "a");
    assert_string_equal(text_next_field(&cursor), "b");
    assert_string_equal(text_next_field(&cursor), "c");
    assert_null(text_next_field(&cursor));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodings_and_line_ends_give_the_same_text),
        cmocka_unit_test(the_named_encoding_is_obeyed_and_none_is_guessed),
        cmocka_unit_test(a_line_that_does_not_decode_spares_the_others),
        cmocka_unit_test(shortened_text_ends_at_a_whole_character),
        cmocka_unit_test(spellings_of_one_word_share_a_key),
        cmocka_unit_test(fields_split_at_any_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
