/* From alignments to LF-MMI's two graphs: the denominator, and the numerators of the egs. They read
 * an alignment's phones and times, so any model with the same phones may have made it. */
#ifndef DROVER_ACOUSTIC_LFMMI_SUPERVISION_H
#define DROVER_ACOUSTIC_LFMMI_SUPERVISION_H

#include "graph/alignment.h"
#include "nnet/egs_sampler.h"
#include "nnet/lfmmi/denominator.h"

/* Words that the lexicon lacks are not trained on. A network could tell them from others only by
 * learning the corpus's words by heart, and would then doubt the phones of every new word. Their
 * phone is still needed for aligning, so the cross-entropy output learns its pdfs as broad ones. */
extern const struct broad_pdfs LFMMI_UNKNOWN_PDFS;

/* Start from {0}; release with free(labels.items). */
struct phone_strings {
    VECTOR(int32_t) labels; /* a 0 ends each string */
};

/* Adds a string for each stretch that is to be trained on. */
void phone_strings_add(struct phone_strings *strings, const struct alignment *alignment);

struct phone_model_options {
    int32_t order;
    int32_t longest_histories; /* how many are kept of those with order - 1 phones */
};

/* An n-gram model of the strings, with no back-off, under the HMM's tree. */
int denominator_estimate(struct denominator *d, const struct hmm *hmm,
                         const struct phone_strings *strings, struct phone_model_options options,
                         struct error *err);

struct lfmmi_supervision {
    const struct hmm *hmm;
    const struct denominator *denominator;
    int32_t tolerance_frames;
};

/* egs_sampler_add() for LF-MMI. `rows` has the alignment's frames. */
void lfmmi_add_egs(const struct lfmmi_supervision *supervision, struct egs_sampler *sampler,
                   const int16_t *rows, const struct alignment *alignment);

#endif
