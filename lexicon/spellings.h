/* Finds the words of a dictionary that a spelling may stand for: the word spelled just so, or else
 * those that differ in case, or else those that differ in optional marks.
 *
 * optional mark: one that writers add or leave out as they like, such as a stress mark or a vowel
 *                point. */
#ifndef DROVER_LEXICON_SPELLINGS_H
#define DROVER_LEXICON_SPELLINGS_H

#include "base/text.h"
#include "lexicon/lexicon.h"

/* The bytes of a text from `start` up to `end`. */
struct text_span {
    const char *start, *end;
};

static inline size_t span_length(struct text_span span)
{
    return (size_t)(span.end - span.start);
}

struct spellings;

/* Borrows the dictionary. If `language` is "", the dictionary shows how case is folded. */
struct spellings *spellings_new(const struct lexicon *dictionary, const char *language);
/* Borrows the index of another, which it only reads, so that each thread can have its own. */
struct spellings *spellings_share(const struct spellings *other);
void spellings_free(struct spellings *spellings);

/* It lasts until the next call. */
struct spelling_match {
    const int32_t *words; /* of the dictionary */
    int32_t count;
    const char *folded; /* with several words, a spelling that stands for just these */
};

struct spelling_match spellings_match(struct spellings *spellings, struct text_span span);
/* Whether a longer word in a script without spaces starts so. */
bool spellings_start_with(struct spellings *spellings, struct text_span span);
/* text_key() with the language's case folding. It lasts until the next call. */
const char *spellings_fold(struct spellings *spellings, const char *word);

const struct lexicon *spellings_dictionary(const struct spellings *spellings);
const struct variants *spellings_variants(const struct spellings *spellings);

#endif
