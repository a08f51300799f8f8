#include "graph/decoder.h"

#include "base/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NONE = -1, UNREACHABLE = INT32_MAX / 2, BACKPOINTERS_SLACK = 1 << 18, COST_BINS = 64 };

/* The best path found to some state. Costs are kept relative to the best of the frame before. */
struct decoder_token {
    float cost;
    int32_t backpointer;
};

/* Paths share their pasts, as lists of the arcs that they have finished. */
struct backpointer {
    int32_t before, arc, end;
};

/* An arc in use has a token at its entrance and one in each state of its unit. */
struct active_arc {
    const struct unit *unit;
    int32_t arc, to, first_token;
    float best;
};

struct active_state {
    int32_t state;
    struct decoder_token token;
};

struct decoder {
    const struct decoding_graph *graph;
    struct decoder_options options;
    int32_t frame;
    double cost_offset;
    float cutoff;
    int32_t *frames_to_end;  /* [states], or NULL */
    int32_t *frames_to_exit; /* [unit states], or NULL; the fewest that follow one in that state */
    int32_t *first_pdfs;     /* [units] */
    int32_t *arc_slots, *state_slots; /* the index among those in use + 1, or 0 */
    VECTOR(struct active_arc) arcs;
    VECTOR(struct decoder_token) tokens;
    VECTOR(struct decoder_token) previous; /* one unit's, at the frame before */
    VECTOR(struct active_state) states;
    VECTOR(int32_t) queue; /* states whose epsilons are still to be followed */
    VECTOR(struct backpointer) backpointers;
    size_t backpointers_max;
};

static const struct unit *unit_at(const struct decoder *d, int32_t arc)
{
    return &d->graph->units.items[d->graph->arcs.items[arc].unit];
}

/* Fills frames [unit->count]. */
static void measure_unit(const struct decoding_graph *g, const struct unit *unit, int32_t *frames)
{
    for (int32_t i = 0; i < unit->count; i++)
        frames[i] = UNREACHABLE;
    for (bool changed = true; changed;) {
        changed = false;
        for (int32_t i = unit->count + unit->jump_count; i-- > 0;) {
            struct unit_jump step =
                i >= unit->count
                    ? g->jumps.items[unit->first_jump + i - unit->count]
                    : (struct unit_jump){i, i + 1, g->unit_states.items[unit->first + i].forward};
            int32_t through = step.to == unit->count ? 0 : frames[step.to] + 1;
            if (isfinite(step.cost) && through < frames[step.from]) {
                frames[step.from] = through;
                changed = true;
            }
        }
    }
}

/* States mostly lead to higher ones, so a few sweeps downwards settle the distances. */
static void measure_distances(struct decoder *d)
{
    const struct decoding_graph *g = d->graph;
    d->frames_to_exit = mem_alloc(g->unit_states.count, sizeof *d->frames_to_exit);
    for (size_t i = 0; i < g->units.count; i++)
        measure_unit(g, &g->units.items[i], d->frames_to_exit + g->units.items[i].first);
    int32_t *frames = d->frames_to_end = mem_alloc(g->final_costs.count, sizeof *frames);
    for (size_t state = 0; state < g->final_costs.count; state++)
        frames[state] = isfinite(g->final_costs.items[state]) ? 0 : UNREACHABLE;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t state = g->final_costs.count; state-- > 0;) {
            for (int32_t arc = g->first_arc.items[state]; arc < g->first_arc.items[state + 1];
                 arc++) {
                int32_t through =
                    frames[g->arcs.items[arc].to] + 1 + d->frames_to_exit[unit_at(d, arc)->first];
                changed |= through < frames[state];
                frames[state] = MIN(frames[state], through);
            }
        }
    }
}

struct decoder *decoder_new(const struct decoding_graph *graph, bool heads_for_end)
{
    struct decoder *d = mem_alloc(1, sizeof *d);
    d->graph = graph;
    d->arc_slots = mem_alloc(graph->arcs.count, sizeof *d->arc_slots);
    d->state_slots = mem_alloc(graph->final_costs.count, sizeof *d->state_slots);
    d->first_pdfs = mem_alloc(graph->units.count, sizeof *d->first_pdfs);
    for (size_t i = 0; i < graph->units.count; i++)
        d->first_pdfs[i] = graph->unit_states.items[graph->units.items[i].first].pdf;
    if (heads_for_end)
        measure_distances(d);
    return d;
}

void decoder_free(struct decoder *decoder)
{
    free(decoder->frames_to_end);
    free(decoder->frames_to_exit);
    free(decoder->previous.items);
    free(decoder->first_pdfs);
    free(decoder->arc_slots);
    free(decoder->state_slots);
    free(decoder->arcs.items);
    free(decoder->tokens.items);
    free(decoder->states.items);
    free(decoder->queue.items);
    free(decoder->backpointers.items);
    free(decoder);
}

int32_t decoder_frames_min(const struct decoder *decoder)
{
    return decoder->frames_to_end ? decoder->frames_to_end[0] : 0;
}

/* `arc` is the one to add a backpointer for, or NONE. */
static void reach_state(struct decoder *d, int32_t state, struct decoder_token token, int32_t arc)
{
    int32_t *slot = &d->state_slots[state];
    if (token.cost >= d->cutoff || (*slot && d->states.items[*slot - 1].token.cost <= token.cost))
        return;
    if (arc != NONE) {
        vector_push(&d->backpointers, (struct backpointer){token.backpointer, arc, d->frame});
        token.backpointer = (int32_t)d->backpointers.count - 1;
    }
    if (!*slot) {
        vector_push(&d->states, (struct active_state){state, token});
        *slot = (int32_t)d->states.count;
    }
    d->states.items[*slot - 1].token = token;
    vector_push(&d->queue, state);
}

static struct decoder_token cross_arc(const struct decoder *d, struct decoder_token token,
                                      const struct decoding_arc *arc)
{
    token.cost += arc->cost + (arc->output ? d->options.output_cost : 0);
    return token;
}

/* Passes the tokens of the queued states along epsilon arcs. */
static void process_nonemitting(struct decoder *d)
{
    const struct decoding_graph *g = d->graph;
    for (size_t next = 0; next < d->queue.count; next++) {
        int32_t state = d->queue.items[next];
        struct decoder_token from = d->states.items[d->state_slots[state] - 1].token;
        for (int32_t i = g->first_arc.items[state]; i < g->first_arc.items[state + 1]; i++) {
            const struct decoding_arc *arc = &g->arcs.items[i];
            if (arc->unit == NO_UNIT)
                reach_state(d, arc->to, cross_arc(d, from, arc), arc->output ? i : NONE);
        }
    }
    d->queue.count = 0;
}

static void clear_states(struct decoder *d)
{
    for (size_t i = 0; i < d->states.count; i++)
        d->state_slots[d->states.items[i].state] = 0;
    d->states.count = 0;
}

void decoder_start(struct decoder *decoder, const struct decoder_options *options)
{
    struct decoder *d = decoder;
    clear_states(d);
    for (size_t i = 0; i < d->arcs.count; i++)
        d->arc_slots[d->arcs.items[i].arc] = 0;
    d->arcs.count = d->tokens.count = d->backpointers.count = 0;
    d->backpointers_max = BACKPOINTERS_SLACK;
    d->options = *options;
    d->frame = 0;
    d->cost_offset = 0;
    d->cutoff = options->beam;
    reach_state(d, 0, (struct decoder_token){0, NONE}, NONE);
    process_nonemitting(d);
}

/* Completes a step for a unit that has jumps, or whose tokens have only `spare` frames to leave it
 * in. Returns the best cost. */
static float jump_and_drop_late(const struct decoder *d, const struct unit *unit,
                                const float *scores, int32_t spare, struct decoder_token *tokens)
{
    for (int32_t i = 0; i < unit->jump_count; i++) {
        const struct unit_jump *jump = &d->graph->jumps.items[unit->first_jump + i];
        if (jump->to == unit->count)
            continue;
        struct decoder_token token = d->previous.items[1 + jump->from];
        int32_t pdf = d->graph->unit_states.items[unit->first + jump->to].pdf;
        token.cost += d->options.scale * (jump->cost - scores[pdf]);
        if (token.cost < tokens[1 + jump->to].cost)
            tokens[1 + jump->to] = token;
    }
    float best = INFINITY;
    for (int32_t i = 0; i < unit->count; i++) {
        if (d->frames_to_exit && d->frames_to_exit[unit->first + i] > spare)
            tokens[1 + i].cost = INFINITY;
        best = MIN(best, tokens[1 + i].cost);
    }
    return best;
}

static void advance_arc(struct decoder *d, struct active_arc *active, const float *scores)
{
    const struct unit *unit = active->unit;
    const struct unit_state *states = d->graph->unit_states.items + unit->first;
    struct decoder_token *tokens = d->tokens.items + active->first_token;
    float scale = d->options.scale;
    if (unit->jump_count > 0) {
        vector_reserve(&d->previous, (size_t)unit->count + 1);
        memcpy(d->previous.items, tokens, ((size_t)unit->count + 1) * sizeof *tokens);
    }
    float best = INFINITY;
    for (int32_t i = unit->count; i > 0; i--) {
        const struct unit_state *state = &states[i - 1];
        float stayed = tokens[i].cost + scale * state->self_loop;
        float came = tokens[i - 1].cost + (i > 1 ? scale * state[-1].forward : 0);
        tokens[i].backpointer = came < stayed ? tokens[i - 1].backpointer : tokens[i].backpointer;
        tokens[i].cost = MIN(came, stayed) - scale * scores[state->pdf];
        best = MIN(best, tokens[i].cost);
    }
    tokens[0] = (struct decoder_token){INFINITY, NONE};
    int32_t spare = d->frames_to_end ? d->options.frames - d->frame - d->frames_to_end[active->to]
                                     : UNREACHABLE;
    active->best = unit->jump_count > 0 || spare < unit->count
                       ? jump_and_drop_late(d, unit, scores, spare, tokens)
                       : best;
}

/* `token` has been scored in the unit's first state. */
static void enter_arc(struct decoder *d, int32_t arc, struct decoder_token token)
{
    int32_t *slot = &d->arc_slots[arc];
    if (!*slot) {
        const struct unit *unit = unit_at(d, arc);
        vector_push(&d->arcs, (struct active_arc){unit, arc, d->graph->arcs.items[arc].to,
                                                  (int32_t)d->tokens.count, INFINITY});
        *slot = (int32_t)d->arcs.count;
        vector_reserve(&d->tokens, d->tokens.count + (size_t)unit->count + 1);
        for (int32_t i = 0; i <= unit->count; i++)
            d->tokens.items[d->tokens.count++] = (struct decoder_token){INFINITY, NONE};
    }
    struct active_arc *active = &d->arcs.items[*slot - 1];
    struct decoder_token *first = &d->tokens.items[active->first_token + 1];
    *first = token.cost < first->cost ? token : *first;
    active->best = MIN(active->best, token.cost);
}

static bool is_late(const struct decoder *d, const struct decoding_arc *arc)
{
    return d->frames_to_end && d->frames_to_exit[d->graph->units.items[arc->unit].first] >
                                   d->options.frames - d->frame - d->frames_to_end[arc->to];
}

/* Passes the states' tokens into units. Most of them fall outside the beam at their first frame, so
 * they are scored before they take any memory. Returns the frame's best cost. */
static float enter_arcs(struct decoder *d, const float *scores, float best)
{
    const struct decoding_graph *g = d->graph;
    float beam = MIN(d->options.beam, d->cutoff + d->options.beam / 16);
    for (const struct active_state *s = d->states.items; s < d->states.items + d->states.count;
         s++) {
        for (int32_t i = g->first_arc.items[s->state]; i < g->first_arc.items[s->state + 1]; i++) {
            const struct decoding_arc *arc = &g->arcs.items[i];
            struct decoder_token token = cross_arc(d, s->token, arc);
            if (token.cost >= d->cutoff || arc->unit == NO_UNIT)
                continue;
            token.cost -= d->options.scale * scores[d->first_pdfs[arc->unit]];
            if (token.cost >= best + beam || is_late(d, arc))
                continue;
            best = MIN(best, token.cost);
            enter_arc(d, i, token);
        }
    }
    return best;
}

/* The best of a unit's tokens to leave it. */
static struct decoder_token leave_unit(const struct decoder *d, const struct unit *unit,
                                       const struct decoder_token *tokens)
{
    struct decoder_token best = tokens[unit->count];
    best.cost +=
        d->options.scale * d->graph->unit_states.items[unit->first + unit->count - 1].forward;
    for (int32_t i = 0; i < unit->jump_count; i++) {
        const struct unit_jump *jump = &d->graph->jumps.items[unit->first_jump + i];
        struct decoder_token token = tokens[1 + jump->from];
        token.cost += d->options.scale * jump->cost;
        best = jump->to == unit->count && token.cost < best.cost ? token : best;
    }
    return best;
}

static float adaptive_beam(const struct decoder *d, float best)
{
    float beam = d->options.beam;
    if (d->arcs.count <= (size_t)d->options.active_max)
        return beam;
    int32_t counts[COST_BINS] = {0};
    for (size_t i = 0; i < d->arcs.count; i++) {
        float bin = (d->arcs.items[i].best - best) / beam * COST_BINS;
        if (bin < COST_BINS)
            counts[(int32_t)bin]++;
    }
    int32_t bins = 0;
    for (int32_t sum = 0; bins < COST_BINS && sum < d->options.active_max; bins++)
        sum += counts[bins];
    return beam * (float)bins / COST_BINS;
}

/* Drops the arcs outside the beam, and takes the tokens that leave the others to their states. */
static void prune_and_leave(struct decoder *d, float best)
{
    size_t kept = 0;
    int32_t used = 0;
    for (size_t i = 0; i < d->arcs.count; i++) {
        struct active_arc active = d->arcs.items[i];
        d->arc_slots[active.arc] = 0;
        if (!(active.best - best < d->cutoff))
            continue;
        const struct unit *unit = active.unit;
        struct decoder_token *tokens = d->tokens.items;
        for (int32_t at = 0; at <= unit->count; at++) {
            struct decoder_token token = tokens[active.first_token + at];
            tokens[used + at] = token.cost - best < d->cutoff
                                    ? (struct decoder_token){token.cost - best, token.backpointer}
                                    : (struct decoder_token){INFINITY, NONE};
        }
        d->arcs.items[kept++] = (struct active_arc){unit, active.arc, active.to, used, 0};
        d->arc_slots[active.arc] = (int32_t)kept;
        reach_state(d, active.to, leave_unit(d, unit, tokens + used), active.arc);
        used += unit->count + 1;
    }
    d->arcs.count = kept;
    d->tokens.count = (size_t)used;
}

/* Keeps only the backpointers that lead to a token. Each comes after the one before it. */
static void collect_backpointers(struct decoder *d)
{
    struct backpointer *all = d->backpointers.items;
    int32_t *block = mem_alloc(d->backpointers.count + 1, sizeof *block);
    int32_t *renumbered = block + 1;
    for (size_t i = 0; i < d->tokens.count; i++)
        renumbered[d->tokens.items[i].backpointer] = 1;
    for (size_t i = d->backpointers.count; i-- > 0;)
        renumbered[all[i].before] |= renumbered[i];
    renumbered[NONE] = NONE;
    int32_t kept = 0;
    for (size_t i = 0; i < d->backpointers.count; i++) {
        if (!renumbered[i])
            continue;
        all[kept] = (struct backpointer){renumbered[all[i].before], all[i].arc, all[i].end};
        renumbered[i] = kept++;
    }
    for (size_t i = 0; i < d->tokens.count; i++)
        d->tokens.items[i].backpointer = renumbered[d->tokens.items[i].backpointer];
    d->backpointers.count = (size_t)kept;
    d->backpointers_max = 2 * d->backpointers.count + BACKPOINTERS_SLACK;
    free(block);
}

void decoder_step(struct decoder *decoder, const float *scores)
{
    struct decoder *d = decoder;
    d->frame++;
    float best = INFINITY;
    for (size_t i = 0; i < d->arcs.count; i++) {
        advance_arc(d, &d->arcs.items[i], scores);
        best = MIN(best, d->arcs.items[i].best);
    }
    best = enter_arcs(d, scores, best);
    clear_states(d);
    if (d->backpointers.count > d->backpointers_max)
        collect_backpointers(d);
    d->cost_offset += best;
    d->cutoff = adaptive_beam(d, best);
    prune_and_leave(d, best);
    process_nonemitting(d);
    progress_tick();
}

void decoder_finish(const struct decoder *decoder, struct path *path)
{
    const struct decoder *d = decoder;
    const struct decoding_graph *g = d->graph;
    struct decoder_token best = {INFINITY, NONE};
    for (size_t i = 0; i < d->states.count; i++) {
        struct decoder_token token = d->states.items[i].token;
        token.cost += g->final_costs.items[d->states.items[i].state];
        best = token.cost < best.cost ? token : best;
    }
    path->reached_final = isfinite(best.cost);
    for (size_t i = 0; i < d->tokens.count && !path->reached_final; i++)
        best = d->tokens.items[i].cost < best.cost ? d->tokens.items[i] : best;
    path->cost = d->cost_offset + best.cost;
    size_t count = 0;
    for (int32_t at = best.backpointer; at != NONE; at = d->backpointers.items[at].before)
        count++;
    vector_reserve(&path->arcs, count);
    path->arcs.count = count;
    for (int32_t at = best.backpointer; at != NONE; at = d->backpointers.items[at].before) {
        const struct backpointer *step = &d->backpointers.items[at];
        const struct decoding_arc *arc = &g->arcs.items[step->arc];
        path->arcs.items[--count] = (struct path_arc){
            arc->unit == NO_UNIT ? 0 : unit_at(d, step->arc)->label, arc->output, step->end};
    }
}
