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

static struct phone_hmm phone_at(const struct builder *b, int32_t node)
{
    return hmm_phone(b->hmm, label_phone(b->expanded.graph.nodes[node].label));
}

/* The phone's exits are its transitions from here to the end. */
static const struct transition *first_exit(const struct phone_hmm *phone)
{
    const struct transition *t = phone->transitions_end;
    while (t > phone->transitions && t[-1].to == phone->state_count)
        t--;
    return t;
}

/* Returns the most steps that the trellis can have. */
static size_t number_cells(struct builder *b)
{
    const struct phone_graph *graph = &b->expanded.graph;
    size_t steps = 0;
    for (int32_t node = 0; node < graph->node_count; node++) {
        struct phone_hmm phone = phone_at(b, node);
        b->first_cell[node + 1] = b->first_cell[node] + phone.state_count;
        steps += (size_t)(phone.state_count + (phone.transitions_end - phone.transitions));
    }
    for (int32_t i = 0; i < graph->edge_count; i++) {
        struct phone_hmm phone = phone_at(b, graph->edges[i].from);
        steps += (size_t)(phone.transitions_end - first_exit(&phone));
    }
    b->trellis.cell_count = b->first_cell[graph->node_count];
    return steps;
}

static float probability_of(const struct builder *b, int32_t node, const struct transition *t)
{
    return t->share * (1 - b->trellis.cells[b->first_cell[node] + t->from].loop);
}

/* Each cell's column is its pdf, until number_columns(). */
static void fill_cells(struct builder *b, int32_t node)
{
    const struct phone_node *source = &b->expanded.graph.nodes[node];
    struct phone_hmm phone = phone_at(b, node);
    struct cell *cells = b->trellis.cells + b->first_cell[node];
    for (int32_t i = 0; i < phone.state_count; i++) {
        int32_t pdf = tree_pdf(&b->hmm->tree, phone.states[i].root, &b->expanded.contexts[node]);
        cells[i] = (struct cell){.node = b->expanded.originals[node],
                                 .phone = label_phone(source->label),
                                 .column = pdf,
                                 .is_first = i == 0,
                                 .loop = phone.states[i].loops ? b->hmm->loops[pdf] : 0};
    }
    cells[0].start = expf(-source->start_cost);
    for (const struct transition *t = first_exit(&phone); t < phone.transitions_end; t++)
        cells[t->from].final = expf(-source->final_cost) * probability_of(b, node, t);
}

static void add_step(struct builder *b, int32_t from, float probability)
{
    if (probability > 0)
        b->trellis.steps[b->step_count++] = (struct step){from, probability, logf(probability)};
}

static void add_edge_steps(struct builder *b, const struct phone_edge *edge)
{
    struct phone_hmm phone = phone_at(b, edge->from);
    for (const struct transition *t = first_exit(&phone); t < phone.transitions_end; t++)
        add_step(b, b->first_cell[edge->from] + t->from,
                 expf(-edge->cost) * probability_of(b, edge->from, t));
}

static void fill_steps(struct builder *b)
{
    const struct phone_graph *graph = &b->expanded.graph;
    for (int32_t node = 0, edge = 0; node < graph->node_count; node++) {
        struct phone_hmm phone = phone_at(b, node);
        const struct transition *t = phone.transitions;
        for (int32_t first = b->first_cell[node], i = 0; i < phone.state_count; i++) {
            add_step(b, first + i, b->trellis.cells[first + i].loop);
            for (; t->to == i; t++)
                add_step(b, first + t->from, probability_of(b, node, t));
            for (; edge < graph->edge_count && graph->edges[edge].to == node; edge++)
                add_edge_steps(b, &graph->edges[edge]);
            b->trellis.first_step[first + i + 1] = b->step_count;
        }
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
    size_t steps_max = number_cells(&b);
    t->cells = arena_new(arena, struct cell, t->cell_count);
    t->first_step = arena_new(arena, int32_t, t->cell_count + 1);
    t->steps = arena_new(arena, struct step, steps_max);
    for (int32_t node = 0; node < b.expanded.graph.node_count; node++)
        fill_cells(&b, node);
    fill_steps(&b);
    number_columns(t, hmm, arena);
    measure_reach(t);
    measure_distances(t, arena);
    return *t;
}
