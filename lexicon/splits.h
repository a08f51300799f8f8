/* Splits text that has no spaces into the words of a dictionary.
 *
 * The first split leaves the fewest characters unknown, then has the fewest words, and then the
 * longest last ones (backward maximum matching). A detour is another split of some of its words.
 * Detours combine freely, so a few of them stand for a great many splits. */
#ifndef DROVER_LEXICON_SPLITS_H
#define DROVER_LEXICON_SPLITS_H

#include "lexicon/spellings.h"

enum { DETOUR_WORDS_MAX = 6 };

struct detour {
    int32_t first, end; /* the words that it replaces */
    int32_t count;
    struct text_span words[DETOUR_WORDS_MAX];
};

struct splits {
    /* Each is a word of the dictionary, a run of unknown characters, or a run of another script. */
    VECTOR(struct text_span) words;
    VECTOR(struct detour) detours; /* sorted by `first` */
};

struct splits splits_find(struct spellings *spellings, struct text_span text);
void splits_free(struct splits *splits);

#endif
