/* Gives pronunciations to the words of a corpus that its dictionary lacks. */
#ifndef DROVER_LEXICON_G2P_GUESSES_H
#define DROVER_LEXICON_G2P_GUESSES_H

#include "lexicon/unknown.h"

/* Follows a guessed word's spelling, in its name in a vocabulary. */
#define GUESSED_SUFFIX " (guessed)"

struct guess_options {
    int32_t most; /* pronunciations of a word */
    bool uses_letters;
    bool adds_phones;      /* for new letters; false if the phones are a model's */
    const struct g2p *g2p; /* of a dictionary that has passed its trial; NULL to learn it now */
};

/* Adds the guessed words to `vocabulary`. Returns false, having added none, if the dictionary is
 * too small to guess from. */
bool guesses_add(struct lexicon *vocabulary, struct spellings *dictionary,
                 const struct unknown_words *unknown, struct guess_options options);

/* The guessed word for a spelling, or -1. */
int32_t guesses_find(const struct lexicon *vocabulary, const char *spelling);
/* Gives unknown tokens their guessed words. A numeral is as unknown as its best reading.
 * They are marked as guessed only if there is a dictionary to lack them. */
void guesses_adopt(const struct lexicon *vocabulary, bool has_dictionary,
                   struct transcript *transcript);

/* As lines of a lexicon: each guessed word with its likeliest pronunciation. */
void guesses_write(const struct lexicon *vocabulary, struct buffer *out);

#endif
