#include "graph/fst/simplify.h"

#include "base/key_table.h"
#include "base/progress.h"
#include "base/random.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* An epsilon arc stays before a state with more arcs than this, so that a search can prune them all
 * at once by its cost. */
enum { INLINED_ARCS_MAX = 16, TICK_STATES = 1 << 16 };

/* Each state's first arc, and then the number of arcs. */
static size_t *first_arcs(const struct arc_list *list)
{
    size_t *first = mem_alloc((size_t)list->state_count + 1, sizeof *first);
    for (size_t i = 0; i < list->arc_count; i++)
        first[list->arcs[i].from + 1]++;
    for (int32_t state = 0; state < list->state_count; state++)
        first[state + 1] += first[state];
    return first;
}

struct arc_list arcs_sorted_copy(const struct arc_list *list)
{
    SCOPED_FREE size_t *next = first_arcs(list);
    struct arc_list out = {list->state_count, list->arc_count,
                           mem_alloc(list->arc_count, sizeof *out.arcs),
                           mem_copy(list->final_costs, (size_t)list->state_count, sizeof(float))};
    for (size_t i = 0; i < list->arc_count; i++)
        out.arcs[next[list->arcs[i].from]++] = list->arcs[i];
    return out;
}

void arcs_free(struct arc_list *list)
{
    free(list->arcs);
    free(list->final_costs);
    *list = (struct arc_list){0};
}

struct merger {
    struct arc_list *list;
    size_t *first;
    int32_t *stand_ins; /* by state: the equal one that stays, or -1 until the search reaches it */
    struct key_table hashes;
    VECTOR(int32_t) owners; /* the first state with each hash */
};

static uint64_t mix(uint64_t hash, int32_t label, float cost)
{
    uint32_t bits = 0;
    memcpy(&bits, &cost, sizeof bits);
    return rng_next(&(struct rng){hash ^ key_of_pair(label, (int32_t)bits)});
}

static bool are_equal(const struct merger *m, int32_t one, int32_t other)
{
    size_t count = m->first[one + 1] - m->first[one];
    const struct arc *a = m->list->arcs + m->first[one];
    const struct arc *b = m->list->arcs + m->first[other];
    bool equal = count == m->first[other + 1] - m->first[other] &&
                 m->list->final_costs[one] == m->list->final_costs[other];
    for (size_t i = 0; i < count && equal; i++)
        equal = a[i].to == b[i].to && a[i].input == b[i].input && a[i].output == b[i].output &&
                a[i].cost == b[i].cost;
    return equal;
}

static void find_stand_in(struct merger *m, int32_t state)
{
    uint64_t hash = mix(0, 0, m->list->final_costs[state]);
    for (size_t i = m->first[state]; i < m->first[state + 1]; i++) {
        struct arc *arc = &m->list->arcs[i];
        arc->to = m->stand_ins[arc->to];
        hash = mix(hash + key_of_pair(arc->to, arc->input), arc->output, arc->cost);
    }
    size_t number = (size_t)key_table_add(&m->hashes, hash);
    if (number == m->owners.count)
        vector_push(&m->owners, state);
    else if (state != 0 && are_equal(m, state, m->owners.items[number]))
        m->stand_ins[state] = m->owners.items[number];
    if (number % TICK_STATES == 0)
        progress_reach(m->owners.count, (size_t)m->list->state_count);
}

/* Depth first, so that a state is looked at after those that it leads to. */
static void find_stand_ins(struct merger *m)
{
    struct visit {
        int32_t state;
        size_t arc;
    };
    SCOPED_FREE VECTOR(struct visit) stack = {0};
    vector_push(&stack, (struct visit){0, 0});
    m->stand_ins[0] = 0;
    while (stack.count > 0) {
        struct visit *top = &stack.items[stack.count - 1];
        if (top->arc == m->first[top->state + 1]) {
            find_stand_in(m, stack.items[--stack.count].state);
            continue;
        }
        int32_t to = m->list->arcs[top->arc++].to;
        if (m->stand_ins[to] < 0) {
            m->stand_ins[to] = to;
            vector_push(&stack, (struct visit){to, m->first[to]});
        }
    }
}

void arcs_merge_states(struct arc_list *list)
{
    size_t states = (size_t)list->state_count;
    struct merger m = {list, first_arcs(list), mem_alloc(states, sizeof(int32_t)), .hashes = {}};
    memset(m.stand_ins, -1, states * sizeof *m.stand_ins);
    find_stand_ins(&m);
    key_table_free(&m.hashes);
    free(m.owners.items);
    free(m.first);
    SCOPED_FREE int32_t *numbers = mem_alloc(states, sizeof *numbers);
    list->state_count = 0;
    for (int32_t state = 0; (size_t)state < states; state++) {
        if (m.stand_ins[state] == state) {
            list->final_costs[list->state_count] = list->final_costs[state];
            numbers[state] = list->state_count++;
        }
    }
    size_t kept = 0;
    for (const struct arc *arc = list->arcs; arc < list->arcs + list->arc_count; arc++) {
        if (m.stand_ins[arc->from] == arc->from)
            list->arcs[kept++] = (struct arc){numbers[arc->from], numbers[m.stand_ins[arc->to]],
                                              arc->input, arc->output, arc->cost};
    }
    list->arc_count = kept;
    free(m.stand_ins);
}

static int compare_inputs(const void *left, const void *right)
{
    const struct arc *a = left;
    const struct arc *b = right;
    return a->input != b->input ? a->input - b->input
           : a->to != b->to     ? a->to - b->to
                                : a->output - b->output;
}

void arcs_share_inputs(struct arc_list *list)
{
    SCOPED_FREE size_t *first = first_arcs(list);
    SCOPED_FREE VECTOR(struct arc) epsilons = {0};
    struct arc *arcs = list->arcs;
    int32_t old_states = list->state_count;
    size_t kept = 0;
    for (int32_t state = 0; state < old_states; state++) {
        qsort(arcs + first[state], first[state + 1] - first[state], sizeof *arcs, compare_inputs);
        for (size_t at = first[state], end; at < first[state + 1]; at = end) {
            struct arc arc = arcs[at];
            for (end = at + 1; end < first[state + 1] && arc.input && arcs[end].input == arc.input;
                 end++)
                arc.cost = MIN(arc.cost, arcs[end].cost);
            if (end - at > 1)
                arc = (struct arc){state, list->state_count++, arc.input, 0, arc.cost};
            for (size_t i = at; i < end && end - at > 1; i++)
                vector_push(&epsilons, (struct arc){arc.to, arcs[i].to, 0, arcs[i].output,
                                                    arcs[i].cost - arc.cost});
            arcs[kept++] = arc;
        }
        if (state % TICK_STATES == 0)
            progress_reach((size_t)state, (size_t)old_states);
    }
    list->arc_count = kept + epsilons.count;
    list->arcs = mem_resize(arcs, list->arc_count, sizeof *arcs);
    for (size_t i = 0; i < epsilons.count; i++)
        list->arcs[kept + i] = epsilons.items[i];
    list->final_costs = mem_resize(list->final_costs, (size_t)list->state_count, sizeof(float));
    for (int32_t state = old_states; state < list->state_count; state++)
        list->final_costs[state] = INFINITY;
}

struct remover {
    const struct arc_list *list;
    size_t *first;
    int32_t *entrances; /* by state: the arcs into it */
    int32_t *numbers;   /* by state: its new number + 1, or 0 */
    VECTOR(int32_t) kept;
    VECTOR(struct arc) arcs;
    VECTOR(float) final_costs;
};

static int32_t number_of(struct remover *r, int32_t state)
{
    if (!r->numbers[state]) {
        vector_push(&r->kept, state);
        r->numbers[state] = (int32_t)r->kept.count;
    }
    return r->numbers[state] - 1;
}

/* Whether the arc can be replaced by its joins with all the arcs after it. `is_alone` says that no
 * other arc of the result will lead to the same place. */
static bool can_join(const struct remover *r, struct arc arc, bool is_alone)
{
    const struct arc *next = r->list->arcs + r->first[arc.to];
    size_t count = r->first[arc.to + 1] - r->first[arc.to];
    bool can = isinf(r->list->final_costs[arc.to]) &&
               (count == 1 || (is_alone && !arc.input && count <= INLINED_ARCS_MAX));
    for (size_t i = 0; i < count && can; i++)
        can = !(arc.input && next[i].input) && !(arc.output && next[i].output);
    return can;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_joined(struct remover *r, struct arc arc, bool is_alone)
{
    is_alone = is_alone && r->entrances[arc.to] == 1;
    if (!can_join(r, arc, is_alone)) {
        arc.to = number_of(r, arc.to);
        vector_push(&r->arcs, arc);
        return;
    }
    for (size_t i = r->first[arc.to]; i < r->first[arc.to + 1]; i++) {
        const struct arc *next = &r->list->arcs[i];
        add_joined(r,
                   (struct arc){arc.from, next->to, arc.input + next->input,
                                arc.output + next->output, arc.cost + next->cost},
                   is_alone);
    }
}

void arcs_remove_local_epsilons(struct arc_list *list)
{
    size_t states = (size_t)list->state_count;
    struct remover r = {list, first_arcs(list), mem_alloc(states, sizeof(int32_t)),
                        mem_alloc(states, sizeof(int32_t)), .kept = {}};
    r.entrances[0] = 1;
    for (size_t i = 0; i < list->arc_count; i++)
        r.entrances[list->arcs[i].to]++;
    r.numbers[0] = 1;
    vector_push(&r.kept, 0);
    for (int32_t number = 0; (size_t)number < r.kept.count; number++) {
        int32_t state = r.kept.items[number];
        vector_push(&r.final_costs, list->final_costs[state]);
        for (size_t i = r.first[state]; i < r.first[state + 1]; i++) {
            struct arc arc = list->arcs[i];
            arc.from = number;
            add_joined(&r, arc, true);
        }
        if (number % TICK_STATES == 0)
            progress_reach((size_t)number, states);
    }
    free(r.first);
    free(r.entrances);
    free(r.numbers);
    free(r.kept.items);
    arcs_free(list);
    *list =
        (struct arc_list){(int32_t)r.kept.count, r.arcs.count, r.arcs.items, r.final_costs.items};
}
