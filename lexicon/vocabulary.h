/* Looks spellings up in a dictionary, and gathers the words that a corpus uses into a lexicon of
 * their own. A spelling matches exactly if it can, and otherwise without regard to case. */
#ifndef DROVER_LEXICON_VOCABULARY_H
#define DROVER_LEXICON_VOCABULARY_H

#include "lexicon/lexicon.h"

/* Every vocabulary starts with these: a word that the dictionary lacks, and a transcribed event. */
enum { WORD_UNKNOWN, WORD_EVENT, WORDS_BUILT_IN };

struct vocabulary;

/* Borrows the dictionary. */
struct vocabulary *vocabulary_new(const struct lexicon *dictionary);
void vocabulary_free(struct vocabulary *vocabulary);

bool vocabulary_knows(struct vocabulary *vocabulary, const char *spelling, size_t length);
/* The word's number in vocabulary_lexicon(), or WORD_UNKNOWN. */
int32_t vocabulary_use(struct vocabulary *vocabulary, const char *spelling, size_t length);

/* The words used so far, with all the dictionary's phones. */
const struct lexicon *vocabulary_lexicon(const struct vocabulary *vocabulary);

#endif
