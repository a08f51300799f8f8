/* The optional symbols: what may stand before, between and after words without being transcribed.
 *
 * At each point of a gap a symbol is taken at its own probability, except that none follows itself,
 * and the gap ends with the probability that is left. */
#ifndef DROVER_LEXICON_OPTIONAL_H
#define DROVER_LEXICON_OPTIONAL_H

#include <stdbool.h>
#include <stdint.h>

enum { SYMBOL_SILENCE, SYMBOL_NOISE, SYMBOLS_BUILT_IN };

struct optional_symbol {
    const char *name, *phone, *label;
    double probability; /* 0 turns it off; together they are less than 1 */
    bool estimate;
};

struct optionals {
    int32_t count; /* the built-in symbols come first */
    struct optional_symbol *symbols;
    const char *unknown_phone; /* what stands for a word that the dictionary lacks */
};

/* The symbol that has this phone, or -1. */
int32_t optionals_find(const struct optionals *optionals, const char *phone);
/* Sets the probabilities marked `estimate` to those that make the counted gaps likeliest.
 * `taken` [count] is how often each symbol was taken; `ended` [count + 1] is how often a gap ended
 * after each symbol, and last how often it was empty. */
void optionals_estimate(struct optionals *optionals, const double *taken, const double *ended);

#endif
