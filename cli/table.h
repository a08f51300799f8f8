/* Rows of JSON objects as aligned text. */
#ifndef DROVER_CLI_TABLE_H
#define DROVER_CLI_TABLE_H

#include "base/buffer.h"
#include "base/json.h"

struct column {
    const char *title, *key; /* a NULL title ends the columns */
    int width;               /* grows to fit, so that later pages line up with earlier ones */
};

void table_add(struct buffer *out, struct column *columns, const json_t *rows, bool with_titles);

#endif
