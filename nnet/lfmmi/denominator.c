#include "nnet/lfmmi/denominator.h"

#include "base/memory.h"
#include "nnet/nnet.h"

enum { INITIAL_FRAMES = 100 };

static void sort_arcs(struct denominator_graph *g, const struct denominator_arc *arcs)
{
    /* Each count starts two places on, so that placing the arcs leaves it where it belongs. */
    g->first_arc = mem_alloc((size_t)g->state_count + 2, sizeof *g->first_arc);
    g->arcs = mem_alloc((size_t)g->arc_count, sizeof *g->arcs);
    for (int32_t i = 0; i < g->arc_count; i++)
        g->first_arc[arcs[i].from + 2]++;
    for (int32_t n = 0; n < g->state_count; n++)
        g->first_arc[n + 2] += g->first_arc[n + 1];
    for (int32_t i = 0; i < g->arc_count; i++)
        g->arcs[g->first_arc[arcs[i].from + 1]++] = arcs[i];
}

static void find_initial(struct denominator_graph *g)
{
    size_t count = (size_t)g->state_count;
    SCOPED_FREE double *now = mem_alloc(count, sizeof *now);
    SCOPED_FREE double *next = mem_alloc(count, sizeof *next);
    g->initial = mem_alloc(count, sizeof *g->initial);
    now[0] = 1;
    for (int32_t t = 0; t < INITIAL_FRAMES; t++) {
        memcpy(next, now, count * sizeof *next);
        next[0] = 0;
        for (const struct denominator_arc *arc = g->arcs; arc < g->arcs + g->arc_count; arc++)
            next[arc->to] += now[arc->from] * arc->probability;
        double total = 0;
        for (size_t n = 0; n < count; n++)
            total += next[n];
        for (size_t n = 0; n < count; n++) {
            now[n] = next[n] / total;
            g->initial[n] += (float)(now[n] / INITIAL_FRAMES);
        }
    }
}

void denominator_init(struct denominator *d, int32_t classes,
                      const struct denominator_state *states, int32_t state_count,
                      const struct denominator_arc *arcs, int32_t arc_count)
{
    *d = (struct denominator){
        .graph = {state_count, arc_count,
                  .states = mem_copy(states, (size_t)state_count, sizeof *states)},
        .classes = classes,
        .entries = mem_alloc((size_t)classes, sizeof *d->entries)};
    sort_arcs(&d->graph, arcs);
    find_initial(&d->graph);
    const float *initial = d->graph.initial;
    for (int32_t n = 1; n < state_count; n++) {
        struct entry_summary *entry = &d->entries[states[n].entry_pdf];
        entry->likeliest = initial[n] > initial[entry->likeliest] ? n : entry->likeliest;
        entry->initial += initial[n];
    }
}

void denominator_free(struct denominator *d)
{
    free(d->graph.states);
    free(d->graph.arcs);
    free(d->graph.first_arc);
    free(d->graph.initial);
    free(d->entries);
    *d = (struct denominator){0};
}

void denominator_write(const struct denominator *d, struct buffer *out)
{
    const struct denominator_graph *g = &d->graph;
    put_i32(out, d->classes);
    put_i32(out, g->state_count);
    put_i32(out, g->arc_count);
    put_array(out, g->states, (size_t)g->state_count, sizeof *g->states);
    put_array(out, g->arcs, (size_t)g->arc_count, sizeof *g->arcs);
}

void denominator_read(struct denominator *d, struct reader *in)
{
    *d = (struct denominator){0};
    size_t classes = (size_t)get_bounded(in, 1, NNET_DIM_MAX);
    size_t state_count = (size_t)get_count(in);
    size_t arc_count = (size_t)get_count(in);
    const struct denominator_state *states = get_array(in, state_count, sizeof *states);
    const struct denominator_arc *arcs = get_array(in, arc_count, sizeof *arcs);
    for (size_t n = 0; !in->failed && n < state_count; n++)
        reader_require(in, is_index(states[n].entry_pdf, classes) &&
                               is_index(states[n].loop_pdf, classes));
    bool starts = false;
    for (size_t i = 0; !in->failed && i < arc_count; i++) {
        starts |= arcs[i].from == 0 && arcs[i].probability > 0;
        reader_require(in, is_index(arcs[i].from, state_count) &&
                               is_index(arcs[i].to, state_count) && arcs[i].to > 0 &&
                               arcs[i].probability >= 0 && arcs[i].probability <= 1);
    }
    if (reader_require(in, starts))
        denominator_init(d, (int32_t)classes, states, (int32_t)state_count, arcs,
                         (int32_t)arc_count);
}
