/* Pronunciation and silence probabilities from alignments, by the method of Chen and others,
 * "Pronunciation and silence probability modeling for ASR" (Interspeech 2015). */
#ifndef DROVER_LEXICON_ESTIMATES_H
#define DROVER_LEXICON_ESTIMATES_H

#include "base/key_table.h"
#include "lexicon/lexicon.h"

enum { UTTERANCE_EDGE = -1 };

struct pair_count {
    double paused, all;
};

/* How often each pronunciation follows each other one. Start from {0}. */
struct pair_counts {
    struct key_table pairs;
    VECTOR(struct pair_count) counts;
};

/* Each side is an index into the lexicon's pronunciations, or UTTERANCE_EDGE. */
void pair_counts_add(struct pair_counts *counts, int32_t before, int32_t after, bool paused);
void pair_counts_write(const struct pair_counts *counts, struct buffer *out);
void pair_counts_add_stored(struct pair_counts *counts, const struct lexicon *lexicon,
                            struct reader *in);
void pair_counts_free(struct pair_counts *counts);

/* The silence probabilities that belong to no word. */
struct overall_silence {
    double silence;
    struct silence_probs edge; /* `after` the start of an utterance, and `before` its end */
};

/* Replaces the figures of every pronunciation. */
struct overall_silence estimates_make(struct lexicon *lexicon, const struct pair_counts *counts);

/* Sets the pronunciations' probabilities alone, unless the lexicon has some of its own. */
void estimates_weigh_variants(struct lexicon *lexicon, const struct pair_counts *counts);

/* Carries estimates from a vocabulary over to its dictionary. A word that was not met keeps its
 * probabilities, and takes `silence` unless it has figures of its own. */
void estimates_apply(struct lexicon *dictionary, const struct lexicon *vocabulary, double silence);

/* As Kaldi's silprob.txt. */
void estimates_write_silprob(const struct overall_silence *overall, struct buffer *out);

enum lexicon_columns { COLUMNS_PROBABILITY, COLUMNS_WITH_SILENCE };

/* As Kaldi's lexiconp.txt or lexiconp_silprob.txt, with tabs as the Montreal Forced Aligner needs.
 */
void lexicon_write_text(const struct lexicon *lexicon, enum lexicon_columns columns,
                        struct buffer *out);

#endif
