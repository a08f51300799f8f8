/* A pronunciation dictionary.
 *
 * phone: a number from 0. The built-in phones come first, then those of any other optional symbols
 *        that are not speech, and then the file's in byte order.
 * word:  a number from 0, for a set of pronunciations. */
#ifndef DROVER_LEXICON_LEXICON_H
#define DROVER_LEXICON_LEXICON_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/symbols.h"
#include "lexicon/optional.h"

enum { PHONE_SILENCE, PHONE_NOISE, PHONE_UNKNOWN, PHONES_BUILT_IN };

/* One pronunciation's silence probabilities, after Chen and others (Interspeech 2015). */
struct silence_probs {
    float
        after; /* the probability that silence follows; 0 leaves it to the recipe, and the rest 1 */
    float before_silence,
        before_nonsilence; /* factors for the word after a gap that is, or is not, filled */
};

struct pronunciation {
    int32_t word;
    int32_t first, length; /* in the lexicon's `phone_ids` */
    float probability;
    struct silence_probs silence;
    int32_t line; /* in the file; 0 for a built-in word */
};

/* Start from {0}. */
struct lexicon {
    struct symbols phones, words;
    int32_t first_speech_phone;
    VECTOR(struct pronunciation) pronunciations;
    VECTOR(int32_t) phone_ids;
};

static inline const int32_t *lexicon_phones(const struct lexicon *lexicon,
                                            const struct pronunciation *entry)
{
    return lexicon->phone_ids.items + entry->first;
}

void lexicon_free(struct lexicon *lexicon);
/* Adds a pronunciation with the length and the figures of `like`. */
void lexicon_add(struct lexicon *lexicon, int32_t word, const int32_t *phones,
                 const struct pronunciation *like);
/* Adds a word of one phone. */
void lexicon_add_one_phone_word(struct lexicon *lexicon, const char *word, const char *phone);
/* Gives an empty lexicon these phones. */
void lexicon_start(struct lexicon *lexicon, const struct symbols *phones,
                   int32_t first_speech_phone);

/* Adds another lexicon's pronunciation, matching phones by name. If this lexicon lacks one, nothing
 * is added and its name is returned; otherwise NULL. */
const char *lexicon_copy_entry(struct lexicon *lexicon, int32_t word, const struct lexicon *other,
                               const struct pronunciation *entry);
/* The same for all of `other`, into a lexicon with no words. Returns the last phone that was
 * lacking, or "". */
const char *lexicon_copy_words(struct lexicon *lexicon, const struct lexicon *other);

/* Each word's pronunciations, in their order: first [words] and next [pronunciations], ended by -1.
 */
struct variants {
    int32_t *first, *next;
};

struct variants lexicon_variants(const struct lexicon *lexicon, struct arena *arena);

void lexicon_write(const struct lexicon *lexicon, struct buffer *out);
void lexicon_read(struct lexicon *lexicon, struct reader *in);

#endif
