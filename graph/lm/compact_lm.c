#include "graph/lm/compact_lm.h"

#include "base/memory.h"
#include "base/progress.h"

#include <math.h>

static int compare_words(const void *left, const void *right)
{
    return ((const struct lm_arc *)left)->word - ((const struct lm_arc *)right)->word;
}

void compact_lm_write(const struct arc_list *g, struct buffer *out)
{
    size_t count = (size_t)g->state_count;
    SCOPED_FREE struct lm_state *states = mem_alloc(count + 1, sizeof *states);
    for (size_t s = 0; s < count; s++)
        states[s] = (struct lm_state){0, NO_HISTORY, 0, g->final_costs[s]};
    /* Each first_arc starts as the end of its state's arcs, which are then placed backwards. */
    for (size_t i = 0; i < g->arc_count; i++)
        states[g->arcs[i].from].first_arc += g->arcs[i].output != 0;
    for (size_t s = 0; s < count; s++)
        states[s + 1].first_arc += states[s].first_arc;
    size_t arc_count = (size_t)states[count].first_arc;
    put_i32(out, g->state_count);
    put_i32(out, (int32_t)arc_count);
    put_array(out, NULL, 0, 1);
    struct lm_arc *arcs = (void *)buffer_extend(out, arc_count * sizeof *arcs);
    for (size_t i = g->arc_count; i-- > 0;) {
        const struct arc *arc = &g->arcs[i];
        struct lm_state *from = &states[arc->from];
        if (arc->output) {
            arcs[--from->first_arc] = (struct lm_arc){arc->output, arc->to, arc->cost};
        } else {
            from->shorter = arc->to;
            from->backoff = arc->cost;
        }
    }
    for (size_t s = 0; s < count; s++) {
        qsort(arcs + states[s].first_arc, (size_t)(states[s + 1].first_arc - states[s].first_arc),
              sizeof *arcs, compare_words);
        progress_tick();
    }
    put_array(out, states, count + 1, sizeof *states);
}

struct compact_lm compact_lm_read(struct reader *in)
{
    size_t state_count = (size_t)get_count(in);
    struct compact_lm lm = {.arcs = get_array(in, (size_t)get_count(in), sizeof *lm.arcs)};
    lm.states = get_array(in, state_count + 1, sizeof *lm.states);
    return lm;
}

const struct lm_arc *compact_lm_find(const struct compact_lm *lm, int32_t state, int32_t word)
{
    const struct lm_arc *arcs = lm->arcs + lm->states[state].first_arc;
    int32_t count = lm->states[state + 1].first_arc - lm->states[state].first_arc;
    /* The empty history usually lists every word. */
    if (word > 0 && word <= count && arcs[word - 1].word == word)
        return &arcs[word - 1];
    return bsearch(&(struct lm_arc){.word = word}, arcs, (size_t)count, sizeof *arcs,
                   compare_words);
}

float compact_lm_step(const struct compact_lm *lm, int32_t *state, int32_t word)
{
    for (float cost = 0;; *state = lm->states[*state].shorter) {
        const struct lm_arc *arc = compact_lm_find(lm, *state, word);
        if (arc) {
            *state = arc->to;
            return cost + arc->cost;
        }
        if (lm->states[*state].shorter == NO_HISTORY)
            return INFINITY;
        cost += lm->states[*state].backoff;
    }
}

float compact_lm_end(const struct compact_lm *lm, int32_t state)
{
    const struct lm_state *s = &lm->states[state];
    float cost = 0;
    for (; !isfinite(s->final_cost) && s->shorter != NO_HISTORY; s = &lm->states[s->shorter])
        cost += s->backoff;
    return cost + s->final_cost;
}
