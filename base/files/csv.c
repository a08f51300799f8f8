#include "base/files/csv.h"

#include <string.h>

static bool is_blank(const struct csv_row *row, char c)
{
    return c != row->separator && (c == ' ' || c == '\t' || c == '\r');
}

static const char *skip_blanks(const struct csv_row *row, const char *text)
{
    while (is_blank(row, *text))
        text++;
    return text;
}

/* Returns the separator or the NUL after the cell, as read_quoted() does. */
static const char *read_plain(struct csv_row *row, const char *text)
{
    const char *end = strchrnul(text, row->separator);
    size_t length = (size_t)(end - text);
    while (length > 0 && is_blank(row, text[length - 1]))
        length--;
    row->is_malformed |= row->has_quotes && memchr(text, '"', length);
    buffer_add(&row->cell, text, length);
    return end;
}

static const char *read_quoted(struct csv_row *row, const char *text)
{
    for (;;) {
        const char *quote = strchrnul(text, '"');
        buffer_add(&row->cell, text, (size_t)(quote - text));
        row->is_open = !*quote;
        const char *next = row->is_open ? quote : skip_blanks(row, quote + 1);
        if (!*next || *next == row->separator)
            return next;
        bool is_doubled = quote[1] == '"';
        row->is_malformed |= !is_doubled;
        buffer_add_text(&row->cell, "\"");
        text = quote + 1 + is_doubled;
    }
}

static void end_cell(struct csv_row *row)
{
    row->take_cell(row->context, buffer_text(&row->cell));
    buffer_clear(&row->cell);
    row->is_open = false;
}

void csv_row_add_line(struct csv_row *row, const char *line)
{
    if (row->is_open)
        buffer_add_text(&row->cell, "\n");
    else if (!*skip_blanks(row, line))
        return;
    do {
        const char *start = skip_blanks(row, line);
        if (row->is_open)
            line = read_quoted(row, line);
        else if (row->has_quotes && *start == '"')
            line = read_quoted(row, start + 1);
        else
            line = read_plain(row, start);
        if (!row->is_open)
            end_cell(row);
    } while (*line++);
}

void csv_row_close(struct csv_row *row)
{
    if (row->is_open)
        end_cell(row);
}

void csv_row_free(struct csv_row *row)
{
    buffer_free(&row->cell);
}
