/* Whisper's TSV: a header that names the columns "start", "end", "text" and perhaps "speaker", and
 * a line for each segment, with no quoting. Whole numbers are milliseconds, and others seconds. */
#include "base/text.h"
#include "corpus/transcripts/markup.h"
#include "corpus/transcripts/passages.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { START, END, TEXT, SPEAKER, KINDS, COLUMNS_MAX = 32 };

/* The last cell takes the rest of the line. */
static int split_cells(char *line, char **cells, int count_max)
{
    int count = 0;
    for (; line && count < count_max; count++)
        cells[count] = count + 1 < count_max ? strsep(&line, "\t") : line;
    return count;
}

/* Returns the number of columns. A kind that is absent gets -1. */
static int find_columns(char *header, int columns[KINDS])
{
    static const char *const names[KINDS] = {"start", "end", "text", "speaker"};
    char *cells[COLUMNS_MAX];
    int count = split_cells(header, cells, COLUMNS_MAX);
    for (int kind = 0; kind < KINDS; kind++) {
        columns[kind] = count - 1;
        while (columns[kind] >= 0 && strcasecmp(cells[columns[kind]], names[kind]) != 0)
            columns[kind]--;
    }
    return count;
}

static double number_in(const char *cell)
{
    char *end = NULL;
    double number = strtod(cell, &end);
    return end > cell && !*end ? number : NAN;
}

int whisper_tsv_read_turns(struct transcript_file *file, struct error *err)
{
    char *rest = arena_strdup(file->arena, file->text);
    int columns[KINDS];
    int count = find_columns(text_next_line(&rest), columns);
    file->is_foreign = columns[START] < 0 || columns[END] < 0 || columns[TEXT] < 0;
    if (file->is_foreign)
        return fail(err, FAULT_UTTERANCE,
                    "%s:1: this is not a transcript; it needs the columns start, end and text, as "
                    "Whisper writes",
                    file->path);
    SCOPED_FREE passage_list passages = {0};
    bool has_fractions = false;
    int number = 2;
    for (char *line = NULL; (line = text_next_line(&rest)); number++) {
        char *cells[COLUMNS_MAX];
        int found = split_cells(line, cells, count);
        if (found <= MAX(columns[START], columns[END]) && line[strspn(line, " ")])
            return fail(err, FAULT_UTTERANCE,
                        "%s:%d: expected %d columns with tabs between them; correct the line",
                        file->path, number, count);
        if (found <= MAX(columns[TEXT], MAX(columns[START], columns[END])))
            continue;
        struct passage passage = {
            markup_strip(cells[columns[TEXT]], MARKUP_CAPTIONS, file->arena),
            is_index(columns[SPEAKER], (size_t)found) ? cells[columns[SPEAKER]] : NULL,
            number_in(cells[columns[START]]), number_in(cells[columns[END]])};
        has_fractions |= strchr(cells[columns[END]], '.') != NULL;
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
