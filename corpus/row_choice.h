/* Which rows of a table one listing keeps (corpus/corpus.h).
 *
 * A layout reads its tables as streams, and asks before it keeps a row. The first listing of a
 * corpus keeps at most `rows_max`, and samples them all. If there were more, they are cut into
 * ranges by speaker and id, and each range gets a listing of its own. */
#ifndef DROVER_CORPUS_ROW_CHOICE_H
#define DROVER_CORPUS_ROW_CHOICE_H

#include "base/files/key_range.h"

/* Start from {0}, which keeps every row, as NULL does. */
struct row_choice {
    size_t rows_max; /* 0 for no limit and no sample */
    struct key_range range;
    struct key_sample sample;
    struct buffer key;
};

/* Whether to keep the row. Call it once for each, whatever it has answered before. */
bool row_choice_takes(struct row_choice *choice, const char *speaker, const char *id);
/* Whether the row is in the range. This does not count it. */
bool row_choice_holds(struct row_choice *choice, const char *speaker, const char *id);
bool row_choice_overflowed(const struct row_choice *choice);
/* Whether the listing has been given every row. Only then does a lack of rows mean anything. */
bool row_choice_is_whole(const struct row_choice *choice);
/* Whether the listing is the one that makes the remarks on the corpus as a whole. */
bool row_choice_is_first(const struct row_choice *choice);
void row_choice_free(struct row_choice *choice);

#endif
