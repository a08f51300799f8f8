/* Guesses pronunciations from spellings, by a joint n-gram over a lexicon's graphones (Bisani and
 * Ney, 2008; lexicon/g2p/graphones.h).
 *
 * No model is stored. Each call estimates only the n-grams that its words can meet, which takes
 * less time than reading a whole model would. A word's guesses do not depend on the other words. */
#ifndef DROVER_LEXICON_G2P_G2P_H
#define DROVER_LEXICON_G2P_G2P_H

#include "lexicon/lexicon.h"

enum { G2P_GUESSES_MAX = 16 };

/* Starts `guesses` with the dictionary's phones, and adds each word that has a guess, with up to
 * `most` pronunciations: the likeliest first, and each with its probability beside that one's.
 * A word with a letter that the dictionary lacks gets none. */
void g2p_guess(const struct lexicon *dictionary, const char *const *words, size_t count,
               int32_t most, struct lexicon *guesses);

/* The same in two steps, for many calls. The first cuts the dictionary, which it borrows, into
 * graphones. The second only reads them. */
struct g2p *g2p_new(const struct lexicon *dictionary);
void g2p_guess_with(const struct g2p *g2p, const char *const *words, size_t count, int32_t most,
                    struct lexicon *guesses);
void g2p_free(struct g2p *g2p);

/* With spaces between them. */
void guess_write_phones(const struct lexicon *guesses, const struct pronunciation *guess,
                        struct buffer *out);

/* How well a dictionary guesses its own words, when it learns without them. */
struct g2p_trial {
    int32_t words;       /* that had a guess */
    double phone_errors; /* as a share of their phones */
    bool is_reliable;
};

struct g2p_trial g2p_try(const struct lexicon *dictionary);

#endif
