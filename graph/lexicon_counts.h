/* How often alignments take each pronunciation, and each optional symbol between words. */
#ifndef DROVER_GRAPH_LEXICON_COUNTS_H
#define DROVER_GRAPH_LEXICON_COUNTS_H

#include "graph/alignment.h"
#include "lexicon/estimates.h"

/* Release with pair_counts_free(); the rest is borrowed, or lives in the arena. */
struct lexicon_counts {
    const struct lexicon *vocabulary;
    struct variants variants;
    int32_t symbol_count, *symbol_of_phone; /* -1 for a phone that is no optional symbol's */
    struct pair_counts pairs;
    double *taken, *ended; /* as optionals_estimate() takes them */
};

struct lexicon_counts lexicon_counts_start(const struct lexicon *vocabulary, const struct hmm *hmm,
                                           const struct optionals *optionals, struct arena *arena);
void lexicon_counts_add(struct lexicon_counts *counts, const struct transcript *transcript,
                        const struct alignment *alignment);

void lexicon_counts_write(const struct lexicon_counts *counts, struct buffer *out);
/* The stored counts must be of the same vocabulary and symbols. */
void lexicon_counts_add_stored(struct lexicon_counts *counts, struct reader *in);

#endif
