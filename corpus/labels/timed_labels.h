/* Reads the timed words or phones of many utterances, from CTM files or TextGrids. */
#ifndef DROVER_CORPUS_LABELS_TIMED_LABELS_H
#define DROVER_CORPUS_LABELS_TIMED_LABELS_H

#include "base/error.h"
#include "base/memory.h"
#include "base/symbols.h"
#include "corpus/labels/tiers.h"

enum tier_kind { TIER_WORDS, TIER_PHONES, TIER_KINDS };

/* Interval tiers called "words", "Word" and "Ann - words" all hold words. */
bool tier_holds(const struct tier *tier, enum tier_kind kind);
/* False for a blank, and for the usual names of pauses and noises. */
bool label_is_speech(const char *label, enum tier_kind kind);

struct labelled_utterance {
    VECTOR(struct interval) intervals; /* by start */
};

/* Start from {0}. */
struct timed_labels {
    struct symbols ids;
    VECTOR(struct labelled_utterance) utterances; /* [ids.count] */
    struct arena arena;
};

/* `path` is a folder with words.ctm and phones.ctm, a folder with TextGrids at any depth, or one
 * such file. A lone CTM file holds phones if its name has "phon", and otherwise words. Pauses and
 * noises are left out. Every failure is FAULT_INPUT. */
int timed_labels_read(const char *path, enum tier_kind kind, struct timed_labels *labels,
                      struct error *err);
void timed_labels_free(struct timed_labels *labels);

#endif
