/* Dictionaries as spreadsheets save them: with commas or quotes, headings, and further columns. */
#ifndef DROVER_LEXICON_READING_SHEET_H
#define DROVER_LEXICON_READING_SHEET_H

#include "lexicon/reading/lines.h"

/* Rewrites CSV, or TSV in quotes, with plain tabs. Each line keeps its number. */
void sheet_unquote(struct buffer *text);
/* Where tabs part columns and spaces part phones, takes off the columns after the phones, and sets
 * `phones_column`. */
void sheet_find_phones(struct dictionary_lines *lines);
/* Takes off a title or a header, and counts it in `headings`. */
void sheet_drop_headings(struct dictionary_lines *lines);

#endif
