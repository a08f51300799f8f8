/* Finds the tables that list a corpus (corpus/layouts/table.h): the file that is named as the
 * corpus, or those in its folder. Where the folder itself has none, those below it are used. */
#ifndef DROVER_CORPUS_TABLE_SEARCH_H
#define DROVER_CORPUS_TABLE_SEARCH_H

#include "corpus/layout.h"
#include "corpus/recording_finder.h"

struct found_table {
    struct table table;
    const struct layout *layout;
};

/* Start from {0}. It must not move once it is begun, since it is its tables' context. */
struct table_search {
    const struct corpus_options *options;
    struct recording_finder finder;
    VECTOR(struct found_table) tables;
    VECTOR(const char *) outranked; /* the other tables of their folders */
    bool is_outranked; /* while such a one is tried, which is not worth a search for recordings */
    struct arena arena;
};

/* Whether the corpus is a file, or a folder with a table in which most recordings have no
 * transcript of their own. It looks at a sample of the folder. */
bool is_table_corpus(const struct corpus_options *options);
/* Finds at least one table, or fails. */
int table_search_run(struct table_search *search, const struct corpus_options *options,
                     struct error *err);
void table_search_free(struct table_search *search);

/* Walks the corpus's folder for `walked` in struct scan_options, leaving out a run's outputs and
 * the lexicon. Returns whether it reached every folder. */
bool table_search_walk(const struct table_search *search, size_t names_max, struct buffer *walked);

#endif
