/* Tables of cells. Quotes are CSV's in a row where they are well formed, and
 * otherwise part of the text, so a stray one never takes in the rows that follow. */
#ifndef DROVER_CORPUS_LAYOUTS_DELIMITED_H
#define DROVER_CORPUS_LAYOUTS_DELIMITED_H

#include "base/files/cells.h"
#include "corpus/layouts/fields.h"

/* Columns count from 0, and one that is absent is -1. */
struct columns {
    char separator;
    int32_t header_line; /* the rows come after it; 0 if there is none */
    int count;
    int of[FIELD_OTHER];
    bool in_milliseconds[FIELD_OTHER];
    int spare_text; /* read where the text's cell is empty */
};

struct columns columns_new(char separator, int32_t header_line);
/* How many of the head's rows name a recording in that column. */
int columns_count_recordings(const struct table *table, const struct columns *columns, int column);
/* Whether some of the head's rows have what looks like a sentence in that column. */
bool columns_hold_sentences(const struct table *table, const struct columns *columns, int column);
bool is_like_sentence(const char *text);
/* Chooses the text and any speaker by what the cells hold, in a table with no names for its
 * columns. False if that cannot be told. */
bool columns_choose_by_content(struct table *table, struct columns *columns);

int delimited_read(struct table *table, const struct columns *columns, struct error *err);

/* Whether the head has a line that names the columns as a spreadsheet's are named. */
bool spreadsheet_has_header(const struct table *table);

#endif
