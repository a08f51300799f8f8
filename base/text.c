#include "base/text.h"

#include <string.h>
#include <utf8proc.h>

char *text_next_line(char **cursor)
{
    char *line = *cursor;
    if (*line == '\0')
        return NULL;
    char *end = strchrnul(line, '\n');
    *cursor = *end ? end + 1 : end;
    *end = '\0';
    return line;
}

char *text_next_field(char **cursor)
{
    char *field = NULL;
    while (**cursor) {
        char *at = *cursor;
        int32_t code = 0;
        *cursor += text_decode(at, &code);
        if (!text_is_space(code)) {
            field = field ? field : at;
        } else if (field) {
            *at = '\0';
            break;
        }
    }
    return field;
}

size_t text_decode(const char *text, int32_t *code)
{
    *code = (unsigned char)*text;
    if (*code < 0x80)
        return 1;
    utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), code);
    if (length > 0)
        return (size_t)length;
    *code = 0xfffd;
    return 1;
}

static bool is_invalid_byte(int32_t code, size_t length)
{
    return code == 0xfffd && length == 1;
}

bool text_is_valid(const char *text)
{
    while (*text) {
        int32_t code = 0;
        size_t length = text_decode(text, &code);
        if (is_invalid_byte(code, length))
            return false;
        text += length;
    }
    return true;
}

void text_add_repaired(struct buffer *out, const char *text)
{
    while (*text) {
        int32_t code = 0;
        size_t length = text_decode(text, &code);
        if (is_invalid_byte(code, length))
            buffer_printf(out, "%%%02X", (unsigned char)*text);
        else
            buffer_add(out, text, length);
        text += length;
    }
}

bool text_is_space(int32_t code)
{
    if (code < 0x80)
        return code == ' ' || (code >= '\t' && code <= '\r');
    utf8proc_category_t category = utf8proc_category(code);
    return code == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

bool text_is_punctuation(int32_t code)
{
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

bool text_is_invisible(int32_t code)
{
    /* The joiners are part of the spelling in Persian and in Indic scripts. */
    if (code == 0x200c || code == 0x200d)
        return false;
    utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF;
}

static utf8proc_int32_t unify(utf8proc_int32_t code, void *unused)
{
    (void)unused;
    if (code == 0x2018 || code == 0x2019 || code == 0x2bc || code == 0xb4)
        return '\'';
    return code == 0x2010 || code == 0x2011 ? '-' : code;
}

const char *text_key(const char *text, size_t length, enum text_case mode, struct buffer *key)
{
    buffer_clear(key);
    size_t ascii = 0;
    while (ascii < length && (unsigned char)text[ascii] < 0x80)
        ascii++;
    utf8proc_uint8_t *mapped = NULL;
    utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_IGNORE |
                                (mode == FOLD_CASE ? UTF8PROC_CASEFOLD : 0);
    if (ascii < length &&
        utf8proc_map_custom((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &mapped,
                            options, unify, NULL) >= 0) {
        buffer_add_text(key, (const char *)mapped);
        free(mapped);
        return key->data;
    }
    buffer_add(key, text, length);
    for (size_t i = 0; mode == FOLD_CASE && i < length; i++) {
        if (key->data[i] >= 'A' && key->data[i] <= 'Z')
            key->data[i] += 'a' - 'A';
    }
    return key->data;
}

size_t text_distance(const char *a, const char *b)
{
    size_t width = strlen(b);
    SCOPED_FREE size_t *row = mem_alloc(width + 1, sizeof *row);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}
