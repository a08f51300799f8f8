#include "graph/phone_graph.h"

#include <math.h>

/* The state before token t is t - span->first. Those inside alternatives follow. */
struct word_fst {
    const struct transcript_span *span;
    VECTOR(struct arc) arcs;
    int32_t state_count;
    int32_t *first_alternative; /* [words of the span + 1]; of those that start at each */
};

/* Each word is put out as its index in the transcript + 1. */
static void add_word(struct word_fst *fst, int32_t from, int32_t to, int32_t token,
                     double probability)
{
    if (probability > 0)
        vector_push(&fst->arcs,
                    (struct arc){from, to, fst->span->transcript->tokens[token].word + 1, token + 1,
                                 0 - (float)log(probability)});
}

static void add_alternative(struct word_fst *fst, int32_t from, const struct alternative *a,
                            double probability)
{
    for (int32_t token = a->first_token; token < a->end_token && probability > 0; token++) {
        int32_t to = token + 1 == a->end_token ? a->end - fst->span->first : fst->state_count++;
        add_word(fst, from, to, token, token == a->first_token ? probability * expf(-a->cost) : 1);
        from = to;
    }
}

/* Adds the token, and whatever may be said in its place. */
static void add_said(struct word_fst *fst, int32_t from, int32_t token, double probability)
{
    const struct transcript_span *span = fst->span;
    int32_t state = token - span->first;
    bool has_readings = false;
    for (int32_t i = fst->first_alternative[state]; i < fst->first_alternative[state + 1]; i++) {
        const struct alternative *a = &span->transcript->alternatives[i];
        has_readings |= a->is_reading;
        if (a->end <= span->end)
            add_alternative(fst, from, a, probability);
    }
    if (!has_readings)
        add_word(fst, from, state + 1, token, probability);
}

/* Adds an arc for each word that can come at token `from`. Returns the probability of ending. */
static double add_choices(struct word_fst *fst, int32_t from)
{
    const struct transcript_span *span = fst->span;
    const struct transcript *t = span->transcript;
    int32_t state = from - span->first;
    for (int32_t i = 0; i < t->filler_count; i++)
        add_word(fst, state, state, transcript_first_filler(t) + i, span->filler / t->filler_count);
    double left = t->filler_count > 0 ? 1 - span->filler : 1;
    for (int32_t token = from; token < span->end && left > 0; token++) {
        double skip = t->tokens[token].skippable ? span->skip : 0;
        add_said(fst, state, token, left * (1 - skip));
        left *= token - from < SKIPS_IN_A_ROW_MAX ? skip : 0;
    }
    return left;
}

static struct indexed_arcs transcript_fst(const struct transcript_span *span, struct arena *arena)
{
    const struct transcript *t = span->transcript;
    int32_t states = span->end - span->first + 1;
    struct word_fst fst = {.span = span,
                           .state_count = states,
                           .first_alternative = arena_new(arena, int32_t, states)};
    for (int32_t state = 0, i = 0; state < states; fst.first_alternative[state++] = i) {
        while (i < t->alternative_count && t->alternatives[i].first < span->first + state)
            i++;
    }
    SCOPED_FREE VECTOR(float) finals = {0};
    for (int32_t i = 0; i < fst.state_count; i++) {
        float cost = i < states ? 0 - (float)log(add_choices(&fst, span->first + i)) : INFINITY;
        vector_push(&finals, cost);
    }
    float *final_costs = arena_copy(arena, finals.items, finals.count, sizeof *finals.items);
    struct indexed_arcs words = arcs_index(
        &(struct arc_list){fst.state_count, fst.arcs.count, fst.arcs.items, final_costs}, arena);
    free(fst.arcs.items);
    return words;
}

static int compare_targets(const struct arc *a, const struct arc *b)
{
    if (a->to != b->to)
        return a->to - b->to;
    return a->input != b->input ? a->input - b->input : a->output - b->output;
}

static int compare_arcs(const void *left, const void *right)
{
    const struct arc *a = left;
    const struct arc *b = right;
    int order = compare_targets(a, b);
    return order ? order : a->from - b->from;
}

/* Arcs that differ only in their source and cost become one node. Removing epsilons made several
 * such copies of each word's first arc. */
static struct phone_graph nodes_from_arcs(struct arc_list *fst, struct arena *scratch,
                                          struct arena *arena)
{
    qsort(fst->arcs, fst->arc_count, sizeof *fst->arcs, compare_arcs);
    struct phone_node *nodes = arena_new(arena, struct phone_node, fst->arc_count);
    int32_t *node_of_arc = arena_new(scratch, int32_t, fst->arc_count);
    /* The nodes that lead into state s are [first_into[s], first_into[s + 1]). */
    int32_t *first_into = arena_new(scratch, int32_t, fst->state_count + 1);
    int32_t count = 0;
    for (size_t i = 0; i < fst->arc_count; i++) {
        const struct arc *arc = &fst->arcs[i];
        if (i == 0 || compare_targets(arc - 1, arc) != 0) {
            nodes[count++] = (struct phone_node){arc->input, arc->output - 1, INFINITY,
                                                 fst->final_costs[arc->to]};
            first_into[arc->to + 1]++;
        }
        node_of_arc[i] = count - 1;
        if (arc->from == 0)
            nodes[count - 1].start_cost = MIN(nodes[count - 1].start_cost, arc->cost);
    }
    for (int32_t state = 0; state < fst->state_count; state++)
        first_into[state + 1] += first_into[state];

    VECTOR(struct phone_edge) edges = {0};
    for (size_t i = 0; i < fst->arc_count; i++) {
        const struct arc *arc = &fst->arcs[i];
        for (int32_t from = first_into[arc->from]; from < first_into[arc->from + 1]; from++)
            vector_push(&edges, (struct phone_edge){from, node_of_arc[i], arc->cost});
    }
    struct phone_graph graph = {count, (int32_t)edges.count, nodes,
                                arena_copy(arena, edges.items, edges.count, sizeof *edges.items)};
    free(edges.items);
    return graph;
}

struct phone_graph phone_graph_build(const struct indexed_arcs *l,
                                     const struct transcript_span *span, struct arena *arena)
{
    struct arena scratch = {0};
    struct indexed_arcs words = transcript_fst(span, &scratch);
    struct arc_list phones = compose_without_epsilons(l, &words, &scratch);
    struct phone_graph graph = nodes_from_arcs(&phones, &scratch, arena);
    arena_free(&scratch);
    return graph;
}

struct phone_graph phone_graph_chain(struct phone_node *nodes, int32_t count, struct arena *arena)
{
    struct phone_edge *edges = arena_new(arena, struct phone_edge, count);
    for (int32_t i = 0; i < count; i++) {
        nodes[i].start_cost = i == 0 ? 0 : INFINITY;
        nodes[i].final_cost = i == count - 1 ? 0 : INFINITY;
        edges[i] = (struct phone_edge){i, i + 1, 0};
    }
    return (struct phone_graph){count, MAX(count - 1, 0), nodes, edges};
}

void phone_graph_write(const struct phone_graph *graph, struct buffer *out)
{
    put_i32(out, graph->node_count);
    put_i32(out, graph->edge_count);
    put_array(out, graph->nodes, (size_t)graph->node_count, sizeof *graph->nodes);
    put_array(out, graph->edges, (size_t)graph->edge_count, sizeof *graph->edges);
}

struct phone_graph phone_graph_read(struct reader *in, int32_t phone_count)
{
    struct phone_graph graph;
    graph.node_count = get_count(in);
    graph.edge_count = get_count(in);
    graph.nodes = get_array(in, (size_t)graph.node_count, sizeof *graph.nodes);
    graph.edges = get_array(in, (size_t)graph.edge_count, sizeof *graph.edges);
    for (int32_t i = 0; i < graph.node_count && !in->failed; i++)
        reader_require(in, label_is_phone(graph.nodes[i].label, phone_count));
    for (int32_t i = 0; i < graph.edge_count && !in->failed; i++) {
        const struct phone_edge *edge = &graph.edges[i];
        reader_require(in, is_index(edge->from, (size_t)graph.node_count) &&
                               edge->to >= (i ? edge[-1].to : 0) && edge->to < graph.node_count);
    }
    return graph;
}
