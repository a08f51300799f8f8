/* Pronunciations for a language with no lexicon: each letter of a word, in lower case and with its
 * accents, is a phone. Digits and punctuation are not letters. */
#ifndef DROVER_LEXICON_G2P_LETTER_PHONES_H
#define DROVER_LEXICON_G2P_LETTER_PHONES_H

#include "lexicon/lexicon.h"

/* Fills an empty lexicon with each word that has a letter and no digit. */
void letter_phones_add(struct lexicon *lexicon, const char *const *words, size_t count);

#endif
