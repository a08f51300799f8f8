/* An LF-MMI model's HMM as Kaldi has it: a transition model and a tree.
 *
 * phone:         a label of lexicon/l_arcs.h, so the numbers depend on no lexicon.
 * tuple:         a phone with a forward and a self-loop pdf that some left context gives it.
 * transition id: from 1; two for each tuple, of which the self-loop's comes first. In a graph the
 *                forward transition precedes the self-loops, which Kaldi calls reordered. */
#ifndef DROVER_EXCHANGE_TRANSITION_MODEL_H
#define DROVER_EXCHANGE_TRANSITION_MODEL_H

#include "exchange/kaldi_stream.h"
#include "graph/hmm.h"

struct transition_tuple {
    int32_t phone, forward_pdf, loop_pdf;
};

struct transition_model {
    int32_t phone_count;
    VECTOR(struct transition_tuple) tuples; /* sorted */
};

/* Whether every phone has TOPOLOGY_LFMMI and no right context, as the rest requires. */
bool transition_model_suits(const struct hmm *hmm);
struct transition_model transition_model_make(const struct hmm *hmm);
void transition_model_free(struct transition_model *model);

/* Of one of the model's tuples. */
int32_t transition_model_forward_id(const struct transition_model *model,
                                    struct transition_tuple tuple);

static inline int32_t transition_loop_id(int32_t forward_id)
{
    return forward_id - 1;
}

float transition_cost(int32_t id);

/* To a binary stream. */
void transition_model_write(const struct transition_model *model, struct kaldi_stream s);
/* A file of its own. */
void kaldi_tree_write(const struct hmm *hmm, struct buffer *out);

#endif
