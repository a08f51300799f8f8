/* Looks spellings up in a dictionary, and gathers the words that a corpus uses into a lexicon of
 * their own. A spelling matches exactly if it can, and otherwise without regard to case. */
#ifndef DROVER_LEXICON_VOCABULARY_H
#define DROVER_LEXICON_VOCABULARY_H

#include "lexicon/lexicon.h"

/* Every vocabulary starts with a word that the dictionary lacks, and then a transcribed event for
 * each optional symbol. */
enum { WORD_UNKNOWN, WORD_FIRST_SYMBOL };

/* Ends the folded name of a word that stands for several spellings of the dictionary. */
#define ANY_CASE_SUFFIX " (any case)"

struct vocabulary;

/* Borrows both. */
struct vocabulary *vocabulary_new(const struct lexicon *dictionary,
                                  const struct optionals *optionals);
void vocabulary_free(struct vocabulary *vocabulary);

bool vocabulary_knows(struct vocabulary *vocabulary, const char *spelling, size_t length);
/* The word's number in vocabulary_lexicon(), or WORD_UNKNOWN. */
int32_t vocabulary_use(struct vocabulary *vocabulary, const char *spelling, size_t length);

/* The word for an event such as "[cough]": that of the symbol which it names, or else noise. */
int32_t vocabulary_event(const struct vocabulary *vocabulary, const char *bracketed, size_t length);

/* The words used so far, with all the dictionary's phones. */
const struct lexicon *vocabulary_lexicon(const struct vocabulary *vocabulary);

#endif
