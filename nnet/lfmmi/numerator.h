/* From an utterance's aligned phones to the numerator graphs of its chunks (compute/lfmmi.h).
 *
 * The phones are a graph without cycles, listed so that each follows its predecessors. An alignment
 * alone is a row, in which each has `predecessors` 1. A pause that may be left out, or put in, is a
 * branch; the phone after it is then listed twice, once with the pdfs for each left context.
 * A phone with no predecessor starts the utterance, and one with no successor ends it.
 * Times count input frames. An output frame stands at the middle of its `subsampling` of those. */
#ifndef DROVER_NNET_LFMMI_NUMERATOR_H
#define DROVER_NNET_LFMMI_NUMERATOR_H

#include "nnet/egs.h"
#include "nnet/lfmmi/denominator.h"

struct numerator_phone {
    int32_t entry_pdf, loop_pdf;
    int32_t start_frame, end_frame; /* the same, for a pause that was not aligned */
    uint32_t predecessors;          /* bit k, below NUMERATOR_REACH: the phone k + 1 before it */
    float weight;                   /* the log probability of entering it */
    float initial;                  /* and that of a chunk's starting within it */
};

struct numerator_utterance {
    struct numerator_phone *phones;
    int32_t phone_count;
    const int16_t *rows; /* from nnet_quantise() */
    int32_t frames, subsampling;
    int32_t tolerance_frames; /* by which a phone may start early or end late */
};

/* Adds the denominator's log probabilities to the phones' `weight`, and sets their `initial`. The
 * objective is then about 0 at best. */
void numerator_weigh(const struct numerator_utterance *u, const struct denominator *d);

/* egs_add_chunk(), with its numerator. It adds nothing, and returns false, if no path fits the
 * chunk's frames or its phones are too many. */
bool numerator_add_chunk(struct egs_builder *builder, const struct numerator_utterance *u,
                         int32_t first);

/* The words of supervision for a chunk of so many output frames. */
int32_t numerator_words(int32_t frames);
/* Whether stored numerators are safe to compute with. */
bool numerators_are_valid(const struct egs *egs);

#endif
