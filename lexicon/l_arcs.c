#include "lexicon/l_arcs.h"

#include <math.h>

/* A gap starts in STATE_GAP and ends in STATE_WORDS. One state for each symbol follows these. */
enum { STATE_GAP, STATE_WORDS, STATE_AFTER_SYMBOL };

static void add_arc(struct arc_list *l, int32_t from, int32_t to, int32_t input, int32_t output,
                    double probability)
{
    if (probability > 1e-12)
        l->arcs[l->arc_count++] = (struct arc){from, to, input, output, (float)-log(probability)};
}

static void add_gap(struct arc_list *l, const struct optional_symbol *symbols, int32_t count)
{
    for (int32_t last = -1; last < count; last++) {
        int32_t from = last < 0 ? STATE_GAP : STATE_AFTER_SYMBOL + last;
        double left = 1;
        for (int32_t next = 0; next < count; next++) {
            if (next == last)
                continue;
            add_arc(l, from, STATE_AFTER_SYMBOL + next, phone_label(symbols[next].phone, PLACE_GAP),
                    0, symbols[next].probability);
            left -= symbols[next].probability;
        }
        add_arc(l, from, STATE_WORDS, 0, 0, left);
    }
}

static enum place place_in_word(int32_t index, int32_t length)
{
    if (length == 1)
        return PLACE_WHOLE;
    return index == 0 ? PLACE_BEGIN : index == length - 1 ? PLACE_END : PLACE_INSIDE;
}

static void add_word(struct arc_list *l, const struct pronunciation *entry, const int32_t *phones)
{
    int32_t from = STATE_WORDS;
    for (int32_t i = 0; i < entry->length; i++) {
        int32_t to = i + 1 == entry->length ? STATE_GAP : l->state_count++;
        add_arc(l, from, to, phone_label(phones[i], place_in_word(i, entry->length)),
                i == 0 ? entry->word + 1 : 0, i == 0 ? MAX(entry->probability, 1e-10) : 1);
        from = to;
    }
}

struct arc_list l_arcs(const struct lexicon *lexicon, const struct optional_symbol *symbols,
                       int32_t symbol_count, struct arena *arena)
{
    size_t gap_arcs = (size_t)(symbol_count + 1) * (size_t)(symbol_count + 1);
    struct arc_list l = {.state_count = STATE_AFTER_SYMBOL + symbol_count,
                         .arcs = arena_new(arena, struct arc, lexicon->spelled.count + gap_arcs)};
    add_gap(&l, symbols, symbol_count);
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        const struct pronunciation *entry = &lexicon->pronunciations.items[i];
        add_word(&l, entry, lexicon->spelled.items + entry->first);
    }
    l.final_costs = arena_new(arena, float, l.state_count);
    for (int32_t state = 0; state < l.state_count; state++)
        l.final_costs[state] = state == STATE_WORDS ? 0 : INFINITY;
    return l;
}
