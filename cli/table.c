#include "cli/table.h"

#include "base/text.h"

#include <string.h>

/* A value on one line, and "-" for none. A new string. */
static char *table_cell(const json_t *row, const char *key)
{
    const json_t *value = json_object_get(row, key);
    if (json_is_integer(value))
        return mem_printf("%lld", (long long)json_integer_value(value));
    if (json_is_real(value))
        return mem_printf("%.2f", json_real_value(value));
    char *text = mem_strdup(*json_get_text(row, key) ? json_get_text(row, key) : "-");
    for (char *at = strpbrk(text, "\n\t"); at; at = strpbrk(at, "\n\t"))
        *at = ' ';
    return text;
}

static int width_of(const char *text)
{
    int width = 0;
    for (int32_t code = 0; *text; width++)
        text += text_decode(text, &code);
    return width;
}

static void add_cell(struct buffer *out, const struct column *column, const char *text)
{
    bool is_last = !column[1].title;
    buffer_printf(out, "%s%*s%s", text, is_last ? 0 : column->width - width_of(text), "",
                  is_last ? "\n" : "  ");
}

void table_add(struct buffer *out, struct column *columns, const json_t *rows, bool with_titles)
{
    for (struct column *column = columns; column->title; column++) {
        int width = width_of(column->title);
        json_each_item (row, rows) {
            SCOPED_FREE char *text = table_cell(row, column->key);
            width = MAX(width, width_of(text));
        }
        column->width = MAX(column->width, width);
        if (with_titles)
            add_cell(out, column, column->title);
    }
    json_each_item (row, rows) {
        for (const struct column *column = columns; column->title; column++) {
            SCOPED_FREE char *text = table_cell(row, column->key);
            add_cell(out, column, text);
        }
    }
}
