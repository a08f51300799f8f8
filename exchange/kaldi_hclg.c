/* An arc with a unit reads its forward transition, and leads to a state that has its self-loop. If
 * all arcs into a state of the graph have one unit, that is the state itself. Otherwise each unit
 * gets a state before it. */
#include "exchange/kaldi_hclg.h"

#include <math.h>

enum { UNENTERED = NO_UNIT - 1 };

/* Of homophones that the language model rates alike, drover's search takes the first, and Kaldi's
 * any. The others pay this, which is just enough to outlast the rounding of a path's cost. */
#define TIE_COST 0.01F

struct expansion {
    const struct decoding_graph *graph;
    int32_t *forward_ids; /* [units] */
    int32_t *sole_units;  /* [states]; NO_UNIT for one that is entered in several ways */
    float output_cost;
    struct key_table added; /* a state of the graph, and a unit that enters it */
    VECTOR(struct arc) arcs;
};

static void find_sole_units(struct expansion *x)
{
    const struct decoding_graph *g = x->graph;
    for (size_t state = 0; state < g->final_costs.count; state++)
        x->sole_units[state] = state == 0 ? NO_UNIT : UNENTERED;
    for (size_t i = 0; i < g->arcs.count; i++) {
        const struct decoding_arc *arc = &g->arcs.items[i];
        int32_t *sole = &x->sole_units[arc->to];
        *sole = *sole == UNENTERED || *sole == arc->unit ? arc->unit : NO_UNIT;
    }
}

static void add_self_loop(struct expansion *x, int32_t state, int32_t unit)
{
    int32_t id = transition_loop_id(x->forward_ids[unit]);
    vector_push(&x->arcs, (struct arc){state, state, id, 0, transition_cost(id)});
}

static void add_arc(struct expansion *x, int32_t from, int32_t index)
{
    const struct decoding_arc *arc = &x->graph->arcs.items[index];
    struct arc made = {from, arc->to, 0, arc->output,
                       arc->cost + (arc->output ? x->output_cost : 0)};
    if (index > x->graph->first_arc.items[from] && arc->output && arc[-1].output &&
        arc->unit == arc[-1].unit && arc->cost == arc[-1].cost)
        made.cost += TIE_COST;
    if (arc->unit != NO_UNIT) {
        made.input = x->forward_ids[arc->unit];
        made.cost += transition_cost(made.input);
        if (x->sole_units[arc->to] != arc->unit)
            made.to = (int32_t)x->graph->final_costs.count +
                      key_table_add(&x->added, key_of_pair(arc->to, arc->unit));
    }
    vector_push(&x->arcs, made);
}

struct arc_list kaldi_hclg(const struct decoding_graph *graph,
                           const struct transition_model *transitions, float output_cost)
{
    int32_t states = (int32_t)graph->final_costs.count;
    const int32_t *first_arc = graph->first_arc.items;
    SCOPED_FREE int32_t *forward_ids = mem_alloc(graph->units.count, sizeof *forward_ids);
    SCOPED_FREE int32_t *sole_units = mem_alloc((size_t)states, sizeof *sole_units);
    for (size_t i = 0; i < graph->units.count; i++) {
        const struct unit *unit = &graph->units.items[i];
        const struct unit_state *own = &graph->unit_states.items[unit->first];
        forward_ids[i] = transition_model_forward_id(
            transitions, (struct transition_tuple){unit->label, own[LFMMI_FORWARD_CLASS].pdf,
                                                   own[LFMMI_LOOP_CLASS].pdf});
    }
    struct expansion x = {graph, forward_ids, sole_units, .output_cost = output_cost};
    find_sole_units(&x);
    for (int32_t state = 0; state < states; state++) {
        if (sole_units[state] >= 0)
            add_self_loop(&x, state, sole_units[state]);
        for (int32_t i = first_arc[state]; i < first_arc[state + 1]; i++)
            add_arc(&x, state, i);
    }
    int32_t all_states = states + (int32_t)x.added.keys.count;
    for (int32_t state = states; state < all_states; state++) {
        uint64_t key = x.added.keys.items[state - states];
        add_self_loop(&x, state, (int32_t)(uint32_t)key);
        vector_push(&x.arcs, (struct arc){state, (int32_t)(key >> 32), 0, 0, 0});
    }
    key_table_free(&x.added);
    float *final_costs = mem_alloc((size_t)all_states, sizeof *final_costs);
    for (int32_t state = 0; state < all_states; state++)
        final_costs[state] = state < states ? graph->final_costs.items[state] : INFINITY;
    return (struct arc_list){all_states, x.arcs.count, x.arcs.items, final_costs};
}
