/* letter: a character of a word in lower case, with its marks apart (NFD). */
#ifndef DROVER_LEXICON_G2P_GRAPHEMES_H
#define DROVER_LEXICON_G2P_GRAPHEMES_H

#include <stdint.h>

enum { G2P_LETTERS_MAX = 64 };

/* Fills `codes` with code points, and returns their count, or 0 if there are too many. */
int32_t graphemes_of(const char *word, int32_t codes[G2P_LETTERS_MAX]);

#endif
