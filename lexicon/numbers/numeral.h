/* Recognises a number as it is written: 1967, 3rd, 1,500.25, 10:30, 45%, $4.99, the 1960s. */
#ifndef DROVER_LEXICON_NUMBERS_NUMERAL_H
#define DROVER_LEXICON_NUMBERS_NUMERAL_H

#include <stdbool.h>
#include <stddef.h>

enum { NUMERAL_DIGITS_MAX = 24 };

enum numeral_kind { NUMERAL_PLAIN, NUMERAL_TIME, NUMERAL_PERCENT, NUMERAL_MONEY };

struct numeral {
    enum numeral_kind kind;
    bool is_negative, is_grouped;
    /* ASCII digits. A time has its hours and minutes here. */
    char whole[NUMERAL_DIGITS_MAX + 1], fraction[NUMERAL_DIGITS_MAX + 1];
    const char *currency; /* its ISO code */
    const char *suffix;   /* what follows in the text, such as "th", "s" or "pm"; or "" */
};

/* Of any script. */
bool numeral_has_digit(const char *text);
/* The bytes of the digits that the text starts with. */
size_t numeral_digit_bytes(const char *text);

/* Fills `numerals` with the ways to take the text, and returns their count. "1,500" has two, since
 * writers differ on the comma. */
int numeral_parse(const char *text, struct numeral numerals[2]);

#endif
