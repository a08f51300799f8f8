/* The defaults that a recipe and the library share, so that both give the same results. */
#ifndef DROVER_BASE_SETTINGS_DEFAULTS_H
#define DROVER_BASE_SETTINGS_DEFAULTS_H

#include <stdbool.h>
#include <string.h>

#define DEFAULT_CUT_ABOVE_SECONDS 45
#define DEFAULT_GUESSES 3
#define DEFAULT_BEAM 16

/* One of those, as a string. */
#define DEFAULT_TEXT(name) DEFAULT_DIGITS(name)
#define DEFAULT_DIGITS(number) #number

struct decoding_weights {
    double lm_weight, word_penalty;
};

/* A GMM is surer of itself than a network, and breaks unknown words into more short ones. `scorer`
 * is a name of `final_model`. */
static inline struct decoding_weights default_decoding_weights(const char *scorer, bool is_lfmmi)
{
    return is_lfmmi                      ? (struct decoding_weights){8, 0.75}
           : strcmp(scorer, "nnet") == 0 ? (struct decoding_weights){10, 0}
           : strcmp(scorer, "gmm") == 0  ? (struct decoding_weights){13, 1}
                                         : (struct decoding_weights){12, 1};
}

#endif
