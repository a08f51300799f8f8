/* The arcs of L, the transducer from phones to words, with the optional symbols between words.
 *
 * Output label: a word's number + 1, on its first arc.
 * Input label:  a phone and its place, so that a path shows where its words start and end, and a
 *               silence inside a word is not taken for a pause. */
#ifndef DROVER_LEXICON_L_ARCS_H
#define DROVER_LEXICON_L_ARCS_H

#include "lexicon/arcs.h"
#include "lexicon/lexicon.h"

enum place { PLACE_GAP, PLACE_BEGIN, PLACE_END, PLACE_INSIDE, PLACE_WHOLE, PLACE_COUNT };

static inline int32_t phone_label(int32_t phone, enum place place)
{
    return 1 + phone * PLACE_COUNT + (int32_t)place;
}

static inline int32_t label_phone(int32_t label)
{
    return (label - 1) / PLACE_COUNT;
}

static inline enum place label_place(int32_t label)
{
    return (enum place)((label - 1) % PLACE_COUNT);
}

struct optional_symbol {
    int32_t phone;
    double probability; /* 0 turns it off; together they are at most 1 */
};

/* At each point of a gap a symbol is taken at its own probability, except that none follows itself,
 * and the gap ends with the probability that is left. The result lives in the arena. */
struct arc_list l_arcs(const struct lexicon *lexicon, const struct optional_symbol *symbols,
                       int32_t symbol_count, struct arena *arena);

#endif
