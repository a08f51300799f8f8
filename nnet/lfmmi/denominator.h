/* LF-MMI's denominator graph; compute/lfmmi.h has its vocabulary.
 *
 * State 0 is where an utterance starts. No arc leads to it and it takes no frame, so its pdfs mean
 * nothing. The arcs of a state sum to at most 1; the rest is the chance that the utterance ends. */
#ifndef DROVER_NNET_LFMMI_DENOMINATOR_H
#define DROVER_NNET_LFMMI_DENOMINATOR_H

#include "base/buffer.h"
#include "compute/lfmmi.h"

/* Of the states that have one entry pdf. */
struct entry_summary {
    int32_t likeliest; /* 0 if there are none */
    float initial;     /* their sum */
};

/* Start from {0}. */
struct denominator {
    struct denominator_graph graph;
    int32_t classes;
    struct entry_summary *entries; /* [classes] */
};

/* Copies the states, and the arcs, which may be in any order; state 0 needs at least one. The
 * initial probabilities are those of the first 100 frames of an utterance, averaged. */
void denominator_init(struct denominator *d, int32_t classes,
                      const struct denominator_state *states, int32_t state_count,
                      const struct denominator_arc *arcs, int32_t arc_count);
void denominator_free(struct denominator *d);

/* The classes, the two counts, the states and the arcs. */
void denominator_write(const struct denominator *d, struct buffer *out);
/* Leaves it empty if the reader fails. */
void denominator_read(struct denominator *d, struct reader *in);

#endif
