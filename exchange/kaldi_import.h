/* Reads Kaldi's features and pdf alignments, or its egs, for a network to train on. */
#ifndef DROVER_EXCHANGE_KALDI_IMPORT_H
#define DROVER_EXCHANGE_KALDI_IMPORT_H

#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"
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

struct import_summary {
    struct outline outline;       /* lives in the arena */
    int64_t labelled, unmatched;  /* frames, and keys */
    int32_t left, right, longest; /* of egs: the least context, and the most labelled frames */
};

int kaldi_import(const struct import_options *options, struct import_summary *summary,
                 struct arena *arena, struct error *err);

#endif
