#include "graph/fst/determinize.h"

#include "base/key_table.h"
#include "base/progress.h"
#include "graph/fst/compose.h"
#include "graph/fst/simplify.h"

#include <math.h>

/* One path of the composition: the label that it has just read, the pair of states that it has
 * reached, and the output and cost that no arc has carried yet. */
struct element {
    int32_t input, left, right, output;
    float cost;
};

/* A state with several paths in it, which are a range of the elements. */
struct subset {
    int32_t state;
    size_t first, end;
};

struct determinizer {
    struct indexed_arcs left, right;
    struct key_table pairs;      /* the states that have a single path */
    VECTOR(int32_t) pair_states; /* their numbers */
    VECTOR(struct element) elements;
    VECTOR(struct subset) subsets; /* those that are still to get their arcs */
    VECTOR(struct arc) arcs;
    VECTOR(float) final_costs;
};

static int32_t add_state(struct determinizer *d, float final_cost)
{
    vector_push(&d->final_costs, final_cost);
    return (int32_t)d->final_costs.count - 1;
}

static int32_t state_of_pair(struct determinizer *d, int32_t left, int32_t right)
{
    size_t pair = (size_t)key_table_add(&d->pairs, key_of_pair(left, right));
    if (pair == d->pair_states.count)
        vector_push(&d->pair_states, add_state(d, d->left.list.final_costs[left] +
                                                      d->right.list.final_costs[right]));
    return d->pair_states.items[pair];
}

/* Adds an element for each arc by which the path can go on. */
static void extend(struct determinizer *d, struct element path)
{
    const struct arc *arc = d->left.list.arcs + d->left.first_arc[path.left];
    const struct arc *end = d->left.list.arcs + d->left.first_arc[path.left + 1];
    for (; arc < end && arc->output == 0; arc++)
        vector_push(&d->elements, (struct element){arc->input, arc->to, path.right, path.output,
                                                   path.cost + arc->cost});
    for (size_t i = d->right.first_arc[path.right];
         arc < end && i < d->right.first_arc[path.right + 1]; i++) {
        const struct arc *wanted = &d->right.list.arcs[i];
        for (const struct arc *match = arcs_find_output(arc, end, wanted->input);
             match < end && match->output == wanted->input; match++)
            vector_push(&d->elements, (struct element){match->input, match->to, wanted->to,
                                                       wanted->output, match->cost + wanted->cost});
    }
}

static int compare_elements(const void *left, const void *right)
{
    const struct element *a = left;
    const struct element *b = right;
    return a->input != b->input ? a->input - b->input
           : a->left != b->left ? a->left - b->left
                                : a->output - b->output;
}

/* Gives `from` an arc for a range of elements that have read the same label. */
static void add_arc(struct determinizer *d, int32_t from, size_t first, size_t end)
{
    struct element *all = d->elements.items;
    if (all[first].left == all[end - 1].left) {
        /* No input can tell these apart, so there is one, unless `right` is ambiguous. */
        for (const struct element *e = all + first; e < all + end; e++)
            vector_push(&d->arcs, (struct arc){from, state_of_pair(d, e->left, e->right), e->input,
                                               e->output, e->cost});
        return;
    }
    struct arc arc = {from, add_state(d, INFINITY), all[first].input, all[first].output, INFINITY};
    for (size_t i = first; i < end; i++) {
        arc.output = all[i].output == arc.output ? arc.output : 0;
        arc.cost = MIN(arc.cost, all[i].cost);
    }
    for (size_t i = first; i < end; i++) {
        all[i].output -= arc.output;
        all[i].cost -= arc.cost;
    }
    vector_push(&d->arcs, arc);
    vector_push(&d->subsets, (struct subset){arc.to, first, end});
}

static void add_tree(struct determinizer *d, size_t pair)
{
    uint64_t key = d->pairs.keys.items[pair];
    d->elements.count = 0;
    vector_push(&d->elements,
                (struct element){.left = (int32_t)(key >> 32), .right = (int32_t)key});
    vector_push(&d->subsets, (struct subset){d->pair_states.items[pair], 0, 1});
    while (d->subsets.count > 0) {
        struct subset subset = d->subsets.items[--d->subsets.count];
        size_t first = d->elements.count;
        for (size_t i = subset.first; i < subset.end; i++)
            extend(d, d->elements.items[i]);
        struct element *all = d->elements.items;
        qsort(all + first, d->elements.count - first, sizeof *all, compare_elements);
        for (size_t end = first; first < d->elements.count; first = end) {
            while (end < d->elements.count && all[end].input == all[first].input)
                end++;
            add_arc(d, subset.state, first, end);
        }
    }
}

struct arc_list compose_and_determinize(const struct arc_list *left, const struct arc_list *right)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct determinizer d = {.left = arcs_index(left, &scratch),
                             .right = arcs_index(right, &scratch)};
    for (size_t pair = (size_t)state_of_pair(&d, 0, 0); pair < d.pair_states.count; pair++) {
        add_tree(&d, pair);
        progress_reach(pair, d.pair_states.count);
    }
    key_table_free(&d.pairs);
    free(d.pair_states.items);
    free(d.elements.items);
    free(d.subsets.items);
    SCOPED(arcs_free)
    struct arc_list made = {(int32_t)d.final_costs.count, d.arcs.count, d.arcs.items,
                            d.final_costs.items};
    return arcs_sorted_copy(&made);
}
