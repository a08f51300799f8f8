/* Turns a transcript into words of a vocabulary. docs/formats.md gives the rules. */
#ifndef DROVER_LEXICON_TRANSCRIPT_H
#define DROVER_LEXICON_TRANSCRIPT_H

#include "lexicon/vocabulary.h"

struct token {
    const char *text; /* as written, less surrounding punctuation and invisible characters */
    int32_t word;
    bool skippable;
    bool is_guessed; /* the dictionary lacks it, and `word` has guessed pronunciations */
};

/* Other words that may be said in place of some of the transcript's. The audio chooses. */
struct alternative {
    int32_t first, end;             /* the words that it replaces */
    int32_t first_token, end_token; /* its own */
    float cost;
    /* A reading is one way to say a single word, such as a number. That word is said only as one of
     * its readings, and outputs show it whole, with its own spelling. */
    bool is_reading;
};

struct transcript {
    /* The words in order, then those of each alternative, and then the fillers. */
    struct token *tokens;
    int32_t count;
    int32_t filler_count; /* words that may be inserted anywhere */
    int32_t alternative_count;
    const struct alternative *alternatives; /* sorted by `first` */
};

static inline int32_t transcript_first_filler(const struct transcript *t)
{
    return t->alternative_count > 0 ? t->alternatives[t->alternative_count - 1].end_token
                                    : t->count;
}

/* The number of tokens of all kinds. */
static inline int32_t transcript_size(const struct transcript *t)
{
    return transcript_first_filler(t) + t->filler_count;
}

/* The alternative that a token belongs to, or NULL. */
const struct alternative *transcript_alternative_of(const struct transcript *transcript,
                                                    int32_t token);

/* Why a text is far too long for its recording, and so not worth parsing; or "". */
const char *transcript_size_problem(const char *text, const char *place, double seconds,
                                    struct arena *arena);
/* `text` is valid UTF-8. The result lives in the arena. */
struct transcript transcript_parse(const char *text, struct vocabulary *vocabulary,
                                   struct arena *arena);

void transcript_put(const struct transcript *transcript, struct buffer *out);
/* The texts point into the reader's bytes. */
struct transcript transcript_get(struct reader *in, struct arena *arena);

#endif
