/* A back-off n-gram model, and G, its transducer. Words are labels from 1. */
#ifndef DROVER_GRAPH_LM_NGRAMS_H
#define DROVER_GRAPH_LM_NGRAMS_H

#include "base/error.h"
#include "base/key_table.h"
#include "base/memory.h"
#include "lexicon/arcs.h"

enum { NGRAM_START = -1, NGRAM_END = -2 };

/* An n-gram is its history and one more word. Number 0 is the empty one. */
struct ngram {
    int32_t history, word, order;
    float cost; /* NAN for a history that the model uses but does not list */
    float backoff;
};

/* Start from {0}. */
struct ngrams {
    struct key_table keys;
    VECTOR(struct ngram) all;
    int32_t order;
};

void ngrams_free(struct ngrams *model);
/* Of two entries for one n-gram, the likelier is kept. */
void ngrams_add(struct ngrams *model, const int32_t *words, int32_t count, float cost,
                float backoff);

/* Back-off arcs have `backoff_label` as input and no output. The result lives in the arena. */
struct arc_list ngrams_arcs(struct ngrams *model, int32_t backoff_label, struct arena *arena);

#endif
