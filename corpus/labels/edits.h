/* The cheapest edits from one sequence of labels to another. */
#ifndef DROVER_CORPUS_LABELS_EDITS_H
#define DROVER_CORPUS_LABELS_EDITS_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum edit { EDIT_MATCH, EDIT_SUBSTITUTE, EDIT_INSERT, EDIT_DELETE, EDIT_KINDS };

struct edit_costs {
    /* The cost of pairing reference i with hypothesis j. Sets `same` if they match. */
    double (*pair)(const void *context, int32_t i, int32_t j, bool *same);
    const void *context;
    double gap; /* of an insertion or a deletion */
};

/* Start from {0}; release with free(steps.items). */
struct edits {
    VECTOR(enum edit) steps;
};

/* Fills `out`, in order. Ties go as in NIST's sclite. Sequences of tens of thousands of labels are
 * compared within a band around the diagonal. */
void edits_find(int32_t references, int32_t hypotheses, const struct edit_costs *costs,
                struct edits *out);

#endif
