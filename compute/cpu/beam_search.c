/* The definition of compute/beam_search.h.
 *
 * A frame has three steps. Tokens and the links of the frame before make their moves, which are
 * pruned before they take a place in the table. The best move into each HMM state becomes its
 * token. Tokens that can leave their units make links, and those go on along epsilons. */
#include "compute/beam_search.h"
#include "base/progress.h"
#include "compute/cpu/speech.h"
#include "compute/cpu/vector.h"

enum { EMPTY = -1, PREFETCHED_LINKS = 8 };
#define ROUNDING 1e-2F

struct searcher {
    const struct beam_op *op;
    const struct beam_options *options;
    const struct beam_graph *graph;
    const struct beam_chunk *chunk;
    const struct beam_sink *sink;
    struct beam_memory m;
    struct beam_lane *lane;
    int32_t table_size;
    VECTOR(struct beam_token) moves; /* a GPU keeps them in the lane */
};

static void clear_table(struct searcher *s, int32_t entries)
{
    s->table_size = beam_table_size(entries);
    memset(s->m.table, EMPTY, (size_t)s->table_size * sizeof *s->m.table);
}

/* A frame's moves so far, which include all that are within the beam of the best. */
struct move_list {
    struct beam_token *moves;
    size_t count;
    float best, bins_per_cost;
};

static bool is_in_beam(const struct move_list *list, float cost)
{
    return beam_bin(cost, list->best, list->bins_per_cost) < BEAM_BINS;
}

static void list_move(struct move_list *list, struct beam_token move)
{
    list->best = move.cost < list->best ? move.cost : list->best;
    list->moves[list->count] = move;
    list->count += is_in_beam(list, move.cost);
}

/* Returns the best cost. */
static float make_moves(struct searcher *s, const float *scores)
{
    const struct beam_op op = *s->op;
    const struct beam_options *o = &op.options;
    const struct beam_graph *g = &op.graph;
    const struct beam_lane lane = *s->lane;
    const struct beam_link *links = s->m.links;
    int32_t frames_left = s->chunk->recording_frames - lane.frame - 1;
    struct move_list list = {NULL, 0, INFINITY, BEAM_BINS / o->beam};
    for (const struct beam_token *t = s->m.tokens; t < s->m.tokens + lane.token_count; t++) {
        struct beam_state state = g->states[t->state];
        list.moves =
            vector_reserve(&s->moves, list.count + (size_t)(state.end_step - state.first_step));
        for (int32_t i = state.first_step; i < state.end_step; i++)
            list_move(&list, beam_move(&op, *t, g->steps[i], scores, frames_left));
    }
    /* Once an arc is outside the beam even with the frame's best score, so are those after it. */
    float least = MIN(o->output_cost, 0) - ROUNDING -
                  o->scale * MAX(vector_max(scores, (size_t)o->pdf_count), o->other_score);
    for (int32_t i = lane.first_live; i < lane.link_count; i++) {
        if (i + PREFETCHED_LINKS < lane.link_count)
            __builtin_prefetch(&g->arcs[g->first_unit_arc[links[i + PREFETCHED_LINKS].state]]);
        if (links[i].best != i)
            continue;
        float cost = (float)(links[i].cost - lane.best_cost);
        int32_t a = g->first_unit_arc[links[i].state];
        int32_t end = g->first_arc[links[i].state + 1];
        list.moves = vector_reserve(&s->moves, list.count + (size_t)(end - a));
        for (; a < end && is_in_beam(&list, cost + g->arcs[a].cost + least); a++) {
            struct beam_token entry = {a, 0, i, cost + beam_arc_cost(o, &g->arcs[a])};
            list_move(&list,
                      beam_move(&op, entry, g->entries[g->arcs[a].unit], scores, frames_left));
        }
    }
    s->moves.count = list.count;
    return list.best;
}

static int compare_moves(const void *left, const void *right)
{
    const struct beam_token *a = left;
    const struct beam_token *b = right;
    return a->cost != b->cost     ? (a->cost > b->cost) - (a->cost < b->cost)
           : a->arc != b->arc     ? b->arc - a->arc
           : a->state != b->state ? b->state - a->state
                                  : b->link - a->link;
}

/* Keeps the moves within the beam, narrowed if they are too many. Returns its width in bins. */
static int32_t prune_moves(struct searcher *s, float best)
{
    float bins_per_cost = BEAM_BINS / s->options->beam;
    int32_t bins = BEAM_BINS;
    if (s->moves.count > (size_t)s->options->moves_max) {
        int32_t counts[BEAM_BINS + 1] = {0};
        for (size_t i = 0; i < s->moves.count; i++) {
            float bin = beam_bin(s->moves.items[i].cost, best, bins_per_cost);
            counts[(int32_t)MIN(bin, BEAM_BINS)]++;
        }
        bins = beam_bins_kept(counts, s->options->moves_max);
    }
    size_t kept = 0;
    for (size_t i = 0; i < s->moves.count; i++) {
        struct beam_token move = s->moves.items[i];
        s->moves.items[kept] = move;
        kept += beam_bin(move.cost, best, bins_per_cost) < (float)bins;
    }
    /* The first bin alone may be too many, with an untrained model's flat scores. The CPU, which
     * cuts recordings with those, then keeps the best; a GPU keeps any of that bin. */
    if (kept > (size_t)s->options->moves_max)
        qsort(s->moves.items, kept, sizeof *s->moves.items, compare_moves);
    s->moves.count = MIN(kept, (size_t)s->options->moves_max);
    return bins;
}

static void recombine_moves(struct searcher *s, float best)
{
    struct beam_token *tokens = s->m.tokens;
    int32_t *table = s->m.table;
    int32_t count = 0;
    clear_table(s, (int32_t)s->moves.count);
    for (const struct beam_token *move = s->moves.items; move < s->moves.items + s->moves.count;
         move++) {
        int32_t at = beam_hash(beam_token_key(move), s->table_size);
        while (table[at] != EMPTY &&
               (tokens[table[at]].arc != move->arc || tokens[table[at]].state != move->state))
            at = (at + 1) & (s->table_size - 1);
        if (table[at] == EMPTY)
            tokens[table[at] = count++] = *move;
        else if (beam_token_wins(move, &tokens[table[at]]))
            tokens[table[at]] = *move;
    }
    for (int32_t i = 0; i < count; i++)
        tokens[i].cost -= best;
    s->lane->token_count = count;
    s->lane->best_cost += best;
}

/* The place in the table for the best link into a state. */
static int32_t *slot_of_state(const struct searcher *s, int32_t state)
{
    int32_t at = beam_hash(state, s->table_size);
    while (s->m.table[at] != EMPTY && s->m.links[s->m.table[at]].state != state)
        at = (at + 1) & (s->table_size - 1);
    return &s->m.table[at];
}

/* Returns false if the frame has no room for it. */
static bool add_link(struct searcher *s, int32_t arc, int32_t from, float cost)
{
    struct beam_lane *lane = s->lane;
    if (lane->link_count - lane->first_live == BEAM_FRAME_LINKS_ROOM * s->options->moves_max)
        return false;
    int32_t state = s->graph->arcs[arc].to;
    __builtin_prefetch(&s->graph->first_arc[state]);
    __builtin_prefetch(&s->graph->first_unit_arc[state]);
    s->m.links[lane->link_count++] =
        (struct beam_link){lane->best_cost + cost, arc, state, lane->frame, from, NO_LINK, 0};
    return true;
}

/* Puts the links from `first` on in the table. */
static void recombine_links(struct searcher *s, int32_t first)
{
    int32_t count = s->lane->link_count - s->lane->first_live;
    if (first == s->lane->first_live || 2 * count > s->table_size) {
        clear_table(s, MIN(2 * count, BEAM_FRAME_LINKS_ROOM * s->options->moves_max));
        first = s->lane->first_live;
    }
    for (int32_t i = first; i < s->lane->link_count; i++) {
        int32_t *slot = slot_of_state(s, s->m.links[i].state);
        __builtin_prefetch(&s->graph->arcs[s->graph->first_arc[s->m.links[i].state]]);
        if (*slot == EMPTY || beam_link_wins(&s->m.links[i], &s->m.links[*slot]))
            *slot = i;
    }
}

/* Makes the frame's links that cost less than `limit`. Returns whether all had room. */
static bool make_links(struct searcher *s, float limit)
{
    const struct beam_graph *g = s->graph;
    struct beam_lane *lane = s->lane;
    struct beam_link *links = s->m.links;
    bool fits = true;
    lane->link_count = lane->first_live;
    if (lane->frame == 0)
        links[lane->link_count++] = (struct beam_link){.arc = -1, .from = NO_LINK};
    for (const struct beam_token *t = s->m.tokens; t < s->m.tokens + lane->token_count; t++) {
        float cost = t->cost + g->states[t->state].exit_cost;
        if (cost < limit)
            fits &= add_link(s, t->arc, t->link, cost);
    }
    for (int32_t i = lane->first_live; i < lane->link_count;) {
        recombine_links(s, i);
        for (int32_t end = lane->link_count; i < end; i++) {
            int32_t state = links[i].state;
            for (int32_t a = g->first_arc[state]; a < g->first_unit_arc[state]; a++) {
                float cost = (float)(links[i].cost - lane->best_cost) +
                             beam_arc_cost(s->options, &g->arcs[a]);
                if (cost < limit && *slot_of_state(s, state) == i)
                    fits &= add_link(s, a, i, cost);
            }
        }
    }
    for (int32_t i = lane->first_live; i < lane->link_count; i++)
        links[i].best = *slot_of_state(s, links[i].state);
    return fits;
}

/* The last frame has a wider beam, so that some path is likely to reach a final state. */
static void finish_frame(struct searcher *s, int32_t bins)
{
    float limit = s->options->beam * (float)bins / BEAM_BINS;
    limit *= s->lane->frame == s->chunk->recording_frames ? 2 : 1;
    s->lane->first_live = s->lane->link_count;
    int narrowings = 0;
    while (!make_links(s, limit) && narrowings++ < BEAM_NARROWINGS_MAX)
        limit /= 2;
    s->lane->narrowed_frames += bins < BEAM_BINS || narrowings > 0;
}

/* A frame at which nothing can move is passed over. */
static void search_frame(struct searcher *s, const float *scores)
{
    float best = make_moves(s, scores);
    int32_t bins = BEAM_BINS;
    if (isfinite(best)) {
        bins = prune_moves(s, best);
        recombine_moves(s, best);
    }
    s->lane->frame++;
    finish_frame(s, bins);
}

/* Any path that is still going may become the best. */
static void set_live_slack(struct searcher *s)
{
    for (int32_t i = 0; i < s->lane->token_count; i++)
        s->m.slack[s->m.tokens[i].link] = 0;
    for (int32_t i = s->lane->first_live; i < s->lane->link_count; i++)
        s->m.slack[i] = 0;
}

/* Paths end at the last frame that has links; in final states, if any is there. */
static void set_final_slack(struct searcher *s)
{
    const struct beam_link *links = s->m.links;
    int32_t count = s->lane->link_count;
    int32_t first = count ? beam_first_link(links, count, links[count - 1].frame) : 0;
    float least = INFINITY;
    for (int only_finals = 1; only_finals >= 0 && least == INFINITY; only_finals--) {
        for (int32_t i = first; i < count; i++) {
            s->m.slack[i] = (float)(links[i].cost - s->lane->best_cost) +
                            (only_finals ? s->graph->final_costs[links[i].state] : 0);
            least = MIN(least, s->m.slack[i]);
        }
    }
    for (int32_t i = first; i < count; i++)
        s->m.slack[i] -= least;
    s->lane->token_count = 0;
}

/* Passes slack backwards. Epsilons join the links of one frame, which may take several rounds. */
static void spread_slack(struct searcher *s, int32_t first)
{
    const struct beam_link *links = s->m.links;
    int32_t delivered_until = s->lane->delivered_until;
    for (int32_t end = s->lane->link_count; end > first;) {
        bool changed = false;
        int32_t frame = links[end - 1].frame;
        int32_t i = end;
        while (i > first && links[i - 1].frame == frame) {
            float slack = beam_link_slack(&s->m, --i, delivered_until);
            int32_t from = links[i].from;
            if (slack <= s->options->lattice_beam && from >= first &&
                !beam_link_is_root(&links[i], delivered_until) && slack < s->m.slack[from]) {
                s->m.slack[from] = slack;
                changed |= links[from].frame == frame;
            }
        }
        end = changed ? end : i;
    }
}

/* Drops the links from a frame on that are on no path within the lattice beam. */
static void prune_links(struct searcher *s, int32_t since_frame, bool is_final)
{
    struct beam_lane *lane = s->lane;
    struct beam_link *links = s->m.links;
    int32_t *numbers = s->m.numbers;
    int32_t first = beam_first_link(links, lane->link_count, since_frame);
    for (int32_t i = first; i < lane->link_count; i++)
        s->m.slack[i] = INFINITY;
    (is_final ? set_final_slack : set_live_slack)(s);
    spread_slack(s, first);
    int32_t kept = first;
    for (int32_t i = first; i < lane->link_count; i++)
        numbers[i] = beam_link_slack(&s->m, i, lane->delivered_until) <= s->options->lattice_beam
                         ? kept++
                         : NO_LINK;
    for (int32_t i = first; i < lane->link_count; i++) {
        if (numbers[i] != NO_LINK)
            links[numbers[i]] = beam_link_renumbered(&s->m, i, first, lane->delivered_until);
    }
    for (struct beam_token *t = s->m.tokens; t < s->m.tokens + lane->token_count; t++)
        t->link = t->link < first ? t->link : numbers[t->link];
    lane->link_count = kept;
    lane->first_live = beam_first_link(links, kept, lane->frame);
    lane->pruned_at[1] = lane->pruned_at[0];
    lane->pruned_at[0] = lane->frame;
}

/* Follows a pruning of all links. */
static void deliver(struct searcher *s, int32_t until)
{
    struct beam_lane *lane = s->lane;
    const struct beam_link *links = s->m.links;
    int32_t first = beam_first_undelivered(&s->m, lane);
    int32_t end = MAX(beam_first_link(links, lane->link_count, until), first);
    struct beam_delivery delivery = {end - first, MIN(until, lane->frame), lane->narrowed_frames};
    SCOPED_FREE struct beam_arc *arcs = mem_resize(NULL, (size_t)delivery.count, sizeof *arcs);
    for (int32_t i = first; i < end; i++)
        arcs[i - first] = beam_arc_of(links, i);
    for (int32_t i = end; i < lane->link_count; i++)
        delivery.open_frame = MIN(delivery.open_frame, links[links[i].from].frame);
    for (int32_t i = 0; i < lane->token_count; i++)
        delivery.open_frame = MIN(delivery.open_frame, links[s->m.tokens[i].link].frame);
    lane->delivered_until = MAX(lane->delivered_until, until);
    s->sink->take(s->sink->context, s->chunk->lane, &delivery, arcs);
}

/* Links that have been through two prunings are mostly there to stay, and are tried last. */
static void make_room(struct searcher *s)
{
    int32_t room = BEAM_LINKS_ROOM * s->options->moves_max;
    while (s->lane->link_count > room - BEAM_FRAME_LINKS_ROOM * s->options->moves_max) {
        prune_links(s, s->lane->pruned_at[1], false);
        if (s->lane->link_count > room / 2)
            prune_links(s, 0, false);
        if (s->lane->link_count > room / 2)
            deliver(s, s->lane->frame + 1);
    }
}

static void search_chunk(struct searcher *s)
{
    const struct beam_chunk *chunk = s->chunk;
    if (chunk->first_frame == 0) {
        *s->lane = (struct beam_lane){0};
        finish_frame(s, BEAM_BINS);
    }
    while (s->lane->frame < chunk->end_frame) {
        make_room(s);
        search_frame(s, chunk->scores + (size_t)(s->lane->frame - chunk->first_frame) *
                                            (size_t)s->options->pdf_count);
        progress_tick();
    }
    bool is_last = chunk->end_frame == chunk->recording_frames;
    if (is_last || chunk->delivers_until > 0) {
        prune_links(s, 0, is_last);
        deliver(s, is_last ? chunk->end_frame + 1 : chunk->delivers_until);
    }
}

int cpu_beam_search(struct backend *b, const struct beam_op *op, const struct beam_sink *sink,
                    struct error *err)
{
    (void)b;
    (void)err;
    struct searcher s = {op, &op->options, &op->graph, .sink = sink};
    vector_reserve(&s.moves, 0);
    for (s.chunk = op->host_chunks; s.chunk < op->host_chunks + op->chunk_count; s.chunk++) {
        s.m = beam_memory_of(op, s.chunk->lane);
        s.lane = s.m.lane;
        search_chunk(&s);
    }
    free(s.moves.items);
    return 0;
}
