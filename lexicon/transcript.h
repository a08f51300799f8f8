/* Turns a transcript into words of a vocabulary. docs/formats.md gives the rules. */
#ifndef DROVER_LEXICON_TRANSCRIPT_H
#define DROVER_LEXICON_TRANSCRIPT_H

#include "lexicon/vocabulary.h"

struct token {
    const char *text; /* as written, less surrounding punctuation and invisible characters */
    int32_t word;
    bool skippable;
};

struct transcript {
    struct token *tokens; /* the words in order, and then the fillers */
    int32_t count;
    int32_t filler_count; /* words that may be inserted anywhere */
};

/* `text` is valid UTF-8. The result lives in the arena. */
struct transcript transcript_parse(const char *text, struct vocabulary *vocabulary,
                                   struct arena *arena);

#endif
