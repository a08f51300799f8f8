#include "graph/fst/compose.h"

#include "base/key_table.h"

#include <math.h>
#include <stdbool.h>

static int compare_outputs(const void *left, const void *right)
{
    const struct arc *a = left;
    const struct arc *b = right;
    return a->output != b->output ? a->output - b->output : a->to - b->to;
}

struct indexed_arcs arcs_index(const struct arc_list *list, struct arena *arena)
{
    struct indexed_arcs out = {*list, arena_new(arena, size_t, list->state_count + 1)};
    out.list.arcs = arena_new(arena, struct arc, list->arc_count);
    for (size_t i = 0; i < list->arc_count; i++)
        out.first_arc[list->arcs[i].from]++;
    for (int32_t state = 0; state < list->state_count; state++)
        out.first_arc[state + 1] += out.first_arc[state];
    /* Each state's range is filled from its end. */
    for (size_t i = list->arc_count; i-- > 0;)
        out.list.arcs[--out.first_arc[list->arcs[i].from]] = list->arcs[i];
    for (const size_t *first = out.first_arc; first < out.first_arc + list->state_count; first++) {
        if (first[1] - first[0] > 1)
            qsort(out.list.arcs + first[0], first[1] - first[0], sizeof(struct arc),
                  compare_outputs);
    }
    return out;
}

struct composition {
    const struct indexed_arcs *left, *right;
    struct key_table states; /* pairs of a left and a right one */
    VECTOR(struct arc) arcs;
    bool keeps_epsilons;
};

const struct arc *arcs_find_output(const struct arc *first, const struct arc *end, int32_t label)
{
    while (first < end) {
        const struct arc *middle = first + (end - first) / 2;
        if (middle->output < label)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static void add_arc(struct composition *c, int32_t from, const struct arc *left, struct arc right)
{
    int32_t to = key_table_add(&c->states, key_of_pair(left->to, right.to));
    vector_push(&c->arcs,
                (struct arc){from, to, left->input, right.output, left->cost + right.cost});
}

/* Gives `from` the arcs of a pair of states that it reaches by epsilons at `cost`, and returns the
 * least cost of ending by way of them. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static float add_arcs(struct composition *c, int32_t from, int32_t left, int32_t right, float cost)
{
    float final_cost = cost + c->left->list.final_costs[left] + c->right->list.final_costs[right];
    const struct arc *arc = c->left->list.arcs + c->left->first_arc[left];
    const struct arc *end = c->left->list.arcs + c->left->first_arc[left + 1];
    for (; arc < end && arc->output == 0; arc++) {
        if (arc->input == 0 && !c->keeps_epsilons)
            final_cost = fminf(final_cost, add_arcs(c, from, arc->to, right, cost + arc->cost));
        else
            add_arc(c, from, arc, (struct arc){.to = right, .cost = cost});
    }
    for (size_t i = c->right->first_arc[right]; arc < end && i < c->right->first_arc[right + 1];
         i++) {
        struct arc wanted = c->right->list.arcs[i];
        wanted.cost += cost;
        for (const struct arc *match = arcs_find_output(arc, end, wanted.input);
             match < end && match->output == wanted.input; match++)
            add_arc(c, from, match, wanted);
    }
    return final_cost;
}

struct arc_list compose_without_epsilons(const struct indexed_arcs *left,
                                         const struct indexed_arcs *right, struct arena *arena)
{
    struct composition c = {.left = left, .right = right};
    VECTOR(float) final_costs = {0};
    /* A first pass numbers the states breadth first with epsilons as steps, as OpenFst does. The
     * order decides which states share a band in a pruned search. */
    for (int pass = 0; pass < 2; pass++) {
        c.keeps_epsilons = pass == 0;
        c.arcs.count = final_costs.count = 0;
        for (int32_t state = key_table_add(&c.states, 0); (size_t)state < c.states.keys.count;
             state++) {
            uint64_t pair = c.states.keys.items[state];
            float final_cost = add_arcs(&c, state, (int32_t)(pair >> 32), (int32_t)pair, 0);
            vector_push(&final_costs, final_cost);
        }
    }
    struct arc_list out = {(int32_t)final_costs.count, c.arcs.count,
                           arena_copy(arena, c.arcs.items, c.arcs.count, sizeof *c.arcs.items),
                           arena_copy(arena, final_costs.items, final_costs.count, sizeof(float))};
    key_table_free(&c.states);
    free(c.arcs.items);
    free(final_costs.items);
    return out;
}
