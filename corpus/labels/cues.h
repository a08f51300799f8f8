/* Groups a recording's spoken words into the cues of a subtitle file. */
#ifndef DROVER_CORPUS_LABELS_CUES_H
#define DROVER_CORPUS_LABELS_CUES_H

#include "corpus/labels/exports.h"

struct cue {
    struct interval span; /* its label is one line of valid UTF-8 */
    const char *speaker;  /* the same; "" if the recording has only one */
};

/* Release with free(items). */
typedef VECTOR(struct cue) cue_list;

/* In order of time. Those of different utterances may overlap. The text lives in the arena. */
cue_list cues_of(const struct timed_recording *recording, struct arena *arena);
/* The line "00:00:01.500 --> 00:00:02.000", with that mark before the milliseconds. */
void cue_write_times(struct buffer *out, const struct cue *cue, char mark);

#endif
