#include "lexicon/reading/sheet.h"

#include "base/files/cells.h"
#include "base/text.h"
#include "lexicon/reading/columns.h"

#include <ctype.h>
#include <string.h>

#define SEPARATORS ",;\t"

enum { SEARCHED_COLUMNS_MAX = 8, HEADINGS_MAX = 3 };

/* The separator that ends the line's first cell, if the line is not plain already; otherwise 0. */
static char separator_of(const char *line, size_t length)
{
    const char *quote = *line == '"' ? memchr(line + 1, '"', length - 1) : NULL;
    if (quote)
        return (char)(strchr(SEPARATORS, quote[1]) ? quote[1] : 0);
    size_t word = strcspn(line, SEPARATORS " \n");
    return (char)(word > 0 && !memchr(line, '\t', length) ? line[word] : 0);
}

void sheet_unquote(struct buffer *text)
{
    /* Excel's "sep=;" */
    if (text->size > 5 && strncmp(text->data, "sep=", 4) == 0 && text->data[5] == '\n')
        memset(text->data, ' ', 5);
    size_t votes[sizeof SEPARATORS] = {0};
    size_t lines = 0;
    for (size_t at = 0, length = 0; at < text->size; at += length + 1) {
        length = strcspn(text->data + at, "\n");
        lines += length > 0;
        votes[strchrnul(SEPARATORS, separator_of(text->data + at, length)) - SEPARATORS]++;
    }
    size_t chosen = 0;
    while (SEPARATORS[chosen] && 2 * votes[chosen] <= lines)
        chosen++;
    if (!SEPARATORS[chosen])
        return;
    SCOPED(buffer_free) struct buffer quoted = *text;
    *text = (struct buffer){0};
    SCOPED(cells_free) struct cells cells = {0};
    char *cursor = quoted.data;
    for (const char *line = NULL; (line = text_next_line(&cursor)); buffer_add_text(text, "\n")) {
        cells_split_leniently(&cells, line, SEPARATORS[chosen]);
        for (size_t i = 0; i < cells.all.count; i++) {
            buffer_add_text(text, cells.all.items[i]);
            buffer_add_text(text, "\t");
        }
    }
}

/* The field after the column that starts at `first`. */
static size_t column_end(const struct dictionary_line *line, size_t first)
{
    while (first + 1 < line->count && !line->fields[first].before_tab)
        first++;
    return first + 1;
}

void sheet_find_phones(struct dictionary_lines *lines)
{
    /* For each column, the lines whose first run of phones is in it and has a column beside it. */
    size_t runs[SEARCHED_COLUMNS_MAX] = {0};
    size_t followed[SEARCHED_COLUMNS_MAX] = {0};
    double value = 0;
    for (size_t i = 0; i < lines->lines.count; i++) {
        const struct dictionary_line *line = &lines->lines.items[i];
        for (size_t first = 0, column = 0; first < line->count && column < SEARCHED_COLUMNS_MAX;
             column++) {
            size_t end = column_end(line, first);
            if (end > first + 1 && end - first < line->count &&
                !column_number(line->fields[end - 1].text, &value)) {
                runs[column]++;
                followed[column] += end < line->count;
                break;
            }
            first = end;
        }
    }
    lines->phones_column = -1;
    for (int32_t column = 0; column < SEARCHED_COLUMNS_MAX; column++)
        lines->phones_column =
            2 * runs[column] > lines->lines.count ? column : lines->phones_column;
    /* A stray tab among the phones is no column. */
    if (lines->phones_column <= 0 || 2 * followed[lines->phones_column] <= lines->lines.count)
        return;
    lines->has_more_columns = true;
    for (size_t i = 0; i < lines->lines.count; i++) {
        struct dictionary_line *line = &lines->lines.items[i];
        size_t first = 0;
        for (int32_t column = 0; column < lines->phones_column; column++)
            first = column_end(line, first);
        line->count = MIN(line->count, column_end(line, first));
        line->fields[line->count - 1].before_tab = false;
    }
}

static bool is_elsewhere(const struct dictionary_lines *lines, size_t own, const char *phone)
{
    for (size_t i = own + 1; i < lines->lines.count; i++) {
        for (size_t at = 1; at < lines->lines.items[i].count; at++) {
            if (strcmp(lines->lines.items[i].fields[at].text, phone) == 0)
                return true;
        }
    }
    return false;
}

/* Its "phones" are words that no other line has. */
static bool is_heading(const struct dictionary_lines *lines, size_t index)
{
    enum { WORD_LETTERS_MIN = 5 };
    const struct dictionary_line *line = &lines->lines.items[index];
    bool has_word = false;
    for (size_t at = 1; at < line->count; at++) {
        const char *phone = line->fields[at].text;
        if (is_elsewhere(lines, index, phone) || strcasestr(phone, line->fields[0].text))
            return false;
        has_word |= strlen(phone) >= WORD_LETTERS_MIN && isalpha((unsigned char)*phone);
    }
    return has_word && isalpha((unsigned char)*line->fields[0].text);
}

void sheet_drop_headings(struct dictionary_lines *lines)
{
    size_t count = 0;
    for (size_t i = 0;
         lines->phones_column > 0 && i < MIN(lines->lines.count, (size_t)HEADINGS_MAX); i++) {
        /* A word alone is a title only above a header. */
        if (is_heading(lines, i))
            count = i + 1;
        else if (lines->lines.items[i].count > 1)
            break;
    }
    if (count == 0)
        return;
    lines->headings += (int32_t)count;
    lines->lines.count -= count;
    memmove(lines->lines.items, lines->lines.items + count,
            lines->lines.count * sizeof *lines->lines.items);
}
