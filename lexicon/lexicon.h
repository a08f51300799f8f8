/* A pronunciation dictionary.
 *
 * phone: a number from 0. The built-in phones come first, then the file's in byte order.
 * word:  a number from 0, for a set of pronunciations. */
#ifndef DROVER_LEXICON_LEXICON_H
#define DROVER_LEXICON_LEXICON_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/symbols.h"

enum { PHONE_SILENCE, PHONE_NOISE, PHONE_UNKNOWN, PHONES_BUILT_IN };

struct pronunciation {
    int32_t word;
    int32_t first, length; /* in the lexicon's `spelled` */
    float probability;
    int32_t line; /* in the file; 0 for a built-in word */
};

/* Start from {0}. */
struct lexicon {
    struct symbols phones, words;
    VECTOR(struct pronunciation) pronunciations;
    VECTOR(int32_t) spelled; /* phones */
};

void lexicon_free(struct lexicon *lexicon);
void lexicon_add(struct lexicon *lexicon, int32_t word, const int32_t *phones, int32_t length,
                 float probability, int32_t line);

/* Reads lines of `WORD [NUMBERS] PHONE...`; docs/formats.md has the details. The message of a
 * failure lists the bad lines. Words are stored as text_key() gives them, with their case. */
int lexicon_read_file(struct lexicon *lexicon, const char *path, struct error *err);

void lexicon_write(const struct lexicon *lexicon, struct buffer *out);
void lexicon_read(struct lexicon *lexicon, struct reader *in);

#endif
