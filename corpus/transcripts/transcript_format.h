/* The formats of a transcript that lies beside its recording. Each has a file in this folder and a
 * row in TRANSCRIPT_FORMATS. docs/transcripts.md gives their rules.
 *
 * turn:    a stretch of a recording with its words. It becomes an utterance.
 * passage: a cue, a segment or a line, whose times are at best hints (passages.h). */
#ifndef DROVER_CORPUS_TRANSCRIPTS_TRANSCRIPT_FORMAT_H
#define DROVER_CORPUS_TRANSCRIPTS_TRANSCRIPT_FORMAT_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"

/* In place of a tier's number, for a turn of a transcript that has several turns and no tiers. */
enum { TIER_NONE = INT32_MAX };
enum { TRANSCRIPT_SPEAKERS_MAX = 1000, TRANSCRIPT_NODES_MAX = 2000000 };

/* Who says a turn's text from one byte on. The name is "" if the transcript gives none. */
struct speaker_change {
    size_t offset;
    const char *name;
};

struct turn {
    const char *text, *place;    /* the place is for messages */
    double start, end;           /* seconds; the end may be INFINITY */
    const char *speaker;         /* NULL if the format names none; "A+B" for several */
    int32_t speaker_index, tier; /* from 0 among the file's speakers; from 1 in `grid` */
    /* Only where the labels in a file's text name several speakers. The first is at offset 0. */
    const struct speaker_change *changes;
    int32_t change_count;
};

struct transcript_file {
    const char *path, *text;
    const char *audio_path;
    double seconds;      /* of the recording */
    const json_t *tiers; /* the recipe's input.tiers, or NULL */
    struct arena *arena;

    VECTOR(struct turn) turns; /* the result */
    int32_t speakers;          /* that have turns of their own */
    const char *grid; /* with turns that have a `tier`: the file's tiers, as a TextGrid's text */
    const char *note; /* for the user, or NULL */
    bool is_foreign;  /* after a failure: the file is not meant as a transcript */
};

struct transcript_format {
    const char *extension;
    /* Adds at least one turn, or fails. */
    int (*read)(struct transcript_file *file, struct error *err);
    size_t mebibytes_max;
    bool has_tiers;    /* among which input.tiers chooses */
    bool may_be_alone; /* without a recording it is passed over, and is no failure */
    bool is_generic;   /* other data has the extension too, so the content decides */
};

/* Ends with {0}. Where a recording has several transcripts, the earliest format is used. */
extern const struct transcript_format TRANSCRIPT_FORMATS[];
/* By the path's extension; NULL if it has none of them. */
const struct transcript_format *transcript_format_of(const char *path);

/* Gives a file's `text`. This and the next take a file of no known format for plain text. */
int transcript_load(const char *path, const char *encoding, struct buffer *text, struct error *err);
int transcript_read(struct transcript_file *file, struct error *err);
/* For XML and JSON, whose trees take a hundred bytes for each tag or bracket, however short. */
int transcript_limit_nodes(const struct transcript_file *file, const char *openers,
                           struct error *err);
/* Whether the file has a generic extension and holds something else, such as metadata. */
bool transcript_is_foreign(const char *path, const char *encoding);

int plain_text_read_turns(struct transcript_file *file, struct error *err);
int textgrid_read_turns(struct transcript_file *file, struct error *err);
int elan_read_turns(struct transcript_file *file, struct error *err);
int chat_read_turns(struct transcript_file *file, struct error *err);
int subtitles_read_turns(struct transcript_file *file, struct error *err);
int whisper_json_read_turns(struct transcript_file *file, struct error *err);
int whisper_tsv_read_turns(struct transcript_file *file, struct error *err);

/* These tell by the content, for files that were saved as .txt. */
bool chat_is_in(const char *text);
bool subtitles_are_in(const char *text);

#endif
