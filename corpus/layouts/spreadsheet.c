/* A CSV or TSV file with a header, as a spreadsheet saves it. Titles, or Excel's "sep=;", may come
 * before the header. */
#include "base/buffer.h"
#include "corpus/layouts/delimited.h"

#include <string.h>
#include <strings.h>

enum { SEARCHED_COLUMNS_MAX = 32 };

struct header {
    struct columns columns;
    struct field_name names[FIELD_OTHER]; /* of the columns that are read */
    int known;
};

static struct header read_header(const struct table *table, int32_t line, char separator)
{
    SCOPED(cells_free) struct cells cells = {0};
    struct header h = {.columns = columns_new(separator, line)};
    int offset = -1;
    cells_split(&cells, table->head[line - 1], separator);
    h.columns.count = (int)cells.all.count;
    for (int i = 0; i < h.columns.count && h.columns.count <= COLUMNS_MAX; i++) {
        struct field_name name = field_name_of(cells_at(&cells, i));
        h.known += name.role != FIELD_UNKNOWN;
        offset = name.role == FIELD_START && name.is_vague ? i : offset;
        if (name.role < FIELD_OTHER &&
            (h.columns.of[name.role] < 0 || name.rank < h.names[name.role].rank)) {
            h.columns.of[name.role] = i;
            h.columns.in_milliseconds[name.role] = name.in_milliseconds;
            h.names[name.role] = name;
        }
    }
    if (offset >= 0 && offset != h.columns.of[FIELD_START] && h.columns.of[FIELD_END] < 0) {
        h.columns.of[FIELD_END] = offset;
        h.columns.in_milliseconds[FIELD_END] =
            field_name_of(cells_at(&cells, offset)).in_milliseconds;
    }
    return h;
}

static bool is_plainly_named(const struct header *h, enum field_role role)
{
    return h->columns.of[role] >= 0 && !h->names[role].is_vague;
}

/* A row's text may happen to be "text", but then the row names a recording too. */
static bool is_header(const struct table *table, const struct header *h)
{
    SCOPED(cells_free) struct cells cells = {0};
    if (h->known < 2 && h->columns.count < 2)
        return is_plainly_named(h, FIELD_FILE) && h->columns.header_line == 1;
    if (h->columns.of[FIELD_FILE] >= 0 && h->known >= 2)
        return true;
    bool is_named = is_plainly_named(h, FIELD_FILE) || is_plainly_named(h, FIELD_TEXT);
    cells_split(&cells, table->head[h->columns.header_line - 1], h->columns.separator);
    for (int i = 0; is_named && i < MIN(h->columns.count, SEARCHED_COLUMNS_MAX); i++)
        is_named = !table->names_recording(table, cells_at(&cells, i));
    return is_named;
}

/* The line and separator that give the most known names. `known` is 0 if there is none. */
static struct header find_header(const struct table *table)
{
    struct header best = {0};
    const char *separators = "\t,;|";
    for (int32_t line = 1; line <= table->head_count; line++) {
        const char *text = table->head[line - 1];
        if (line == 1 && strncasecmp(text, "sep=", 4) == 0 && text[4] && text[4] != '"') {
            separators = arena_strndup(table->arena, text + 4, 1);
            continue;
        }
        for (const char *separator = separators; *separator; separator++) {
            struct header h = read_header(table, line, *separator);
            if (h.known > best.known && is_header(table, &h))
                best = h;
        }
        if (best.known > 0 && best.columns.of[FIELD_FILE] >= 0 && best.columns.of[FIELD_TEXT] >= 0)
            break;
    }
    return best;
}

bool spreadsheet_has_header(const struct table *table)
{
    return find_header(table).known > 0;
}

/* R's write.table() gives the column of row names no place in the header. */
static bool lacks_first_name(const struct table *table, const struct columns *c)
{
    SCOPED(cells_free) struct cells cells = {0};
    if (c->header_line < table->head_count)
        cells_split(&cells, table->head[c->header_line], c->separator);
    return (int)cells.all.count == c->count + 1 &&
           table->names_recording(table, cells_at(&cells, c->of[FIELD_FILE] + 1));
}

/* The column that is named as the file's, unless it names no recording and another one does. */
static bool settle_file_column(const struct table *table, struct header *h)
{
    struct columns *c = &h->columns;
    if (c->of[FIELD_FILE] >= 0 && columns_count_recordings(table, c, c->of[FIELD_FILE]) > 0)
        return true;
    if (c->of[FIELD_FILE] >= 0 && lacks_first_name(table, c)) {
        for (enum field_role role = 0; role < FIELD_OTHER; role++)
            c->of[role] += c->of[role] >= 0;
        c->count++;
        return true;
    }
    for (int i = 0; i < MIN(c->count, SEARCHED_COLUMNS_MAX); i++) {
        if (i != c->of[FIELD_TEXT] && i != c->of[FIELD_SPEAKER] &&
            columns_count_recordings(table, c, i) > 0) {
            c->of[FIELD_FILE] = i;
            return true;
        }
    }
    return is_plainly_named(h, FIELD_FILE) || (table->is_named && c->of[FIELD_FILE] >= 0);
}

/* Among those with names that are not known. -1 if there is none, or several. */
static int sole_column_of_sentences(const struct table *table, const struct columns *c)
{
    SCOPED(cells_free) struct cells cells = {0};
    int found = -1;
    int count = 0;
    cells_split(&cells, table->head[c->header_line - 1], c->separator);
    for (int i = 0; i < MIN(c->count, SEARCHED_COLUMNS_MAX); i++) {
        if (field_name_of(cells_at(&cells, i)).role == FIELD_UNKNOWN &&
            columns_hold_sentences(table, c, i)) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

static void describe(struct table *table, const struct columns *c, int shift)
{
    static const char *const roles[FIELD_OTHER] = {"file",  "text", "speaker",
                                                   "start", "end",  "duration"};
    SCOPED(cells_free) struct cells cells = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    cells_split(&cells, table->head[c->header_line - 1], c->separator);
    for (enum field_role role = 0; role < FIELD_OTHER; role++) {
        if (c->of[role] >= 0 &&
            (role != FIELD_DURATION || (c->of[FIELD_START] >= 0 && c->of[FIELD_END] < 0)))
            buffer_printf(&text, "%sthe %s in '%s'", text.size ? ", " : "", roles[role],
                          cells_at(&cells, c->of[role] - shift));
    }
    table->columns = arena_strdup(table->arena, buffer_text(&text));
}

/* False unless there is a column for the file. */
static bool find_columns(struct table *table, struct columns *columns)
{
    struct header h = find_header(table);
    int count = h.columns.count;
    if (h.known == 0 || (h.columns.header_line == table->head_count && !table->is_named))
        return false;
    /* "id" and "word" are columns of drover's own tables. */
    if (!table->is_named && !is_plainly_named(&h, FIELD_FILE) && !is_plainly_named(&h, FIELD_TEXT))
        return false;
    if (h.columns.of[FIELD_TEXT] < 0)
        h.columns.of[FIELD_TEXT] = sole_column_of_sentences(table, &h.columns);
    if ((h.columns.of[FIELD_TEXT] < 0 && !table->is_named) || !settle_file_column(table, &h))
        return false;
    *columns = h.columns;
    describe(table, columns, columns->count - count);
    return true;
}

bool spreadsheet_recognises(struct table *table)
{
    struct columns columns;
    return find_columns(table, &columns);
}

int spreadsheet_read(struct table *table, struct error *err)
{
    struct columns columns;
    if (!find_columns(table, &columns))
        return fail(err, FAULT_INPUT, "%s has no column for the recordings; name it 'file'",
                    table->path);
    if (columns.of[FIELD_TEXT] < 0 && table->needs_text)
        return fail(err, FAULT_INPUT, "%s:%d: no column is the transcript's; name it 'text'",
                    table->path, columns.header_line);
    return delimited_read(table, &columns, err);
}
