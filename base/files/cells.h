/* The cells of a table's row, as RFC 4180 has them, with any separator. Spaces around a cell are
 * dropped, and a line of nothing else has no cells. A line may hold any bytes, up to 2 GiB. */
#ifndef DROVER_BASE_FILES_CELLS_H
#define DROVER_BASE_FILES_CELLS_H

#include "base/buffer.h"
#include "base/memory.h"

enum { COLUMNS_MAX = 1000 };

/* Start from {0}, and use it for many rows. */
struct cells {
    VECTOR(const char *) all; /* no more than COLUMNS_MAX + 1, unless split leniently */
    struct buffer text;       /* of all the cells, with a NUL after each */
    struct URegularExpression *matcher;
};

/* Replaces the cells by those of one line. Quotes that are not well formed are part of the text. */
void cells_split(struct cells *cells, const char *line, char separator);
/* False unless the line is a whole row. A quote of '\0' is none. */
bool cells_split_strictly(struct cells *cells, const char *line, char separator, char quote);
/* A stray quote is text, and leaves the quotes around cells in force. The line's end closes an open
 * quote. Tabs around a cell are dropped like spaces. */
void cells_split_leniently(struct cells *cells, const char *line, char separator);
/* "" for a column that the line lacks, or one of -1. */
const char *cells_at(const struct cells *cells, int column);
void cells_free(struct cells *cells);

/* For a row that may take several lines. The cells are there once it is complete. */
struct splitter {
    struct cells *cells;
    char separator, quote;
    bool is_lenient;
    bool is_open; /* the last line ended inside quotes */
    bool is_complete;
};

struct splitter splitter_new(struct cells *cells, char separator, char quote);
/* False if the quotes are not well formed. */
bool splitter_feed(struct splitter *s, const char *line);

#endif
