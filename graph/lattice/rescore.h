/* Replaces the scores of the decoding graph's language model by those of another.
 *
 * G may back off even where an n-gram is listed, and a search takes the cheapest way through it.
 * So that is what is taken out. The other model's scores are exact. A word that it lacks keeps
 * its first score, and its own further words cannot be in a lattice, so they are not stored. */
#ifndef DROVER_GRAPH_LATTICE_RESCORE_H
#define DROVER_GRAPH_LATTICE_RESCORE_H

#include "graph/lattice/word_lattice.h"
#include "graph/lm/compact_lm.h"

struct rescorer {
    struct compact_lm first, second;
    int32_t word_count;
    const int32_t *second_words; /* [word_count]; of each of the first's, or 0 */
    int32_t lacking_count;       /* of those that are 0 */
    const char *first_lacking;
};

/* `g` is the first model, and `words` its outputs. Those are found in the ARPA file as they are
 * spelled, or else in another case. Every failure is FAULT_INPUT. */
int rescorer_write(const struct arc_list *g, const struct symbols *words, const char *arpa_path,
                   struct buffer *out, struct error *err);
/* The rescorer points into the reader's bytes. */
struct rescorer rescorer_read(struct reader *in);

/* A state becomes one for each history with which it is reached, up to a limit, and the lattice is
 * then pruned. `before` is the best path through the recording's earlier pieces. */
void word_lattice_rescore(struct word_lattice *lattice, const struct path *before,
                          const struct rescorer *rescorer, float scale, float beam);

#endif
