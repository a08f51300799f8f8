/* Reads a dictionary in the forms of Kaldi, the Montreal Forced Aligner, CMUdict, Sphinx and HTK:
 * lines of `WORD [NUMBERS] PHONE...`. docs/formats.md has the details. */
#ifndef DROVER_LEXICON_LEXICON_FILE_H
#define DROVER_LEXICON_LEXICON_FILE_H

#include "base/json.h"
#include "lexicon/lexicon.h"

enum { NUMBERS_AUTO = -1, NUMBERS_WITH_PAUSES = 4 };

struct lexicon_source {
    const char *path; /* a file, or a Kaldi dict folder */
    const char *encoding;
    int32_t numbers; /* after each word */
};

/* Borrows from a recipe. */
struct lexicon_source lexicon_source_of(const json_t *recipe);

/* Sentences, one to a line. Start from {0}. */
struct lexicon_report {
    struct buffer problems; /* one for each bad line */
    struct buffer notes;    /* how the file was read */
    bool is_plain;          /* the notes hold nothing but that there were no numbers */
};

void lexicon_report_free(struct lexicon_report *report);

/* Words are stored as text_key() gives them, with their case. After bad lines, which the message
 * lists as far as it has room, the lexicon holds the good ones. `report` may be NULL. */
int lexicon_read_file(struct lexicon *lexicon, struct lexicon_source source,
                      const struct optionals *optionals, struct lexicon_report *report,
                      struct error *err);

#endif
