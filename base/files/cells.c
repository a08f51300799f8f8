#include "base/files/cells.h"

#include "base/buffer.h"

#include <string.h>

static void take_cell(void *text, size_t bytes, void *context)
{
    struct cells *cells = ((struct splitter *)context)->cells;
    if (cells->all.count <= COLUMNS_MAX)
        vector_push_pointer(&cells->all, bytes ? arena_strndup(&cells->arena, text, bytes) : "");
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    ((struct splitter *)context)->is_complete = true;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

/* Text holds no NUL, so with that as the quote there is none. */
struct splitter splitter_new(struct cells *cells, char separator, char quote)
{
    struct splitter s = {.cells = cells};
    cells->all.count = 0;
    arena_free(&cells->arena);
    csv_init(&s.parser, CSV_STRICT);
    csv_set_delim(&s.parser, (unsigned char)separator);
    csv_set_quote(&s.parser, (unsigned char)quote);
    csv_set_space_func(&s.parser, is_space);
    return s;
}

bool splitter_feed(struct splitter *s, const char *line)
{
    size_t length = strlen(line);
    csv_set_blk_size(&s->parser, length + csv_get_buffer_size(&s->parser) + 2);
    return csv_parse(&s->parser, line, length, take_cell, end_row, s) == length &&
           csv_parse(&s->parser, "\n", 1, take_cell, end_row, s) == 1;
}

bool cells_split_strictly(struct cells *cells, const char *line, char separator, char quote)
{
    struct splitter s = splitter_new(cells, separator, quote);
    bool is_whole = splitter_feed(&s, line) && s.is_complete;
    csv_free(&s.parser);
    return is_whole;
}

void cells_split(struct cells *cells, const char *line, char separator)
{
    if (!cells_split_strictly(cells, line, separator, '"'))
        cells_split_strictly(cells, line, separator, '\0');
}

const char *cells_at(const struct cells *cells, int column)
{
    return is_index(column, cells->all.count) ? cells->all.items[column] : "";
}

void cells_free(struct cells *cells)
{
    free((void *)cells->all.items);
    arena_free(&cells->arena);
}
