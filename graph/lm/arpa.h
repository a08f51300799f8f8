/* Reads language models in the ARPA format, plain or gzipped. */
#ifndef DROVER_GRAPH_LM_ARPA_H
#define DROVER_GRAPH_LM_ARPA_H

#include "graph/lm/ngrams.h"

/* How a model's words become labels. */
struct arpa_words {
    /* Called once for each spelling but <s> and </s>. 0 leaves out the n-grams that hold it. */
    int32_t (*label)(void *context, const char *word);
    void *context;
    /* Counted on the way. */
    int32_t kept, dropped;
    char first_dropped[64];
};

/* Every failure is FAULT_INPUT. */
int arpa_read(const char *path, struct arpa_words *words, struct ngrams *model, struct error *err);

#endif
