#include "corpus/layouts/table.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/markdown.h"
#include "base/files/text_file.h"
#include "base/progress.h"

#include <fnmatch.h>
#include <string.h>

enum { LINES_MAX = 1000000000, HEAD_LINE_BYTES_MAX = 8 << 20 };

static int take_head_line(void *context, char *line, struct error *err)
{
    struct table *table = context;
    (void)err;
    markdown_drop_fences(line);
    table->head[table->head_count++] =
        arena_strndup(table->arena, line, strnlen(line, HEAD_LINE_BYTES_MAX));
    return table->head_count < TABLE_HEAD_LINES ? 0 : -1;
}

int table_read_head(struct table *table, struct error *err)
{
    int status = text_read_input_lines(table->path, table->encoding, take_head_line, table, err);
    return table->head_count == TABLE_HEAD_LINES ? 0 : status;
}

struct line_stream {
    const char *path;
    void (*take)(void *context, char *line, int32_t number);
    void *context;
    int32_t number;
};

static int take_line(void *context, char *line, struct error *err)
{
    struct line_stream *stream = context;
    if (++stream->number > LINES_MAX)
        return fail(err, FAULT_INPUT, "%s has over %d lines; split it", stream->path, LINES_MAX);
    markdown_drop_fences(line);
    stream->take(stream->context, line, stream->number);
    progress_tick();
    return 0;
}

int table_each_line(const struct table *table, const char *path,
                    void (*take)(void *context, char *line, int32_t number), void *context,
                    struct error *err)
{
    return text_read_input_lines(path, table->encoding, take_line,
                                 &(struct line_stream){path, take, context, 0}, err);
}

const char *table_check_line(struct table *table, const char *line)
{
    return text_is_valid(line) ? NULL
                               : arena_printf(&table->row_arena, "not %s; " TEXT_ENCODING_REMEDY,
                                              text_encoding_name(table->encoding));
}

void table_give_row(struct table *table, const struct table_row *row)
{
    table->add(table, row);
    arena_free(&table->row_arena);
}

bool table_name_is(const char *path, const char *pattern)
{
    return fnmatch(pattern, path_name(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

const char *table_sibling(const struct table *table, const char *part, const char *replacement)
{
    const char *last = NULL;
    for (const char *at = path_name(table->path); (at = strcasestr(at, part)); at++)
        last = at;
    if (!last)
        return NULL;
    struct input_info info;
    const char *path = arena_printf(table->arena, "%.*s%s%s", (int)(last - table->path),
                                    table->path, replacement, last + strlen(part));
    return input_inspect(path, &info) == 0 ? path : NULL;
}

bool line_is_blank(const char *line)
{
    return !line[strspn(line, " \t")];
}
