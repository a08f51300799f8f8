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

/* False for epsilon and for disambiguation symbols. */
static inline bool label_is_phone(int32_t label, int32_t phone_count)
{
    return label > 0 && label_phone(label) < phone_count;
}

static inline enum place label_place(int32_t label)
{
    return (enum place)((label - 1) % PLACE_COUNT);
}

static inline enum place place_in_word(int32_t at, int32_t length)
{
    return length == 1        ? PLACE_WHOLE
           : at == 0          ? PLACE_BEGIN
           : at == length - 1 ? PLACE_END
                              : PLACE_INSIDE;
}

static inline bool label_starts_word(int32_t label)
{
    return label_place(label) == PLACE_BEGIN || label_place(label) == PLACE_WHOLE;
}

static inline bool label_ends_word(int32_t label)
{
    return label_place(label) == PLACE_END || label_place(label) == PLACE_WHOLE;
}

static inline bool label_continues_word(int32_t label)
{
    return label_place(label) == PLACE_INSIDE || label_place(label) == PLACE_END;
}

/* The label of disambiguation symbol #number. They follow the labels of all phones. */
static inline int32_t disambiguation_label(int32_t phone_count, int32_t number)
{
    return phone_label(phone_count, PLACE_GAP) + number;
}

enum l_flags {
    /* Adds what L composed with a grammar needs to be determinized: #1, #2, ... after homophones
     * and prefixes, one more after each optional symbol, and a loop that passes the grammar's #0,
     * whose output label is the one after the last word's. */
    L_DISAMBIGUATED = 1,
    L_NO_PLACES = 2, /* every phone has PLACE_GAP */
};

/* The result lives in the arena. A symbol's phone must be in the lexicon, unless it is off. */
struct arc_list l_arcs(const struct lexicon *lexicon, const struct optionals *optionals,
                       unsigned flags, struct arena *arena);
/* The plain L, whose only optional symbol is silence. */
struct arc_list l_arcs_plain(const struct lexicon *lexicon, const struct optionals *optionals,
                             struct arena *arena);

#endif
