/* Parses Praat's long and short text forms. Point tiers are passed over. */
#ifndef DROVER_CORPUS_TEXTGRID_H
#define DROVER_CORPUS_TEXTGRID_H

#include "base/error.h"
#include "base/memory.h"
#include "corpus/tiers.h"

struct textgrid {
    struct tier *tiers;
    int32_t count;
};

/* The result lives in the arena. `path` is for messages. */
int textgrid_parse(const char *text, const char *path, struct arena *arena, struct textgrid *grid,
                   struct error *err);

#endif
