/* Timed labels, and their forms as TextGrid, CTM and table cells. */
#ifndef DROVER_CORPUS_TIERS_H
#define DROVER_CORPUS_TIERS_H

#include "base/buffer.h"

struct interval {
    double start, end; /* seconds */
    const char *label; /* "" for a pause */
    double confidence; /* 0 to 1 */
};

/* The intervals follow one another with no gap, from 0 to the recording's end. */
struct tier {
    const char *name;
    struct interval *intervals;
    int32_t count;
};

/* Praat's long text form. */
void textgrid_write(struct buffer *out, const struct tier *tiers, int32_t count, double seconds);

/* A line for each labelled interval, in whole milliseconds. In the id and the label, the bytes of
 * white space become %XX, and so does a "%" that would read as such an escape. */
void ctm_write(struct buffer *out, const char *id, const struct tier *tier);

/* An id, escaped as in a CTM. */
void ctm_write_id(struct buffer *out, const char *id);

/* A cell of a tab-separated table. Control characters become %XX, and so do a "%" as above and a
 * first character that a spreadsheet would take for a formula or a quotation. */
void tsv_write_cell(struct buffer *out, const char *text);

#endif
