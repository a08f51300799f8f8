#include "lexicon/reading/lines.h"

#include "base/files/markdown.h"
#include "base/symbols.h"
#include "base/text.h"
#include "lexicon/reading/column_order.h"
#include "lexicon/reading/columns.h"
#include "lexicon/reading/sheet.h"

#include <ctype.h>
#include <string.h>

typedef VECTOR(struct field) field_list;

/* "#1" and the like are phones in some alphabets. */
static bool starts_comment(const char *field)
{
    return field[0] == '#' &&
           (!field[1] || field[1] == '#' ||
            (isalpha((unsigned char)field[1]) && isalpha((unsigned char)field[2])));
}

static void cut_line(struct dictionary_lines *d, char *text, int32_t number, field_list *fields)
{
    struct dictionary_line line = {.number = number, .is_valid = true};
    fields->count = 0;
    /* Columns first, so that it is known which fields end at a tab. */
    for (char *column = strsep(&text, "\t"); column; column = strsep(&text, "\t")) {
        for (char *field = text_next_field(&column); field; field = text_next_field(&column))
            vector_push(fields, (struct field){field, false});
        if (fields->count > 0)
            fields->items[fields->count - 1].before_tab |= text != NULL;
    }
    if (fields->count == 0 || strncmp(fields->items[0].text, ";;;", 3) == 0)
        return;
    while (line.count < fields->count &&
           (line.count < 2 || !starts_comment(fields->items[line.count].text)))
        line.is_valid &= text_is_valid(fields->items[line.count++].text);
    fields->items[line.count - 1].before_tab = false;
    line.fields = arena_copy(&d->arena, fields->items, line.count, sizeof *line.fields);
    vector_push(&d->lines, line);
}

static bool may_be_comment(const struct dictionary_line *line)
{
    const char *word = line->fields[0].text;
    return *word == '#' || strncmp(word, ";;", 2) == 0 || strncmp(word, "//", 2) == 0;
}

/* The fields before the first tab; 0 if there is none. */
static size_t head_count(const struct dictionary_line *line)
{
    for (size_t i = 0; i < line->count; i++) {
        if (line->fields[i].before_tab)
            return i + 1;
    }
    return 0;
}

static size_t count_non_phones(const struct dictionary_line *line, size_t end,
                               const struct symbols *phones)
{
    size_t non_phones = 0;
    double value = 0;
    for (size_t i = 1; i < end; i++)
        non_phones += symbols_find(phones, line->fields[i].text) < 0 &&
                      !column_number(line->fields[i].text, &value);
    return non_phones;
}

/* "# P AW N D" is an entry, and "# by hand" is not. The other lines' phones tell them apart. */
static bool is_comment(const struct dictionary_line *line, const struct symbols *phones)
{
    const char *word = line->fields[0].text;
    size_t non_phones = count_non_phones(line, line->count, phones);
    bool is_bare = !word[strspn(word, "#;/")];
    return may_be_comment(line) && (is_bare ? line->count == 1 || non_phones > 0
                                            : non_phones == line->count - 1 && non_phones != 1);
}

static void drop_comments_and_phrases(struct dictionary_lines *d)
{
    SCOPED(symbols_free) struct symbols phones = {0};
    size_t tabbed = 0;
    size_t doubtful = 0;
    for (size_t i = 0; i < d->lines.count; i++) {
        tabbed += head_count(&d->lines.items[i]) == 1;
        doubtful += may_be_comment(&d->lines.items[i]) || head_count(&d->lines.items[i]) > 1;
    }
    bool has_columns = 2 * tabbed > d->lines.count;
    for (size_t i = 0; doubtful > 0 && i < d->lines.count; i++) {
        const struct dictionary_line *line = &d->lines.items[i];
        size_t first = has_columns ? MAX(head_count(line), 1U) : 1;
        for (size_t at = first; !may_be_comment(line) && at < line->count; at++)
            symbols_add(&phones, line->fields[at].text);
    }
    size_t kept = 0;
    for (size_t i = 0; i < d->lines.count; i++) {
        const struct dictionary_line *line = &d->lines.items[i];
        if (may_be_comment(line) && is_comment(line, &phones))
            continue;
        if (!has_columns || count_non_phones(line, head_count(line), &phones) == 0)
            d->lines.items[kept++] = *line;
        else if (d->phrases++ == 0)
            d->first_phrase = line->number;
    }
    d->lines.count = kept;
}

/* The fields of HTK's "[OUTPUT]", which has phones after it. */
static size_t output_symbol_count(const struct dictionary_line *line)
{
    for (size_t i = 1; i + 1 < line->count && *line->fields[1].text == '['; i++) {
        const char *text = line->fields[i].text;
        if (text[strlen(text) - 1] == ']')
            return i;
    }
    return 0;
}

static bool ends_in(const struct dictionary_line *line, const char *phone)
{
    return line->count > 2 && strcmp(line->fields[line->count - 1].text, phone) == 0;
}

/* In place. A backslash stands before a quote, or before a byte's three octal digits. */
static void unquote(char *word, bool is_htk)
{
    size_t length = strlen(word);
    bool is_quoted = is_htk && length > 2 && *word == '"' && word[length - 1] == '"';
    if (!is_htk && strncmp(word, "\\'", 2) != 0 && strncmp(word, "\\\"", 2) != 0)
        return;
    char *out = word;
    for (const char *at = word + is_quoted, *end = word + length - is_quoted; at < end; at++) {
        bool is_octal = *at == '\\' && end - at > 3 && strspn(at + 1, "01234567") >= 3 &&
                        (at[1] == '2' || at[1] == '3');
        at += *at == '\\' && at + 1 < end;
        *out++ = (char)(is_octal ? (at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0') : *at);
        at += is_octal ? 2 : 0;
    }
    *out = '\0';
}

static void undo_htk(struct dictionary_lines *d)
{
    size_t paused = 0;
    for (size_t i = 0; i < d->lines.count; i++) {
        paused += ends_in(&d->lines.items[i], "sp") || ends_in(&d->lines.items[i], "sil");
        d->is_htk |= output_symbol_count(&d->lines.items[i]) > 0;
    }
    bool has_pauses = 2 * paused > d->lines.count;
    d->is_htk |= has_pauses;
    for (size_t i = 0; i < d->lines.count; i++) {
        struct dictionary_line *line = &d->lines.items[i];
        size_t skipped = output_symbol_count(line);
        line->fields[skipped] = line->fields[0];
        line->fields += skipped;
        line->count -= skipped;
        line->count -= has_pauses && (ends_in(line, "sp") || ends_in(line, "sil"));
        unquote(line->fields[0].text, d->is_htk);
        line->is_valid &= text_is_valid(line->fields[0].text);
    }
}

void dictionary_lines_cut(struct buffer *text, struct dictionary_lines *lines)
{
    SCOPED_FREE field_list fields = {0};
    int32_t number = 0;
    if (text->size > 0) {
        markdown_drop_fences(text->data);
        text->size = strlen(text->data);
    }
    if (!column_order_apply(text, lines))
        sheet_unquote(text);
    char *cursor = text->data;
    for (char *line = NULL; (line = text_next_line(&cursor));)
        cut_line(lines, line, ++number, &fields);
    sheet_find_phones(lines);
    drop_comments_and_phrases(lines);
    sheet_drop_headings(lines);
    undo_htk(lines);
}

void dictionary_lines_free(struct dictionary_lines *lines)
{
    free(lines->lines.items);
    arena_free(&lines->arena);
}
