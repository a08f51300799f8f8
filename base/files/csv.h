/* Splitting the rows of a CSV file into cells, as RFC 4180 has them, with any separator. Blanks
 * around a cell, or around its quotes, are dropped. */
#ifndef DROVER_BASE_FILES_CSV_H
#define DROVER_BASE_FILES_CSV_H

#include "base/buffer.h"

/* One row. Set the first four fields, and leave the rest zero. */
struct csv_row {
    char separator;
    bool has_quotes; /* otherwise a quotation mark is like any other character */
    void (*take_cell)(void *context, const char *text);
    void *context;
    bool is_open;      /* the last line ended inside quotes, so the next one continues the row */
    bool is_malformed; /* a quotation mark was out of place, and was kept as text */
    struct buffer cell;
};

/* Gives each cell that ends in the line to take_cell. A blank line starts no row. */
void csv_row_add_line(struct csv_row *row, const char *line);
/* Gives take_cell the cell whose quotes are still open, if there is one. */
void csv_row_close(struct csv_row *row);
void csv_row_free(struct csv_row *row);

#endif
