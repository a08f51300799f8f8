/* How far one alignment's boundaries are from another's. */
#ifndef DROVER_CORPUS_LABELS_BOUNDARIES_H
#define DROVER_CORPUS_LABELS_BOUNDARIES_H

#include "corpus/labels/timed_labels.h"

#include <jansson.h>

/* A label that both alignments have. Errors are the hypothesis's time less the reference's. */
struct paired_label {
    const char *id, *label; /* the reference's, which are borrowed */
    double start;           /* in the reference, in seconds */
    double start_ms, end_ms;
};

struct paired_labels {
    VECTOR(struct paired_label) pairs;
};

/* Labels are paired by edit distance, and each has two edges. Returns a new object of {utterances,
 * found, edges, paired, mean_ms, median_ms, within_10ms, within_20ms, within_50ms, missing, extra,
 * unpaired}. `missing` lists the utterances of the reference alone, and `extra` those of the
 * hypothesis alone. `unpaired` counts, by label, what got no partner in the utterances found. A
 * figure over nothing is null. The shares are
 * percentages of all the reference's edges; the times are over the paired ones.
 *
 * Utterances match by id, or else by its last part where that is unambiguous. ARPAbet phones
 * match whatever their stress. The pairs are added to `paired`. */
json_t *boundaries_compare(const struct timed_labels *reference,
                           const struct timed_labels *hypothesis, enum tier_kind kind,
                           struct paired_labels *paired);

#endif
