#include "base/text.h"

#include <string.h>
#include <unicode/uchar.h>
#include <unicode/uloc.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

enum { ZERO_WIDTH_NON_JOINER = 0x200c, ZERO_WIDTH_JOINER = 0x200d };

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
    int32_t length = 0;
    U8_NEXT(text, length, -1, *code);
    if (*code >= 0)
        return (size_t)length;
    *code = 0xfffd;
    return 1;
}

static bool is_invalid_byte(int32_t code, size_t length)
{
    return code == 0xfffd && length == 1;
}

size_t text_valid_length(const char *text)
{
    size_t at = 0;
    for (size_t length = 0; text[at]; at += length) {
        int32_t code = 0;
        length = text_decode(text + at, &code);
        if (is_invalid_byte(code, length))
            break;
    }
    return at;
}

bool text_is_valid(const char *text)
{
    return !text[text_valid_length(text)];
}

int text_fit(const char *text, size_t bytes_max)
{
    size_t fit = 0;
    int32_t code = 0;
    for (size_t at = 0, length = 0; at <= bytes_max; at += length) {
        bool is_joined = code == ZERO_WIDTH_JOINER;
        length = text_decode(text + at, &code);
        if (code == 0)
            return (int)at;
        if (!is_joined && code != ZERO_WIDTH_JOINER && !(U_GET_GC_MASK(code) & U_GC_M_MASK))
            fit = at;
    }
    return (int)fit;
}

const char *text_skip_partial(const char *text)
{
    while (U8_IS_TRAIL(*text))
        text++;
    return text;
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
    return code < 0x80 ? code == ' ' || (code >= '\t' && code <= '\r') : u_isUWhiteSpace(code);
}

bool text_is_punctuation(int32_t code)
{
    return u_ispunct(code);
}

/* The joiners are part of the spelling in Persian and in Indic scripts. */
static bool is_joiner(int32_t code)
{
    return code == ZERO_WIDTH_NON_JOINER || code == ZERO_WIDTH_JOINER;
}

bool text_is_invisible(int32_t code)
{
    return !is_joiner(code) && U_GET_GC_MASK(code) & (U_GC_CC_MASK | U_GC_CF_MASK);
}

bool text_is_ignorable(int32_t code)
{
    return u_hasBinaryProperty(code, UCHAR_DEFAULT_IGNORABLE_CODE_POINT);
}

static int32_t unify(int32_t code)
{
    if (code == 0x2018 || code == 0x2019 || code == 0x2bc || code == 0xb4)
        return '\'';
    return code == 0x2010 || code == 0x2011 ? '-' : code;
}

/* Text in ICU's UTF-16. Each step writes to `spare`, which then changes places with `units`. */
struct wide_text {
    UChar *block, *units, *spare;
    int32_t length, capacity;
    UErrorCode status;
};

static struct wide_text wide_new(size_t bytes)
{
    /* Folding and decomposing make at most 6 units of one byte. */
    size_t capacity = 6 * bytes + 1;
    UChar *block = mem_resize(NULL, 2 * capacity, sizeof *block);
    return (struct wide_text){
        block, block, block + capacity, 0, (int32_t)MIN(capacity, INT32_MAX), U_ZERO_ERROR};
}

static void wide_advance(struct wide_text *w, int32_t length)
{
    UChar *written = w->spare;
    w->spare = w->units;
    w->units = written;
    w->length = U_SUCCESS(w->status) ? length : 0;
}

static void wide_normalize(struct wide_text *w, const UNormalizer2 *form)
{
    wide_advance(w, unorm2_normalize(form, w->units, w->length, w->spare, w->capacity, &w->status));
}

/* Moves the text to the empty `out`. */
static const char *wide_finish(struct wide_text *w, struct buffer *out)
{
    int32_t bytes = 0;
    int32_t room = 3 * w->length + 1;
    u_strToUTF8(buffer_extend(out, (size_t)room), room, &bytes, w->units, w->length, &w->status);
    out->size = (size_t)bytes;
    out->data[out->size] = '\0';
    free(w->block);
    return out->data;
}

const char *text_key(const char *text, size_t length, enum text_case mode, struct buffer *key)
{
    buffer_clear(key);
    buffer_add(key, text, length);
    size_t ascii = 0;
    while (ascii < length && (unsigned char)text[ascii] < 0x80)
        ascii++;
    if ((ascii == length && mode != FOLD_TURKIC_CASE) || !text_is_valid(key->data)) {
        for (size_t i = 0; mode != KEEP_CASE && i < length; i++) {
            if (key->data[i] >= 'A' && key->data[i] <= 'Z')
                key->data[i] += 'a' - 'A';
        }
        return key->data;
    }
    struct wide_text w = wide_new(length);
    for (const char *at = key->data; *at;) {
        int32_t code = 0;
        at += text_decode(at, &code);
        if (!text_is_ignorable(code) || (mode == KEEP_CASE && is_joiner(code)))
            U16_APPEND_UNSAFE(w.units, w.length, unify(code));
    }
    const UNormalizer2 *nfc = unorm2_getNFCInstance(&w.status);
    wide_normalize(&w, nfc);
    if (mode != KEEP_CASE) {
        uint32_t options = mode == FOLD_CASE ? U_FOLD_CASE_DEFAULT : U_FOLD_CASE_EXCLUDE_SPECIAL_I;
        wide_advance(&w, u_strFoldCase(w.spare, w.capacity, w.units, w.length, options, &w.status));
        wide_normalize(&w, nfc);
    }
    buffer_clear(key);
    return wide_finish(&w, key);
}

const char *text_decompose(const char *text, struct buffer *out)
{
    struct wide_text w = wide_new(strlen(text));
    u_strFromUTF8WithSub(w.units, w.capacity, &w.length, text, -1, 0xfffd, NULL, &w.status);
    wide_normalize(&w, unorm2_getNFKDInstance(&w.status));
    buffer_clear(out);
    return wide_finish(&w, out);
}

bool text_language_is_known(const char *language)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    size_t length = strspn(language, letters);
    /* ICU lists all the codes of two letters, and only some of three. */
    return length == strcspn(language, "-_") && text_is_valid(language) &&
           (length == 3 || (length == 2 && *uloc_getISO3Language(language)));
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
