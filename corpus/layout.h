/* The ways of laying a corpus out. Each has a file of its own, and a row in LAYOUTS. */
#ifndef DROVER_CORPUS_LAYOUT_H
#define DROVER_CORPUS_LAYOUT_H

#include "corpus/corpus.h"
#include "corpus/layouts/found_files.h"
#include "corpus/layouts/table.h"
#include "corpus/scan.h"

struct layout {
    const char *name; /* as `drover check` tells it */

    /* For one that lists a whole corpus, by speaker. The first that matches is used, and one with
     * no `matches` matches any. */
    bool (*matches)(const struct corpus_options *options);
    int (*list)(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err);

    /* For a way of naming transcripts within a folder of recordings: gives each its recording's id.
     * Returns whether there were any. */
    bool (*pair)(struct found_files *found);

    /* For a format of tables. A table has the first that recognises it. */
    bool (*recognises)(struct table *table);
    int (*read)(struct table *table, struct error *err);
};

/* Ends with {0}. */
extern const struct layout LAYOUTS[];

struct scan_options corpus_scan_options(const struct corpus_options *options);
/* The row of a recording that was found in a folder. */
struct corpus_item corpus_item_of_entry(const struct corpus_entry *entry, struct arena *arena);

#endif
