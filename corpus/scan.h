/* Finds the recordings of a corpus folder: each an audio file with a transcript of the
 * same name, or with a transcript that a layout gives it (corpus/layouts/found_files.h).
 *
 * id:      the path below the corpus folder, without the extension.
 *          A folder or a link that cannot be read has its path and a slash.
 * speaker: the folder part of the id; "" directly in the corpus folder. For a chapter's folder, it
 *          is the folder above. */
#ifndef DROVER_CORPUS_SCAN_H
#define DROVER_CORPUS_SCAN_H

#include "base/error.h"
#include "base/files/key_range.h"
#include "corpus/layouts/found_files.h"
#include "corpus/remarks.h"

#define SCAN_OUTPUT_SUFFIX ".TextGrid"

struct corpus_entry {
    const char *id, *speaker;
    const char *audio_path, *text_path; /* "" if absent */
    const char *problem;                /* "" if there is none */
    const char *note;                   /* the same */
    const char *text;                   /* if a layout has read it; otherwise NULL */
    int32_t line;                       /* of that text */
};

struct corpus_listing {
    struct corpus_entry *entries; /* sorted by id, bytewise */
    size_t count;
    bool is_too_large;  /* for `names_max`; it then has no entries */
    const char *layout; /* the name of one that the files show, or NULL */
};

struct scan_options {
    const char *folder;
    const char *lexicon; /* a file or folder that may be kept with the corpus, or "" */
    bool needs_text;
    const char *encoding; /* of what layouts read; may be NULL */
    size_t names_max;     /* of the walk, and of one folder; 0 for no limit */
    /* If not NULL, only these entries are scanned, and they need hold no recording. */
    const struct buffer *walked;
    struct key_range names; /* if those are a range of one folder */
    const char *language;   /* whose subtitles are preferred; may be NULL */
};

/* All that is below the folder, but for the lexicon, is in an entry, in an entry's note, or among
 * the remarks. */
int corpus_scan(const struct scan_options *options, struct arena *arena,
                struct corpus_listing *listing, struct remarks *remarks, struct error *err);

/* The error for a corpus with no entries. Returns -1. */
int scan_refuse_empty(const char *folder, const struct remarks *remarks, struct error *err);
void scan_remark_repeated(const char *folder, const char *path, const char *earlier,
                          struct remarks *remarks, struct arena *arena);

#endif
