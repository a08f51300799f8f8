/* Each simplification keeps the least cost of every pair of input and output strings. */
#include "base/random.h"
#include "graph/fst/simplify.h"
#include "tests/support/testing.h"

enum { STATES = 12, LABELS = 2, CODES = 81, SEEDS = 300 };

/* Strings are numbers in base LABELS + 1. */
static void walk(const struct arc_list *list, int32_t state, int input, int output, float cost,
                 float costs[CODES][CODES])
{
    if (input >= CODES || output >= CODES)
        return;
    costs[input][output] = fminf(costs[input][output], cost + list->final_costs[state]);
    for (const struct arc *arc = list->arcs; arc < list->arcs + list->arc_count; arc++) {
        if (arc->from == state)
            walk(list, arc->to, arc->input ? input * (LABELS + 1) + arc->input : input,
                 arc->output ? output * (LABELS + 1) + arc->output : output, cost + arc->cost,
                 costs);
    }
}

static void tabulate(const struct arc_list *list, float costs[CODES][CODES])
{
    for (int i = 0; i < CODES * CODES; i++)
        costs[i / CODES][i % CODES] = INFINITY;
    walk(list, 0, 0, 0, 0, costs);
}

/* Epsilon arcs lead only to higher states. The last state is final, so that no loop is a trap. */
static struct arc_list random_transducer(uint64_t seed)
{
    struct rng rng = {seed};
    struct arc arcs[3 * STATES];
    float final_costs[STATES];
    size_t count = 0;
    for (int32_t state = 0; state < STATES; state++) {
        bool is_last = state == STATES - 1;
        final_costs[state] = is_last || !rng_below(&rng, 4) ? (float)rng_below(&rng, 2) : INFINITY;
        for (int i = is_last ? 0 : 1 + rng_below(&rng, 3); i > 0; i--) {
            bool goes_back = i > 1 && !rng_below(&rng, 4);
            int32_t to = goes_back ? rng_below(&rng, state + 1)
                                   : state + 1 + rng_below(&rng, STATES - 1 - state);
            arcs[count++] = (struct arc){state, to, goes_back ? 1 : rng_below(&rng, LABELS + 1),
                                         rng_below(&rng, 3) ? 0 : 1 + rng_below(&rng, LABELS),
                                         (float)rng_below(&rng, 2)};
        }
    }
    return arcs_sorted_copy(&(struct arc_list){STATES, count, arcs, final_costs});
}

static void paths_keep_their_labels_and_costs(void **state)
{
    void (*const steps[])(struct arc_list *) = {arcs_share_inputs, arcs_merge_states,
                                                arcs_remove_local_epsilons};
    int changes[COUNT_OF(steps)] = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        SCOPED(arcs_free) struct arc_list list = random_transducer(seed);
        static float before[CODES][CODES];
        static float after[CODES][CODES];
        tabulate(&list, before);
        for (size_t i = 0; i < COUNT_OF(steps); i++) {
            int32_t states = list.state_count;
            steps[i](&list);
            changes[i] += list.state_count != states;
            tabulate(&list, after);
            assert_memory_equal(before, after, sizeof before);
        }
    }
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        require(changes[i] > SEEDS / 4);
}

static void equal_endings_are_merged(void **state)
{
    struct arc arcs[] = {{0, 1, 1, 1, 0}, {0, 2, 2, 2, 0}, {1, 3, 3, 0, 0},
                         {2, 4, 3, 0, 0}, {3, 0, 4, 0, 0}, {4, 0, 4, 0, 0}};
    float final_costs[] = {0, INFINITY, INFINITY, INFINITY, INFINITY};
    SCOPED(arcs_free)
    struct arc_list list =
        arcs_sorted_copy(&(struct arc_list){5, COUNT_OF(arcs), arcs, final_costs});
    arcs_merge_states(&list);
    assert_int_equal(list.state_count, 3);
    assert_int_equal(list.arc_count, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(paths_keep_their_labels_and_costs),
                                       cmocka_unit_test(equal_endings_are_merged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
