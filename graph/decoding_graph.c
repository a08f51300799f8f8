#include "graph/decoding_graph.h"

#include "base/progress.h"
#include "graph/context_graph.h"
#include "graph/fst/determinize.h"
#include "graph/fst/simplify.h"

#include <math.h>
#include <stdlib.h>

struct builder {
    struct decoding_graph *graph;
    const struct hmm *hmm;
    struct key_table contexts; /* a label with its neighbours */
    struct key_table prefixes; /* a label, or an earlier prefix and one more pdf */
    VECTOR(int32_t) context_units, prefix_units;
};

static void builder_free(struct builder *b)
{
    key_table_free(&b->contexts);
    key_table_free(&b->prefixes);
    free(b->context_units.items);
    free(b->prefix_units.items);
}

void decoding_graph_free(struct decoding_graph *graph)
{
    free(graph->first_arc.items);
    free(graph->first_unit_arc.items);
    free(graph->final_costs.items);
    free(graph->arcs.items);
    free(graph->units.items);
    free(graph->unit_states.items);
    free(graph->jumps.items);
    *graph = (struct decoding_graph){0};
}

static int32_t add_unit(struct builder *b, int32_t label, struct context context)
{
    const struct hmm *hmm = b->hmm;
    struct decoding_graph *g = b->graph;
    struct phone_hmm phone = hmm_phone(hmm, label_phone(label));
    struct unit made = {label, (int32_t)g->unit_states.count, phone.state_count,
                        (int32_t)g->jumps.count, 0};
    for (int32_t i = 0; i < phone.state_count; i++) {
        int32_t pdf = tree_pdf(&hmm->tree, phone.states[i].root, &context);
        float self_loop = phone.states[i].loops ? -logf(hmm->loops[pdf]) : INFINITY;
        vector_push(&g->unit_states, (struct unit_state){pdf, self_loop, INFINITY});
    }
    for (const struct transition *t = phone.transitions; t < phone.transitions_end; t++) {
        struct unit_state *from = &g->unit_states.items[made.first + t->from];
        float loop = phone.states[t->from].loops ? hmm->loops[from->pdf] : 0;
        float cost = 0 - logf(t->share * (1 - loop));
        if (t->to == t->from + 1)
            from->forward = cost;
        else
            vector_push(&g->jumps, (struct unit_jump){t->from, t->to, cost});
    }
    made.jump_count = (int32_t)g->jumps.count - made.first_jump;
    vector_push(&g->units, made);
    return (int32_t)g->units.count - 1;
}

/* Contexts that give a label the same pdfs share a unit. */
static int32_t unit_of(struct builder *b, int32_t label, int32_t left, int32_t right)
{
    const struct hmm *hmm = b->hmm;
    int32_t known =
        key_table_add(&b->contexts, key_of_pair(label, left * hmm_context_values(hmm) + right));
    if ((size_t)known < b->context_units.count)
        return b->context_units.items[known];
    struct phone_hmm phone = hmm_phone(hmm, label_phone(label));
    struct context context = {{left, right, (int32_t)label_place(label)}};
    int32_t prefix = -label;
    for (int32_t i = 0; i < phone.state_count; i++)
        prefix = key_table_add(
            &b->prefixes,
            key_of_pair(prefix, tree_pdf(&hmm->tree, phone.states[i].root, &context)));
    while (b->prefix_units.count < b->prefixes.keys.count)
        vector_push(&b->prefix_units, NO_UNIT);
    if (b->prefix_units.items[prefix] == NO_UNIT)
        b->prefix_units.items[prefix] = add_unit(b, label, context);
    vector_push(&b->context_units, b->prefix_units.items[prefix]);
    return b->prefix_units.items[prefix];
}

static void add_arc(struct builder *b, int32_t to, int32_t unit, int32_t output, float cost)
{
    vector_push(&b->graph->arcs, (struct decoding_arc){to, unit, output, cost});
}

static int compare_arcs(const void *left, const void *right)
{
    const struct decoding_arc *a = left;
    const struct decoding_arc *b = right;
    if ((a->unit == NO_UNIT) != (b->unit == NO_UNIT))
        return a->unit == NO_UNIT ? -1 : 1;
    return a->cost != b->cost   ? (a->cost > b->cost) - (a->cost < b->cost)
           : a->to != b->to     ? a->to - b->to
           : a->unit != b->unit ? a->unit - b->unit
                                : a->output - b->output;
}

/* States are made in order, each after its arcs, which are then sorted for the search. */
static void close_state(struct builder *b, float final_cost)
{
    struct decoding_graph *g = b->graph;
    if (g->first_arc.count == 0)
        vector_push(&g->first_arc, 0);
    size_t first = (size_t)g->first_arc.items[g->final_costs.count];
    if (g->arcs.count > first + 1)
        qsort(g->arcs.items + first, g->arcs.count - first, sizeof *g->arcs.items, compare_arcs);
    while (first < g->arcs.count && g->arcs.items[first].unit == NO_UNIT)
        first++;
    vector_push(&g->first_unit_arc, (int32_t)first);
    vector_push(&g->first_arc, (int32_t)g->arcs.count);
    vector_push(&g->final_costs, final_cost);
}

/* A phone's unit depends on the phone after it, so C runs one phone behind LG. A state of the
 * graph is a state of LG with the label that is `pending`, if any, and the phone to the `left` of
 * that. With left biphones no label need wait. */
struct expansion {
    struct builder builder;
    const struct arc_list *lg;
    struct key_table states;
    VECTOR(struct arc) arcs; /* with the unit + 1 as input */
    VECTOR(float) final_costs;
    bool has_left_biphones;
};

enum { LG_END = -1 };

static int32_t state_of(struct expansion *x, int32_t lg_state, int32_t pending, int32_t left)
{
    return key_table_add(
        &x->states, key_of_pair(lg_state, pending * hmm_context_values(x->builder.hmm) + left));
}

static void add_expanded_arc(struct expansion *x, int32_t to, int32_t unit, int32_t output,
                             float cost)
{
    vector_push(&x->arcs, (struct arc){(int32_t)x->final_costs.count, to, unit + 1, output, cost});
}

static void expand_arc(struct expansion *x, const struct arc *arc, int32_t pending, int32_t left)
{
    struct builder *b = &x->builder;
    int32_t label = arc->input;
    int32_t unit = NO_UNIT;
    bool is_phone = label_is_phone(label, b->hmm->phones.count);
    if (is_phone && x->has_left_biphones) {
        unit = unit_of(b, label, hmm_is_speech(b->hmm, label) ? left : 0, 0);
        left = hmm_context_value(b->hmm, label);
    } else if (is_phone) {
        bool waits = hmm_has_context(b->hmm) && hmm_is_speech(b->hmm, label);
        if (pending)
            unit = unit_of(b, pending, left, hmm_context_value(b->hmm, label));
        else if (!waits)
            unit = unit_of(b, label, 0, 0);
        left = pending && waits ? hmm_context_value(b->hmm, pending) : 0;
        pending = pending || waits ? label : 0;
    }
    add_expanded_arc(x, state_of(x, arc->to, pending, left), unit, arc->output, arc->cost);
}

/* Gives the graph its units, and returns its arcs. */
static struct arc_list expand_lg(struct decoding_graph *graph, const struct arc_list *lg,
                                 const struct hmm *hmm)
{
    struct expansion x = {.builder = {.graph = graph, .hmm = hmm}, .lg = lg};
    struct builder *b = &x.builder;
    x.has_left_biphones = hmm_has_context(hmm) && !tree_asks(&hmm->tree, CONTEXT_RIGHT);
    size_t *first = mem_alloc((size_t)lg->state_count + 1, sizeof *first);
    for (size_t i = 0; i < lg->arc_count; i++)
        first[lg->arcs[i].from + 1]++;
    for (int32_t i = 0; i < lg->state_count; i++)
        first[i + 1] += first[i];
    state_of(&x, 0, 0, 0);
    for (size_t state = 0; state < x.states.keys.count; state++) {
        uint64_t key = x.states.keys.items[state];
        int32_t from = (int32_t)(key >> 32);
        int32_t pending = (int32_t)(uint32_t)key / hmm_context_values(hmm);
        int32_t left = (int32_t)(uint32_t)key % hmm_context_values(hmm);
        float final_cost = from == LG_END ? 0 : lg->final_costs[from];
        if (pending && !hmm_is_speech(hmm, pending)) {
            add_expanded_arc(&x, state_of(&x, from, 0, 0), unit_of(b, pending, 0, 0), 0, 0);
        } else if (from != LG_END) {
            for (size_t i = first[from]; i < first[from + 1]; i++)
                expand_arc(&x, &lg->arcs[i], pending, left);
            if (pending && isfinite(final_cost))
                add_expanded_arc(&x, state_of(&x, LG_END, 0, 0), unit_of(b, pending, left, 0), 0,
                                 final_cost);
        }
        vector_push(&x.final_costs, pending ? INFINITY : final_cost);
        progress_reach(state, x.states.keys.count);
    }
    free(first);
    key_table_free(&x.states);
    builder_free(b);
    return (struct arc_list){(int32_t)x.final_costs.count, x.arcs.count, x.arcs.items,
                             x.final_costs.items};
}

void decoding_graph_compile(struct decoding_graph *graph, const struct lexicon *lexicon,
                            const struct optionals *optionals, const struct arc_list *grammar,
                            const struct hmm *hmm)
{
    struct arena scratch = {0};
    struct arc_list chains = l_arcs(lexicon, optionals, L_DISAMBIGUATED, &scratch);
    struct arc_list l = arcs_sorted_copy(&chains);
    arena_free(&scratch);
    /* Words that end alike then share their last states, wherever they lead to one history. */
    progress_begin_part(1, 5);
    arcs_merge_states(&l);
    progress_begin_part(5, 25);
    struct arc_list lg = compose_and_determinize(&l, grammar);
    arcs_free(&l);
    progress_begin_part(25, 35);
    arcs_merge_states(&lg);
    progress_begin_part(35, 60);
    SCOPED(arcs_free) struct arc_list clg = expand_lg(graph, &lg, hmm);
    arcs_free(&lg);
    progress_begin_part(60, 65);
    arcs_share_inputs(&clg);
    progress_begin_part(65, 85);
    arcs_merge_states(&clg);
    progress_begin_part(85, 99);
    arcs_remove_local_epsilons(&clg);
    struct builder b = {.graph = graph};
    const struct arc *arc = clg.arcs;
    for (int32_t state = 0; state < clg.state_count; state++) {
        for (; arc < clg.arcs + clg.arc_count && arc->from == state; arc++)
            add_arc(&b, arc->to, arc->input - 1, arc->output, arc->cost);
        close_state(&b, clg.final_costs[state]);
    }
}

struct digest decoding_graph_key(const struct lexicon *lexicon, const struct optionals *optionals,
                                 const struct arc_list *grammar, const struct hmm *hmm)
{
    SCOPED(arena_free) struct arena scratch = {0};
    SCOPED(buffer_free) struct buffer inputs = {0};
    struct arc_list l = l_arcs(lexicon, optionals, L_DISAMBIGUATED, &scratch);
    struct hmm without_priors = *hmm;
    without_priors.priors = arena_new(&scratch, float, hmm->pdf_count);
    hmm_write(&without_priors, &inputs);
    symbols_write(&lexicon->words, &inputs);
    arcs_write(&l, &inputs);
    arcs_write(grammar, &inputs);
    return digest_of(inputs.data, inputs.size);
}

static int32_t add_interruption_unit(struct builder *b)
{
    struct decoding_graph *g = b->graph;
    vector_push(&g->units, (struct unit){phone_label(PHONE_UNKNOWN, PLACE_GAP),
                                         (int32_t)g->unit_states.count, 1, 0, 0});
    vector_push(&g->unit_states, (struct unit_state){b->hmm->pdf_count, 0, 0});
    return (int32_t)g->units.count - 1;
}

static void add_node_arc(struct builder *b, const struct context_graph *g, int32_t node, float cost)
{
    const struct phone_node *n = &g->graph.nodes[node];
    const int32_t *sides = g->contexts[node].values;
    add_arc(b, node + 1, unit_of(b, n->label, sides[CONTEXT_LEFT], sides[CONTEXT_RIGHT]),
            n->token + 1, cost);
}

static int compare_sources(const void *left, const void *right)
{
    const struct phone_edge *a = left;
    const struct phone_edge *b = right;
    return a->from != b->from ? a->from - b->from : a->to - b->to;
}

/* State n + 1 follows node n. */
void decoding_graph_from_phones(struct decoding_graph *graph, const struct phone_graph *phones,
                                const struct hmm *hmm, float interruption_cost)
{
    struct arena scratch = {0};
    struct builder b = {.graph = graph, .hmm = hmm};
    struct context_graph g = context_graph_expand(phones, hmm, &scratch);
    size_t edge_count = (size_t)g.graph.edge_count;
    struct phone_edge *edges = arena_copy(&scratch, g.graph.edges, edge_count, sizeof *edges);
    qsort(edges, edge_count, sizeof *edges, compare_sources);
    int32_t unit = add_interruption_unit(&b);
    for (int32_t node = 0; node < g.graph.node_count; node++) {
        if (isfinite(g.graph.nodes[node].start_cost))
            add_node_arc(&b, &g, node, g.graph.nodes[node].start_cost);
    }
    close_state(&b, INFINITY);
    size_t at = 0;
    for (int32_t node = 0; node < g.graph.node_count; node++) {
        for (; at < edge_count && edges[at].from == node; at++)
            add_node_arc(&b, &g, edges[at].to, edges[at].cost);
        if (label_place(g.graph.nodes[node].label) == PLACE_GAP)
            add_arc(&b, node + 1, unit, 0, interruption_cost);
        close_state(&b, g.graph.nodes[node].final_cost);
    }
    builder_free(&b);
    arena_free(&scratch);
}

#define put_vector(out, v)                                                                         \
    (put_i32(out, (int32_t)(v)->count), put_array(out, (v)->items, (v)->count, sizeof *(v)->items))
#define get_vector(in, v)                                                                          \
    ((v)->count = (size_t)get_count(in),                                                           \
     (v)->items = (void *)get_array(in, (v)->count, sizeof *(v)->items))

void decoding_graph_write(const struct decoding_graph *graph, struct buffer *out)
{
    put_vector(out, &graph->first_arc);
    put_vector(out, &graph->first_unit_arc);
    put_vector(out, &graph->final_costs);
    put_vector(out, &graph->arcs);
    put_vector(out, &graph->units);
    put_vector(out, &graph->unit_states);
    put_vector(out, &graph->jumps);
}

static void check_arcs(const struct decoding_graph *g, struct reader *in, int32_t output_max)
{
    size_t states = g->final_costs.count;
    reader_require(in, states > 0 && g->first_arc.count == states + 1 &&
                           g->first_unit_arc.count == states);
    for (size_t i = 0; i < states && !in->failed; i++) {
        const int32_t *first = g->first_arc.items + i;
        int32_t middle = g->first_unit_arc.items[i];
        reader_require(in, 0 <= first[0] && first[0] <= middle && middle <= first[1] &&
                               (size_t)first[1] <= g->arcs.count);
        for (int32_t a = middle; !in->failed && a < first[1]; a++)
            reader_require(in, g->arcs.items[a].unit != NO_UNIT);
    }
    for (size_t i = 0; i < g->arcs.count && !in->failed; i++) {
        const struct decoding_arc *arc = &g->arcs.items[i];
        reader_require(in, is_index(arc->to, states) && arc->output >= 0 &&
                               arc->output <= output_max &&
                               (arc->unit == NO_UNIT || is_index(arc->unit, g->units.count)));
    }
}

static bool is_range(int32_t first, int32_t count, size_t size)
{
    return first >= 0 && count >= 0 && (size_t)first + (size_t)count <= size;
}

static void check_units(const struct decoding_graph *g, struct reader *in, const struct hmm *hmm)
{
    for (size_t i = 0; i < g->units.count && !in->failed; i++) {
        const struct unit *unit = &g->units.items[i];
        reader_require(in, label_is_phone(unit->label, hmm->phones.count) && unit->count > 0 &&
                               unit->first == (i ? unit[-1].first + unit[-1].count : 0) &&
                               is_range(unit->first, unit->count, g->unit_states.count) &&
                               is_range(unit->first_jump, unit->jump_count, g->jumps.count));
        for (int32_t at = 0; at < unit->jump_count && !in->failed; at++) {
            const struct unit_jump *jump = &g->jumps.items[unit->first_jump + at];
            reader_require(in, is_index(jump->from, (size_t)unit->count) &&
                                   is_index(jump->to, (size_t)unit->count + 1));
        }
    }
    for (size_t i = 0; i < g->unit_states.count && !in->failed; i++)
        reader_require(in, is_index(g->unit_states.items[i].pdf, (size_t)hmm->pdf_count));
}

struct decoding_graph decoding_graph_read(struct reader *in, const struct hmm *hmm,
                                          int32_t output_max)
{
    struct decoding_graph g = {0};
    get_vector(in, &g.first_arc);
    get_vector(in, &g.first_unit_arc);
    get_vector(in, &g.final_costs);
    get_vector(in, &g.arcs);
    get_vector(in, &g.units);
    get_vector(in, &g.unit_states);
    get_vector(in, &g.jumps);
    check_arcs(&g, in, output_max);
    check_units(&g, in, hmm);
    return g;
}

/* The padding lets the graph be written into a buffer of its own, and added. */
void hclg_write_words(const struct symbols *words, struct buffer *out)
{
    symbols_write(words, out);
    put_array(out, NULL, 0, 1);
}

struct decoding_graph hclg_read(struct reader *in, const struct hmm *hmm, struct symbols *words)
{
    symbols_read(words, in);
    get_array(in, 0, 1);
    return decoding_graph_read(in, hmm, words->count);
}
