/* The dictionary that a model may bring, and a user's beside it.
 *
 * It is stored as text. A line is a word, a tab, and its phones' numbers in the model with a space
 * after each. If any figure differs from its default, a tab and all four follow. */
#ifndef DROVER_EXCHANGE_MODEL_LEXICON_H
#define DROVER_EXCHANGE_MODEL_LEXICON_H

#include "lexicon/lexicon.h"

/* Adds a user's entries to a dictionary that has a model's phones. A phone that the model lacks is
 * taken without its stress digit, or with one, if the model has that. Any other becomes a new
 * phone.
 */
void model_lexicon_merge(struct lexicon *dictionary, const struct lexicon *own);

/* Leaves out the entries that have a phone beyond `phone_count`, and returns how many those are. */
size_t model_lexicon_write(const struct lexicon *dictionary, int32_t phone_count,
                           struct buffer *out);
/* Into a dictionary that has the model's phones. False if the text is malformed. */
bool model_lexicon_read(struct lexicon *dictionary, const char *text);

#endif
