/* An estimated n-gram model in memory, as a machine to walk: a state is a history, and an arc is a
 * symbol that it lists. graph/lm/kneser_ney.h has the vocabulary. */
#ifndef DROVER_GRAPH_LM_NGRAM_MODEL_H
#define DROVER_GRAPH_LM_NGRAM_MODEL_H

#include "graph/lm/kneser_ney.h"

struct ngram_arc {
    int32_t symbol;
    int32_t to; /* the longest history that the model has after the symbol; 0 after NGRAM_END */
    int64_t count;
    double probability; /* with back-off mass. Without, it is `count` over the history's count. */
};

struct ngram_history {
    int32_t length, oldest_symbol;
    int32_t shorter;              /* an earlier history; -1 for history 0, the empty one */
    int32_t first_arc, arc_count; /* by rising symbol, so NGRAM_END first */
    int64_t count;                /* the sum of its arcs' counts */
    double backoff;
};

/* Start from {0}. */
struct ngram_model {
    VECTOR(struct ngram_history) histories;
    VECTOR(struct ngram_arc) arcs;
    int32_t start; /* the history at the start of a sequence */
};

void ngram_model_free(struct ngram_model *model);

/* As kneser_ney_estimate(). */
int ngram_model_estimate(struct ngram_model *model, struct kneser_ney *estimator,
                         int32_t symbol_count, struct error *err);

/* Of the longest histories, keeps the `count` that add most to the likelihood of the data, as
 * against their shorter ones. Histories and arcs get new numbers. */
void ngram_model_limit_longest(struct ngram_model *model, int32_t count);

/* The probability of a symbol or NGRAM_END, backing off as needed, and the history after it. An
 * unknown symbol has 0, and leads to history 0. */
double ngram_model_step(const struct ngram_model *model, int32_t history, int32_t symbol,
                        int32_t *to);

#endif
