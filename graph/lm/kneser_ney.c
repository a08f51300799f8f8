/* An n-gram's key is its history from the newest symbol back, zeros up to the longest history's
 * length, and then its last symbol. Sorted keys are thus a depth-first walk of the tree in which a
 * history's parent is its shorter history, and only one path of that tree is ever in memory. The
 * first walk finds the adjusted counts on its way up, and the second interpolates on its way down.
 */
#include "graph/lm/kneser_ney.h"

#include <assert.h>
#include <string.h>

/* A code is a symbol in a key, where 0 is padding. */
enum { CODE_OFFSET = 1 - NGRAM_END, DISCOUNTS = 3 };

/* The adjusted count of an n-gram is the number of distinct symbols before it. An n-gram that has
 * the full order, or opens a sequence, has its plain count. */
struct tally {
    uint32_t code;
    uint64_t count, adjusted;
};

/* The history of one length on the present path. */
struct level {
    VECTOR(struct tally) tallies;
    uint32_t *places;      /* first walk, by code: its place in `tallies` + 1, or 0 */
    double *probabilities; /* second walk, by code: valid for the listed ones */
    uint64_t counts_of_counts[DISCOUNTS + 2];
    double discounts[DISCOUNTS + 1];
};

struct kneser_ney {
    struct kneser_ney_options options;
    int32_t symbol_count;
    struct sorter *counts;
    /* Its keys end with the adjusted count, or with 0 where that is the count. */
    struct sorter *adjusted;
    struct level levels[NGRAM_ORDER_MAX];
    VECTOR(struct ngram_successor) successors;
};

static uint32_t code_of(int32_t symbol)
{
    return (uint32_t)(symbol + CODE_OFFSET);
}

static int32_t symbol_of(uint32_t code)
{
    return (int32_t)code - CODE_OFFSET;
}

struct kneser_ney *kneser_ney_new(const struct kneser_ney_options *options)
{
    assert(options->order >= 1 && options->order <= NGRAM_ORDER_MAX);
    struct kneser_ney *kn = mem_alloc(1, sizeof *kn);
    kn->options = *options;
    int64_t *prune = kn->options.prune;
    prune[0] = 0;
    for (int32_t i = 1; i < options->order; i++)
        prune[i] = MAX(prune[i], prune[i - 1]);
    struct sorter_limits half = {options->limits.bytes / 2, options->limits.folder};
    kn->counts = sorter_new(options->order, half);
    kn->adjusted = sorter_new(options->order + 1, half);
    return kn;
}

void kneser_ney_free(struct kneser_ney *kn)
{
    if (!kn)
        return;
    for (int32_t i = 0; i < kn->options.order; i++) {
        free(kn->levels[i].tallies.items);
        free(kn->levels[i].places);
        free(kn->levels[i].probabilities);
    }
    sorter_free(kn->counts);
    sorter_free(kn->adjusted);
    free(kn->successors.items);
    free(kn);
}

int kneser_ney_add(struct kneser_ney *kn, const int32_t *symbols, size_t count, struct error *err)
{
    int32_t last = kn->options.order - 1;
    uint32_t key[NGRAM_ORDER_MAX] = {code_of(NGRAM_START)};
    for (size_t i = 0; i <= count; i++) {
        assert(i == count || symbols[i] > 0);
        int32_t symbol = i < count ? symbols[i] : NGRAM_END;
        kn->symbol_count = MAX(kn->symbol_count, symbol);
        key[last] = code_of(symbol);
        sorter_add(kn->counts, key, 1);
        memmove(key + 1, key, (size_t)last * sizeof *key);
        key[0] = code_of(symbol);
    }
    return sorter_check(kn->counts, err);
}

void kneser_ney_add_ngram(struct kneser_ney *kn, const int32_t *history, int32_t length,
                          int32_t symbol, int64_t count)
{
    assert(length < kn->options.order);
    uint32_t key[NGRAM_ORDER_MAX] = {0};
    for (int32_t i = 0; i < length; i++)
        key[i] = code_of(history[i]);
    key[kn->options.order - 1] = code_of(symbol);
    kn->symbol_count = MAX(kn->symbol_count, symbol);
    sorter_add(kn->counts, key, (uint64_t)count);
}

static int32_t history_length(const struct kneser_ney *kn, const uint32_t *key)
{
    int32_t length = 0;
    while (length < kn->options.order - 1 && key[length])
        length++;
    return length;
}

static void add_tally(struct level *level, uint32_t code, uint64_t count, uint64_t adjusted)
{
    if (!level->places[code]) {
        vector_push(&level->tallies, (struct tally){.code = code});
        level->places[code] = (uint32_t)level->tallies.count;
    }
    struct tally *tally = &level->tallies.items[level->places[code] - 1];
    tally->count += count;
    tally->adjusted += adjusted;
}

/* Stores the finished tallies of the path's history of this length, and passes them up. */
static void close_level(struct kneser_ney *kn, const uint32_t *path, int32_t length)
{
    int32_t order = kn->options.order;
    struct level *level = &kn->levels[length];
    uint32_t key[NGRAM_ORDER_MAX + 1] = {0};
    memcpy(key, path, (size_t)length * sizeof *key);
    for (size_t i = 0; i < level->tallies.count; i++) {
        const struct tally *tally = &level->tallies.items[i];
        key[order - 1] = tally->code;
        key[order] = tally->adjusted == tally->count ? 0 : (uint32_t)tally->adjusted;
        sorter_add(kn->adjusted, key, tally->count);
        if (tally->adjusted <= DISCOUNTS + 1)
            level->counts_of_counts[tally->adjusted]++;
        if (length > 0)
            add_tally(level - 1, tally->code, tally->count, 1);
        level->places[tally->code] = 0;
    }
    level->tallies.count = 0;
}

static void adjust_counts(struct kneser_ney *kn)
{
    int32_t last = kn->options.order - 1;
    uint32_t path[NGRAM_ORDER_MAX] = {0};
    uint64_t count = 0;
    for (const uint32_t *key; (key = sorter_next(kn->counts, &count));) {
        int32_t shared = 0;
        while (shared < last && key[shared] == path[shared])
            shared++;
        for (int32_t length = last; length > shared; length--)
            close_level(kn, path, length);
        memcpy(path, key, (size_t)last * sizeof *key);
        add_tally(&kn->levels[history_length(kn, key)], key[last], count, count);
    }
    for (int32_t length = last; length >= 0; length--)
        close_level(kn, path, length);
}

static void choose_discounts(struct level *level, const double *given)
{
    if (given) {
        memcpy(level->discounts + 1, given, DISCOUNTS * sizeof *given);
        return;
    }
    const uint64_t *n = level->counts_of_counts;
    bool is_defined = n[1] && n[2] && n[3] && n[4];
    for (int k = 1; k <= DISCOUNTS && is_defined; k++) {
        double y = (double)n[1] / (double)(n[1] + 2 * n[2]);
        level->discounts[k] = k - (k + 1) * y * (double)n[k + 1] / (double)n[k];
        is_defined = level->discounts[k] > 0;
    }
    for (int k = 1; k <= DISCOUNTS && !is_defined; k++)
        level->discounts[k] = 0.5 * k;
}

/* Turns the tallies of the history of this length into successors, and returns its back-off mass.
 */
static double interpolate(struct kneser_ney *kn, int32_t length)
{
    struct level *level = &kn->levels[length];
    double total = 0;
    double spare = 0;
    kn->successors.count = 0;
    for (size_t i = 0; i < level->tallies.count; i++) {
        const struct tally *tally = &level->tallies.items[i];
        double adjusted = (double)tally->adjusted;
        double discount = level->discounts[MIN(tally->adjusted, (uint64_t)DISCOUNTS)];
        bool stays = length == 0 || (int64_t)tally->count > kn->options.prune[length];
        total += adjusted;
        spare += stays ? discount : adjusted;
        if (stays)
            vector_push(&kn->successors,
                        (struct ngram_successor){symbol_of(tally->code), (int64_t)tally->count,
                                                 adjusted - discount});
    }
    double backoff = total > 0 ? spare / total : 1;
    for (size_t i = 0; i < kn->successors.count; i++) {
        struct ngram_successor *next = &kn->successors.items[i];
        uint32_t code = code_of(next->symbol);
        double shorter = length ? level[-1].probabilities[code] : 1.0 / (kn->symbol_count + 1);
        next->probability = next->probability / MAX(total, 1.0) + backoff * shorter;
        level->probabilities[code] = next->probability;
    }
    level->tallies.count = 0;
    return backoff;
}

static void interpolate_all(struct kneser_ney *kn,
                            void (*visit)(void *context, const struct ngram_distribution *),
                            void *context)
{
    int32_t last = kn->options.order - 1;
    uint64_t count = 0;
    for (const uint32_t *key = sorter_next(kn->adjusted, &count); key;) {
        uint32_t path[NGRAM_ORDER_MAX];
        int32_t history[NGRAM_ORDER_MAX];
        int32_t length = history_length(kn, key);
        memcpy(path, key, (size_t)last * sizeof *key);
        for (int32_t i = 0; i < length; i++)
            history[i] = symbol_of(key[i]);
        for (; key && memcmp(key, path, (size_t)last * sizeof *key) == 0;
             key = sorter_next(kn->adjusted, &count))
            vector_push(&kn->levels[length].tallies,
                        (struct tally){key[last], count, key[last + 1] ? key[last + 1] : count});
        double backoff = interpolate(kn, length);
        if (kn->successors.count > 0)
            visit(context, &(struct ngram_distribution){history, length, kn->successors.items,
                                                        (int32_t)kn->successors.count, backoff});
    }
}

int kneser_ney_estimate(struct kneser_ney *kn, int32_t symbol_count,
                        void (*visit)(void *context, const struct ngram_distribution *),
                        void *context, struct error *err)
{
    kn->symbol_count = MAX(kn->symbol_count, symbol_count);
    size_t codes = (size_t)code_of(kn->symbol_count) + 1;
    for (int32_t i = 0; i < kn->options.order; i++) {
        kn->levels[i].places = mem_alloc(codes, sizeof(uint32_t));
        kn->levels[i].probabilities = mem_alloc(codes, sizeof(double));
    }
    add_tally(kn->levels, code_of(NGRAM_END), 0, 0);
    for (int32_t symbol = 1; symbol <= kn->symbol_count; symbol++)
        add_tally(kn->levels, code_of(symbol), 0, 0);
    adjust_counts(kn);
    if (sorter_check(kn->counts, err))
        return -1;
    sorter_free(kn->counts);
    kn->counts = NULL;
    for (int32_t i = 0; i < kn->options.order; i++)
        choose_discounts(&kn->levels[i], kn->options.discounts);
    interpolate_all(kn, visit, context);
    return sorter_check(kn->adjusted, err);
}
