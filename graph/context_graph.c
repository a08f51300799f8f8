#include "graph/context_graph.h"

#include <math.h>
#include <stdlib.h>

/* The distinct values on one side of a node. */
struct side {
    int32_t *values;
    int32_t count;
};

struct copies {
    struct side left, right;
    int32_t first;
};

struct builder {
    const struct phone_graph *graph;
    const struct hmm *hmm;
    struct copies *copies;
    VECTOR(struct phone_edge) edges;
};

/* The value that `neighbour` has in the context of `node`. */
static int32_t context_value(const struct builder *b, int32_t node, int32_t neighbour)
{
    bool has_context =
        hmm_has_context(b->hmm) && hmm_is_speech(b->hmm, b->graph->nodes[node].label);
    return has_context ? hmm_context_value(b->hmm, b->graph->nodes[neighbour].label) : 0;
}

static int32_t side_index(struct side *side, int32_t value)
{
    int32_t at = 0;
    while (at < side->count && side->values[at] != value)
        at++;
    if (at == side->count)
        side->values[side->count++] = value;
    return at;
}

/* Returns the number of copies. */
static int32_t list_sides(struct builder *b, struct arena *scratch)
{
    const struct phone_graph *g = b->graph;
    for (int32_t i = 0; i < g->edge_count; i++) {
        b->copies[g->edges[i].to].left.count++;
        b->copies[g->edges[i].from].right.count++;
    }
    for (int32_t node = 0; node < g->node_count; node++) {
        struct copies *c = &b->copies[node];
        c->left = (struct side){arena_new(scratch, int32_t, c->left.count + 1), 0};
        c->right = (struct side){arena_new(scratch, int32_t, c->right.count + 1), 0};
        if (isfinite(g->nodes[node].start_cost))
            side_index(&c->left, 0);
        if (isfinite(g->nodes[node].final_cost))
            side_index(&c->right, 0);
    }
    for (const struct phone_edge *e = g->edges; e < g->edges + g->edge_count; e++) {
        side_index(&b->copies[e->to].left, context_value(b, e->to, e->from));
        side_index(&b->copies[e->from].right, context_value(b, e->from, e->to));
    }
    int32_t count = 0;
    for (int32_t node = 0; node < g->node_count; node++) {
        b->copies[node].first = count;
        count += b->copies[node].left.count * b->copies[node].right.count;
    }
    return count;
}

/* Leads into `copy`, if its left side fits the edge, from every copy whose right side does. */
static void copy_edge(struct builder *b, const struct phone_edge *edge, int32_t copy, int32_t left)
{
    if (context_value(b, edge->to, edge->from) != left)
        return;
    struct copies *from = &b->copies[edge->from];
    int32_t first = from->first + side_index(&from->right, context_value(b, edge->from, edge->to));
    for (int32_t i = 0; i < from->left.count; i++)
        vector_push(&b->edges,
                    (struct phone_edge){first + i * from->right.count, copy, edge->cost});
}

struct context_graph context_graph_expand(const struct phone_graph *graph, const struct hmm *hmm,
                                          struct arena *arena)
{
    struct arena scratch = {0};
    struct builder b = {.graph = graph,
                        .hmm = hmm,
                        .copies = arena_new(&scratch, struct copies, graph->node_count)};
    int32_t count = list_sides(&b, &scratch);
    struct phone_node *nodes = arena_new(arena, struct phone_node, count);
    struct context *contexts = arena_new(arena, struct context, count);
    int32_t *originals = arena_new(arena, int32_t, count);
    for (int32_t node = 0, first = 0, end = 0; node < graph->node_count; node++, first = end) {
        while (end < graph->edge_count && graph->edges[end].to == node)
            end++;
        const struct copies *c = &b.copies[node];
        for (int32_t i = 0; i < c->left.count * c->right.count; i++) {
            int32_t copy = c->first + i;
            int32_t left = c->left.values[i / c->right.count];
            int32_t right = c->right.values[i % c->right.count];
            originals[copy] = node;
            nodes[copy] = graph->nodes[node];
            nodes[copy].start_cost = left == 0 ? nodes[copy].start_cost : INFINITY;
            nodes[copy].final_cost = right == 0 ? nodes[copy].final_cost : INFINITY;
            contexts[copy] =
                (struct context){{left, right, (int32_t)label_place(nodes[copy].label)}};
            for (int32_t edge = first; edge < end; edge++)
                copy_edge(&b, &graph->edges[edge], copy, left);
        }
    }
    struct context_graph result = {
        {count, (int32_t)b.edges.count, nodes,
         arena_copy(arena, b.edges.items, b.edges.count, sizeof *b.edges.items)},
        originals,
        contexts};
    free(b.edges.items);
    arena_free(&scratch);
    return result;
}
