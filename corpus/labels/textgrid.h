/* Parses Praat's long and short text forms.  */
#ifndef DROVER_CORPUS_LABELS_TEXTGRID_H
#define DROVER_CORPUS_LABELS_TEXTGRID_H

#include "base/error.h"
#include "base/memory.h"
#include "corpus/labels/tiers.h"

struct textgrid {
    struct tier *tiers;
    int32_t count;
    double start, end;
};

/* The result lives in the arena. `path` is for messages. */
int textgrid_parse(const char *text, const char *path, struct arena *arena, struct textgrid *grid,
                   struct error *err);
/* A TextGrid that was cut out of a longer one may keep its times, and a sound file cannot. If this
 * one starts elsewhere than at 0 and is as long as its recording, it is moved there. */
void textgrid_fit(struct textgrid *grid, double seconds);

#endif
