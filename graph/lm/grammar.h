/* G, with a lexicon of the words that a language model and a dictionary share. */
#ifndef DROVER_GRAPH_LM_GRAMMAR_H
#define DROVER_GRAPH_LM_GRAMMAR_H

#include "graph/lm/arpa.h"
#include "lexicon/vocabulary.h"

/* Start from {0}; release with lexicon_free(). */
struct grammar {
    struct lexicon lexicon; /* spelled as in the language model */
    struct arc_list g;      /* lives in the arena */
};

/* Fills the counts of `words`. */
int grammar_from_arpa(struct grammar *grammar, const char *path, struct vocabulary *dictionary,
                      struct arpa_words *words, struct arena *arena, struct error *err);

#endif
