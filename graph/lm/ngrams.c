#include "graph/lm/ngrams.h"

#include "base/progress.h"

#include <math.h>
#include <stdlib.h>

void ngrams_free(struct ngrams *model)
{
    key_table_free(&model->keys);
    free(model->all.items);
    *model = (struct ngrams){0};
}

static int32_t extend(struct ngrams *model, int32_t history, int32_t word)
{
    if (model->all.count == 0) {
        key_table_add(&model->keys, key_of_pair(0, 0));
        vector_push(&model->all, (struct ngram){0});
    }
    int32_t number = key_table_add(&model->keys, key_of_pair(history, word));
    if ((size_t)number == model->all.count) {
        struct ngram added = {history, word, model->all.items[history].order + 1, NAN, 0};
        vector_push(&model->all, added);
        model->order = MAX(model->order, added.order);
    }
    return number;
}

void ngrams_add(struct ngrams *model, const int32_t *words, int32_t count, float cost,
                float backoff)
{
    int32_t number = 0;
    for (int32_t i = 0; i < count; i++)
        number = extend(model, number, words[i]);
    struct ngram *ngram = &model->all.items[number];
    if (!(ngram->cost <= cost)) {
        ngram->cost = cost;
        ngram->backoff = backoff;
    }
}

struct builder {
    struct ngrams *model;
    int32_t *shorter; /* the longest n-gram that ends like each */
    int32_t *states;  /* -1 for an n-gram that is no history */
    VECTOR(struct arc) arcs;
};

/* Also gives an unlisted n-gram the cost that backing off would. */
static void find_shorter(struct builder *b, size_t number)
{
    struct ngram *all = b->model->all.items;
    struct ngram *ngram = &all[number];
    float cost = 0;
    int32_t found = -1;
    for (int32_t history = ngram->history; history != 0 && found < 0;) {
        cost += all[history].backoff;
        history = b->shorter[history];
        found = key_table_find(&b->model->keys, key_of_pair(history, ngram->word));
    }
    b->shorter[number] = MAX(found, 0);
    if (isnan(ngram->cost))
        ngram->cost = found > 0 ? cost + all[found].cost : INFINITY;
}

/* An n-gram that nothing extends can only back off, so the arc goes straight to where that leads.
 */
static void add_arc(struct builder *b, int32_t from, int32_t to, int32_t input, int32_t output,
                    float cost)
{
    for (; b->states[to] < 0; to = b->shorter[to])
        cost += b->model->all.items[to].backoff;
    if (isfinite(cost))
        vector_push(&b->arcs, (struct arc){b->states[from], b->states[to], input, output, cost});
}

static int32_t number_states(struct builder *b, int32_t start)
{
    const struct ngrams *model = b->model;
    for (size_t i = 0; i < model->all.count; i++)
        b->states[i] = -1;
    int32_t count = 0;
    b->states[start] = count++;
    for (size_t i = 0; i < model->all.count; i++) {
        int32_t *state = &b->states[model->all.items[i].history];
        *state = *state < 0 ? count++ : *state;
    }
    return count;
}

struct arc_list ngrams_arcs(struct ngrams *model, int32_t backoff_label, struct arena *arena)
{
    int32_t start = extend(model, 0, NGRAM_START);
    size_t count = model->all.count;
    const struct ngram *all = model->all.items;
    struct builder b = {.model = model,
                        .shorter = mem_alloc(count, sizeof(int32_t)),
                        .states = mem_alloc(count, sizeof(int32_t))};
    for (int32_t order = 1; order <= model->order; order++) {
        for (size_t i = 0; i < count; i++) {
            if (all[i].order == order)
                find_shorter(&b, i);
        }
        progress_tick();
    }
    struct arc_list g = {.state_count = number_states(&b, start)};
    g.final_costs = arena_new(arena, float, g.state_count);
    for (int32_t state = 0; state < g.state_count; state++)
        g.final_costs[state] = INFINITY;
    /* A model that does not know where sentences end lets them end anywhere. */
    g.final_costs[b.states[0]] = 0;
    for (int32_t i = 1; (size_t)i < count; i++) {
        if (all[i].word == NGRAM_END)
            g.final_costs[b.states[all[i].history]] = all[i].cost;
        else if (all[i].word != NGRAM_START)
            add_arc(&b, all[i].history, i, all[i].word, all[i].word, all[i].cost);
        if (b.states[i] >= 0)
            add_arc(&b, i, b.shorter[i], backoff_label, 0, all[i].backoff);
    }
    g.arc_count = b.arcs.count;
    g.arcs = arena_copy(arena, b.arcs.items, b.arcs.count, sizeof *g.arcs);
    free(b.arcs.items);
    free(b.shorter);
    free(b.states);
    return g;
}
