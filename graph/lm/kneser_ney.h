/* Estimates an interpolated modified Kneser-Ney model (Chen and Goodman, 1998) from sequences.
 *
 * symbol:  a number from 1. NGRAM_START comes before each sequence, and NGRAM_END after it.
 * history: the up to order - 1 symbols before another. Its shorter history lacks the oldest one.
 *
 * A symbol that a history does not list has the history's `backoff` times its probability after
 * the shorter history. The empty history lists NGRAM_END and every symbol, seen or not. Where too
 * little data leaves an order's discounts undefined, they are 0.5, 1 and 1.5.
 *
 * Memory is the limit given, and a few numbers for each symbol and order. */
#ifndef DROVER_GRAPH_LM_KNESER_NEY_H
#define DROVER_GRAPH_LM_KNESER_NEY_H

#include "graph/lm/ngrams.h"
#include "graph/lm/sorter.h"

enum { NGRAM_ORDER_MAX = 16 };

struct kneser_ney_options {
    int32_t order; /* 1 to NGRAM_ORDER_MAX */
    /* An n-gram seen no more than prune[n - 1] times is left out, and its mass backs off. Unigrams
     * always stay, and an order's threshold is at least that of the order below. */
    int64_t prune[NGRAM_ORDER_MAX];
    struct sorter_limits limits; /* {0} keeps all in memory */
    /* [3], for counts of 1, 2 and more, at every order; or NULL to estimate them from the data. */
    const double *discounts;
};

struct ngram_successor {
    int32_t symbol;
    int64_t count;      /* how often it followed the history */
    double probability; /* interpolated, so with its share of the back-off mass */
};

struct ngram_distribution {
    const int32_t *history; /* the newest symbol first */
    int32_t length;
    const struct ngram_successor *successors; /* by rising symbol, so NGRAM_END first */
    int32_t successor_count;
    double backoff;
};

struct kneser_ney *kneser_ney_new(const struct kneser_ney_options *options);
void kneser_ney_free(struct kneser_ney *kn);

int kneser_ney_add(struct kneser_ney *kn, const int32_t *symbols, size_t count, struct error *err);

/* Counts a symbol so many times after a history, whose newest symbol is first. The probabilities
 * after a history are right if each of its occurrences was counted with one symbol more, or with
 * all that it has. */
void kneser_ney_add_ngram(struct kneser_ney *kn, const int32_t *history, int32_t length,
                          int32_t symbol, int64_t count);

/* Visits each history that lists a symbol, depth first: a history comes after its shorter one. The
 * symbols are 1 to `symbol_count`, or to the largest that was added. Can be called once. */
int kneser_ney_estimate(struct kneser_ney *kn, int32_t symbol_count,
                        void (*visit)(void *context, const struct ngram_distribution *),
                        void *context, struct error *err);

#endif
