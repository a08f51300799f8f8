/* Timed labels, and their forms as TextGrid, CTM and table cells. */
#ifndef DROVER_CORPUS_LABELS_TIERS_H
#define DROVER_CORPUS_LABELS_TIERS_H

#include "base/buffer.h"

struct interval {
    double start, end; /* seconds */
    const char *label; /* "" for a pause */
    double confidence; /* 0 to 1 */
};

/* The intervals are in order of time. */
struct tier {
    const char *name;
    struct interval *intervals;
    int32_t count;
    bool has_points; /* each is an interval's start */
};

/* For qsort(): by start, and then by end. */
int interval_compare(const void *left, const void *right);
/* Tiers named "Words" and "Ann - words" are both called "words". */
bool tier_is_called(const char *name, const char *kind);

/* A sliver is a gap or a pause too short to see or select, which is left where times from several
 * sources meet. This gives each to a neighbour, and drops the empty intervals, so that
 * textgrid_write() fills each gap with one. A pause has the label `pause`. */
#define SLIVER_SECONDS 0.005
void tier_close_slivers(struct tier *tier, const char *pause, double seconds);

/* Praat's long text form. Gaps are filled with empty intervals, and overlaps are trimmed. An
 * interval that then has no length is left out if it is empty, and otherwise gets 10 microseconds.
 */
void textgrid_write(struct buffer *out, const struct tier *tiers, int32_t count, double seconds);

/* A line for each labelled interval, in whole milliseconds. In the id and the label, the bytes of
 * white space become %XX, and so does a "%" that would read as such an escape. */
void ctm_write(struct buffer *out, const char *id, int32_t channel, const struct tier *tier);

/* An id, escaped as in a CTM. */
void ctm_write_id(struct buffer *out, const char *id);

/* A cell of a tab-separated table, which R, pandas and spreadsheets all take for text. Control
 * characters and quotes become %XX. So do a "%" as above, and the first character of what would be
 * a formula or a missing value. */
void tsv_write_cell(struct buffer *out, const char *text);
/* The same for a word or a phone, but one with a quote keeps it and is quoted, as in CSV. */
void tsv_write_label(struct buffer *out, const char *text);

/* Rounded down, so that nothing runs past the end of its recording. */
long long whole_ms(double seconds);
long long confidence_thousandths(const struct interval *interval);
/* Adds `before`, and a number that is not negative with three decimals. */
void thousandths_write(struct buffer *out, const char *before, long long thousandths);

/* An id as the name of one file that is not hidden: "/" and a first "." become %XX, and so does a
 * "%" that would read as one of these escapes. */
void file_name_write(struct buffer *out, const char *id);

/* Undoes the escapes of a cell or of a CTM field, in place. */
char *cell_unescape(char *text);

#endif
