/* The hidden Markov model of each phone: a left-to-right chain of states.
 *
 * state: a number from 0, across all phones.
 * root:  the tree that gives a state its pdf. States of one phone may share one, which gives the
 *        phone a least duration without more parameters.
 * pdf:   a distribution that scores frames, from 0. A phone's pdfs are consecutive. */
#ifndef DROVER_GRAPH_HMM_H
#define DROVER_GRAPH_HMM_H

#include "graph/tree.h"
#include "lexicon/l_arcs.h"
#include "lexicon/lexicon.h"

struct hmm_state {
    int32_t root;
    bool loops; /* or else it takes exactly one frame */
};

/* Start from {0}. */
struct hmm {
    struct symbols phones;
    int32_t first_speech_phone; /* those before it have no context, and give none */
    int32_t state_count, root_count, pdf_count;
    int32_t *first_state, *first_pdf; /* [phones.count + 1] */
    struct hmm_state *states;
    struct tree tree;
    float *loops;  /* [pdf_count]; the probability of staying in a state that loops */
    float *priors; /* [pdf_count]; each pdf's share of the training frames */
};

/* Monophones: each root is one pdf. */
void hmm_init(struct hmm *hmm, const struct symbols *phones, int32_t first_speech_phone,
              double frame_seconds);
/* Gives monophones a grown tree, and takes it over. Root r has the pdfs from first_leaf[r] up to
 * first_leaf[r + 1], which inherit its loop and share its prior. */
void hmm_set_tree(struct hmm *hmm, struct tree tree, const int32_t *first_leaf);
/* Where a phone's first two cepstra, its level and its tilt towards the low frequencies, are likely
 * to lie, in deviations from the mean of speech. */
void hmm_guess_sound(const struct hmm *hmm, int32_t phone, float offsets[2]);
void hmm_free(struct hmm *hmm);

static inline bool hmm_has_context(const struct hmm *hmm)
{
    return hmm->tree.node_count > hmm->root_count;
}

static inline bool hmm_is_speech(const struct hmm *hmm, int32_t label)
{
    return label_phone(label) >= hmm->first_speech_phone;
}

/* What a phone is to its neighbours. */
static inline int32_t hmm_context_value(const struct hmm *hmm, int32_t label)
{
    return hmm_is_speech(hmm, label) ? label_phone(label) : 0;
}

/* Noise, unknown words and the like have one pdf each; these lie between those of silence and those
 * of speech. */
static inline bool hmm_is_catch_all(const struct hmm *hmm, int32_t pdf)
{
    return pdf >= hmm->first_pdf[PHONE_SILENCE + 1] &&
           pdf < hmm->first_pdf[hmm->first_speech_phone];
}

/* Silence and noise have the first pdfs. */
static inline int32_t hmm_gap_pdfs(const struct hmm *hmm)
{
    return hmm->first_pdf[PHONE_NOISE + 1];
}

/* Expected counts for one pdf. The last two are of the states that loop. */
struct pdf_counts {
    double frames, looping_frames, visits;
};

/* Re-estimates loop probabilities and priors from counts [pdf_count]. */
void hmm_update(struct hmm *hmm, const struct pdf_counts *counts);

void hmm_write(const struct hmm *hmm, struct buffer *out);
void hmm_read(struct hmm *hmm, struct reader *in);

#endif
