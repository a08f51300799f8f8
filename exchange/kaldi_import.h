/* Reads Kaldi's features and pdf alignments, or its egs, for a network to train on.
 *
 * part: what one process reads of large tables. An scp file of features or egs is cut into ranges
 *       of keys, and a folder of egs into runs of archives. One archive is never cut. */
#ifndef DROVER_EXCHANGE_KALDI_IMPORT_H
#define DROVER_EXCHANGE_KALDI_IMPORT_H

#include "base/error.h"
#include "base/files/key_range.h"
#include "base/json.h"
#include "exchange/imported_frames.h"

struct import_options {
    const char *egs; /* or NULL, to read the next two */
    const char *features, *alignments;
    const char *folder; /* that relative paths in an scp file start from */
    int32_t pdfs;       /* 0 if not known */
    json_t *left_out;   /* gains the first keys that are left out, each with its reason */
    /* Is lent each sequence in turn. A failure ends the import. */
    int (*take)(void *context, const struct sequence *sequence, int32_t inputs);
    void *context;
};

/* An ark or scp file of egs or alignments. */
struct import_file {
    const char *path;
    const char *least_key, *greatest_key; /* "" if not known */
};

struct import_part {
    struct key_range keys;
    struct import_file *files;
    size_t file_count;
};

/* Of a part, or of the whole. It lives in an arena. */
struct import_summary {
    int32_t inputs, classes;      /* the former is 0 if nothing was read */
    const char *first_entry;      /* its key and file, for messages */
    double *sums, *counts;        /* of the rows (corpus/features/cmvn.h), and [classes] frames */
    int64_t labelled, unmatched;  /* frames, and keys */
    int32_t left, right, longest; /* of egs: the least context, and the most labelled frames */
};

/* Gives at least one part, each of about `lines_max` keys or of as much in archives. The files are
 * shared out among them. Any file of alignments may have any key, so the caller must give a part
 * all of those before it is read. */
int kaldi_import_split(const struct import_options *options, size_t lines_max, struct arena *arena,
                       struct import_part **parts, size_t *count, struct error *err);
/* Finds the keys of an archive of alignments, so that the parts which lack them can skip it. */
int kaldi_import_index(struct import_file *file, struct arena *arena, struct error *err);
int kaldi_import(const struct import_options *options, const struct import_part *part,
                 struct import_summary *summary, struct arena *arena, struct error *err);

struct import_summary import_summary_new(struct arena *arena);
void import_summary_write(const struct import_summary *summary, struct buffer *out);
/* Fails if the rows differ in width from those so far. */
int import_summary_add_stored(struct import_summary *whole, struct reader *in, struct arena *arena,
                              struct error *err);
/* Of the whole. Fails if it has no labelled frames. */
int import_summary_outline(const struct import_summary *whole, const struct import_options *options,
                           struct arena *arena, struct outline *outline, struct error *err);

#endif
