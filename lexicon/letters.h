/* Finds the punctuation marks that a dictionary's orthography uses as letters, such as ' for a
 * glottal stop, : for length and ! for a click. */
#ifndef DROVER_LEXICON_LETTERS_H
#define DROVER_LEXICON_LETTERS_H

#include "lexicon/spellings.h"

enum { LETTER_MARKS_MAX = 32 };

struct letter_marks {
    int32_t codes[LETTER_MARKS_MAX]; /* as in text_key(), so ' stands for every apostrophe */
    int32_t count;
};

struct letter_marks letter_marks_find(struct spellings *spellings);
bool letter_marks_hold(const struct letter_marks *marks, int32_t code);

#endif
