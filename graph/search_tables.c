#include "graph/search_tables.h"

enum { UNREACHABLE = INT32_MAX / 4 };

static void add_transition(struct search_tables *t, const struct decoding_graph *g,
                           const struct unit *unit, int32_t to, float cost)
{
    struct beam_state *from = &t->states.items[t->states.count - 1];
    int32_t state = unit->first + to;
    if (to == unit->count)
        from->exit_cost = MIN(from->exit_cost, cost);
    else if (isfinite(cost))
        vector_push(&t->steps, (struct beam_step){state, g->unit_states.items[state].pdf, cost});
    from->end_step = (int32_t)t->steps.count;
}

static void measure_exits(struct search_tables *t, const struct unit *unit)
{
    struct beam_state *states = t->states.items;
    for (bool changed = true; changed;) {
        changed = false;
        for (struct beam_state *s = states + unit->first + unit->count;
             s-- > states + unit->first;) {
            int32_t frames = isfinite(s->exit_cost) ? 0 : UNREACHABLE;
            for (int32_t i = s->first_step; i < s->end_step; i++)
                frames = MIN(frames, states[t->steps.items[i].state].frames_to_exit + 1);
            changed |= frames < s->frames_to_exit;
            s->frames_to_exit = frames;
        }
    }
}

static void add_unit(struct search_tables *t, const struct decoding_graph *g,
                     const struct unit *unit, float scale)
{
    const struct unit_state *states = g->unit_states.items + unit->first;
    vector_push(&t->entries, (struct beam_step){unit->first, states->pdf, 0});
    for (int32_t i = 0; i < unit->count; i++) {
        vector_push(&t->states,
                    (struct beam_state){(int32_t)t->steps.count, 0, INFINITY, UNREACHABLE});
        add_transition(t, g, unit, i, scale * states[i].self_loop);
        add_transition(t, g, unit, i + 1, scale * states[i].forward);
        for (int32_t j = unit->first_jump; j < unit->first_jump + unit->jump_count; j++) {
            if (g->jumps.items[j].from == i)
                add_transition(t, g, unit, g->jumps.items[j].to, scale * g->jumps.items[j].cost);
        }
    }
    measure_exits(t, unit);
}

/* States mostly lead to higher ones, so a few sweeps downwards settle the distances. */
static void measure_ends(struct search_tables *t, const struct decoding_graph *g)
{
    for (size_t state = 0; state < g->final_costs.count; state++)
        vector_push(&t->frames_to_end, isfinite(g->final_costs.items[state]) ? 0 : UNREACHABLE);
    int32_t *frames = t->frames_to_end.items;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t state = g->final_costs.count; state-- > 0;) {
            for (int32_t i = g->first_arc.items[state]; i < g->first_arc.items[state + 1]; i++) {
                const struct decoding_arc *arc = &g->arcs.items[i];
                int32_t through = frames[arc->to] + 1 +
                                  t->states.items[g->units.items[arc->unit].first].frames_to_exit;
                changed |= through < frames[state];
                frames[state] = MIN(frames[state], through);
            }
        }
    }
}

struct search_tables search_tables_make(const struct decoding_graph *graph, float scale,
                                        bool measures_distances)
{
    struct search_tables t = {0};
    vector_reserve(&t.states, graph->unit_states.count);
    vector_reserve(&t.steps, 2 * graph->unit_states.count);
    for (size_t i = 0; i < graph->units.count; i++)
        add_unit(&t, graph, &graph->units.items[i], scale);
    if (measures_distances)
        measure_ends(&t, graph);
    return t;
}

void search_tables_free(struct search_tables *tables)
{
    free(tables->entries.items);
    free(tables->steps.items);
    free(tables->states.items);
    free(tables->frames_to_end.items);
}

#define vector_room(v) workspace_aligned((v).count * sizeof *(v).items)
#define vector_send(space, v) workspace_put(space, (v).items, (v).count, sizeof *(v).items)

size_t search_tables_bytes(const struct search_tables *tables, const struct decoding_graph *graph)
{
    return vector_room(graph->first_arc) + vector_room(graph->first_unit_arc) +
           vector_room(graph->final_costs) + vector_room(graph->arcs) +
           vector_room(tables->entries) + vector_room(tables->steps) + vector_room(tables->states) +
           vector_room(tables->frames_to_end);
}

struct beam_graph search_tables_send(const struct search_tables *tables,
                                     const struct decoding_graph *graph, struct workspace *space)
{
    struct beam_graph sent = {.first_arc = vector_send(space, graph->first_arc)};
    sent.first_unit_arc = vector_send(space, graph->first_unit_arc);
    sent.final_costs = vector_send(space, graph->final_costs);
    sent.arcs = vector_send(space, graph->arcs);
    sent.entries = vector_send(space, tables->entries);
    sent.steps = vector_send(space, tables->steps);
    sent.states = vector_send(space, tables->states);
    sent.frames_to_end = vector_send(space, tables->frames_to_end);
    return sent;
}
