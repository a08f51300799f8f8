/* The formats of a transcript that lies beside its recording. Each has a file in this folder and a
 * row in TRANSCRIPT_FORMATS. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_TRANSCRIPT_FORMAT_H
#define DROVER_CORPUS_TRANSCRIPTS_TRANSCRIPT_FORMAT_H

#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"

/* What one speaker says in one stretch of a recording. It becomes an utterance. */
struct turn {
    const char *text, *place;    /* the place is for messages */
    double start, end;           /* seconds; the end may be INFINITY */
    const char *speaker;         /* NULL if the format names none */
    int32_t speaker_index, tier; /* from 0 among the file's speakers; from 1 in a TextGrid */
};

struct transcript_file {
    const char *path, *text;
    double seconds;      /* of the recording */
    const json_t *tiers; /* the recipe's input.tiers, or NULL */
    struct arena *arena;

    VECTOR(struct turn) turns; /* the result */
    int32_t speakers;
};

struct transcript_format {
    const char *extension;
    /* Adds at least one turn, or fails. */
    int (*read)(struct transcript_file *file, struct error *err);
};

/* Ends with {0}. Where a recording has several transcripts, the earliest format is used. */
extern const struct transcript_format TRANSCRIPT_FORMATS[];
/* By the path's extension; NULL if it has none of them. */
const struct transcript_format *transcript_format_of(const char *path);

int plain_text_read_turns(struct transcript_file *file, struct error *err);
int textgrid_read_turns(struct transcript_file *file, struct error *err);

#endif
