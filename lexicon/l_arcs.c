#include "lexicon/l_arcs.h"

#include <math.h>

/* A gap starts in STATE_GAP, or in a state of its own after a word with a silence probability. One
 * that stays empty ends in STATE_WORDS. A state for "after this symbol" follows for each symbol. */
enum { STATE_GAP, STATE_WORDS, STATE_AFTER_SYMBOL };

struct builder {
    const struct lexicon *lexicon;
    const struct optionals *optionals;
    unsigned flags;
    int32_t state_count;
    VECTOR(struct arc) arcs;
    int32_t paused_state; /* where a filled gap ends; STATE_WORDS if no word tells the two apart */
    int32_t *entered;     /* [symbols]; where each symbol's phone leads */
    int32_t *disambigs;   /* [pronunciations]; the disambiguation symbol of each, or 0 */
};

static void add_arc(struct builder *b, int32_t from, int32_t to, int32_t input, int32_t output,
                    double probability)
{
    if (probability > 0)
        vector_push(&b->arcs, (struct arc){from, to, input, output, 0 - (float)log(probability)});
}

static int32_t disambig_label(const struct builder *b, int32_t number)
{
    return disambiguation_label(b->lexicon->phones.count, number);
}

static int32_t label_in_word(const struct builder *b, const struct pronunciation *entry, int32_t at)
{
    enum place place = b->flags & L_NO_PLACES ? PLACE_GAP : place_in_word(at, entry->length);
    return phone_label(lexicon_phones(b->lexicon, entry)[at], place);
}

static int32_t shared_length(const struct builder *b, const struct pronunciation *x,
                             const struct pronunciation *y)
{
    int32_t at = 0;
    while (at < MIN(x->length, y->length) && label_in_word(b, x, at) == label_in_word(b, y, at))
        at++;
    return at;
}

static int compare_pronunciations(const void *left, const void *right, void *builder)
{
    const struct builder *b = builder;
    const struct pronunciation *x = &b->lexicon->pronunciations.items[*(const int32_t *)left];
    const struct pronunciation *y = &b->lexicon->pronunciations.items[*(const int32_t *)right];
    int32_t at = shared_length(b, x, y);
    if (at < x->length && at < y->length)
        return label_in_word(b, x, at) - label_in_word(b, y, at);
    return x->length != y->length ? x->length - y->length : x->first - y->first;
}

/* In sorted order, a pronunciation's homophones and extensions come right after it. Returns the
 * highest number used. */
static int32_t assign_disambig(struct builder *b, struct arena *scratch)
{
    const struct pronunciation *entries = b->lexicon->pronunciations.items;
    size_t count = b->lexicon->pronunciations.count;
    int32_t *order = arena_new(scratch, int32_t, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (int32_t)i;
    qsort_r(order, count, sizeof *order, compare_pronunciations, b);
    int32_t highest = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        const struct pronunciation *entry = &entries[order[i]];
        if (shared_length(b, entry, &entries[order[i + 1]]) < entry->length)
            continue;
        b->disambigs[order[i]] = MAX(b->disambigs[order[i]], 1);
        if (entries[order[i + 1]].length == entry->length)
            b->disambigs[order[i + 1]] = b->disambigs[order[i]] + 1;
        highest = MAX(highest, MAX(b->disambigs[order[i]], b->disambigs[order[i + 1]]));
    }
    return highest;
}

/* The choices at one point of a gap. `last` is -1 at its start. If `silence` is not the recipe's
 * probability, the other choices share the rest in their usual proportions. */
static void add_choices(struct builder *b, int32_t from, int32_t last, double silence)
{
    const struct optional_symbol *symbols = b->optionals->symbols;
    double share = (1 - silence) / (1 - symbols[SYMBOL_SILENCE].probability);
    double left = 1;
    for (int32_t next = 0; next < b->optionals->count; next++) {
        double probability = next == SYMBOL_SILENCE ? silence : share * symbols[next].probability;
        if (next == last || probability == 0)
            continue;
        int32_t phone = symbols_find(&b->lexicon->phones, symbols[next].phone);
        add_arc(b, from, b->entered[next], phone_label(phone, PLACE_GAP), 0, probability);
        left -= probability;
    }
    add_arc(b, from, last < 0 ? STATE_WORDS : b->paused_state, 0, 0, left);
}

/* `disambig` tells a symbol from a word that is spelled with the same phone. */
static void add_gaps(struct builder *b, int32_t disambig)
{
    const struct optional_symbol *symbols = b->optionals->symbols;
    for (int32_t i = 0; i < b->optionals->count; i++) {
        bool has_disambig = disambig > 0 && symbols[i].probability > 0;
        b->entered[i] = has_disambig ? b->state_count++ : STATE_AFTER_SYMBOL + i;
        if (has_disambig)
            add_arc(b, b->entered[i], STATE_AFTER_SYMBOL + i, disambig_label(b, disambig), 0, 1);
    }
    add_choices(b, STATE_GAP, -1, symbols[SYMBOL_SILENCE].probability);
    for (int32_t i = 0; i < b->optionals->count; i++) {
        if (symbols[i].probability > 0)
            add_choices(b, STATE_AFTER_SYMBOL + i, i, symbols[SYMBOL_SILENCE].probability);
    }
}

static void add_word(struct builder *b, const struct pronunciation *entry, int32_t disambig)
{
    const struct silence_probs *silence = &entry->silence;
    bool own_gap = silence->after > 0 && b->optionals->symbols[SYMBOL_SILENCE].probability > 0;
    double probability = MAX(entry->probability, 1e-10);
    int32_t length = entry->length + (disambig > 0);
    int32_t from = STATE_WORDS;
    for (int32_t i = 0; i < length; i++) {
        int32_t to = i + 1 == length && !own_gap ? STATE_GAP : b->state_count++;
        int32_t label =
            i < entry->length ? label_in_word(b, entry, i) : disambig_label(b, disambig);
        if (i > 0)
            add_arc(b, from, to, label, 0, 1);
        else
            add_arc(b, from, to, label, entry->word + 1,
                    probability * (own_gap ? silence->before_nonsilence : 1));
        if (i == 0 && b->paused_state != STATE_WORDS)
            add_arc(b, b->paused_state, to, label, entry->word + 1,
                    probability * (own_gap ? silence->before_silence : 1));
        from = to;
    }
    if (own_gap)
        add_choices(b, from, -1, silence->after);
}

struct arc_list l_arcs(const struct lexicon *lexicon, const struct optionals *optionals,
                       unsigned flags, struct arena *arena)
{
    SCOPED(arena_free) struct arena scratch = {0};
    size_t count = lexicon->pronunciations.count;
    struct builder b = {.lexicon = lexicon,
                        .optionals = optionals,
                        .flags = flags,
                        .state_count = STATE_AFTER_SYMBOL + optionals->count,
                        .paused_state = STATE_WORDS,
                        .entered = arena_new(&scratch, int32_t, optionals->count),
                        .disambigs = arena_new(&scratch, int32_t, count)};
    for (size_t i = 0; i < count && b.paused_state == STATE_WORDS; i++) {
        if (lexicon->pronunciations.items[i].silence.after > 0)
            b.paused_state = b.state_count++;
    }
    add_gaps(&b, flags & L_DISAMBIGUATED ? assign_disambig(&b, &scratch) + 1 : 0);
    for (size_t i = 0; i < count; i++)
        add_word(&b, &lexicon->pronunciations.items[i], b.disambigs[i]);

    float *final_costs = arena_new(arena, float, b.state_count);
    for (int32_t state = 0; state < b.state_count; state++) {
        bool between_words = state == STATE_WORDS || state == b.paused_state;
        final_costs[state] = between_words ? 0 : INFINITY;
        if (between_words && flags & L_DISAMBIGUATED)
            add_arc(&b, state, state, disambig_label(&b, 0), lexicon->words.count + 1, 1);
    }
    struct arc_list l = {b.state_count, b.arcs.count,
                         arena_copy(arena, b.arcs.items, b.arcs.count, sizeof *b.arcs.items),
                         final_costs};
    free(b.arcs.items);
    return l;
}

struct arc_list l_arcs_plain(const struct lexicon *lexicon, const struct optionals *optionals,
                             struct arena *arena)
{
    return l_arcs(lexicon, &(struct optionals){1, optionals->symbols, ""}, 0, arena);
}
