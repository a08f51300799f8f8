/* One file of transcripts with no header. A line is "NAME WORD...", "NAME: WORD...", Festival's
 * ( NAME "WORD..." ), or cells between tabs, bars, semicolons or commas. It is known by the
 * recordings that it names. */
#include "base/text.h"
#include "corpus/layouts/delimited.h"
#include "corpus/layouts/found_files.h"

#include <string.h>

#define TELLING_NAMES "*@(transcri|trans.|text|txt.done|prompt|sentence|line_index)*"
#define OTHER_LISTS "@(*.@(scp|ctm|stm|rttm|dic|dict)|utt2*|segments|lexicon*)"

enum { FILE_COLUMNS_TRIED = 3 };

/* Cuts the name out of the line, and leaves the text. NULL for a blank line. */
static char *cut_name(char **line)
{
    char *name = text_next_field(line);
    char *closing = strrchr(*line, ')');
    if (name && *name == '(' && closing && line_is_blank(closing + 1)) {
        *closing = '\0';
        name = name[1] ? name + 1 : text_next_field(line);
    }
    if (name && name[strlen(name) - 1] == ':')
        name[strlen(name) - 1] = '\0';
    return name;
}

struct evidence {
    int lines, recordings;
    bool has_sentences;
};

static struct evidence try_spaces(const struct table *table)
{
    struct evidence e = {0};
    for (int32_t i = 0; i < table->head_count; i++) {
        SCOPED_FREE char *copy = mem_strdup(table->head[i]);
        char *text = copy;
        const char *name = cut_name(&text);
        e.lines += name != NULL;
        if (name && !line_is_blank(text) && table->names_recording(table, name)) {
            e.recordings++;
            e.has_sentences |= is_like_sentence(text);
        }
    }
    return e;
}

/* A header in words that are not known has no digit or extension where the rows have a name. */
static bool starts_with_header(const struct table *table, const struct columns *columns)
{
    SCOPED(cells_free) struct cells cells = {0};
    cells_split(&cells, table->head[0], columns->separator);
    const char *name = cells_at(&cells, columns->of[FIELD_FILE]);
    bool is_header = !strpbrk(name, "0123456789") && !has_audio_extension(name) &&
                     !table->names_recording(table, name);
    for (size_t i = 0; i < cells.all.count; i++)
        is_header &= !is_like_sentence(cells.all.items[i]);
    return is_header;
}

/* The separator is a space where the line has no cells. */
static bool find_columns_in_head(struct table *table, struct columns *best)
{
    struct evidence e = try_spaces(table);
    *best = columns_new(' ', 0);
    for (const char *separator = "\t|;,"; *separator; separator++) {
        struct columns columns = columns_new(*separator, 0);
        for (int file = 0; file < FILE_COLUMNS_TRIED; file++) {
            int count = columns_count_recordings(table, &columns, file);
            columns.of[FIELD_FILE] = file;
            if (count > e.recordings ||
                (count > 0 && count == e.recordings && file == 0 && best->separator == ' ')) {
                *best = columns;
                e.recordings = count;
            }
        }
    }
    if (best->separator != ' ') {
        best->header_line = starts_with_header(table, best);
        e.lines -= best->header_line;
        if (!columns_choose_by_content(table, best))
            return false;
        e.has_sentences = columns_hold_sentences(table, best, best->of[FIELD_TEXT]);
    }
    /* A list of speakers or durations has the same form, so one that was not named needs more. */
    bool is_telling = table_name_is(table->path, TELLING_NAMES);
    return e.recordings > 0 &&
           (table->is_named || is_telling || (e.has_sentences && 2 * e.recordings >= e.lines));
}

static void take_if_recorded(void *context, char *line, int32_t number)
{
    (void)number;
    struct table *table = context;
    if (table->head_count == TABLE_HEAD_LINES)
        return;
    SCOPED_FREE char *name = mem_printf("%.*s", (int)strcspn(line, " \t|;,:"), line);
    if (table->names_recording(table, name))
        table->head[table->head_count++] = arena_strdup(table->arena, line);
}

/* Whoever has fetched a part of a corpus may have none of the recordings that its list starts with.
 */
static bool find_columns(struct table *table, struct columns *columns)
{
    if (find_columns_in_head(table, columns))
        return true;
    if (table->head_count < TABLE_HEAD_LINES ||
        !(table->is_named || table_name_is(table->path, TELLING_NAMES)))
        return false;
    struct table recorded = *table;
    struct error ignored;
    recorded.head_count = 0;
    table_each_line(table, table->path, take_if_recorded, &recorded, &ignored);
    bool is_found = recorded.head_count > 0 && find_columns_in_head(&recorded, columns);
    table->columns = recorded.columns;
    return is_found;
}

bool transcript_list_recognises(struct table *table)
{
    struct columns columns;
    return !table_name_is(table->path, OTHER_LISTS) && !spreadsheet_has_header(table) &&
           find_columns(table, &columns);
}

static void take_line(void *context, char *line, int32_t number)
{
    struct table *table = context;
    struct table_row row = {.line = number, .problem = table_check_line(table, line)};
    row.file = cut_name(&line);
    row.text = line_is_blank(line) ? NULL : line;
    if (row.file && (*row.file != '#' || table->names_recording(table, row.file)))
        table_give_row(table, &row);
}

int transcript_list_read(struct table *table, struct error *err)
{
    struct columns columns;
    find_columns(table, &columns);
    return columns.separator == ' ' ? table_each_line(table, table->path, take_line, table, err)
                                    : delimited_read(table, &columns, err);
}
