/* A state is a subset of the raw nodes at which a word can be put out, or a path can end. Each of
 * its elements has a residual: the costs and phones of the best path to its node, less those that
 * the arcs into the state have. */
#include "graph/lattice/determinize.h"

#include "base/progress.h"
#include "base/random.h"

#include <string.h>

/* Residual costs that round to the same multiple of this are equal, as in Kaldi. */
#define COST_QUANTUM (1.0 / 1024)
#define BEAM_MARGIN 1e-4
enum { NONE = -1, FINAL_STATE = INT32_MAX };

struct costs {
    double graph, acoustic;
};

struct element {
    int32_t node;
    int32_t first_phone, phone_count; /* in `residuals` */
    struct costs costs;
};

struct subset {
    int32_t first_element, element_count;
};

/* A way to leave an element with a word, or with no word and no arc to end there. */
struct exit {
    int32_t word, element, arc;
    double cost; /* with the best way to the end */
};

/* All of a state's exits with one word, which will be one arc. */
struct task {
    double loss; /* of the best path through it, against the best of all */
    int32_t from, first_exit, exit_count;
};

/* The best path to a raw node from a task's exits. */
struct visit {
    int32_t closure;      /* the number of the last that came here */
    int32_t arc, element; /* the last arc, and the element before it if that arc is an exit */
    int32_t phone_count;
    struct costs costs;
};

struct determinizer {
    const struct raw_lattice *raw;
    double beam;
    int64_t steps_left;
    double *backward; /* [nodes] */
    bool *has_exit;   /* [nodes] */

    int32_t closure;
    struct visit *visits; /* [nodes] */
    uint64_t *waiting;    /* a bit for each node that the closure has yet to go on from */
    VECTOR(int32_t) reached;

    struct key_table hashes; /* of the subsets */
    VECTOR(struct subset) subsets;
    VECTOR(struct element) elements;
    VECTOR(struct lattice_phone) residuals;
    VECTOR(struct exit) exits;
    VECTOR(struct task) queue; /* a heap, with the least loss first */
    VECTOR(struct word_arc) arcs;
    struct word_lattice *lattice;
};

static double total(const struct determinizer *d, struct costs costs)
{
    return costs.graph + d->raw->scale * costs.acoustic;
}

static struct costs costs_after(const struct determinizer *d, struct costs costs,
                                const struct raw_arc *arc)
{
    return (struct costs){costs.graph + arc->graph_cost + (arc->output ? d->raw->output_cost : 0),
                          costs.acoustic + arc->acoustic_cost};
}

static void look_ahead(struct determinizer *d)
{
    const struct raw_lattice *raw = d->raw;
    for (int32_t n = raw->node_count; n-- > 0;) {
        d->backward[n] = raw->final_costs[n];
        d->has_exit[n] = isfinite(raw->final_costs[n]);
        for (int32_t i = raw->first_arc[n]; i < raw->first_arc[n + 1]; i++) {
            const struct raw_arc *arc = &raw->arcs[i];
            double cost = total(d, costs_after(d, (struct costs){0}, arc)) + d->backward[arc->to];
            d->backward[n] = MIN(d->backward[n], cost);
            d->has_exit[n] |= arc->output != 0;
        }
    }
}

static void queue_push(struct determinizer *d, struct task task)
{
    size_t at = d->queue.count;
    vector_push(&d->queue, task);
    struct task *heap = d->queue.items;
    for (; at > 0 && task.loss < heap[(at - 1) / 2].loss; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = task;
}

static struct task queue_pop(struct determinizer *d)
{
    struct task *heap = d->queue.items;
    struct task first = heap[0];
    size_t count = --d->queue.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].loss < heap[child].loss;
        if (heap[count].loss <= heap[child].loss)
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

/* Returns the arc's end, or 0 if the path is over the limit. */
static int32_t follow(struct determinizer *d, struct visit path, double limit)
{
    const struct raw_arc *arc = &d->raw->arcs[path.arc];
    path.costs = costs_after(d, path.costs, arc);
    path.phone_count += arc->unit != NO_UNIT;
    double cost = total(d, path.costs);
    if (cost + d->backward[arc->to] > limit)
        return 0;
    struct visit *known = &d->visits[arc->to];
    if (known->closure != path.closure || cost < total(d, known->costs))
        *known = path;
    d->waiting[arc->to / 64] |= UINT64_C(1) << arc->to % 64;
    return arc->to;
}

/* Follows the arcs with no word from the waiting nodes, which lie from `first` to `last`, and lists
 * the nodes with an exit in rising order. */
static void close_over(struct determinizer *d, int32_t first, int32_t last, double limit)
{
    const struct raw_lattice *raw = d->raw;
    d->reached.count = 0;
    for (int32_t block = first / 64; block <= last / 64; block++) {
        while (d->waiting[block]) {
            int32_t n = 64 * block + __builtin_ctzll(d->waiting[block]);
            d->waiting[block] &= d->waiting[block] - 1;
            if (d->has_exit[n])
                vector_push(&d->reached, n);
            struct visit path = d->visits[n];
            path.element = NONE;
            for (path.arc = raw->first_arc[n]; path.arc < raw->first_arc[n + 1]; path.arc++) {
                int32_t to = raw->arcs[path.arc].output ? 0 : follow(d, path, limit);
                last = MAX(last, to);
            }
            d->steps_left -= 1 + raw->first_arc[n + 1] - raw->first_arc[n];
        }
    }
}

static double best_exit_cost(const struct determinizer *d, int32_t n)
{
    const struct raw_lattice *raw = d->raw;
    double best = raw->final_costs[n];
    for (const struct raw_arc *arc = raw->arcs + raw->first_arc[n];
         arc < raw->arcs + raw->first_arc[n + 1]; arc++) {
        if (arc->output)
            best =
                MIN(best, total(d, costs_after(d, (struct costs){0}, arc)) + d->backward[arc->to]);
    }
    return total(d, d->visits[n].costs) + best;
}

/* A subset that there are no steps left to store is cut down to its best node. */
static void afford_subset(struct determinizer *d)
{
    int32_t *nodes = d->reached.items;
    for (size_t i = 0; i < d->reached.count; i++)
        d->steps_left -= 1 + d->visits[nodes[i]].phone_count;
    if (d->steps_left >= 0 || d->reached.count == 1)
        return;
    for (size_t i = 1; i < d->reached.count; i++)
        nodes[0] = best_exit_cost(d, nodes[i]) < best_exit_cost(d, nodes[0]) ? nodes[i] : nodes[0];
    d->reached.count = 1;
    d->lattice->has_narrowed = true;
}

static void add_element(struct determinizer *d, int32_t node)
{
    const struct raw_lattice *raw = d->raw;
    const struct visit *visit = &d->visits[node];
    int32_t left = visit->phone_count;
    vector_push(&d->elements,
                (struct element){node, (int32_t)d->residuals.count, left, visit->costs});
    vector_reserve(&d->residuals, d->residuals.count + (size_t)left);
    struct lattice_phone *phones = d->residuals.items + d->residuals.count;
    d->residuals.count += (size_t)left;
    while (left > 0) {
        const struct raw_arc *arc = &raw->arcs[visit->arc];
        if (arc->unit != NO_UNIT)
            phones[--left] = (struct lattice_phone){arc->unit, raw->node_frames[arc->to] -
                                                                   raw->node_frames[arc->from]};
        if (visit->element != NONE) {
            memcpy(phones, d->residuals.items + d->elements.items[visit->element].first_phone,
                   (size_t)left * sizeof *phones);
            break;
        }
        visit = &d->visits[arc->from];
    }
}

static struct word_arc arc_with(struct determinizer *d, struct costs costs,
                                const struct element *element, int32_t phone_count)
{
    struct word_arc arc = {.first_phone = (int32_t)d->lattice->phones.count,
                           .phone_count = phone_count,
                           .graph_cost = (float)costs.graph,
                           .acoustic_cost = (float)costs.acoustic};
    for (int32_t i = 0; i < phone_count; i++)
        vector_push(&d->lattice->phones, d->residuals.items[element->first_phone + i]);
    return arc;
}

/* Moves to an arc the phones that all elements start with, and the costs of the cheapest. */
static struct word_arc take_common_part(struct determinizer *d, struct element *elements,
                                        int32_t count)
{
    const struct lattice_phone *first = d->residuals.items + elements->first_phone;
    int32_t common = elements->phone_count;
    struct costs least = elements->costs;
    for (struct element *e = elements + 1; e < elements + count; e++) {
        const struct lattice_phone *phones = d->residuals.items + e->first_phone;
        int32_t same = 0;
        while (same < MIN(common, e->phone_count) && phones[same].unit == first[same].unit &&
               phones[same].frames == first[same].frames)
            same++;
        common = same;
        least = total(d, e->costs) < total(d, least) ? e->costs : least;
    }
    struct word_arc arc = arc_with(d, least, elements, common);
    for (struct element *e = elements; e < elements + count; e++) {
        e->first_phone += common;
        e->phone_count -= common;
        e->costs.graph -= least.graph;
        e->costs.acoustic -= least.acoustic;
    }
    return arc;
}

static uint64_t mix(uint64_t hash, int32_t high, int32_t low)
{
    return rng_next(&(struct rng){hash ^ key_of_pair(high, low)});
}

/* With 64 bits and at most millions of subsets, equal hashes are taken for equal subsets. */
static uint64_t hash_subset(const struct determinizer *d, const struct element *elements,
                            int32_t count)
{
    uint64_t hash = 0;
    for (const struct element *e = elements; e < elements + count; e++) {
        hash = mix(hash, e->node, e->phone_count);
        hash = mix(hash, (int32_t)lrint(e->costs.graph / COST_QUANTUM),
                   (int32_t)lrint(d->raw->scale * e->costs.acoustic / COST_QUANTUM));
        const struct lattice_phone *phones = d->residuals.items + e->first_phone;
        for (int32_t i = 0; i < e->phone_count; i++)
            hash = mix(hash, phones[i].unit, phones[i].frames);
    }
    return hash;
}

/* Finds or makes the state of the reached nodes. No arc leads to the start, so `arc` is NULL. */
static int32_t state_of_closure(struct determinizer *d, struct word_arc *arc)
{
    afford_subset(d);
    struct subset subset = {(int32_t)d->elements.count, (int32_t)d->reached.count};
    size_t residual_count = d->residuals.count;
    for (size_t i = 0; i < d->reached.count; i++)
        add_element(d, d->reached.items[i]);
    struct element *elements = d->elements.items + subset.first_element;
    if (arc)
        *arc = take_common_part(d, elements, subset.element_count);
    int32_t state = key_table_add(&d->hashes, hash_subset(d, elements, subset.element_count));
    if ((size_t)state == d->subsets.count) {
        vector_push(&d->subsets, subset);
    } else {
        d->elements.count = (size_t)subset.first_element;
        d->residuals.count = residual_count;
    }
    return state;
}

static int compare_exits(const void *left, const void *right)
{
    const struct exit *a = left;
    const struct exit *b = right;
    return a->word != b->word   ? a->word - b->word
           : a->cost != b->cost ? (a->cost > b->cost) - (a->cost < b->cost)
                                : a->element - b->element;
}

static void add_exits(struct determinizer *d, int32_t element)
{
    const struct raw_lattice *raw = d->raw;
    const struct element *e = &d->elements.items[element];
    if (isfinite(raw->final_costs[e->node]))
        vector_push(&d->exits, (struct exit){0, element, NONE,
                                             total(d, e->costs) + raw->final_costs[e->node]});
    for (int32_t i = raw->first_arc[e->node]; i < raw->first_arc[e->node + 1]; i++) {
        const struct raw_arc *arc = &raw->arcs[i];
        if (arc->output)
            vector_push(&d->exits, (struct exit){arc->output, element, i,
                                                 total(d, costs_after(d, e->costs, arc)) +
                                                     d->backward[arc->to]});
    }
}

/* Returns a new state's best task, and queues its others that are within the beam. */
static struct task expand(struct determinizer *d, int32_t state, double loss)
{
    struct subset subset = d->subsets.items[state];
    int32_t first = (int32_t)d->exits.count;
    for (int32_t i = 0; i < subset.element_count; i++)
        add_exits(d, subset.first_element + i);
    struct exit *exits = d->exits.items;
    int32_t count = (int32_t)d->exits.count;
    d->steps_left -= count - first;
    qsort(exits + first, (size_t)(count - first), sizeof *exits, compare_exits);
    int32_t best = first;
    for (int32_t i = first; i < count; i++)
        best = exits[i].cost < exits[best].cost ? i : best;
    struct task result = {0};
    for (int32_t end = first; first < count; first = end) {
        while (end < count && exits[end].word == exits[first].word)
            end++;
        struct task t = {loss + exits[first].cost - exits[best].cost, state, first, end - first};
        if (first == best)
            result = t;
        else if (t.loss <= d->beam)
            queue_push(d, t);
    }
    return result;
}

static struct word_arc make_arc(struct determinizer *d, struct task t)
{
    const struct exit *exits = d->exits.items + t.first_exit;
    struct word_arc arc;
    if (exits->arc == NONE) {
        const struct element *e = &d->elements.items[exits->element];
        arc = arc_with(
            d, (struct costs){e->costs.graph + d->raw->final_costs[e->node], e->costs.acoustic}, e,
            e->phone_count);
        arc.to = FINAL_STATE;
    } else {
        /* The limit is the same however the state is reached, or else fewer subsets would match. */
        double limit = exits->cost + d->beam;
        int32_t first = d->raw->node_count;
        int32_t last = 0;
        d->closure++;
        for (const struct exit *exit = exits; exit < exits + t.exit_count; exit++) {
            const struct element *e = &d->elements.items[exit->element];
            struct visit path = {d->closure, exit->arc, exit->element, e->phone_count, e->costs};
            int32_t to = follow(d, path, limit);
            first = to ? MIN(first, to) : first;
            last = MAX(last, to);
        }
        close_over(d, first, last, limit);
        int32_t state = state_of_closure(d, &arc);
        arc.to = state;
    }
    arc.from = t.from;
    arc.word = exits->word;
    return arc;
}

/* Goes on until it meets a known state, so that the lattice is whole whenever the work stops. */
static void add_path(struct determinizer *d, struct task t)
{
    for (bool is_new = true; is_new;) {
        size_t known = d->subsets.count;
        struct word_arc arc = make_arc(d, t);
        vector_push(&d->arcs, arc);
        is_new = d->subsets.count > known;
        if (is_new)
            t = expand(d, arc.to, t.loss);
    }
}

/* Turns counts[1..] into the sums of those before each. */
static void accumulate(int32_t *counts, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        counts[i + 1] += counts[i];
}

/* A state's lowest node is above that of any state before it, which gives their order. */
static void put_in_order(struct determinizer *d, struct arena *scratch)
{
    struct word_lattice *l = d->lattice;
    int32_t states = (int32_t)d->subsets.count;
    int32_t *first_state = arena_new(scratch, int32_t, d->raw->node_count + 1);
    int32_t *numbers = arena_new(scratch, int32_t, states);
    int32_t *first_arc = arena_new(scratch, int32_t, states + 1);
    for (int32_t s = 0; s < states; s++) {
        numbers[s] = d->elements.items[d->subsets.items[s].first_element].node;
        first_state[numbers[s] + 1]++;
    }
    accumulate(first_state, d->raw->node_count);
    for (int32_t s = 0; s < states; s++)
        numbers[s] = first_state[numbers[s]]++;
    for (size_t i = 0; i < d->arcs.count; i++)
        first_arc[numbers[d->arcs.items[i].from] + 1]++;
    accumulate(first_arc, states);
    vector_reserve(&l->arcs, d->arcs.count);
    for (size_t i = 0; i < d->arcs.count; i++) {
        struct word_arc arc = d->arcs.items[i];
        arc.from = numbers[arc.from];
        arc.to = arc.to == FINAL_STATE ? states : numbers[arc.to];
        l->arcs.items[first_arc[arc.from]++] = arc;
    }
    l->arcs.count = d->arcs.count;
    l->end = states;
}

static void determinizer_free(struct determinizer *d)
{
    key_table_free(&d->hashes);
    free(d->reached.items);
    free(d->subsets.items);
    free(d->elements.items);
    free(d->residuals.items);
    free(d->exits.items);
    free(d->queue.items);
    free(d->arcs.items);
}

struct word_lattice word_lattice_determinize(const struct raw_lattice *piece, float beam,
                                             int64_t steps_max)
{
    struct word_lattice lattice = {.first_frame = piece->node_frames[0],
                                   .is_last = piece->is_last,
                                   .reached_final = piece->reached_final};
    SCOPED(arena_free) struct arena scratch = {0};
    SCOPED(determinizer_free)
    struct determinizer d = {.raw = piece,
                             .beam = beam + BEAM_MARGIN,
                             .steps_left = steps_max,
                             .backward = arena_new(&scratch, double, piece->node_count),
                             .has_exit = arena_new(&scratch, bool, piece->node_count),
                             .closure = 1,
                             .visits = arena_new(&scratch, struct visit, piece->node_count),
                             .waiting = arena_new(&scratch, uint64_t, piece->node_count / 64 + 1),
                             .lattice = &lattice};
    look_ahead(&d);
    d.visits[0].closure = d.closure;
    d.waiting[0] = 1;
    close_over(&d, 0, 0, d.backward[0] + d.beam);
    add_path(&d, expand(&d, state_of_closure(&d, NULL), 0));
    while (d.queue.count > 0 && d.steps_left > 0) {
        add_path(&d, queue_pop(&d));
        progress_tick();
    }
    put_in_order(&d, &scratch);
    lattice.has_narrowed |= d.queue.count > 0;
    return lattice;
}
