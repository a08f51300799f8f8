/* Finds the recordings of a corpus folder: each an audio file with a .lab, .txt or .TextGrid of the
 * same name.
 *
 * id:      the path below the corpus folder, without the extension.
 * speaker: the folder part of the id; "" directly in the corpus folder. */
#ifndef DROVER_CORPUS_SCAN_H
#define DROVER_CORPUS_SCAN_H

#include "base/error.h"
#include "base/memory.h"

struct corpus_entry {
    const char *id, *speaker;
    const char *audio_path, *text_path; /* "" if absent */
    const char *problem;                /* "" if there is none */
    const char *note;                   /* the same */
};

struct corpus_listing {
    struct corpus_entry *entries; /* sorted by id, bytewise */
    size_t count;
};

/* Hidden files are passed over, and so are the outputs of a run and the file or folder `ignored` (a
 * lexicon kept with the corpus). */
int corpus_scan(const char *folder, const char *ignored, struct arena *arena,
                struct corpus_listing *listing, struct error *err);

#endif
