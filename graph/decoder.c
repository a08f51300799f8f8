#include "graph/decoder.h"

#include "base/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NONE = -1, FAR = INT32_MAX / 2, TRAIL_SLACK = 1 << 18, COST_BINS = 64 };

/* The best way found to some point. Costs are kept relative to the best of the frame before. */
struct runner {
    float cost;
    int32_t trail;
};

/* Paths share their pasts, as lists of the arcs that they have finished. */
struct footprint {
    int32_t before, arc, end;
};

/* An arc in use has a runner at its entrance and one in each state of its unit. */
struct active_arc {
    int32_t arc, first_runner;
    float best;
};

struct active_state {
    int32_t state;
    struct runner runner;
};

struct decoder {
    const struct network *network;
    struct decoding options;
    int32_t frame;
    double spent;
    float cutoff;
    int32_t *frames_to_end;  /* [states], or NULL */
    int32_t *frames_to_exit; /* [unit states], or NULL; the fewest that follow one in that state */
    int32_t *arc_slots, *state_slots; /* the index among those in use + 1, or 0 */
    VECTOR(struct active_arc) arcs;
    VECTOR(struct runner) runners;
    VECTOR(struct runner) previous; /* one unit's, at the frame before */
    VECTOR(struct active_state) states;
    VECTOR(int32_t) unsettled; /* states whose epsilons are still to be followed */
    VECTOR(struct footprint) trail;
    size_t trail_limit;
};

static const struct unit *unit_at(const struct decoder *d, int32_t arc)
{
    return &d->network->units.items[d->network->arcs.items[arc].unit];
}

/* Fills frames [unit->count]. */
static void measure_unit(const struct network *n, const struct unit *unit, int32_t *frames)
{
    for (int32_t i = 0; i < unit->count; i++)
        frames[i] = FAR;
    for (bool changed = true; changed;) {
        changed = false;
        for (int32_t i = unit->count + unit->jump_count; i-- > 0;) {
            struct unit_jump step =
                i >= unit->count
                    ? n->jumps.items[unit->first_jump + i - unit->count]
                    : (struct unit_jump){i, i + 1, n->unit_states.items[unit->first + i].forward};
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
    const struct network *n = d->network;
    d->frames_to_exit = mem_alloc(n->unit_states.count, sizeof *d->frames_to_exit);
    for (size_t i = 0; i < n->units.count; i++)
        measure_unit(n, &n->units.items[i], d->frames_to_exit + n->units.items[i].first);
    int32_t *frames = d->frames_to_end = mem_alloc(n->final_costs.count, sizeof *frames);
    for (size_t state = 0; state < n->final_costs.count; state++)
        frames[state] = isfinite(n->final_costs.items[state]) ? 0 : FAR;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t state = n->final_costs.count; state-- > 0;) {
            for (int32_t arc = n->first_arc.items[state]; arc < n->first_arc.items[state + 1];
                 arc++) {
                int32_t through =
                    frames[n->arcs.items[arc].to] + 1 + d->frames_to_exit[unit_at(d, arc)->first];
                changed |= through < frames[state];
                frames[state] = MIN(frames[state], through);
            }
        }
    }
}

struct decoder *decoder_new(const struct network *network, bool heads_for_end)
{
    struct decoder *d = mem_alloc(1, sizeof *d);
    d->network = network;
    d->arc_slots = mem_alloc(network->arcs.count, sizeof *d->arc_slots);
    d->state_slots = mem_alloc(network->final_costs.count, sizeof *d->state_slots);
    if (heads_for_end)
        measure_distances(d);
    return d;
}

void decoder_free(struct decoder *decoder)
{
    free(decoder->frames_to_end);
    free(decoder->frames_to_exit);
    free(decoder->previous.items);
    free(decoder->arc_slots);
    free(decoder->state_slots);
    free(decoder->arcs.items);
    free(decoder->runners.items);
    free(decoder->states.items);
    free(decoder->unsettled.items);
    free(decoder->trail.items);
    free(decoder);
}

int32_t decoder_frames_min(const struct decoder *decoder)
{
    return decoder->frames_to_end ? decoder->frames_to_end[0] : 0;
}

/* `arc` is the one to note on the trail, or NONE. */
static void reach_state(struct decoder *d, int32_t state, struct runner runner, int32_t arc)
{
    int32_t *slot = &d->state_slots[state];
    if (runner.cost >= d->cutoff ||
        (*slot && d->states.items[*slot - 1].runner.cost <= runner.cost))
        return;
    if (arc != NONE) {
        vector_push(&d->trail, (struct footprint){runner.trail, arc, d->frame});
        runner.trail = (int32_t)d->trail.count - 1;
    }
    if (!*slot) {
        vector_push(&d->states, (struct active_state){state, runner});
        *slot = (int32_t)d->states.count;
    }
    d->states.items[*slot - 1].runner = runner;
    vector_push(&d->unsettled, state);
}

static void enter_arc(struct decoder *d, int32_t arc, struct runner runner)
{
    int32_t *slot = &d->arc_slots[arc];
    if (!*slot) {
        vector_push(&d->arcs, (struct active_arc){arc, (int32_t)d->runners.count, INFINITY});
        *slot = (int32_t)d->arcs.count;
        for (int32_t i = 0; i <= unit_at(d, arc)->count; i++)
            vector_push(&d->runners, (struct runner){INFINITY, NONE});
    }
    d->runners.items[d->arcs.items[*slot - 1].first_runner] = runner;
}

/* Takes the states that were reached through epsilons and to the entrances of arcs. */
static void spread(struct decoder *d)
{
    const struct network *n = d->network;
    for (size_t next = 0; next < d->unsettled.count; next++) {
        int32_t state = d->unsettled.items[next];
        struct runner from = d->states.items[d->state_slots[state] - 1].runner;
        for (int32_t i = n->first_arc.items[state]; i < n->first_arc.items[state + 1]; i++) {
            const struct network_arc *arc = &n->arcs.items[i];
            struct runner runner = {
                from.cost + arc->cost + (arc->output ? d->options.output_cost : 0), from.trail};
            if (runner.cost >= d->cutoff)
                continue;
            if (arc->unit == NO_UNIT)
                reach_state(d, arc->to, runner, arc->output ? i : NONE);
            else
                enter_arc(d, i, runner);
        }
    }
    d->unsettled.count = 0;
}

static void forget_states(struct decoder *d)
{
    for (size_t i = 0; i < d->states.count; i++)
        d->state_slots[d->states.items[i].state] = 0;
    d->states.count = 0;
}

void decoder_start(struct decoder *decoder, const struct decoding *decoding)
{
    struct decoder *d = decoder;
    forget_states(d);
    for (size_t i = 0; i < d->arcs.count; i++)
        d->arc_slots[d->arcs.items[i].arc] = 0;
    d->arcs.count = d->runners.count = d->trail.count = 0;
    d->trail_limit = TRAIL_SLACK;
    d->options = *decoding;
    d->frame = 0;
    d->spent = 0;
    d->cutoff = decoding->beam;
    reach_state(d, 0, (struct runner){0, NONE}, NONE);
    spread(d);
}

/* Completes a step for a unit that has jumps, or whose runners have only `spare` frames to leave it
 * in. Returns the best cost. */
static float jump_and_drop_late(const struct decoder *d, const struct unit *unit,
                                const float *scores, int32_t spare, struct runner *runners)
{
    for (int32_t i = 0; i < unit->jump_count; i++) {
        const struct unit_jump *jump = &d->network->jumps.items[unit->first_jump + i];
        if (jump->to == unit->count)
            continue;
        struct runner runner = d->previous.items[1 + jump->from];
        int32_t pdf = d->network->unit_states.items[unit->first + jump->to].pdf;
        runner.cost += d->options.scale * (jump->cost - scores[pdf]);
        if (runner.cost < runners[1 + jump->to].cost)
            runners[1 + jump->to] = runner;
    }
    float best = INFINITY;
    for (int32_t i = 0; i < unit->count; i++) {
        if (d->frames_to_exit && d->frames_to_exit[unit->first + i] > spare)
            runners[1 + i].cost = INFINITY;
        best = MIN(best, runners[1 + i].cost);
    }
    return best;
}

static void advance_arc(struct decoder *d, struct active_arc *active, const float *scores)
{
    const struct unit *unit = unit_at(d, active->arc);
    const struct unit_state *states = d->network->unit_states.items + unit->first;
    struct runner *runners = d->runners.items + active->first_runner;
    float scale = d->options.scale;
    if (unit->jump_count > 0) {
        vector_reserve(&d->previous, (size_t)unit->count + 1);
        memcpy(d->previous.items, runners, ((size_t)unit->count + 1) * sizeof *runners);
    }
    float best = INFINITY;
    for (int32_t i = unit->count; i > 0; i--) {
        const struct unit_state *state = &states[i - 1];
        float stayed = runners[i].cost + scale * state->self_loop;
        float came = runners[i - 1].cost + (i > 1 ? scale * state[-1].forward : 0);
        runners[i].trail = came < stayed ? runners[i - 1].trail : runners[i].trail;
        runners[i].cost = MIN(came, stayed) - scale * scores[state->pdf];
        best = MIN(best, runners[i].cost);
    }
    runners[0] = (struct runner){INFINITY, NONE};
    int32_t spare = d->frames_to_end ? d->options.frames - d->frame -
                                           d->frames_to_end[d->network->arcs.items[active->arc].to]
                                     : FAR;
    active->best = unit->jump_count > 0 || spare < unit->count
                       ? jump_and_drop_late(d, unit, scores, spare, runners)
                       : best;
}

/* The best of a unit's runners to leave it. */
static struct runner leave_unit(const struct decoder *d, const struct unit *unit,
                                const struct runner *runners)
{
    struct runner best = runners[unit->count];
    best.cost +=
        d->options.scale * d->network->unit_states.items[unit->first + unit->count - 1].forward;
    for (int32_t i = 0; i < unit->jump_count; i++) {
        const struct unit_jump *jump = &d->network->jumps.items[unit->first_jump + i];
        struct runner runner = runners[1 + jump->from];
        runner.cost += d->options.scale * jump->cost;
        best = jump->to == unit->count && runner.cost < best.cost ? runner : best;
    }
    return best;
}

static float narrowed_beam(const struct decoder *d, float best)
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

/* Drops the arcs outside the beam, and takes the runners that leave the others to their states. */
static void prune_and_leave(struct decoder *d, float best)
{
    size_t kept = 0;
    int32_t used = 0;
    for (size_t i = 0; i < d->arcs.count; i++) {
        struct active_arc active = d->arcs.items[i];
        d->arc_slots[active.arc] = 0;
        if (!(active.best - best < d->cutoff))
            continue;
        const struct unit *unit = unit_at(d, active.arc);
        struct runner *runners = d->runners.items;
        for (int32_t at = 0; at <= unit->count; at++) {
            struct runner runner = runners[active.first_runner + at];
            runners[used + at] = runner.cost - best < d->cutoff
                                     ? (struct runner){runner.cost - best, runner.trail}
                                     : (struct runner){INFINITY, NONE};
        }
        d->arcs.items[kept++] = (struct active_arc){active.arc, used, 0};
        d->arc_slots[active.arc] = (int32_t)kept;
        reach_state(d, d->network->arcs.items[active.arc].to, leave_unit(d, unit, runners + used),
                    active.arc);
        used += unit->count + 1;
    }
    d->arcs.count = kept;
    d->runners.count = (size_t)used;
}

/* Keeps only the footprints that lead to a runner. Each comes after the one before it. */
static void sweep_trail(struct decoder *d)
{
    struct footprint *trail = d->trail.items;
    int32_t *block = mem_alloc(d->trail.count + 1, sizeof *block);
    int32_t *places = block + 1;
    for (size_t i = 0; i < d->runners.count; i++)
        places[d->runners.items[i].trail] = 1;
    for (size_t i = d->trail.count; i-- > 0;)
        places[trail[i].before] |= places[i];
    places[NONE] = NONE;
    int32_t kept = 0;
    for (size_t i = 0; i < d->trail.count; i++) {
        if (!places[i])
            continue;
        trail[kept] = (struct footprint){places[trail[i].before], trail[i].arc, trail[i].end};
        places[i] = kept++;
    }
    for (size_t i = 0; i < d->runners.count; i++)
        d->runners.items[i].trail = places[d->runners.items[i].trail];
    d->trail.count = (size_t)kept;
    d->trail_limit = 2 * d->trail.count + TRAIL_SLACK;
    free(block);
}

void decoder_step(struct decoder *decoder, const float *scores)
{
    struct decoder *d = decoder;
    forget_states(d);
    if (d->trail.count > d->trail_limit)
        sweep_trail(d);
    d->frame++;
    float best = INFINITY;
    for (size_t i = 0; i < d->arcs.count; i++) {
        advance_arc(d, &d->arcs.items[i], scores);
        best = MIN(best, d->arcs.items[i].best);
    }
    d->spent += best;
    d->cutoff = narrowed_beam(d, best);
    prune_and_leave(d, best);
    spread(d);
    progress_tick();
}

void decoder_finish(const struct decoder *decoder, struct path *path)
{
    const struct decoder *d = decoder;
    const struct network *n = d->network;
    struct runner best = {INFINITY, NONE};
    for (size_t i = 0; i < d->states.count; i++) {
        struct runner runner = d->states.items[i].runner;
        runner.cost += n->final_costs.items[d->states.items[i].state];
        best = runner.cost < best.cost ? runner : best;
    }
    path->is_whole = isfinite(best.cost);
    for (size_t i = 0; i < d->runners.count && !path->is_whole; i++)
        best = d->runners.items[i].cost < best.cost ? d->runners.items[i] : best;
    path->cost = d->spent + best.cost;
    size_t count = 0;
    for (int32_t at = best.trail; at != NONE; at = d->trail.items[at].before)
        count++;
    vector_reserve(&path->passages, count);
    path->passages.count = count;
    for (int32_t at = best.trail; at != NONE; at = d->trail.items[at].before) {
        const struct footprint *step = &d->trail.items[at];
        const struct network_arc *arc = &n->arcs.items[step->arc];
        path->passages.items[--count] = (struct passage){
            arc->unit == NO_UNIT ? 0 : unit_at(d, step->arc)->label, arc->output, step->end};
    }
}
