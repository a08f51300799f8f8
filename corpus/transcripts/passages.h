/* Turns from a transcript that gives its words in order, with times that may be seconds off or with
 * none. Its passages are aligned as one text, as a plain transcript is, so that a wrong time cannot
 * move a word. The times only leave out long stretches that no passage is near. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_PASSAGES_H
#define DROVER_CORPUS_TRANSCRIPTS_PASSAGES_H

#include "corpus/transcripts/transcript_format.h"

/* A day of speech has fewer words. */
enum { PASSAGES_MAX = 1000000 };

struct passage {
    char *text;          /* with no markup, and perhaps with speaker labels; it gets cut up */
    const char *speaker; /* NULL if the format names none */
    double start, end;   /* seconds; NAN if unknown */
};

typedef VECTOR(struct passage) passage_list;

/* Fails if the list is full. */
int passages_add(passage_list *passages, struct passage passage, const char *path,
                 struct error *err);
int passages_make_turns(const passage_list *passages, struct transcript_file *file,
                        struct error *err);

#endif
