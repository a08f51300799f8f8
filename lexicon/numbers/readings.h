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

/* Their indexes, the likeliest first. Release with free(). */
int32_t *readings_by_weight(const struct readings *readings);

/* Whether the text has a digit, a fraction such as ½, or one of the signs ° & + =. */
bool readings_may_exist(const char *text);

/* NULL if ICU cannot spell numbers in the language, which is a BCP 47 tag. */
struct number_speller *number_speller_new(const char *language);
void number_speller_free(struct number_speller *speller);

/* A text such as "B52" or "1967-68" is read part by part. */
void number_speller_read(struct number_speller *speller, const char *text,
                         struct readings *readings);

/* Of the word after a sum of money, if it is one such as "million": the currency is said after it.
 */
void number_speller_read_scale(struct number_speller *speller, const char *money, const char *word,
                               struct readings *readings);

#endif
