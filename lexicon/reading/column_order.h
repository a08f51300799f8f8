/* Dictionaries in columns whose order a header names, or whose phones come before the word. */
#ifndef DROVER_LEXICON_READING_COLUMN_ORDER_H
#define DROVER_LEXICON_READING_COLUMN_ORDER_H

#include "lexicon/reading/lines.h"

/* Rewrites such a text as the word, any probabilities and the phones, with tabs between them. Each
 * line keeps its number, and `lines` counts what is left out. False for any other text. */
bool column_order_apply(struct buffer *text, struct dictionary_lines *lines);

#endif
