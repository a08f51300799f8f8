/* Cuts a lexicon's entries into graphones.
 *
 * letter:   as in lexicon/g2p/graphemes.h; here a number from 0.
 * graphone: one letter with the phones that it stands for, which may be none; a number from 1.
 *
 * The graphones' probabilities come from expectation-maximisation on a sample of the entries. Each
 * entry then takes its likeliest cut. One that has none, such as an abbreviation, is left out. */
#ifndef DROVER_LEXICON_G2P_GRAPHONES_H
#define DROVER_LEXICON_G2P_GRAPHONES_H

#include "base/key_table.h"
#include "lexicon/g2p/graphemes.h"
#include "lexicon/lexicon.h"

enum { GRAPHONE_PHONES_MAX = 6 };

struct graphone {
    int32_t letter, length;
    int32_t phones[GRAPHONE_PHONES_MAX];
};

/* Start from {0}. */
struct graphones {
    struct key_table letters;    /* by code point */
    VECTOR(struct graphone) all; /* by number, and so by letter; the first is unused */
    int32_t *first_of_letter;    /* [letters + 1] */
    /* The entries that were cut: each is its graphones and then a 0. */
    VECTOR(int32_t) cuts;
};

/* Learns from the pronunciations with these indexes. */
void graphones_learn(struct graphones *graphones, const struct lexicon *lexicon,
                     const int32_t *entries, size_t count);
void graphones_free(struct graphones *graphones);

/* Fills `letters` and returns their count, or 0 if the word is too long or has a new letter. */
int32_t graphones_spell(const struct graphones *graphones, const char *word,
                        int32_t letters[G2P_LETTERS_MAX]);

#endif
