#include "graph/trellis.h"
#include "graph/context_graph.h"

#include <math.h>

enum { UNREACHABLE = INT32_MAX / 2 };

struct builder {
    struct context_graph expanded;
    const struct hmm *hmm;
    int32_t *first_cell; /* [expanded nodes + 1] */
    struct trellis trellis;
    int32_t step_count;
};

static void number_cells(struct builder *b)
{
    const struct phone_graph *graph = &b->expanded.graph;
    for (int32_t node = 0; node < graph->node_count; node++) {
        const int32_t *first_state = b->hmm->first_state + label_phone(graph->nodes[node].label);
        b->first_cell[node + 1] = b->first_cell[node] + first_state[1] - first_state[0];
    }
    b->trellis.cell_count = b->first_cell[graph->node_count];
}

static float leaving(const struct builder *b, int32_t cell)
{
    return 1 - b->trellis.cells[cell].loop;
}

/* Each cell's column is its pdf, until number_columns(). */
static void fill_cells(struct builder *b)
{
    for (int32_t node = 0; node < b->expanded.graph.node_count; node++) {
        const struct phone_node *source = &b->expanded.graph.nodes[node];
        const struct hmm_state *state =
            b->hmm->states + b->hmm->first_state[label_phone(source->label)];
        for (int32_t i = b->first_cell[node]; i < b->first_cell[node + 1]; i++, state++) {
            struct cell *cell = &b->trellis.cells[i];
            cell->node = b->expanded.originals[node];
            cell->column = tree_pdf(&b->hmm->tree, state->root, &b->expanded.contexts[node]);
            cell->is_first = i == b->first_cell[node];
            cell->loop = state->loops ? b->hmm->loops[cell->column] : 0;
            cell->start = cell->is_first ? expf(-source->start_cost) : 0;
            cell->final =
                i + 1 == b->first_cell[node + 1] ? expf(-source->final_cost) * leaving(b, i) : 0;
        }
    }
}

static void add_step(struct builder *b, int32_t from, float probability)
{
    if (probability > 0)
        b->trellis.steps[b->step_count++] = (struct step){from, probability, logf(probability)};
}

static void fill_steps(struct builder *b)
{
    const struct phone_edge *edge = b->expanded.graph.edges;
    const struct phone_edge *edges_end = edge + b->expanded.graph.edge_count;
    for (int32_t i = 0; i < b->trellis.cell_count; i++) {
        add_step(b, i, b->trellis.cells[i].loop);
        if (!b->trellis.cells[i].is_first)
            add_step(b, i - 1, leaving(b, i - 1));
        for (; edge < edges_end && b->first_cell[edge->to] == i; edge++) {
            int32_t from = b->first_cell[edge->from + 1] - 1;
            add_step(b, from, expf(-edge->cost) * leaving(b, from));
        }
        b->trellis.first_step[i + 1] = b->step_count;
    }
}

static void number_columns(struct trellis *t, const struct hmm *hmm, struct arena *arena)
{
    int32_t *column_of = arena_new(arena, int32_t, hmm->pdf_count);
    t->pdfs = arena_new(arena, int32_t, hmm->pdf_count);
    for (int32_t i = 0; i < t->cell_count; i++)
        column_of[t->cells[i].column] = 1;
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        if (!column_of[pdf])
            continue;
        column_of[pdf] = t->column_count;
        t->pdfs[t->column_count++] = pdf;
    }
    for (int32_t i = 0; i < t->cell_count; i++)
        t->cells[i].column = column_of[t->cells[i].column];
}

static void measure_reach(struct trellis *t)
{
    struct cell *cells = t->cells;
    for (int32_t i = 0; i < t->cell_count; i++)
        cells[i].reach_low = cells[i].reach_high = i;
    for (int32_t to = 0; to < t->cell_count; to++) {
        for (int32_t s = t->first_step[to]; s < t->first_step[to + 1]; s++) {
            struct cell *from = &cells[t->steps[s].from];
            from->reach_low = MIN(from->reach_low, to);
            from->reach_high = MAX(from->reach_high, to);
        }
    }
    for (int32_t i = 1; i < t->cell_count; i++)
        cells[i].reach_high = MAX(cells[i].reach_high, cells[i - 1].reach_high);
    for (int32_t i = t->cell_count - 2; i >= 0; i--)
        cells[i].reach_low = MIN(cells[i].reach_low, cells[i + 1].reach_low);
}

/* Breadth first, backwards from the final cells. */
static void measure_distances(struct trellis *t, struct arena *arena)
{
    int32_t *queue = arena_new(arena, int32_t, t->cell_count);
    int32_t queued = 0;
    for (int32_t i = 0; i < t->cell_count; i++) {
        t->cells[i].frames_to_end = t->cells[i].final > 0 ? 0 : UNREACHABLE;
        if (t->cells[i].final > 0)
            queue[queued++] = i;
    }
    t->frames_min = UNREACHABLE;
    for (int32_t next = 0; next < queued; next++) {
        int32_t to = queue[next];
        int32_t frames = t->cells[to].frames_to_end + 1;
        if (t->cells[to].start > 0)
            t->frames_min = MIN(t->frames_min, frames);
        for (int32_t s = t->first_step[to]; s < t->first_step[to + 1]; s++) {
            struct cell *from = &t->cells[t->steps[s].from];
            if (from->frames_to_end == UNREACHABLE) {
                from->frames_to_end = frames;
                queue[queued++] = t->steps[s].from;
            }
        }
    }
}

struct trellis trellis_expand(const struct phone_graph *graph, const struct hmm *hmm,
                              struct arena *arena)
{
    struct builder b = {.expanded = context_graph_expand(graph, hmm, arena), .hmm = hmm};
    b.first_cell = arena_new(arena, int32_t, b.expanded.graph.node_count + 1);
    struct trellis *t = &b.trellis;
    number_cells(&b);
    t->cells = arena_new(arena, struct cell, t->cell_count);
    t->first_step = arena_new(arena, int32_t, t->cell_count + 1);
    t->steps = arena_new(arena, struct step, 2 * t->cell_count + b.expanded.graph.edge_count);
    fill_cells(&b);
    fill_steps(&b);
    number_columns(t, hmm, arena);
    measure_reach(t);
    measure_distances(t, arena);
    return *t;
}
