/* The likely ways to say a numeral (lexicon/numbers/numeral.h), in the words that ICU has for a
 * language. English gets some idioms besides, such as "a hundred" and "three oh five". */
#ifndef DROVER_LEXICON_NUMBERS_READINGS_H
#define DROVER_LEXICON_NUMBERS_READINGS_H

#include "base/symbols.h"

/* Start from {0}. */
struct readings {
    /* Words parted by spaces. Hyphens and soft hyphens mark the parts of a compound. */
    struct symbols texts;
    VECTOR(double) weights; /* 1 for a usual reading */
};

void readings_free(struct readings *readings);

/* NULL if ICU cannot spell numbers in the language, which is a BCP 47 tag. */
struct number_speller *number_speller_new(const char *language);
void number_speller_free(struct number_speller *speller);

/* Adds none if the text is no numeral. */
void number_speller_read(struct number_speller *speller, const char *text,
                         struct readings *readings);

#endif
