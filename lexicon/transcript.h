/* Turns a transcript into words of a vocabulary. docs/formats.md gives the rules. */
#ifndef DROVER_LEXICON_TRANSCRIPT_H
#define DROVER_LEXICON_TRANSCRIPT_H

#include "lexicon/vocabulary.h"

struct token {
    const char *text; /* as written, less surrounding punctuation and invisible characters */
    int32_t word;
};

struct transcript {
    struct token *tokens;
    int32_t count;
};

/* `text` is valid UTF-8. The result lives in the arena. */
struct transcript transcript_parse(const char *text, struct vocabulary *vocabulary,
                                   struct arena *arena);

/* Any failure, an empty transcript too, is FAULT_UTTERANCE. */
int transcript_read_file(const char *path, struct vocabulary *vocabulary, struct arena *arena,
                         struct transcript *transcript, struct error *err);

#endif
