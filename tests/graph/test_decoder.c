/* The beam search and its raw lattices, on each back end, against a plain Viterbi search of the
 * whole graph. test_search.c checks the graphs themselves. */
#include "graph/decoder.h"
#include "tests/support/backends.h"
#include "tests/support/languages.h"

enum { WORDS = 12, RECORDINGS_MAX = 300, WIDE_MOVES = 30000 };

struct result {
    struct path path;
    int32_t pieces, end_frame, arcs, node_frames_max;
    double arc_costs; /* a sum that any difference between lattices would change */
};

struct world {
    struct language language;
    struct decoding_graph graph;
    struct decoder_options options;
    int32_t count, frames[RECORDINGS_MAX];
    float *scores[RECORDINGS_MAX];
    struct workspace space;
    struct decoder_counts counts;
    struct result results[RECORDINGS_MAX];
    void (*check)(struct world *w, size_t recording, const struct raw_lattice *piece);
};

/* A bigram in which state 0 is the unigram, and state w follows word w. */
static struct world *world_new(uint64_t seed)
{
    struct world *w = arena_new(&test_arena, struct world, 1);
    struct rng rng = {seed};
    language_make(&w->language, WORDS, 3, seed);
    if (seed % 4 > 1)
        language_vary_topologies(&w->language, seed);
    struct arc *arcs = arena_new(&test_arena, struct arc, (WORDS + 1) * (WORDS + 1));
    float *final_costs = arena_new(&test_arena, float, WORDS + 1);
    size_t count = 0;
    for (int32_t from = 0; from <= WORDS; from++) {
        for (int32_t word = 1; word <= WORDS; word++) {
            if (from == 0 || rng_below(&rng, 4) == 0)
                arcs[count++] = (struct arc){from, word, word, word, 3 * (float)rng_uniform(&rng)};
        }
        if (from > 0)
            arcs[count++] = (struct arc){from, 0, WORDS + 1, 0, (float)rng_uniform(&rng)};
        final_costs[from] = from % 2 ? INFINITY : (float)rng_uniform(&rng);
    }
    decoding_graph_compile(&w->graph, &w->language.lexicon, &w->language.optionals,
                           &(struct arc_list){WORDS + 1, count, arcs, final_costs},
                           &w->language.hmm);
    w->options = (struct decoder_options){
        {0.5F, 0.25F, 1000, WIDE_MOVES, .pdf_count = w->language.hmm.pdf_count}, 100000, false};
    return w;
}

static void add_recording(struct world *w, int32_t frames, double deviation)
{
    struct rng rng = rng_stream((uint64_t)frames, (uint64_t)w->count);
    size_t count = (size_t)frames * (size_t)w->language.hmm.pdf_count;
    w->scores[w->count] = arena_new(&test_arena, float, count);
    for (size_t i = 0; i < count; i++)
        w->scores[w->count][i] = (float)(deviation * rng_normal(&rng));
    w->frames[w->count++] = frames;
}

static void forget_results(struct world *w)
{
    for (int32_t i = 0; i < w->count; i++)
        free(w->results[i].path.arcs.items);
    memset(w->results, 0, sizeof w->results);
}

static void world_free(struct world *w)
{
    forget_results(w);
    decoding_graph_free(&w->graph);
    language_free(&w->language);
}

static void send_scores(void *context, const struct score_chunk *chunks, size_t count)
{
    struct world *w = context;
    size_t pdfs = (size_t)w->language.hmm.pdf_count;
    for (const struct score_chunk *c = chunks; c < chunks + count; c++)
        w->space.backend->ops->upload(w->space.backend, c->scores,
                                      w->scores[c->recording] + (size_t)c->first_frame * pdfs,
                                      (size_t)c->frames * pdfs * sizeof(float));
}

static int take_piece(void *context, size_t recording, const struct raw_lattice *piece)
{
    struct world *w = context;
    struct result *r = &w->results[recording];
    assert_int_equal(piece->node_frames[0], r->end_frame);
    r->end_frame = piece->node_frames[piece->node_count - 1];
    r->node_frames_max = MAX(r->node_frames_max, r->end_frame - piece->node_frames[0]);
    for (int32_t n = 0; n < piece->node_count; n++) {
        require(piece->first_arc[n + 1] > piece->first_arc[n] || isfinite(piece->final_costs[n]));
        for (int32_t i = piece->first_arc[n]; i < piece->first_arc[n + 1]; i++) {
            require(piece->arcs[i].from == n && piece->arcs[i].to > n);
            r->arc_costs += piece->arcs[i].acoustic_cost + piece->arcs[i].graph_cost;
        }
    }
    r->pieces++;
    r->arcs += piece->arc_count;
    raw_lattice_best_path(piece, &r->path);
    if (w->check)
        w->check(w, recording, piece);
    return 0;
}

static void decode_on(struct world *w, struct backend *scoring, struct backend *searching)
{
    forget_results(w);
    assert_ok(workspace_open(&w->space, scoring, 0, 32 << 20, &test_error));
    struct decoder *decoder = decoder_new(&w->graph, &w->options, searching, &test_error);
    require(decoder);
    assert_ok(decoder_run(decoder, w->frames, (size_t)w->count,
                          &(struct score_source){&w->space, send_scores, w},
                          &(struct lattice_sink){take_piece, w}, &test_error));
    w->counts = decoder_counts(decoder);
    decoder_free(decoder);
    workspace_close(&w->space);
}

static void decode(struct world *w, struct backend *b)
{
    decode_on(w, b, b);
}

/* Takes the costs in a unit's states through one more frame, and returns that of leaving it. */
static double advance_unit(const struct world *w, const struct unit *unit, const float *scores,
                           double entry, double *costs)
{
    enum { STATES_MAX = 32 };
    const struct unit_state *states = w->graph.unit_states.items + unit->first;
    const struct unit_jump *jumps = w->graph.jumps.items + unit->first_jump;
    double scale = w->options.search.scale;
    double next[STATES_MAX + 1];
    for (int32_t i = 0; i < unit->count; i++)
        next[i] = fmin(costs[i] + scale * states[i].self_loop,
                       i ? costs[i - 1] + scale * states[i - 1].forward : entry);
    next[unit->count] = INFINITY;
    for (int32_t j = 0; j < unit->jump_count; j++)
        next[jumps[j].to] = fmin(next[jumps[j].to], costs[jumps[j].from] + scale * jumps[j].cost);
    for (int32_t i = 0; i < unit->count; i++)
        costs[i] = next[i] - scale * scores[states[i].pdf];
    double exit = costs[unit->count - 1] + scale * states[unit->count - 1].forward;
    for (int32_t j = 0; j < unit->jump_count; j++)
        exit = jumps[j].to == unit->count ? fmin(exit, costs[jumps[j].from] + scale * jumps[j].cost)
                                          : exit;
    return exit;
}

static void follow_epsilons(const struct world *w, double *costs)
{
    const struct decoding_graph *g = &w->graph;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t state = 0; state < g->final_costs.count; state++) {
            for (int32_t i = g->first_arc.items[state]; i < g->first_arc.items[state + 1]; i++) {
                const struct decoding_arc *arc = &g->arcs.items[i];
                double cost = costs[state] + beam_arc_cost(&w->options.search, arc);
                changed |= arc->unit == NO_UNIT && cost < costs[arc->to];
                costs[arc->to] = arc->unit == NO_UNIT ? fmin(cost, costs[arc->to]) : costs[arc->to];
            }
        }
    }
}

static double *infinities(size_t count, struct arena *arena)
{
    double *costs = arena_new(arena, double, count);
    for (size_t i = 0; i < count; i++)
        costs[i] = INFINITY;
    return costs;
}

static double exact_cost(const struct world *w, int32_t recording)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct decoding_graph *g = &w->graph;
    size_t states = g->final_costs.count;
    double *inside = infinities(g->arcs.count * 32, &arena);
    double *costs = infinities(states, &arena);
    costs[0] = 0;
    follow_epsilons(w, costs);
    for (int32_t t = 0; t < w->frames[recording]; t++) {
        const float *scores = w->scores[recording] + (size_t)t * (size_t)w->language.hmm.pdf_count;
        double *next = infinities(states, &arena);
        for (size_t state = 0; state < states; state++) {
            for (int32_t i = g->first_arc.items[state]; i < g->first_arc.items[state + 1]; i++) {
                const struct decoding_arc *arc = &g->arcs.items[i];
                if (arc->unit != NO_UNIT)
                    next[arc->to] =
                        fmin(next[arc->to],
                             advance_unit(w, &g->units.items[arc->unit], scores,
                                          costs[state] + beam_arc_cost(&w->options.search, arc),
                                          inside + (size_t)i * 32));
            }
        }
        follow_epsilons(w, costs = next);
    }
    double least = INFINITY;
    for (size_t state = 0; state < states; state++)
        least = fmin(least, costs[state] + g->final_costs.items[state]);
    return least;
}

static void a_wide_search_finds_the_best_path(void **state)
{
    struct backend *b = backend_of(state);
    for (uint64_t seed = 1; seed <= 12; seed++) {
        struct world *w = world_new(seed);
        for (int32_t frames = 0; frames < 60; frames += 1 + frames)
            add_recording(w, frames, 3);
        decode(w, b);
        for (int32_t i = 0; i < w->count; i++) {
            double exact = exact_cost(w, i);
            assert_int_equal(w->results[i].pieces, 1);
            require(w->results[i].path.reached_final == (exact < INFINITY));
            if (exact < INFINITY)
                assert_near(w->results[i].path.cost, exact, 1e-3);
        }
        assert_int_equal(w->counts.narrowed_frames, 0);
        world_free(w);
    }
}

/* No arc is cheaper than the best way through its unit in its frames, and few are dearer. */
static void check_acoustic_costs(struct world *w, size_t recording, const struct raw_lattice *piece)
{
    int32_t exact = 0;
    for (const struct raw_arc *arc = piece->arcs; arc < piece->arcs + piece->arc_count; arc++) {
        SCOPED(arena_free) struct arena arena = {0};
        double *inside = infinities(32, &arena);
        double cost = 0;
        for (int32_t start = piece->node_frames[arc->from], t = start;
             t < piece->node_frames[arc->to]; t++)
            cost =
                advance_unit(w, &w->graph.units.items[arc->unit],
                             w->scores[recording] + (size_t)t * (size_t)w->options.search.pdf_count,
                             t == start ? 0 : INFINITY, inside);
        require(piece->scale * arc->acoustic_cost > cost - 1e-3);
        exact += piece->scale * arc->acoustic_cost < cost + 1e-3;
    }
    require(exact >= 0.9 * piece->arc_count);
}

/* With little room, links are pruned all the time and delivered early. */
static void lattices_do_not_depend_on_the_room(void **state)
{
    struct backend *b = backend_of(state);
    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct world *w = world_new(seed);
        add_recording(w, 700, 3);
        decode(w, b);
        struct result best = w->results[0];
        w->options.search.lattice_beam = 6;
        w->check = check_acoustic_costs;
        decode_on(w, NULL, NULL);
        struct result roomy = w->results[0];
        require(roomy.arcs > 3 * best.arcs);
        w->options.search.moves_max = 10 * (int32_t)w->graph.arcs.count;
        decode(w, b);
        assert_int_equal(w->counts.narrowed_frames, 0);
        assert_near(w->results[0].path.cost, best.path.cost, 1e-2);
        assert_in_range(w->results[0].arcs, roomy.arcs - 3, roomy.arcs + 3);
        world_free(w);
    }
}

static void a_long_recording_comes_in_pieces_with_the_same_best_path(void **state)
{
    struct backend *b = backend_of(state);
    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct world *w = world_new(seed);
        w->options.search =
            (struct beam_options){0.5F, 0, 8, 500, 0, w->options.search.pdf_count, 0};
        add_recording(w, 30000, 4);
        decode(w, b);
        struct result whole = w->results[0];
        w->options.piece_frames = 1000;
        w->options.search.lattice_beam = (float)(seed % 2 * 3);
        decode(w, b);
        assert_int_equal(w->results[0].end_frame, 30000);
        assert_in_range(w->results[0].node_frames_max, 1000, 10000);
        assert_near(w->results[0].path.cost, whole.path.cost, 0.1);
        world_free(w);
    }
}

/* Equal scores make every path as good as the next, which is the worst case for memory. */
static void too_many_moves_narrow_the_beam_and_lose_no_recording(void **state)
{
    struct backend *b = backend_of(state);
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct world *w = world_new(seed);
        w->options.search.moves_max = seed > 4 ? 40 : 8;
        w->options.search.beam = seed % 2 ? 20 : 1000;
        w->options.search.lattice_beam = 20;
        add_recording(w, 500, 3);
        add_recording(w, 500, 0);
        decode(w, b);
        assert_int_equal(w->counts.frames, 1000);
        assert_in_range(w->counts.narrowed_frames, 500, 1002);
        for (int32_t i = 0; i < w->count; i++)
            require(w->results[i].pieces == 1 && isfinite(w->results[i].path.cost));
        assert_in_range(w->results[0].end_frame, 450, 500);
        world_free(w);
    }
}

/* There are more recordings than lanes. Sums of these scores and costs round alike everywhere. */
static void a_narrow_search_of_many_is_that_of_each_alone_on_the_cpu(void **state)
{
    struct backend *b = backend_of(state);
    struct world *w = world_new(3);
    w->options.search.beam = 16;
    w->options.search.moves_max = 100;
    w->options.search.lattice_beam = 4;
    for (int32_t i = 0; i < RECORDINGS_MAX; i++)
        add_recording(w, i % 10 ? 20 + i % 37 : 600 + i, 3);
    decode(w, b);
    require(w->counts.narrowed_frames > 1000);
    struct result *together = arena_copy(&test_arena, w->results, RECORDINGS_MAX, sizeof *together);
    int32_t *frames = arena_copy(&test_arena, w->frames, RECORDINGS_MAX, sizeof *frames);
    for (int32_t i = 0; i < RECORDINGS_MAX; i += 7) {
        memset(w->frames, -1, sizeof w->frames);
        w->frames[i] = frames[i];
        decode_on(w, b, NULL);
        assert_int_equal(w->results[i].arcs, together[i].arcs);
        assert_near(w->results[i].arc_costs, together[i].arc_costs, 1e-3);
        assert_near(w->results[i].path.cost, together[i].path.cost, 1e-3);
    }
    world_free(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(a_wide_search_finds_the_best_path),
        ON_EACH_BACKEND(lattices_do_not_depend_on_the_room),
        ON_EACH_BACKEND(a_long_recording_comes_in_pieces_with_the_same_best_path),
        ON_EACH_BACKEND(too_many_moves_narrow_the_beam_and_lose_no_recording),
        ON_EACH_BACKEND(a_narrow_search_of_many_is_that_of_each_alone_on_the_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
