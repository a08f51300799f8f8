/* What is typed into a list's search box. It is found anywhere in a text and in any case, or, if it
 * is in double quotes, only between spaces. */
#ifndef DROVER_MONITOR_SEARCH_H
#define DROVER_MONITOR_SEARCH_H

#include "base/buffer.h"

#include <stdbool.h>

struct search {
    struct buffer wanted, folded;
    bool is_whole, is_ascii;
};

struct search search_for(const char *typed);
void search_free(struct search *search);
/* `text` may be NULL. An empty search finds every other. */
bool search_finds(struct search *search, const char *text);

#endif
