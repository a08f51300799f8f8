/* Whisper's TSV and whisper.cpp's CSV, also as a spreadsheet saves them again: a header that names
 * the columns "start", "end", "text" and perhaps "speaker", and a row for each segment. Titles may
 * come before the header. Whole numbers are milliseconds, and others seconds. */
#include "base/files/cells.h"
#include "base/text.h"
#include "corpus/transcripts/markup.h"
#include "corpus/transcripts/passages.h"
#include "corpus/transcripts/time_stamp.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

enum { START, END, TEXT, SPEAKER, KINDS, HEADER_LINE_MAX = 20 };

struct header {
    char separator;
    int count;
    int columns[KINDS]; /* -1 for a kind that is absent */
};

static bool read_header(const char *line, struct header *h)
{
    static const char *const names[KINDS] = {"@(start|begin)?(?([ _])time)", "end?(?([ _])time)",
                                             "@(text|transcript?(ion))", "speaker?(?([ _])name)"};
    SCOPED(cells_free) struct cells cells = {0};
    for (const char *separator = "\t,;"; *separator; separator++) {
        cells_split(&cells, line, *separator);
        *h = (struct header){*separator, .count = (int)cells.all.count};
        for (int kind = 0; kind < KINDS; kind++) {
            int *column = &h->columns[kind];
            *column = h->count - 1;
            while (*column >= 0 && fnmatch(names[kind], cells_at(&cells, *column),
                                           FNM_EXTMATCH | FNM_CASEFOLD) != 0)
                (*column)--;
        }
        if (h->columns[START] >= 0 && h->columns[END] >= 0 && h->columns[TEXT] >= 0)
            return true;
    }
    return false;
}

/* With a decimal point or comma, or a clock's time. */
static double number_in(const char *cell)
{
    double seconds = 0;
    if (strchr(cell, ':'))
        return time_stamp_parse(cell, &seconds) ? seconds : NAN;
    SCOPED_FREE char *copy = mem_strdup(cell);
    char *end = strchr(copy, ',');
    if (end)
        *end = '.';
    double number = strtod(copy, &end);
    return end > copy && !*end ? number : NAN;
}

/* Whisper quotes nothing, so a quote that its text leaves open must not take in the next row. */
static void join_broken_cell(char *line, char **rest, int *number, const struct header *h)
{
    SCOPED(cells_free) struct cells cells = {0};
    enum { LINES_MAX = 20 };
    for (int joined = 0; joined < LINES_MAX && *rest && **rest; joined++, (*number)++) {
        if (!strchr(line, '"') || cells_split_strictly(&cells, line, h->separator, '"'))
            return;
        SCOPED_FREE char *next = mem_printf("%.*s", (int)strcspn(*rest, "\n"), *rest);
        SCOPED(cells_free) struct cells next_cells = {0};
        cells_split(&next_cells, next, h->separator);
        if (!isnan(number_in(cells_at(&next_cells, h->columns[END]))))
            return;
        text_next_line(rest)[-1] = ' ';
    }
}

/* A text in the last column takes the rest of the line. */
static char *text_of(const struct cells *cells, const struct header *h, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, cells_at(cells, h->columns[TEXT]));
    for (int i = h->count; h->columns[TEXT] == h->count - 1 && i < (int)cells->all.count; i++)
        buffer_printf(&text, " %s", cells_at(cells, i));
    return markup_strip(buffer_text(&text), MARKUP_CAPTIONS, arena);
}

int whisper_tsv_read_turns(struct transcript_file *file, struct error *err)
{
    char *rest = arena_strdup(file->arena, file->text);
    struct header h = {0};
    int number = 1;
    file->is_foreign = true;
    for (const char *line = NULL;
         file->is_foreign && number <= HEADER_LINE_MAX && (line = text_next_line(&rest)); number++)
        file->is_foreign = !read_header(line, &h);
    if (file->is_foreign)
        return fail(err, FAULT_UTTERANCE,
                    "%s:1: this is not a transcript; it needs the columns start, end and text, as "
                    "Whisper writes",
                    file->path);
    SCOPED_FREE passage_list passages = {0};
    SCOPED(cells_free) struct cells cells = {0};
    const int *columns = h.columns;
    bool has_fractions = false;
    for (char *line = NULL; (line = text_next_line(&rest)); number++) {
        join_broken_cell(line, &rest, &number, &h);
        cells_split(&cells, line, h.separator);
        int found = (int)cells.all.count;
        if (found > COLUMNS_MAX ||
            (found <= MAX(columns[START], columns[END]) && line[strspn(line, " ")]))
            return fail(err, FAULT_UTTERANCE,
                        "%s:%d: expected %d columns with %s between them; correct the line",
                        file->path, number, h.count,
                        h.separator == '\t'  ? "tabs"
                        : h.separator == ',' ? "commas"
                                             : "semicolons");
        if (found <= MAX(columns[TEXT], MAX(columns[START], columns[END])))
            continue;
        const char *end = cells_at(&cells, columns[END]);
        struct passage passage = {
            text_of(&cells, &h, file->arena),
            is_index(columns[SPEAKER], (size_t)found)
                ? arena_strdup(file->arena, cells_at(&cells, columns[SPEAKER]))
                : NULL,
            number_in(cells_at(&cells, columns[START])), number_in(end)};
        has_fractions |= strpbrk(end, ".,:") != NULL;
        if (passages_add(&passages, passage, file->path, err))
            return -1;
    }
    /* Whole seconds, read as milliseconds, would give each word next to no time. */
    double latest = passages.count > 0 ? passages.items[passages.count - 1].end : 0;
    for (size_t i = 0; !has_fractions && latest > 10 * file->seconds && i < passages.count; i++) {
        passages.items[i].start /= 1000;
        passages.items[i].end /= 1000;
    }
    return passages_make_turns(&passages, file, err);
}
