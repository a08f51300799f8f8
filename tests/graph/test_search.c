/* Graphs and searches against brute force. The enumeration works from the lexicon, the rule for
 * gaps and the HMM directly, so it checks L, the composition and the trellis too. */
#include "base/random.h"
#include "graph/alignment.h"
#include "tests/support/testing.h"

enum { PHONES = 6, WORDS = 3, TOKENS_MAX = 2, FRAMES_MAX = 13, PDFS_MAX = 32, SEEDS = 60 };

struct problem {
    struct lexicon lexicon;
    struct optional_symbol symbols[2];
    struct hmm hmm;
    struct token tokens[TOKENS_MAX];
    int token_count, frames;
    float scores[FRAMES_MAX][PDFS_MAX];
    /* Found by enumeration. */
    int pdfs[FRAMES_MAX], best_pdfs[FRAMES_MAX];
    double best, total, occupancy[FRAMES_MAX][PDFS_MAX];
};

static void make_problem(struct problem *p, uint64_t seed)
{
    struct rng rng = {seed};
    memset(p, 0, sizeof *p);
    for (int i = 0; i < PHONES; i++)
        symbols_add(&p->lexicon.phones, arena_printf(&test_arena, "p%d", i));
    for (int word = 0; word < WORDS; word++) {
        int32_t phones[2] = {PHONE_UNKNOWN + rng_below(&rng, 2), rng_below(&rng, PHONES)};
        for (int variant = rng_below(&rng, 2); variant >= 0; variant--, phones[0]++)
            lexicon_add(&p->lexicon, word, phones, 1 + rng_below(&rng, 2),
                        (float)(0.2 + 0.8 * rng_uniform(&rng)), 0);
    }
    p->symbols[0] = (struct optional_symbol){PHONE_SILENCE, seed % 7 ? 0.5 * rng_uniform(&rng) : 0};
    p->symbols[1] = (struct optional_symbol){PHONE_NOISE, seed % 3 ? 0.4 * rng_uniform(&rng) : 0};
    hmm_init(&p->hmm, &p->lexicon.phones, 0.05);
    for (int i = 0; i < p->hmm.state_count; i++)
        p->hmm.states[i].loop =
            p->hmm.states[i].loop > 0 ? (float)(0.1 + 0.8 * rng_uniform(&rng)) : 0;
    p->token_count = 1 + rng_below(&rng, TOKENS_MAX);
    for (int i = 0; i < p->token_count; i++)
        p->tokens[i] = (struct token){"w", rng_below(&rng, WORDS)};
    p->frames = 4 + rng_below(&rng, FRAMES_MAX - 3);
    for (int i = 0; i < FRAMES_MAX * PDFS_MAX; i++)
        p->scores[i / PDFS_MAX][i % PDFS_MAX] = (float)(2 * rng_normal(&rng));
}

/* What follows the phones being walked: a gap before `token`, just after symbol `last` (or -1). */
struct sequel {
    const int32_t *phones;
    int phones_left, token, last;
};

static void walk_gap(struct problem *p, int token, int last, int frame, double weight);

static void walk_state(struct problem *p, int state, struct sequel s, int frame, double weight)
{
    if (frame == p->frames || weight == 0)
        return;
    const struct hmm_state *own = &p->hmm.states[state];
    p->pdfs[frame] = own->pdf;
    weight *= exp(0.5 * p->scores[frame][own->pdf]);
    walk_state(p, state, s, frame + 1, weight * own->loop);
    weight *= 1 - own->loop;
    if (state + 1 < p->hmm.first_state[s.phones[0] + 1])
        walk_state(p, state + 1, s, frame + 1, weight);
    else if (s.phones_left > 1)
        walk_state(p, p->hmm.first_state[s.phones[1]],
                   (struct sequel){s.phones + 1, s.phones_left - 1, s.token, s.last}, frame + 1,
                   weight);
    else
        walk_gap(p, s.token, s.last, frame + 1, weight);
}

static void walk_gap(struct problem *p, int token, int last, int frame, double weight)
{
    double left = 1;
    for (int i = 0; i < 2; i++) {
        const struct optional_symbol *symbol = &p->symbols[i];
        left -= i == last ? 0 : symbol->probability;
        if (i != last)
            walk_state(p, p->hmm.first_state[symbol->phone],
                       (struct sequel){&symbol->phone, 1, token, i}, frame,
                       weight * symbol->probability);
    }
    weight *= left;
    for (size_t i = 0; token < p->token_count && i < p->lexicon.pronunciations.count; i++) {
        const struct pronunciation *entry = &p->lexicon.pronunciations.items[i];
        const int32_t *phones = p->lexicon.spelled.items + entry->first;
        if (entry->word == p->tokens[token].word)
            walk_state(p, p->hmm.first_state[phones[0]],
                       (struct sequel){phones, entry->length, token + 1, -1}, frame,
                       weight * entry->probability);
    }
    if (token < p->token_count || frame < p->frames)
        return;
    p->total += weight;
    for (int t = 0; t < p->frames; t++)
        p->occupancy[t][p->pdfs[t]] += weight;
    if (weight > p->best)
        memcpy(p->best_pdfs, p->pdfs, sizeof p->pdfs);
    p->best = fmax(p->best, weight);
}

static struct phone_graph build_graph(const struct problem *p, const struct transcript *transcript)
{
    struct arc_list arcs = l_arcs(&p->lexicon, p->symbols, COUNT_OF(p->symbols), &test_arena);
    struct transducer *l = transducer_from_arcs(&arcs, &test_error);
    struct phone_graph graph;
    require(l);
    assert_ok(phone_graph_build(l, transcript, &test_arena, &graph, &test_error));
    transducer_free(l);
    return graph;
}

static void check_posteriors(const struct problem *p, const struct search *search)
{
    struct posteriors posteriors = {0};
    double found[FRAMES_MAX][PDFS_MAX] = {0};
    assert_near(search_posteriors(search, &posteriors), log(p->total), 1e-4);
    for (size_t i = 0; i < posteriors.occupancies.count; i++) {
        const struct occupancy *o = &posteriors.occupancies.items[i];
        found[o->frame][p->hmm.states[search->trellis->cells[o->cell].state].pdf] += o->probability;
    }
    for (int i = 0; i < FRAMES_MAX * PDFS_MAX; i++)
        assert_near(found[i / PDFS_MAX][i % PDFS_MAX],
                    p->occupancy[i / PDFS_MAX][i % PDFS_MAX] / p->total, 5e-3);
    posteriors_free(&posteriors);
}

static void free_problem(struct problem *p)
{
    lexicon_free(&p->lexicon);
    hmm_free(&p->hmm);
}

static void searches_match_brute_force(void **state)
{
    int solvable = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct problem p;
        make_problem(&p, seed);
        walk_gap(&p, 0, -1, 0, 1);
        struct phone_graph graph = build_graph(&p, &(struct transcript){p.tokens, p.token_count});
        struct trellis trellis = trellis_expand(&graph, &p.hmm, GAPS_AS_GIVEN, &test_arena);
        float scores[FRAMES_MAX * PDFS_MAX];
        for (int i = 0; i < p.frames * trellis.column_count; i++)
            scores[i] = p.scores[i / trellis.column_count][trellis.pdfs[i % trellis.column_count]];
        struct search search = {&trellis, scores, p.frames, 0.5F, SEARCH_CELLS_MAX};
        struct alignment alignment;
        int32_t path[FRAMES_MAX];
        if (alignment_find(&graph, &p.hmm, &search, 0.1F, &test_arena, &alignment) != (p.total > 0))
            fail_test("seed %d: wrong about whether there is a path", (int)seed);
        if (p.total > 0) {
            solvable++;
            assert_near(search_viterbi(&search, path), log(p.best), 1e-4);
            assert_memory_equal(alignment.pdfs, p.best_pdfs, (size_t)p.frames * sizeof(int));
            assert_near(alignment.segments[alignment.segment_count - 1].end_frame, p.frames, 0);
            check_posteriors(&p, &search);
        }
        free_problem(&p);
    }
    assert_in_range(solvable, SEEDS / 2, SEEDS - 1);
}

/* Scores that favour one path strongly, over far more cells than the band may hold. */
static void a_narrow_band_follows_a_clear_path(void **state)
{
    enum { TOKENS = 400, STAY = 2 };
    struct problem p;
    make_problem(&p, 1);
    struct transcript transcript = {arena_new(&test_arena, struct token, TOKENS), TOKENS};
    VECTOR(int32_t) truth = {0};
    struct rng rng = {2};
    for (int i = 0; i < TOKENS; i++) {
        const struct pronunciation *entry =
            &p.lexicon.pronunciations
                 .items[rng_below(&rng, (int32_t)p.lexicon.pronunciations.count)];
        transcript.tokens[i].word = entry->word;
        for (int at = 0; at < entry->length; at++) {
            int32_t phone = p.lexicon.spelled.items[entry->first + at];
            for (int s = STAY * p.hmm.first_state[phone]; s < STAY * p.hmm.first_state[phone + 1];
                 s++)
                vector_push(&truth, p.hmm.states[s / STAY].pdf);
        }
    }
    struct phone_graph graph = build_graph(&p, &transcript);
    struct trellis trellis = trellis_expand(&graph, &p.hmm, GAPS_AS_GIVEN, &test_arena);
    size_t columns = (size_t)trellis.column_count;
    float *scores = arena_new(&test_arena, float, truth.count *columns);
    for (size_t i = 0; i < truth.count * columns; i++)
        scores[i] = trellis.pdfs[i % columns] == truth.items[i / columns] ? 0 : -30;
    struct search whole = {&trellis, scores, (int32_t)truth.count, 1, SEARCH_CELLS_MAX};
    struct search narrow = whole;
    narrow.cells_max = 1;
    int32_t *path = arena_new(&test_arena, int32_t, truth.count);
    struct posteriors posteriors = {0};
    require(trellis.cell_count > 2000);
    assert_near(search_posteriors(&narrow, &posteriors), search_posteriors(&whole, &posteriors),
                1e-3);
    double exact = search_viterbi(&whole, path);
    assert_near(search_viterbi(&narrow, path), exact, 1e-6);
    for (size_t t = 0; t < truth.count; t++)
        assert_int_equal(p.hmm.states[trellis.cells[path[t]].state].pdf, truth.items[t]);
    posteriors_free(&posteriors);
    free(truth.items);
    free_problem(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(searches_match_brute_force),
                                       cmocka_unit_test(a_narrow_band_follows_a_clear_path)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
