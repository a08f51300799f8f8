#include "corpus/layouts/delimited.h"

#include "base/buffer.h"
#include "corpus/layouts/found_files.h"

#include <string.h>

enum { ROW_LINES_MAX = 1000 };

struct row_reader {
    struct table *table;
    const struct columns *columns;
    VECTOR(char *) lines; /* not yet part of a row */
    int32_t first_number; /* of those */
    size_t fed;           /* how many of them the splitter has had */
    struct splitter splitter;
    struct cells cells;
};

/* A text in the last column that was typed with no quotes runs on into further cells. */
static void take_extra_cells(struct row_reader *r, struct field_values *values,
                             struct table_row *row)
{
    const struct columns *c = r->columns;
    int count = (int)r->cells.all.count;
    while (count > c->count && !*cells_at(&r->cells, count - 1))
        count--;
    if (count <= c->count || row->problem)
        return;
    if (c->of[FIELD_TEXT] != c->count - 1 || c->of[FIELD_START] >= 0 || c->of[FIELD_END] >= 0 ||
        r->cells.all.count > COLUMNS_MAX) {
        row->problem = arena_printf(&r->table->row_arena,
                                    "it has more cells than the table's %d columns; put a cell "
                                    "that holds the separator in quotes",
                                    c->count);
        return;
    }
    SCOPED(buffer_free) struct buffer text = {0};
    const char *joint = c->separator != ',' ? " " : strstr(r->lines.items[0], ", ") ? ", " : ",";
    buffer_add_text(&text, values->of[FIELD_TEXT]);
    for (int i = c->count; i < count; i++)
        buffer_printf(&text, "%s%s", joint, cells_at(&r->cells, i));
    values->of[FIELD_TEXT] = arena_strdup(&r->table->row_arena, text.data);
    if (c->header_line > 0)
        row->note = "its cells beyond the last column are read as part of the text";
}

/* Empty rows, comments, and the header again where files were joined. */
static bool is_no_row(const struct row_reader *r)
{
    const struct columns *c = r->columns;
    bool is_empty = true;
    for (size_t i = 0; i < r->cells.all.count; i++)
        is_empty &= line_is_blank(r->cells.all.items[i]);
    return is_empty || (r->cells.all.count == 1 && *r->lines.items[0] == '#') ||
           (c->header_line > 0 &&
            strcmp(r->lines.items[0], r->table->head[c->header_line - 1]) == 0);
}

/* Makes a row of the cells, which are those of so many lines. */
static void add_row(struct row_reader *r, size_t lines)
{
    const struct columns *c = r->columns;
    struct table_row row = {.line = r->first_number};
    struct field_values values;
    for (enum field_role role = 0; role < FIELD_OTHER; role++) {
        values.of[role] = c->of[role] < 0 ? NULL : cells_at(&r->cells, c->of[role]);
        values.in_milliseconds[role] = c->in_milliseconds[role];
    }
    if (c->spare_text >= 0 && line_is_blank(cells_at(&r->cells, c->of[FIELD_TEXT])))
        values.of[FIELD_TEXT] = cells_at(&r->cells, c->spare_text);
    if (!is_no_row(r)) {
        for (size_t i = 0; i < lines && !row.problem; i++)
            row.problem = table_check_line(r->table, r->lines.items[i]);
        take_extra_cells(r, &values, &row);
        field_values_apply(&values, r->table, &row);
        table_give_row(r->table, &row);
    }
    for (size_t i = 0; i < lines; i++)
        free(r->lines.items[i]);
    r->lines.count -= lines;
    memmove((void *)r->lines.items, (void *)(r->lines.items + lines),
            r->lines.count * sizeof(char *));
    r->first_number += (int32_t)lines;
    r->fed = 0;
}

static void add_unquoted_row(struct row_reader *r)
{
    cells_split_strictly(&r->cells, r->lines.items[0], r->columns->separator, '\0');
    add_row(r, 1);
}

static bool is_row_by_itself(const struct row_reader *r, const char *line)
{
    SCOPED(cells_free) struct cells cells = {0};
    cells_split_strictly(&cells, line, r->columns->separator, '\0');
    const char *file = cells_at(&cells, r->columns->of[FIELD_FILE]);
    return cells.all.count > 1 &&
           (has_audio_extension(file) || r->table->names_recording(r->table, file));
}

/* A quotation may open in one row's text and close in a later one's, which is well-formed CSV. */
static bool joins_rows(const struct row_reader *r)
{
    if (r->fed < 2 || !is_row_by_itself(r, r->lines.items[0]))
        return false;
    bool joins = false;
    for (size_t i = 1; i < r->fed && !joins; i++)
        joins = is_row_by_itself(r, r->lines.items[i]);
    return joins;
}

static void add_complete_rows(struct row_reader *r)
{
    while (r->fed < r->lines.count) {
        if (r->fed == 0)
            r->splitter = splitter_new(&r->cells, r->columns->separator, '"');
        const char *line = r->lines.items[r->fed++];
        if ((r->fed == 1 && line_is_blank(line)) || !splitter_feed(&r->splitter, line) ||
            r->fed > ROW_LINES_MAX || (r->splitter.is_complete && joins_rows(r)))
            add_unquoted_row(r);
        else if (r->splitter.is_complete)
            add_row(r, r->fed);
    }
}

static void take_line(void *context, char *line, int32_t number)
{
    struct row_reader *r = context;
    if (number <= r->columns->header_line)
        return;
    vector_push_pointer(&r->lines, mem_strdup(line));
    add_complete_rows(r);
}

int delimited_read(struct table *table, const struct columns *columns, struct error *err)
{
    struct row_reader r = {table, columns, .first_number = columns->header_line + 1};
    int status = table_each_line(table, table->path, take_line, &r, err);
    while (r.lines.count > 0) {
        add_unquoted_row(&r);
        add_complete_rows(&r);
    }
    free((void *)r.lines.items);
    cells_free(&r.cells);
    return status;
}
