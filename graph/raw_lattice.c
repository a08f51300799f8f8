#include "graph/raw_lattice.h"

#include "base/key_table.h"

/* Epsilons lead through a few states at most, unless a graph has a cycle of them. */
enum { EPSILON_DEPTH_MAX = 64, NONE = -1 };
/* The search's own sums were rounded otherwise. */
#define BEAM_MARGIN 1e-2

struct draft_arc {
    struct beam_arc found;
    int32_t to_state, from, to;
    int32_t depth; /* of its end, in epsilons */
};

struct draft_node {
    int32_t state, frame;
    int32_t best_arc; /* into it, or NONE */
    double forward, backward;
};

/* The delivered arcs that the start leads to, by rising `to`, in an order that repeats. */
struct draft {
    const struct lattice_builder *builder;
    int32_t arc_count, node_count;
    struct draft_arc *arcs;
    struct draft_node *nodes;
};

static int compare_arcs(const void *left, const void *right)
{
    const struct draft_arc *a = left;
    const struct draft_arc *b = right;
    return a->found.end_frame != b->found.end_frame ? a->found.end_frame - b->found.end_frame
           : a->depth != b->depth                   ? a->depth - b->depth
           : a->to_state != b->to_state             ? a->to_state - b->to_state
           : a->found.arc != b->found.arc           ? a->found.arc - b->found.arc
           : a->found.start_frame != b->found.start_frame
               ? a->found.start_frame - b->found.start_frame
               : (a->found.cost > b->found.cost) - (a->found.cost < b->found.cost);
}

/* Gives the arcs the numbers of their ends, with 0 for the start, and returns the count of those.
 */
static size_t sort_arcs(const struct lattice_builder *b, struct draft_arc *arcs)
{
    SCOPED(key_table_free) struct key_table ends = {0};
    size_t count = b->arcs.count;
    key_table_add(&ends, key_of_pair(b->start_state, b->start_frame));
    for (size_t i = 0; i < count; i++) {
        struct beam_arc found = b->arcs.items[i];
        int32_t to = b->graph->arcs.items[found.arc].to;
        arcs[i] = (struct draft_arc){
            found, to, key_table_add(&ends, key_of_pair(found.from, found.start_frame)),
            key_table_add(&ends, key_of_pair(to, found.end_frame)), 0};
    }
    SCOPED_FREE int32_t *depths = mem_alloc(ends.keys.count, sizeof *depths);
    for (bool changed = true; changed;) {
        changed = false;
        for (struct draft_arc *arc = arcs; arc < arcs + count; arc++) {
            if (arc->found.start_frame == arc->found.end_frame &&
                depths[arc->to] <= depths[arc->from] && depths[arc->from] < EPSILON_DEPTH_MAX) {
                depths[arc->to] = depths[arc->from] + 1;
                changed = true;
            }
            arc->depth = depths[arc->to];
        }
    }
    qsort(arcs, count, sizeof *arcs, compare_arcs);
    return ends.keys.count;
}

static struct draft make_draft(const struct lattice_builder *b, struct arena *scratch)
{
    struct draft d = {b, 0, 1, .arcs = arena_new(scratch, struct draft_arc, b->arcs.count)};
    size_t ends = sort_arcs(b, d.arcs);
    int32_t *numbers = arena_new(scratch, int32_t, ends); /* of their nodes + 1, or 0 */
    d.nodes = arena_new(scratch, struct draft_node, ends);
    d.nodes[0] = (struct draft_node){b->start_state, b->start_frame, NONE, 0, INFINITY};
    numbers[0] = 1;
    for (size_t i = 0; i < b->arcs.count; i++) {
        struct draft_arc arc = d.arcs[i];
        if (!numbers[arc.from] || arc.from == arc.to || arc.to == 0)
            continue;
        if (!numbers[arc.to]) {
            d.nodes[d.node_count++] =
                (struct draft_node){arc.to_state, arc.found.end_frame, NONE, INFINITY, INFINITY};
            numbers[arc.to] = d.node_count;
        }
        arc.from = numbers[arc.from] - 1;
        arc.to = numbers[arc.to] - 1;
        const struct draft_arc *last = d.arc_count ? &d.arcs[d.arc_count - 1] : NULL;
        if (last && last->found.arc == arc.found.arc && last->from == arc.from &&
            last->to == arc.to)
            continue;
        double cost = d.nodes[arc.from].forward + arc.found.cost;
        if (cost < d.nodes[arc.to].forward) {
            d.nodes[arc.to].forward = cost;
            d.nodes[arc.to].best_arc = d.arc_count;
        }
        d.arcs[d.arc_count++] = arc;
    }
    return d;
}

static int32_t label_of(const struct decoding_graph *graph, const struct decoding_arc *arc)
{
    return arc->unit == NO_UNIT ? 0 : graph->units.items[arc->unit].label;
}

static struct raw_arc raw_arc_of(const struct lattice_builder *b, const struct draft_arc *draft,
                                 const int32_t *numbers)
{
    const struct decoding_arc *arc = &b->graph->arcs.items[draft->found.arc];
    float scaled = arc->unit == NO_UNIT ? 0 : draft->found.cost - beam_arc_cost(b->options, arc);
    return (struct raw_arc){numbers[draft->from],      numbers[draft->to], arc->unit,
                            label_of(b->graph, arc),   arc->output,        arc->cost,
                            scaled / b->options->scale};
}

/* Keeps what is within the beam. The nodes' backward costs start as their final costs. */
static struct raw_lattice prune(const struct draft *d, struct arena *scratch, struct arena *arena)
{
    const struct beam_options *options = d->builder->options;
    struct draft_node *nodes = d->nodes;
    struct raw_lattice l = {.node_frames = arena_new(arena, int32_t, d->node_count),
                            .final_costs = arena_new(arena, float, d->node_count),
                            .first_arc = arena_new(arena, int32_t, d->node_count + 2),
                            .arcs = arena_new(arena, struct raw_arc, d->arc_count),
                            .scale = options->scale,
                            .output_cost = options->output_cost};
    for (int32_t n = 0; n < d->node_count; n++)
        l.final_costs[n] = (float)nodes[n].backward;
    for (const struct draft_arc *arc = d->arcs + d->arc_count; arc-- > d->arcs;)
        nodes[arc->from].backward =
            MIN(nodes[arc->from].backward, nodes[arc->to].backward + arc->found.cost);
    double limit = nodes[0].backward + options->lattice_beam + BEAM_MARGIN;
    int32_t *numbers = arena_new(scratch, int32_t, d->node_count);
    for (int32_t n = 0; n < d->node_count; n++) {
        numbers[n] = n == 0 || nodes[n].forward + nodes[n].backward <= limit ? l.node_count : NONE;
        l.node_frames[l.node_count] = nodes[n].frame;
        l.final_costs[l.node_count] = l.final_costs[n];
        l.node_count += numbers[n] != NONE;
    }
    struct raw_arc *kept = arena_new(scratch, struct raw_arc, d->arc_count);
    for (const struct draft_arc *arc = d->arcs; arc < d->arcs + d->arc_count; arc++) {
        if (numbers[arc->from] != NONE && numbers[arc->to] != NONE &&
            nodes[arc->from].forward + arc->found.cost + nodes[arc->to].backward <= limit) {
            kept[l.arc_count++] = raw_arc_of(d->builder, arc, numbers);
            l.first_arc[numbers[arc->from] + 2]++;
        }
    }
    for (int32_t n = 0; n < l.node_count; n++)
        l.first_arc[n + 2] += l.first_arc[n + 1];
    for (int32_t i = 0; i < l.arc_count; i++)
        l.arcs[l.first_arc[kept[i].from + 1]++] = kept[i];
    return l;
}

/* The last node on the best paths to all that are still open. */
static int32_t common_ancestor(const struct draft *d, int32_t open_frame, struct arena *scratch)
{
    bool *is_wanted = arena_new(scratch, bool, d->node_count);
    int32_t wanted = 0;
    for (int32_t n = 0; n < d->node_count; n++) {
        is_wanted[n] = d->nodes[n].frame >= open_frame;
        wanted += is_wanted[n];
    }
    for (int32_t n = d->node_count - 1; n > 0; n--) {
        if (!is_wanted[n])
            continue;
        if (wanted == 1)
            return n;
        int32_t before = d->arcs[d->nodes[n].best_arc].from;
        wanted -= is_wanted[before];
        is_wanted[before] = true;
    }
    return 0;
}

/* The last node between words on the best path to `end`: after a pause if that leaves a piece long
 * enough, or else, if it is overdue, after any word. Returns 0 for none. */
static int32_t choose_cut(const struct draft *d, int32_t end, int32_t frames_min,
                          struct arena *scratch)
{
    const struct decoding_graph *graph = d->builder->graph;
    int32_t *next = arena_new(scratch, int32_t, d->node_count);
    for (int32_t n = end; n > 0; n = d->arcs[d->nodes[n].best_arc].from)
        next[d->arcs[d->nodes[n].best_arc].from] = n;
    int32_t cut = 0;
    int32_t open_words = 0;
    for (int32_t n = next[0], overdue = 3 * frames_min; n > 0; n = next[n]) {
        const struct decoding_arc *arc =
            &graph->arcs.items[d->arcs[d->nodes[n].best_arc].found.arc];
        int32_t label = label_of(graph, arc);
        int32_t frames = d->nodes[n].frame - d->builder->start_frame;
        open_words += (arc->output != 0) - label_ends_word(label);
        if (!label || open_words != 0)
            continue;
        if (label_place(label) == PLACE_GAP ? frames >= frames_min
                                            : label_ends_word(label) && frames >= overdue) {
            cut = n;
            overdue = frames + 3 * frames_min;
        }
    }
    return cut;
}

bool lattice_builder_cut(struct lattice_builder *builder, int32_t open_frame, int32_t frames_min,
                         struct raw_lattice *piece, struct arena *arena)
{
    if (open_frame - builder->start_frame < frames_min)
        return false;
    SCOPED(arena_free) struct arena scratch = {0};
    struct draft d = make_draft(builder, &scratch);
    int32_t cut = choose_cut(&d, common_ancestor(&d, open_frame, &scratch), frames_min, &scratch);
    if (cut == 0)
        return false;
    d.nodes[cut].backward = 0;
    *piece = prune(&d, &scratch, arena);
    piece->reached_final = true;
    builder->start_state = d.nodes[cut].state;
    builder->start_frame = d.nodes[cut].frame;
    builder->arcs.count = 0;
    for (const struct draft_arc *arc = d.arcs; arc < d.arcs + d.arc_count; arc++) {
        if (arc->from >= cut)
            vector_push(&builder->arcs, arc->found);
    }
    return true;
}

struct raw_lattice lattice_builder_finish(struct lattice_builder *builder, int32_t frames,
                                          struct arena *arena)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct draft d = make_draft(builder, &scratch);
    const float *final_costs = builder->graph->final_costs.items;
    int32_t last_frame = d.nodes[d.node_count - 1].frame;
    int32_t first = d.node_count;
    bool has_final = false;
    while (first > 0 && d.nodes[first - 1].frame == last_frame)
        has_final |= isfinite(final_costs[d.nodes[--first].state]);
    for (int32_t n = first; n < d.node_count; n++)
        d.nodes[n].backward = has_final ? final_costs[d.nodes[n].state] : 0;
    struct raw_lattice piece = prune(&d, &scratch, arena);
    piece.is_last = true;
    piece.reached_final = has_final && last_frame == frames;
    builder->arcs.count = 0;
    builder->start_state = builder->start_frame = 0;
    return piece;
}

void raw_lattice_best_path(const struct raw_lattice *lattice, struct path *path)
{
    const struct raw_lattice *l = lattice;
    SCOPED_FREE double *costs = mem_alloc((size_t)l->node_count, sizeof *costs);
    SCOPED_FREE int32_t *best_arcs = mem_alloc((size_t)l->node_count, sizeof *best_arcs);
    for (int32_t n = l->node_count; n-- > 0;) {
        costs[n] = l->final_costs[n];
        best_arcs[n] = NONE;
        for (int32_t i = l->first_arc[n]; i < l->first_arc[n + 1]; i++) {
            const struct raw_arc *arc = &l->arcs[i];
            double cost = costs[arc->to] + arc->graph_cost + (arc->output ? l->output_cost : 0) +
                          l->scale * arc->acoustic_cost;
            best_arcs[n] = cost < costs[n] ? i : best_arcs[n];
            costs[n] = MIN(cost, costs[n]);
        }
    }
    path->cost += costs[0];
    path->reached_final = l->reached_final;
    for (int32_t i = best_arcs[0]; i != NONE; i = best_arcs[l->arcs[i].to]) {
        const struct raw_arc *arc = &l->arcs[i];
        if (arc->label || arc->output)
            vector_push(&path->arcs,
                        (struct path_arc){arc->label, arc->output, l->node_frames[arc->to]});
    }
}
