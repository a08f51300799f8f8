/* LF-MMI as an objective; compute/lfmmi.h defines it. Its supervision is nnet/lfmmi/numerator.h's.
 *
 * The network's first output gives the scores. A second one, if there is one, is the regulariser:
 * it has as many classes, and learns the numerator's posteriors by cross-entropy. */
#ifndef DROVER_NNET_LFMMI_LFMMI_H
#define DROVER_NNET_LFMMI_LFMMI_H

#include "nnet/lfmmi/denominator.h"
#include "nnet/objective.h"

struct lfmmi {
    struct objective objective; /* weights[1] is the regulariser's */
    /* Borrowed, with the network's classes. Only a trainer needs it. */
    const struct denominator *denominator;
    float leak, l2, range_penalty;
    struct broad_pdfs broad;
};

/* The usual settings. To train, copy it and set the denominator. */
extern const struct lfmmi LF_MMI;

#endif
