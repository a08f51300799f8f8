/* Reads Praat's TextGrids: the long and the short text form, and the binary one. */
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

/* Gives the text of a file in any form, for textgrid_parse(). */
int textgrid_load(const char *path, const char *encoding, size_t bytes_max, struct buffer *text,
                  struct error *err);
/* The short text form, which unlike textgrid_write() keeps the intervals exactly as they are. */
void textgrid_write_short(const struct textgrid *grid, struct buffer *out);

/* The result lives in the arena. `path` is for messages. */
int textgrid_parse(const char *text, const char *path, struct arena *arena, struct textgrid *grid,
                   struct error *err);
/* A TextGrid that was cut out of a longer one may keep its times, and a sound file cannot. If this
 * one starts elsewhere than at 0 and is as long as its recording, it is moved there. */
void textgrid_fit(struct textgrid *grid, double seconds);

#endif
