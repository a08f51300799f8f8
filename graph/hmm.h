/* The hidden Markov model of each phone: a left-to-right chain of states.
 *
 * state: a number from 0, across all phones.
 * pdf:   a distribution that scores frames, from 0. States of one phone may share one, which gives
 *        the phone a least duration without more parameters. */
#ifndef DROVER_GRAPH_HMM_H
#define DROVER_GRAPH_HMM_H

#include "lexicon/lexicon.h"

struct hmm_state {
    int32_t pdf;
    float loop; /* the probability of staying; 0 in a state that takes exactly one frame */
};

/* Start from {0}. */
struct hmm {
    struct symbols phones;
    int32_t state_count, pdf_count;
    int32_t *first_state; /* [phones.count + 1] */
    struct hmm_state *states;
    float *priors; /* [pdf_count]; each pdf's share of the training frames */
};

void hmm_init(struct hmm *hmm, const struct symbols *phones, double frame_seconds);
void hmm_free(struct hmm *hmm);

/* A phone's pdfs are consecutive. */
int32_t hmm_first_pdf(const struct hmm *hmm, int32_t phone);
int32_t hmm_last_pdf(const struct hmm *hmm, int32_t phone);

/* Expected counts for one state. */
struct state_counts {
    double frames, visits;
};

/* Re-estimates loop probabilities and priors from counts [state_count]. */
void hmm_update(struct hmm *hmm, const struct state_counts *counts);

void hmm_write(const struct hmm *hmm, struct buffer *out);
void hmm_read(struct hmm *hmm, struct reader *in);

#endif
