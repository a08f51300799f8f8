/* The graph that the decoder searches. H is left factored: an arc stands for a unit, which is the
 * HMM of one phone in one context, and the decoder steps through it. */
#ifndef DROVER_GRAPH_DECODING_GRAPH_H
#define DROVER_GRAPH_DECODING_GRAPH_H

#include "base/digest.h"
#include "base/key_table.h"
#include "compute/beam_search.h"
#include "graph/hmm.h"
#include "graph/phone_graph.h"
#include "lexicon/arcs.h"

struct unit {
    int32_t label, first, count; /* in the graph's unit_states */
    int32_t first_jump, jump_count;
};

/* The costs of the self-loop, and of going to the next state, or from the last state out of the
 * unit. They are infinite where the topology has no such arc. */
struct unit_state {
    int32_t pdf;
    float self_loop, forward;
};

/* Any other transition: a skip, a backward arc, or an early exit, whose `to` is the unit's count.
 */
struct unit_jump {
    int32_t from, to; /* within the unit */
    float cost;
};

/* Start from {0}. State 0 is the start. A state's arcs are in the order of struct beam_graph, and
 * the units' states follow one another. */
struct decoding_graph {
    VECTOR(int32_t) first_arc;      /* [states + 1] */
    VECTOR(int32_t) first_unit_arc; /* [states] */
    VECTOR(float) final_costs;      /* [states] */
    VECTOR(struct decoding_arc) arcs;
    VECTOR(struct unit) units;
    VECTOR(struct unit_state) unit_states;
    VECTOR(struct unit_jump) jumps;
};

void decoding_graph_free(struct decoding_graph *graph);

/* HCLG. The lexicon has the HMM's phones, and the grammar its words. Disambiguation symbols become
 * epsilon. */
void decoding_graph_compile(struct decoding_graph *graph, const struct lexicon *lexicon,
                            const struct optionals *optionals, const struct arc_list *grammar,
                            const struct hmm *hmm);

/* The digest of all that decoding_graph_compile() reads, and of the words' spellings. */
struct digest decoding_graph_key(const struct lexicon *lexicon, const struct optionals *optionals,
                                 const struct arc_list *grammar, const struct hmm *hmm);

/* Each word is put out as its token + 1. After any gap, untranscribed sound may interrupt at a
 * cost: it is scored by the pdf after the model's last, and labelled as an unknown word in a gap.
 */
void decoding_graph_from_phones(struct decoding_graph *graph, const struct phone_graph *phones,
                                const struct hmm *hmm, float interruption_cost);

void decoding_graph_write(const struct decoding_graph *graph, struct buffer *out);
/* The graph points into the reader's bytes, and is not to be freed. */
struct decoding_graph decoding_graph_read(struct reader *in, const struct hmm *hmm,
                                          int32_t output_max);
/* A stored HCLG is its words, and then the graph. The caller frees the words that are read. */
void hclg_write_words(const struct symbols *words, struct buffer *out);
struct decoding_graph hclg_read(struct reader *in, const struct hmm *hmm, struct symbols *words);

#endif
