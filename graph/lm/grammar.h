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

/* Fills `kept` with the words of a grammar's lexicon, and with the pronunciations that an acoustic
 * model has the phones for. `lacking` becomes a phone of any other, or "". Fails if none is left.
 */
int grammar_keep_phones(const struct lexicon *listed, const struct symbols *phones,
                        int32_t first_speech_phone, struct lexicon *kept, const char **lacking,
                        struct error *err);

#endif
