/* Gathers the utterances of one output file. It writes the file's TextGrid and its
 * `export.formats`, and adds its lines of the tables of words and phones. A file is one utterance,
 * or all the turns of one transcript. What was decoded gets no TextGrid. */
#ifndef DROVER_WORKER_JOBS_TEXTGRID_FILE_H
#define DROVER_WORKER_JOBS_TEXTGRID_FILE_H

#include "acoustic/boundaries/correction.h"
#include "corpus/corpus.h"
#include "corpus/labels/exports.h"
#include "worker/jobs/tables.h"

struct part_origin {
    const struct utterance_source *source;
    const char *label; /* that names its speaker, if the source has `speakers`; otherwise NULL */
};

/* Start from {.job, .pause}. */
struct textgrid_file {
    struct job *job;
    const char *pause;                 /* the phone of silence */
    struct buffer tables[TABLE_COUNT]; /* of all the files so far */
    const struct utterance_source *first;
    int32_t last_tier;
    struct correction correction;         /* set by the caller, if it has the text of this file */
    double seconds;                       /* of a file that is one utterance */
    VECTOR(struct timed_utterance) parts; /* utterances, cut where their speaker changes */
    VECTOR(struct part_origin) origins;   /* [parts.count] */
    struct arena arena;                   /* for the parts' timings */
};

/* For every utterance in turn. Writes the file before it, if it starts another. */
int textgrid_file_next(struct textgrid_file *file, const struct utterance *u,
                       const struct utterance_source *source);
/* For that utterance, unless it was left out. */
void textgrid_file_add(struct textgrid_file *file, const struct utterance *u,
                       const struct utterance_source *source, const struct timing *timing);
/* Writes the file unless it has no parts. */
int textgrid_file_write(struct textgrid_file *file);
void textgrid_file_free(struct textgrid_file *file);

/* Whether `export.formats` names this one. */
bool export_is_wanted(const struct job *job, const struct export_format *format);

#endif
