/* What a table's columns or keys are called, and how it writes times. */
#ifndef DROVER_CORPUS_LAYOUTS_FIELDS_H
#define DROVER_CORPUS_LAYOUTS_FIELDS_H

#include "corpus/layouts/table.h"

enum field_role {
    FIELD_FILE,
    FIELD_TEXT,
    FIELD_SPEAKER,
    FIELD_START,
    FIELD_END,
    FIELD_DURATION,
    FIELD_OTHER, /* known, and none of these */
    FIELD_UNKNOWN
};

struct field_name {
    enum field_role role;
    int rank;             /* of several with one role, the lowest is read */
    bool is_vague;        /* such as "id" for the file, or "word" for the text */
    bool in_milliseconds; /* as in "start_ms" or "Start (ms)" */
};

/* Case, spaces, punctuation and anything in brackets do not matter. */
struct field_name field_name_of(const char *name);

/* A row's value for each role, as text; NULL if the table has no such field. */
struct field_values {
    const char *of[FIELD_OTHER];
    bool in_milliseconds[FIELD_OTHER];
};

/* Fills the row from them, and gives it a problem if its times are wrong. A duration counts only
 * with a start. */
void field_values_apply(const struct field_values *values, struct table *table,
                        struct table_row *row);

#endif
