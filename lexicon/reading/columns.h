/* Which of the fields after a dictionary's word are numbers, and which are phones that look like
 * them, as in "eux 2" and "y 1 t". */
#ifndef DROVER_LEXICON_READING_COLUMNS_H
#define DROVER_LEXICON_READING_COLUMNS_H

#include "lexicon/reading/lines.h"

/* How the file as a whole uses its columns. */
struct column_layout {
    bool always;        /* every line starts with what could be a probability */
    bool often;         /* most lines do beyond doubt, and "1" is nowhere else a phone */
    bool spaces_phones; /* so that a tab ends a column */
    bool tabs_numbers;  /* where they are numbers beyond doubt */
};

/* With a point or a comma for the decimals. */
bool column_number(const char *text, double *value);
/* A number that cannot be a phone. */
bool column_is_fraction(const char *text);

struct column_layout columns_detect(const struct dictionary_lines *lines);
/* 0, 1 or 4. */
size_t columns_count(const struct dictionary_line *line, struct column_layout layout);

#endif
