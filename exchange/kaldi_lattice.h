/* Word lattices as entries of Kaldi's binary archives of compact lattices. */
#ifndef DROVER_EXCHANGE_KALDI_LATTICE_H
#define DROVER_EXCHANGE_KALDI_LATTICE_H

#include "corpus/features/squeeze.h"
#include "graph/lattice/word_lattice.h"

/* The number that stands for each of a graph's unit_states in a lattice's strings: a transition
 * id if the HMM has a transition model (exchange/transition_model.h), or else the pdf + 1. The
 * array lives in the arena. */
const int32_t *kaldi_lattice_ids(const struct decoding_graph *graph, const struct hmm *hmm,
                                 struct arena *arena);

/* The object that follows a key and its space is a header, and then the states of each piece. */
void kaldi_lattice_write_header(int64_t states, struct buffer *out);
/* Writes `lattice->end` states, numbered from `first_state`. Kaldi gets every frame, as if none had
 * been merged. The search does not keep a phone's states, so its frames go to them in turn, one
 * each, and the rest evenly to those that loop. */
void kaldi_lattice_write_states(const struct word_lattice *lattice, const lattice_path *best,
                                int32_t first_state, const struct decoding_graph *graph,
                                const int32_t *ids, struct squeeze squeeze, struct buffer *out);
/* words.txt, for the outputs of a decoding graph. */
void kaldi_lattice_write_words(const struct symbols *words, struct buffer *out);

#endif
