/* Reads text, a sentence to a line, as the symbols of a language model.
 *
 * Lines are cut into words as transcripts are. Events such as [cough], <s> and </s> are left out,
 * and so are lines with no word. Spellings that the dictionary or else their case does not tell
 * apart are one word. */
#ifndef DROVER_GRAPH_LM_SENTENCES_H
#define DROVER_GRAPH_LM_SENTENCES_H

#include "lexicon/vocabulary.h"

enum { SYMBOL_UNKNOWN_WORD = 1 };

struct sentence_options {
    const char *encoding, *language;
    const struct lexicon *dictionary; /* a word that it lacks is <unk>; NULL keeps every word */
    const struct optionals *optionals;
    bool is_verbatim; /* words are whatever lies between spaces, and case counts */
};

struct spelling_count {
    int32_t symbol;
    int64_t count;
};

/* Start from {0}. */
struct word_table {
    struct symbols words; /* the form under which each is compared; its symbol is its number + 1 */
    struct symbols spellings;
    VECTOR(struct spelling_count) counts; /* of the spellings */
    int64_t sentences, tokens, unknown_tokens;
};

void word_table_free(struct word_table *table);
/* The commonest spelling of each symbol, [words.count + 1]. Release the array with free(). */
const char **word_table_names(const struct word_table *table);

/* A text with no word is a failure. */
int sentences_read(const char *path, const struct sentence_options *options,
                   struct word_table *table,
                   int (*take)(void *context, const int32_t *symbols, size_t count, struct error *),
                   void *context, struct error *err);

#endif
