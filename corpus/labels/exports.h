/* A recording's alignment in the forms that other programs read, besides TextGrid and CTM. All
 * times are those of its TextGrid. */
#ifndef DROVER_CORPUS_LABELS_EXPORTS_H
#define DROVER_CORPUS_LABELS_EXPORTS_H

#include "base/memory.h"
#include "corpus/labels/tiers.h"

/* What is known of an interval of a words tier. */
struct word_detail {
    int32_t position;  /* among the transcript's words, from 1; 0 if it is not one of them */
    int32_t end_phone; /* its phones start where those of the interval before it end */
    bool is_spoken;    /* not a pause or a noise that the transcript lacks */
};

struct timed_utterance {
    const char *id, *speaker;
    struct tier words, phones;
    const struct word_detail *details; /* [words.count] */
};

struct timed_recording {
    const char *id;
    const char *audio;   /* the path of a file, or "" */
    double audio_offset; /* where time 0 lies in that file */
    double seconds;
    const struct timed_utterance *utterances;
    size_t count;
    const struct tier *tiers; /* as in its TextGrid */
    int32_t tier_count;
};

typedef void export_writer(const struct timed_recording *recording, struct buffer *out);
export_writer export_json, export_srt, export_vtt, export_eaf;

/* Ends with a NULL name. A name is its files' extension, and a choice of `export.formats`. */
extern const struct export_format {
    const char *name;
    export_writer *write;
} EXPORT_FORMATS[];

#define WORD_ROWS_HEADER "id\tspeaker\tposition\tword\tstart\tend\tconfidence\n"
#define PHONE_ROWS_HEADER "id\tspeaker\tposition\tword\tphone\tstart\tend\tconfidence\n"

/* Adds the utterance's rows of words.tsv, which has no pauses, and of phones.tsv. */
void export_rows(const struct timed_utterance *u, struct buffer *words, struct buffer *phones);

#endif
