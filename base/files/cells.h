/* The cells of a table's row, read by libcsv. */
#ifndef DROVER_BASE_FILES_CELLS_H
#define DROVER_BASE_FILES_CELLS_H

#include "base/memory.h"

#include <csv.h>
#include <stdbool.h>

enum { COLUMNS_MAX = 1000 };

/* Start from {0}. */
struct cells {
    VECTOR(const char *) all; /* no more than COLUMNS_MAX + 1 */
    struct arena arena;
};

/* Replaces the cells by those of one line. Quotes that are not well formed are part of the text. */
void cells_split(struct cells *cells, const char *line, char separator);
/* False unless the line is a whole row. A quote of '\0' is none. */
bool cells_split_strictly(struct cells *cells, const char *line, char separator, char quote);
/* "" for a column that the line lacks, or one of -1. */
const char *cells_at(const struct cells *cells, int column);
void cells_free(struct cells *cells);

/* For a row that may take several lines. Release with csv_free(&splitter.parser). */
struct splitter {
    struct csv_parser parser;
    struct cells *cells;
    bool is_complete;
};

struct splitter splitter_new(struct cells *cells, char separator, char quote);
/* False if the quotes are not well formed. */
bool splitter_feed(struct splitter *s, const char *line);

#endif
