/* A dictionary's text cut into lines and fields, without its comments. */
#ifndef DROVER_LEXICON_READING_LINES_H
#define DROVER_LEXICON_READING_LINES_H

#include "base/buffer.h"
#include "base/memory.h"

struct field {
    char *text;
    bool before_tab;
};

struct dictionary_line {
    int32_t number;
    bool is_valid; /* as UTF-8 */
    size_t count;
    struct field *fields; /* the word first */
};

/* Start from {0}. */
struct dictionary_lines {
    VECTOR(struct dictionary_line) lines;
    struct arena arena;
    /* Entries of several words, which no word of a transcript can match. They are left out. */
    int32_t phrases, first_phrase;
    bool is_htk;
    int32_t phones_column; /* from 0, where most lines have their phones between tabs; or -1 */
    int32_t headings;
    bool has_more_columns;
};

/* Cuts the text in place, and takes off HTK's quotes, output symbols and closing pauses. */
void dictionary_lines_cut(struct buffer *text, struct dictionary_lines *lines);
void dictionary_lines_free(struct dictionary_lines *lines);

#endif
