/* The words that a dictionary lacks, counted. */
#ifndef DROVER_LEXICON_UNKNOWN_H
#define DROVER_LEXICON_UNKNOWN_H

#include "lexicon/transcript.h"

struct unknown_word {
    const char *text;
    int64_t count;
};

/* Start from {0}. */
struct unknown_words {
    struct symbols spellings;
    VECTOR(struct unknown_word) words;
    int64_t tokens;
};

void unknown_words_add(struct unknown_words *unknown, const struct transcript *transcript);
void unknown_words_write(const struct unknown_words *unknown, struct buffer *out);
void unknown_words_add_stored(struct unknown_words *unknown, struct reader *in);
/* The most frequent first. Nothing may be added after this. */
void unknown_words_sort(struct unknown_words *unknown);
void unknown_words_free(struct unknown_words *unknown);

#endif
