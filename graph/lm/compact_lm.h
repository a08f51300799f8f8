/* A back-off language model in flat arrays, for looking words up where it is stored: 12 bytes for
 * an n-gram and 16 for a history. Its states, arcs and words are those of G (graph/lm/ngrams.h). */
#ifndef DROVER_GRAPH_LM_COMPACT_LM_H
#define DROVER_GRAPH_LM_COMPACT_LM_H

#include "base/buffer.h"
#include "lexicon/arcs.h"

enum { NO_HISTORY = -1 };

struct lm_arc {
    int32_t word, to;
    float cost;
};

struct lm_state {
    int32_t first_arc;
    int32_t shorter; /* NO_HISTORY for the empty history */
    float backoff, final_cost;
};

struct compact_lm {
    const struct lm_state *states; /* one more ends the last one's arcs */
    const struct lm_arc *arcs;     /* each state's by rising word */
};

/* Every arc with no output is a back-off. */
void compact_lm_write(const struct arc_list *g, struct buffer *out);
/* The model points into the reader's bytes, which are taken to be compact_lm_write()'s. */
struct compact_lm compact_lm_read(struct reader *in);

/* NULL unless the model lists the word after that very history. */
const struct lm_arc *compact_lm_find(const struct compact_lm *lm, int32_t state, int32_t word);
/* These back off only where nothing is listed, as the ARPA format means. A word that the model
 * lacks costs infinity, and leads to the empty history. */
float compact_lm_step(const struct compact_lm *lm, int32_t *state, int32_t word);
float compact_lm_end(const struct compact_lm *lm, int32_t state);

#endif
