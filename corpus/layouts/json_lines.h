/* Manifests with a JSON object on each line, read by Jansson. */
#ifndef DROVER_CORPUS_LAYOUTS_JSON_LINES_H
#define DROVER_CORPUS_LAYOUTS_JSON_LINES_H

#include "base/json.h"
#include "corpus/layouts/table.h"

/* The line's object, as a new value. NULL for a blank line, and for a bad one, which is added to
 * the table as a row with its problem. */
json_t *json_lines_parse(struct table *table, const char *line, int32_t number);
/* A string or a number as text, which lives until the row is added; NULL for anything else. */
const char *json_lines_text(struct table *table, const json_t *value);

#endif
