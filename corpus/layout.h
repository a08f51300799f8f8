/* The ways of laying a corpus out. Each has a file of its own, and a row in LAYOUTS. */
#ifndef DROVER_CORPUS_LAYOUT_H
#define DROVER_CORPUS_LAYOUT_H

#include "corpus/corpus.h"
#include "corpus/layouts/found_files.h"

struct layout {
    const char *name; /* as `drover check` tells it */

    /* For one that lists a whole corpus, by speaker. The first that matches is used, and one with
     * no `matches` matches any. */
    bool (*matches)(const char *folder);
    int (*list)(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err);

    /* For a way of naming transcripts within a folder of recordings: gives each its recording's id.
     * Returns whether there were any. */
    bool (*pair)(struct found_files *found);
};

/* Ends with {0}. */
extern const struct layout LAYOUTS[];

#endif
