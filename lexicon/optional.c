#include "lexicon/optional.h"

#include <string.h>

enum { SWEEPS = 30, BISECTIONS = 40 };

/* Half an observation of each outcome keeps every estimate above 0 and their sum below 1. */
#define PRIOR_COUNT 0.5

int32_t optionals_find(const struct optionals *optionals, const char *phone)
{
    for (int32_t i = 0; i < optionals->count; i++) {
        if (strcmp(optionals->symbols[i].phone, phone) == 0)
            return i;
    }
    return -1;
}

/* The probability that a gap ends after `last`. */
static double left_over(const struct optionals *o, int32_t last)
{
    double left = 1;
    for (int32_t i = 0; i < o->count; i++)
        left -= i == last ? 0 : o->symbols[i].probability;
    return left;
}

/* The derivative of the log likelihood in one symbol's probability. It falls as that rises. */
static double slope(const struct optionals *o, int32_t symbol, const double *taken,
                    const double *ended)
{
    double sum = (taken[symbol] + PRIOR_COUNT) / o->symbols[symbol].probability;
    for (int32_t last = 0; last <= o->count; last++) {
        if (last != symbol)
            sum -= (ended[last] + (last == o->count ? PRIOR_COUNT : 0)) / left_over(o, last);
    }
    return sum;
}

void optionals_estimate(struct optionals *optionals, const double *taken, const double *ended)
{
    for (int32_t step = 0; step < SWEEPS * optionals->count; step++) {
        int32_t index = step % optionals->count;
        struct optional_symbol *symbol = &optionals->symbols[index];
        if (!symbol->estimate || symbol->probability == 0)
            continue;
        double low = 0;
        double high = left_over(optionals, index);
        for (int i = 0; i < BISECTIONS; i++) {
            symbol->probability = (low + high) / 2;
            *(slope(optionals, index, taken, ended) > 0 ? &low : &high) = symbol->probability;
        }
    }
}
