/* A file that lists a corpus's utterances: a spreadsheet, a manifest or a list of transcripts.
 *
 * head: the table's first lines, by which its format is recognised.
 * row:  one utterance as the table writes it. Its reader finds no recording and makes no id;
 *       corpus/table_rows.c does that for every format.
 *
 * A table is read as a stream, so its size does not matter. */
#ifndef DROVER_CORPUS_LAYOUTS_TABLE_H
#define DROVER_CORPUS_LAYOUTS_TABLE_H

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>

enum { TABLE_HEAD_LINES = 50 };

/* A string that the table does not give is NULL. All are borrowed until the row has been added. */
struct table_row {
    int32_t line;
    const char *file, *text, *speaker;
    const char *id, *recording; /* where the format has ids of its own */
    double start, end;          /* seconds; an end of 0 is the recording's */
    int32_t channel;            /* from 1, or 0 */
    const char *problem, *note; /* each follows "PATH:LINE: " */
};

struct table {
    const char *path, *encoding;
    bool is_named; /* by the user, and not merely found in a folder */
    bool needs_text;
    const char *head[TABLE_HEAD_LINES];
    int32_t head_count;

    /* Set by the format that recognises it, where they apply. */
    const char *audio_folder; /* where the format keeps recordings, such as "wavs" */
    const char *companion;    /* a second file that is read with it */
    const char *columns;      /* which are read, for the user */

    void *context;
    bool (*names_recording)(const struct table *table, const char *file);
    void (*add)(const struct table *table, const struct table_row *row);
    struct arena *arena;    /* lives as long as the table */
    struct arena row_arena; /* emptied by table_give_row() */
};

/* Fills the head, as far as the file can be read. */
int table_read_head(struct table *table, struct error *err);
/* Gives each line of the table or its companion to `take`, which may change it. */
int table_each_line(const struct table *table, const char *path,
                    void (*take)(void *context, char *line, int32_t number), void *context,
                    struct error *err);
/* The problem of a line that did not decode, or NULL. */
const char *table_check_line(struct table *table, const char *line);
void table_give_row(struct table *table, const struct table_row *row);

/* Whether the file's name matches an extended pattern, in any case. */
bool table_name_is(const char *path, const char *pattern);
/* The path with the last `part` of its name replaced, if there is such a file; otherwise NULL. */
const char *table_sibling(const struct table *table, const char *part, const char *replacement);
bool line_is_blank(const char *line);

/* The formats. Each is recognised before it is read. */
bool common_voice_recognises(struct table *table);
bool ljspeech_recognises(struct table *table);
int ljspeech_read(struct table *table, struct error *err);
bool sphinx_recognises(struct table *table);
int sphinx_read(struct table *table, struct error *err);
bool lhotse_recognises(struct table *table);
int lhotse_read(struct table *table, struct error *err);
bool nemo_recognises(struct table *table);
bool json_lines_recognises(struct table *table);
int json_lines_read(struct table *table, struct error *err);
bool spreadsheet_recognises(struct table *table);
int spreadsheet_read(struct table *table, struct error *err);
bool transcript_list_recognises(struct table *table);
int transcript_list_read(struct table *table, struct error *err);

#endif
