/* Gives a transcript's numerals their readings, for the audio to choose from. */
#ifndef DROVER_LEXICON_NUMBERS_SPELT_OUT_H
#define DROVER_LEXICON_NUMBERS_SPELT_OUT_H

#include "lexicon/numbers/readings.h"
#include "lexicon/transcript.h"

/* Start from {vocabulary, language}, which are borrowed. With no language, numbers are spelt in
 * English if the dictionary has its words for them. */
struct numbers {
    struct vocabulary *vocabulary;
    const char *language;
    bool is_open; /* the speller is made when the first numeral is met, and may be NULL */
    struct number_speller *speller;
};

void numbers_free(struct numbers *numbers);

/* It concerns unknown words with a digit or a sign. A reading has unknown words itself only if the
 * dictionary can say no other. The transcript has no fillers yet. */
void numbers_spell_out(struct numbers *numbers, struct transcript *transcript, struct arena *arena);

#endif
