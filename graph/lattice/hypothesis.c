#include "graph/lattice/hypothesis.h"

#include "base/random.h"

#include <string.h>

/* Where pieces meet, two paths can have the same words. At most so many are tried for each kept. */
enum { N_BEST_TRIES = 4 };

static const struct hypothesis EMPTY;

static uint64_t hash_words(uint64_t hash, const int32_t *words, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        hash = rng_stream(hash, (uint64_t)words[i]).state;
    return hash;
}

/* `own` is of one piece alone. */
static struct hypothesis join(const struct hypothesis *before, const struct hypothesis *own)
{
    const struct hypothesis *b = before ? before : &EMPTY;
    return (struct hypothesis){before,
                               own->words,
                               b->word_count + own->word_count,
                               b->finished_count + own->finished_count,
                               hash_words(b->hash, own->words, own->word_count),
                               b->graph_cost + own->graph_cost,
                               b->acoustic_cost + own->acoustic_cost};
}

static struct hypothesis of_path(const struct word_lattice *piece, const lattice_path *path,
                                 const struct decoding_graph *graph, struct arena *arena)
{
    int32_t *words = arena_new(arena, int32_t, path->count);
    struct hypothesis own = {.words = words};
    for (size_t i = 0; i < path->count; i++) {
        const struct word_arc *arc = &piece->arcs.items[path->items[i]];
        if (arc->word)
            words[own.word_count++] = arc->word;
        for (int32_t p = arc->first_phone; p < arc->first_phone + arc->phone_count; p++)
            own.finished_count +=
                label_ends_word(graph->units.items[piece->phones.items[p].unit].label);
        own.graph_cost += arc->graph_cost;
        own.acoustic_cost += arc->acoustic_cost;
    }
    return own;
}

const struct hypothesis *hypothesis_extend(const struct hypothesis *before,
                                           const struct word_lattice *piece,
                                           const lattice_path *path,
                                           const struct decoding_graph *graph, struct arena *arena)
{
    struct hypothesis own = of_path(piece, path, graph, arena);
    struct hypothesis whole = join(before, &own);
    return arena_copy(arena, &whole, 1, sizeof whole);
}

int32_t *hypothesis_words(const struct hypothesis *hypothesis)
{
    int32_t *words = mem_alloc((size_t)hypothesis->word_count, sizeof *words);
    for (const struct hypothesis *h = hypothesis; h; h = h->before) {
        int32_t first = h->before ? h->before->word_count : 0;
        memcpy(words + first, h->words, (size_t)(h->word_count - first) * sizeof *words);
    }
    return words;
}

/* An earlier hypothesis and a path through the new piece, by their ranks. */
struct pair {
    double cost;
    int32_t before, own;
};

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    return a->cost != b->cost       ? compare_doubles(&a->cost, &b->cost)
           : a->before != b->before ? a->before - b->before
                                    : a->own - b->own;
}

static double cost_of(const struct hypothesis *h, float scale)
{
    return h ? h->graph_cost + scale * h->acoustic_cost : 0;
}

void n_best_extend(struct n_best *list, const struct word_lattice *piece,
                   const struct decoding_graph *graph, struct arena *arena)
{
    SCOPED_FREE lattice_path *paths = mem_alloc((size_t)list->count_max, sizeof *paths);
    int32_t count = word_lattice_n_best(piece, list->scale, list->count_max, paths);
    SCOPED_FREE struct hypothesis *own = mem_alloc((size_t)count, sizeof *own);
    const struct hypothesis **earlier =
        list->count ? list->hypotheses : &(const struct hypothesis *){NULL};
    SCOPED_FREE VECTOR(struct pair) pairs = {0};
    for (int32_t k = 0; k < count; k++) {
        own[k] = of_path(piece, &paths[k], graph, arena);
        free(paths[k].items);
        /* (i + 1)(k + 1) pairs are at least as good as this one. */
        for (int32_t i = 0;
             i < MAX(list->count, 1) && (i + 1) * (k + 1) <= N_BEST_TRIES * list->count_max; i++) {
            double cost = cost_of(earlier[i], list->scale) + cost_of(&own[k], list->scale);
            /* Rounding must not put another path before the best. */
            vector_push(&pairs, (struct pair){i + k == 0 ? -INFINITY : cost, i, k});
        }
    }
    vector_sort(&pairs, compare_pairs);
    SCOPED(key_table_free) struct key_table seen = {0};
    list->hypotheses =
        arena_new(arena, const struct hypothesis *, MIN(pairs.count, (size_t)list->count_max));
    list->count = 0;
    for (size_t i = 0; i < pairs.count && list->count < list->count_max; i++) {
        struct hypothesis whole = join(earlier[pairs.items[i].before], &own[pairs.items[i].own]);
        if (key_table_add(&seen, whole.hash) == list->count)
            list->hypotheses[list->count++] = arena_copy(arena, &whole, 1, sizeof whole);
    }
    SCOPED_FREE double *forward = word_lattice_forward(piece, list->scale, LOGARITHMIC);
    list->total_cost += forward[piece->end];
}
