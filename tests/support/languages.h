/* Random lexicons and HMMs, small enough to check by enumeration. */
#ifndef DROVER_TESTS_SUPPORT_LANGUAGES_H
#define DROVER_TESTS_SUPPORT_LANGUAGES_H

#include "base/random.h"
#include "graph/hmm.h"

enum { LANGUAGE_PHONES = 7, LANGUAGE_SYMBOLS_MAX = 3, LANGUAGE_PDFS_MAX = 64 };

struct language {
    struct lexicon lexicon;
    struct optional_symbol symbols[LANGUAGE_SYMBOLS_MAX];
    struct optionals optionals;
    struct topology topologies[LANGUAGE_PHONES];
    int32_t first_root[LANGUAGE_PHONES];
    struct hmm hmm;
};

/* Words have one or two variants of few phones, so homophones and prefixes are common, and some are
 * spelled with the phone of a symbol. There are one to three symbols, some of them off. Odd seeds
 * give pdfs that depend on context, and every third gives words their own silence probabilities. */
void language_make(struct language *language, int32_t words, int32_t length_max, uint64_t seed);
/* Gives the phones a random mix of topologies: one state, with and without a separate self-loop
 * pdf, Kaldi's three and five, and five with random skips, backward arcs and early exits. */
void language_vary_topologies(struct language *language, uint64_t seed);
void language_free(struct language *language);

int32_t language_symbol_label(const struct language *language, int symbol);
/* The rule for gaps, written out: the probability of `symbol`, or with -1 of the gap's end, after
 * symbol `last` (-1 at its start). `before` is the word before the gap, or NULL. */
double language_gap_probability(const struct language *language, const struct pronunciation *before,
                                int last, int symbol);
/* Of a pronunciation, after a gap that was filled or not. */
double language_word_probability(const struct language *language, const struct pronunciation *entry,
                                 bool paused);

/* The fewest frames that these labels can take. */
int language_frames_min(const struct language *language, const int32_t *labels, int count);
/* Calls `visit` with the pdfs and the probability of every way to spend `frames` frames on these
 * labels. It walks the topologies' tables, and not the compiled HMM. */
void language_timings(const struct language *language, const int32_t *labels, int count, int frames,
                      void (*visit)(void *context, const int *pdfs, double probability),
                      void *context);

#endif
