/* Reads many recordings' headers and transcripts side by side, for the two kinds of corpus. */
#ifndef DROVER_CORPUS_PROBES_H
#define DROVER_CORPUS_PROBES_H

#include "corpus/corpus.h"

struct probe {
    struct audio_source audio; /* not read if its path is "" */
    const char *text_path;     /* likewise */

    const char *problem; /* "" if there is none */
    struct audio_header header;
    const char *text;
};

/* The results live in the arena. */
void probes_run(struct probe *probes, size_t count, const char *encoding, struct arena *arena);

/* The channel that `input.channel` names, or 0. */
int32_t probe_channel(const json_t *recipe);
/* Gives an item the recording's sound from `start` to `end`, or to its end if that is negative; or
 * a problem. `place` is where those times are written. */
void probe_give_span(const struct probe *probe, double start, double end, const char *place,
                     struct corpus_item *item, struct arena *arena);

#endif
