/* Looks spellings up in a dictionary, and gathers the words that a corpus uses into a lexicon of
 * their own. */
#ifndef DROVER_LEXICON_VOCABULARY_H
#define DROVER_LEXICON_VOCABULARY_H

#include "lexicon/letters.h"

/* Every vocabulary starts with a word that the dictionary lacks, and then a transcribed event for
 * each optional symbol. */
enum { WORD_UNKNOWN, WORD_FIRST_SYMBOL };

/* Ends the folded name of a word that stands for several spellings of the dictionary. */
#define ANY_CASE_SUFFIX " (any case)"

struct vocabulary;

/* Borrows the first two. `language` is as for spellings_new(). */
struct vocabulary *vocabulary_new(const struct lexicon *dictionary,
                                  const struct optionals *optionals, const char *language);
/* Starts with no words used. It borrows from `other` and only reads it, as spellings_share() does.
 */
struct vocabulary *vocabulary_share(const struct vocabulary *other);
void vocabulary_free(struct vocabulary *vocabulary);

struct spellings *vocabulary_spellings(const struct vocabulary *vocabulary);
const struct letter_marks *vocabulary_letters(const struct vocabulary *vocabulary);

/* The word's number in vocabulary_lexicon(), or WORD_UNKNOWN. */
int32_t vocabulary_use(struct vocabulary *vocabulary, const char *spelling, size_t length);

/* The word of a numeral that has readings. It is never said itself. */
int32_t vocabulary_numeral(struct vocabulary *vocabulary);

/* The word for an event such as "[cough]": that of the symbol which it names, or else noise. */
int32_t vocabulary_event(const struct vocabulary *vocabulary, const char *bracketed, size_t length);

/* The words used so far, with all the dictionary's phones. */
const struct lexicon *vocabulary_lexicon(const struct vocabulary *vocabulary);

#endif
