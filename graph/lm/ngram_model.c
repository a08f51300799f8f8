#include "graph/lm/ngram_model.h"

#include <math.h>

void ngram_model_free(struct ngram_model *model)
{
    free(model->histories.items);
    free(model->arcs.items);
    *model = (struct ngram_model){0};
}

static const struct ngram_arc *find_arc(const struct ngram_model *model, int32_t history,
                                        int32_t symbol)
{
    const struct ngram_history *h = &model->histories.items[history];
    const struct ngram_arc *first = model->arcs.items + h->first_arc;
    for (int32_t count = h->arc_count; count > 1; count -= count / 2)
        first += first[count / 2].symbol <= symbol ? count / 2 : 0;
    return first->symbol == symbol ? first : NULL;
}

static void add_history(void *context, const struct ngram_distribution *d)
{
    struct ngram_model *model = context;
    /* Histories come depth first, so the shorter one is on the path from the last to the root. */
    int32_t shorter = (int32_t)model->histories.count - 1;
    while (shorter >= 0 && model->histories.items[shorter].length >= d->length)
        shorter = model->histories.items[shorter].shorter;
    struct ngram_history history = {.length = d->length,
                                    .oldest_symbol = d->length ? d->history[d->length - 1] : 0,
                                    .shorter = shorter,
                                    .first_arc = (int32_t)model->arcs.count,
                                    .arc_count = d->successor_count,
                                    .backoff = d->backoff};
    for (int32_t i = 0; i < d->successor_count; i++) {
        const struct ngram_successor *next = &d->successors[i];
        vector_push(&model->arcs,
                    (struct ngram_arc){next->symbol, 0, next->count, next->probability});
        history.count += next->count;
    }
    vector_push(&model->histories, history);
}

/* An arc leads to where the shorter history's arc does, or to that with one older symbol. */
static void link_arcs(struct ngram_model *model)
{
    const struct ngram_history *all = model->histories.items;
    SCOPED(key_table_free) struct key_table longer = {0};
    for (size_t i = 0; i < model->histories.count; i++)
        key_table_add(&longer, key_of_pair(all[i].shorter, all[i].oldest_symbol));
    model->start = MAX(key_table_find(&longer, key_of_pair(0, NGRAM_START)), 0);
    for (const struct ngram_history *h = all; h < all + model->histories.count; h++) {
        for (int32_t i = 0; i < h->arc_count; i++) {
            struct ngram_arc *arc = &model->arcs.items[h->first_arc + i];
            int32_t to = h->length ? find_arc(model, h->shorter, arc->symbol)->to : 0;
            int32_t oldest = h->length ? h->oldest_symbol : arc->symbol;
            int32_t found =
                all[to].length == h->length ? key_table_find(&longer, key_of_pair(to, oldest)) : -1;
            arc->to = found >= 0 ? found : to;
        }
    }
}

int ngram_model_estimate(struct ngram_model *model, struct kneser_ney *estimator,
                         int32_t symbol_count, struct error *err)
{
    if (kneser_ney_estimate(estimator, symbol_count, add_history, model, err))
        return -1;
    link_arcs(model);
    return 0;
}

struct gain {
    double nats;
    int32_t history;
};

static int compare_gains(const void *left, const void *right)
{
    const struct gain *a = left;
    const struct gain *b = right;
    return a->nats != b->nats ? (a->nats < b->nats ? 1 : -1) : a->history - b->history;
}

static double gain_of(const struct ngram_model *model, const struct ngram_history *h)
{
    double share = (double)h->count / (double)model->histories.items[h->shorter].count;
    double nats = 0;
    for (int32_t i = 0; i < h->arc_count; i++) {
        const struct ngram_arc *arc = &model->arcs.items[h->first_arc + i];
        double expected = share * (double)find_arc(model, h->shorter, arc->symbol)->count;
        nats += (double)arc->count * log((double)arc->count / expected);
    }
    return nats;
}

void ngram_model_limit_longest(struct ngram_model *model, int32_t count)
{
    struct ngram_history *all = model->histories.items;
    size_t total = model->histories.count;
    int32_t longest = 1;
    for (size_t i = 0; i < total; i++)
        longest = MAX(longest, all[i].length);
    SCOPED_FREE VECTOR(struct gain) gains = {0};
    for (size_t i = 0; i < total; i++) {
        if (all[i].length == longest)
            vector_push(&gains, (struct gain){gain_of(model, &all[i]), (int32_t)i});
    }
    vector_sort(&gains, compare_gains);
    SCOPED_FREE int32_t *numbers = mem_alloc(total, sizeof *numbers);
    for (size_t i = (size_t)count; i < gains.count; i++)
        numbers[gains.items[i].history] = -1;
    model->histories.count = model->arcs.count = 0;
    for (size_t i = 0; i < total; i++) {
        if (numbers[i] < 0)
            continue;
        struct ngram_history kept = all[i];
        kept.shorter = i ? numbers[kept.shorter] : -1;
        kept.first_arc = (int32_t)model->arcs.count;
        for (int32_t at = 0; at < kept.arc_count; at++)
            model->arcs.items[model->arcs.count++] = model->arcs.items[all[i].first_arc + at];
        numbers[i] = (int32_t)model->histories.count;
        all[model->histories.count++] = kept;
    }
    link_arcs(model);
}

double ngram_model_step(const struct ngram_model *model, int32_t history, int32_t symbol,
                        int32_t *to)
{
    double mass = 1;
    for (; history >= 0; history = model->histories.items[history].shorter) {
        const struct ngram_arc *arc = find_arc(model, history, symbol);
        if (arc) {
            *to = arc->to;
            return mass * arc->probability;
        }
        mass *= model->histories.items[history].backoff;
    }
    *to = 0;
    return 0;
}
