#include "graph/lexicon_counts.h"

struct lexicon_counts lexicon_counts_start(const struct lexicon *vocabulary, const struct hmm *hmm,
                                           const struct optionals *optionals, struct arena *arena)
{
    int32_t *symbols = arena_new(arena, int32_t, hmm->phones.count);
    for (int32_t phone = 0; phone < hmm->phones.count; phone++)
        symbols[phone] = optionals_find(optionals, hmm->phones.names[phone]);
    return (struct lexicon_counts){.vocabulary = vocabulary,
                                   .variants = lexicon_variants(vocabulary, arena),
                                   .symbol_count = optionals->count,
                                   .symbol_of_phone = symbols,
                                   .taken = arena_new(arena, double, optionals->count),
                                   .ended = arena_new(arena, double, optionals->count + 1)};
}

/* The pronunciation of `word` that these segments spell. */
static int32_t variant_spoken(const struct lexicon_counts *c, int32_t word,
                              const struct segment *segments, int32_t count)
{
    for (int32_t at = word < c->vocabulary->words.count ? c->variants.first[word] : -1; at >= 0;
         at = c->variants.next[at]) {
        const struct pronunciation *entry = &c->vocabulary->pronunciations.items[at];
        bool same = entry->length == count;
        for (int32_t i = 0; same && i < count; i++)
            same = lexicon_phones(c->vocabulary, entry)[i] == label_phone(segments[i].label);
        if (same)
            return at;
    }
    return UTTERANCE_EDGE;
}

void lexicon_counts_add(struct lexicon_counts *counts, const struct transcript *transcript,
                        const struct alignment *alignment)
{
    const struct segment *segments = alignment->segments;
    int32_t count = alignment->segment_count;
    int32_t empty = counts->symbol_count;
    int32_t last_symbol = empty;
    int32_t before = UTTERANCE_EDGE;
    for (int32_t first = 0, end = 1; first <= count; first = end++) {
        while (end < count && label_continues_word(segments[end].label))
            end++;
        if (first < count && segments[first].token < 0) {
            int32_t symbol = counts->symbol_of_phone[label_phone(segments[first].label)];
            last_symbol = MAX(symbol, SYMBOL_SILENCE);
            counts->taken[last_symbol] += symbol >= 0;
            continue;
        }
        int32_t variant =
            first == count ? UTTERANCE_EDGE
                           : variant_spoken(counts, transcript->tokens[segments[first].token].word,
                                            segments + first, end - first);
        pair_counts_add(&counts->pairs, before, variant, last_symbol != empty);
        counts->ended[last_symbol]++;
        last_symbol = empty;
        before = variant;
    }
}

void lexicon_counts_write(const struct lexicon_counts *counts, struct buffer *out)
{
    put_array(out, counts->taken, (size_t)counts->symbol_count, sizeof(double));
    put_array(out, counts->ended, (size_t)counts->symbol_count + 1, sizeof(double));
    pair_counts_write(&counts->pairs, out);
}

void lexicon_counts_add_stored(struct lexicon_counts *counts, struct reader *in)
{
    get_and_add(in, counts->taken, (size_t)counts->symbol_count);
    get_and_add(in, counts->ended, (size_t)counts->symbol_count + 1);
    pair_counts_add_stored(&counts->pairs, counts->vocabulary, in);
}
