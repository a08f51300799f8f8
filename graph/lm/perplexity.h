/* The perplexity of held-out text under a model that is never in memory: the text's n-grams are
 * listed first, and take their weights as the model's distributions go by. */
#ifndef DROVER_GRAPH_LM_PERPLEXITY_H
#define DROVER_GRAPH_LM_PERPLEXITY_H

#include "graph/lm/kneser_ney.h"
#include "graph/lm/sentences.h"

/* Start from {0}. */
struct held_out {
    struct word_table table;
    VECTOR(int32_t) symbols; /* the sentences, each between NGRAM_START and NGRAM_END */
    int32_t order;
    struct key_table histories; /* a shorter history and an older symbol; 0 is the empty one */
    struct key_table ngrams;    /* a history and the next symbol */
    double *backoffs, *probabilities; /* of those; 0 where the model does not list one */
};

void held_out_free(struct held_out *text);

int held_out_read(struct held_out *text, const char *path, const struct sentence_options *options,
                  struct error *err);
/* Renumbers the text with the model's words, and lists its n-grams. */
void held_out_prepare(struct held_out *text, const struct word_table *model_words, int32_t order);
void held_out_add(struct held_out *text, const struct ngram_distribution *distribution);

/* The ends of sentences count as predicted, as in KenLM and SRILM. */
struct perplexity {
    double of_known, of_all; /* the latter scores unknown words as <unk> */
    int64_t unknown_tokens;
};

struct perplexity held_out_perplexity(const struct held_out *text);

#endif
