/* The hidden Markov models of all phones, compiled from their topologies into the form that the
 * searches use, in which a pdf belongs to a state and not to an arc.
 *
 * state: a path is in one state at each frame. A state of a topology whose self-loop has a pdf of
 *        its own becomes two: one for its first frame, and one for any further frames.
 * root:  the tree that gives a state its pdf; one for each pdf class of each phone.
 * pdf:   a distribution that scores frames, from 0. A phone's pdfs are consecutive. */
#ifndef DROVER_GRAPH_HMM_H
#define DROVER_GRAPH_HMM_H

#include "graph/topology.h"
#include "graph/tree.h"
#include "lexicon/l_arcs.h"
#include "lexicon/lexicon.h"

struct hmm_state {
    int32_t root;
    bool loops; /* or else it takes exactly one frame */
};

/* Any transition but a self-loop. States count from the phone's first, and the phone's number of
 * states stands for its exit. A phone's transitions are sorted by `to`, so its exits come last. */
struct transition {
    int32_t from, to;
    float share; /* of the probability of leaving `from`; training does not change it */
};

/* Start from {0}. */
struct hmm {
    struct symbols phones;
    int32_t first_speech_phone; /* those before it have no context, and give none */
    /* A neighbour's place in its word is part of a context, as with Kaldi's position-dependent
     * phones. It is set before hmm_compile() or hmm_read(). */
    bool has_placed_neighbours;
    int32_t state_count, root_count, pdf_count;
    int32_t *first_state, *first_transition, *first_pdf; /* [phones.count + 1] */
    struct hmm_state *states;
    struct transition *transitions;
    struct tree tree;
    float *loops;  /* [pdf_count]; the probability of staying in a state that loops */
    float *priors; /* [pdf_count]; each pdf's share of the training frames */
};

/* One phone's part of the HMM. */
struct phone_hmm {
    int32_t state_count;
    const struct hmm_state *states;
    const struct transition *transitions, *transitions_end;
};

static inline struct phone_hmm hmm_phone(const struct hmm *hmm, int32_t phone)
{
    const int32_t *state = hmm->first_state + phone;
    const int32_t *transition = hmm->first_transition + phone;
    return (struct phone_hmm){state[1] - state[0], hmm->states + state[0],
                              hmm->transitions + transition[0], hmm->transitions + transition[1]};
}

/* The state that a path goes to from `state`, given that its next frame has this root. */
int32_t phone_hmm_follow(const struct phone_hmm *phone, int32_t state, int32_t root);

/* Monophones, in which each root is one pdf, from topologies [phones->count]. */
void hmm_compile(struct hmm *hmm, const struct symbols *phones, int32_t first_speech_phone,
                 const struct topology *topologies);
/* The same with topology_default() for every phone. */
void hmm_init(struct hmm *hmm, const struct symbols *phones, int32_t first_speech_phone,
              double frame_seconds);
/* Gives monophones a grown tree, and takes it over. Root r has the pdfs from first_leaf[r] up to
 * first_leaf[r + 1], which inherit its loop and share its prior. */
void hmm_set_tree(struct hmm *hmm, struct tree tree, const int32_t *first_leaf);
void hmm_free(struct hmm *hmm);

static inline enum phone_notation hmm_notation(const struct hmm *hmm)
{
    return phone_notation_guess(hmm->phones.names + hmm->first_speech_phone,
                                hmm->phones.count - hmm->first_speech_phone);
}

static inline bool hmm_has_context(const struct hmm *hmm)
{
    return hmm->tree.node_count > hmm->root_count;
}

static inline bool hmm_is_speech(const struct hmm *hmm, int32_t label)
{
    return label_phone(label) >= hmm->first_speech_phone;
}

/* The value that a phone has in its neighbours' contexts. */
static inline int32_t hmm_context_value(const struct hmm *hmm, int32_t label)
{
    return !hmm_is_speech(hmm, label) ? 0 : hmm->has_placed_neighbours ? label : label_phone(label);
}

/* One more than the highest value in any context. */
static inline int32_t hmm_context_values(const struct hmm *hmm)
{
    return hmm->has_placed_neighbours ? phone_label(hmm->phones.count, PLACE_GAP)
                                      : MAX(hmm->phones.count, PLACE_COUNT);
}

/* The pdfs of noise, unknown words and the like lie between those of silence and of speech. */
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
/* `version` is that of the model's format. */
void hmm_read(struct hmm *hmm, struct reader *in, int32_t version);

#endif
