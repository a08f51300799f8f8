/* Graphs and searches against brute force. The enumeration works from the lexicon, the rules for
 * gaps, skips and fillers, and the HMM directly, so it checks L, the composition, the contexts and
 * the trellis too. */
#include "compute/cpu/speech.h"
#include "graph/alignment.h"
#include "graph/decoder.h"
#include "tests/support/languages.h"
#include "tests/support/testing.h"

#include <stdlib.h>

enum { WORDS = 3, TOKENS_MAX = 2, FRAMES_MAX = 12, PDFS_MAX = LANGUAGE_PDFS_MAX };
/* The later seeds mix topologies. Those have far more paths, and so get fewer frames. */
enum { DEFAULT_SEEDS = 120, SEEDS = 300, MIXED_FRAMES_MAX = 8 };

struct problem {
    struct language language;
    struct token tokens[TOKENS_MAX + 1];
    struct transcript transcript;
    struct transcript_span span;
    int frames;
    float scale, scores[FRAMES_MAX][PDFS_MAX];
    /* Found by enumeration. */
    int32_t labels[FRAMES_MAX + 2];
    double weight; /* of those labels */
    int best_pdfs[FRAMES_MAX];
    double best, total, occupancy[FRAMES_MAX][PDFS_MAX];
};

static void make_problem(struct problem *p, uint64_t seed, float scale)
{
    struct rng rng = {seed};
    *p = (struct problem){.scale = scale};
    language_make(&p->language, WORDS, 2, seed);
    if (seed > DEFAULT_SEEDS)
        language_vary_topologies(&p->language, seed);
    p->transcript = (struct transcript){.tokens = p->tokens,
                                        .count = 1 + rng_below(&rng, TOKENS_MAX),
                                        .filler_count = seed % 5 == 0};
    for (int i = 0; i <= TOKENS_MAX; i++)
        p->tokens[i] = (struct token){"w", rng_below(&rng, WORDS), rng_below(&rng, 4) == 0, false};
    p->span = (struct transcript_span){&p->transcript, 0, p->transcript.count, 0.3, 0.2};
    p->frames = 4 + rng_below(&rng, (seed > DEFAULT_SEEDS ? MIXED_FRAMES_MAX : FRAMES_MAX) - 3);
    for (int i = 0; i < FRAMES_MAX * PDFS_MAX; i++)
        p->scores[i / PDFS_MAX][i % PDFS_MAX] = (float)(2 * rng_normal(&rng));
}

static void count_timing(void *problem, const int *pdfs, double probability)
{
    struct problem *p = problem;
    double weight = p->weight * probability;
    for (int t = 0; t < p->frames; t++)
        weight *= exp((double)p->scale * p->scores[t][pdfs[t]]);
    p->total += weight;
    for (int t = 0; t < p->frames; t++)
        p->occupancy[t][pdfs[t]] += weight;
    if (weight > p->best)
        memcpy(p->best_pdfs, pdfs, (size_t)p->frames * sizeof *pdfs);
    p->best = fmax(p->best, weight);
}

/* A point in a gap: before `token`, and after `count` labels that end in word `before` and then
 * symbol `last`. */
struct point {
    int token, count, last;
    const struct pronunciation *before;
    double weight;
};

static void walk_gap(struct problem *p, struct point at);

static void walk_word(struct problem *p, struct point at, int32_t word, int next_token)
{
    const struct lexicon *lexicon = &p->language.lexicon;
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        const struct pronunciation *entry = &lexicon->pronunciations.items[i];
        if (entry->word != word)
            continue;
        for (int32_t k = 0; k < entry->length; k++)
            p->labels[at.count + k] =
                phone_label(lexicon_phones(lexicon, entry)[k], place_in_word(k, entry->length));
        walk_gap(p, (struct point){
                        next_token, at.count + entry->length, -1, entry,
                        at.weight * language_word_probability(&p->language, entry, at.last >= 0)});
    }
}

static void walk_gap(struct problem *p, struct point at)
{
    const struct language *l = &p->language;
    if (language_frames_min(l, p->labels, at.count) > p->frames || at.weight == 0)
        return;
    for (int i = 0; i < l->optionals.count; i++) {
        p->labels[at.count] = language_symbol_label(l, i);
        walk_gap(p, (struct point){at.token, at.count + 1, i, at.before,
                                   at.weight * language_gap_probability(l, at.before, at.last, i)});
    }
    at.weight *= language_gap_probability(l, at.before, at.last, -1);
    if (p->transcript.filler_count > 0) {
        struct point filler = at;
        filler.weight *= p->span.filler;
        walk_word(p, filler, p->tokens[p->transcript.count].word, at.token);
        at.weight *= 1 - p->span.filler;
    }
    for (int token = at.token; token < p->transcript.count; token++) {
        double skip = p->tokens[token].skippable ? p->span.skip : 0;
        struct point said = at;
        said.weight *= 1 - skip;
        walk_word(p, said, p->tokens[token].word, token + 1);
        at.weight *= skip;
    }
    p->weight = at.weight;
    language_timings(l, p->labels, at.count, p->frames, count_timing, p);
}

static void enumerate(struct problem *p)
{
    walk_gap(p, (struct point){0, 0, -1, NULL, 1});
}

static struct phone_graph build_graph(const struct problem *p)
{
    struct arc_list arcs = l_arcs(&p->language.lexicon, &p->language.optionals, 0, &test_arena);
    struct indexed_arcs l = arcs_index(&arcs, &test_arena);
    return phone_graph_build(&l, &p->span, &test_arena);
}

static void check_posteriors(const struct problem *p, const struct search *search)
{
    struct posteriors posteriors = {0};
    double found[FRAMES_MAX][PDFS_MAX] = {0};
    assert_near(search_posteriors(search, &posteriors), log(p->total), 1e-4);
    for (size_t i = 0; i < posteriors.occupancies.count; i++) {
        const struct occupancy *o = &posteriors.occupancies.items[i];
        found[o->frame][search->trellis->pdfs[search->trellis->cells[o->cell].column]] +=
            o->probability;
    }
    for (int i = 0; i < FRAMES_MAX * PDFS_MAX; i++)
        assert_near(found[i / PDFS_MAX][i % PDFS_MAX],
                    p->occupancy[i / PDFS_MAX][i % PDFS_MAX] / p->total, 1e-2);
    posteriors_free(&posteriors);
}

static void searches_match_brute_force(void **state)
{
    static const float posteriors[FRAMES_MAX * LANGUAGE_PHONES];
    int solvable = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct problem p;
        make_problem(&p, seed, 0.5F);
        enumerate(&p);
        struct phone_graph graph = build_graph(&p);
        struct trellis trellis = trellis_expand(&graph, &p.language.hmm, &test_arena);
        float scores[FRAMES_MAX * PDFS_MAX];
        for (int i = 0; i < p.frames * trellis.column_count; i++)
            scores[i] = p.scores[i / trellis.column_count][trellis.pdfs[i % trellis.column_count]];
        struct search search = {&trellis, scores, p.frames, p.scale, SEARCH_CELLS_MAX, INFINITY};
        int32_t path[FRAMES_MAX];
        struct path_frame found[FRAMES_MAX];
        assert_ok(CPU_SPEECH_OPS.viterbi(
            NULL, &(struct search_op){1, 0, &search, NULL, posteriors, LANGUAGE_PHONES}, found,
            &test_error));
        if ((found[0].cell >= 0) != (p.total > 0))
            fail_test("seed %d: wrong about whether there is a path", (int)seed);
        if (p.total > 0) {
            solvable++;
            assert_near(search_viterbi(&search, path), log(p.best), 1e-4);
            struct alignment alignment =
                alignment_of_path(&graph, &trellis, found, p.frames, &test_arena);
            assert_memory_equal(alignment.pdfs, p.best_pdfs, (size_t)p.frames * sizeof(int));
            assert_near(alignment.segments[alignment.segment_count - 1].end_frame, p.frames, 0);
            check_posteriors(&p, &search);
        }
        language_free(&p.language);
    }
    assert_in_range(solvable, SEEDS / 2, SEEDS - 1);
}

static void copy_scores(void *problem, const struct score_chunk *chunks, size_t count)
{
    const struct problem *p = problem;
    size_t pdfs = (size_t)p->language.hmm.pdf_count;
    assert_int_equal(count, 1);
    for (size_t t = 0; t < (size_t)chunks->frames; t++)
        memcpy(chunks->scores + t * pdfs, p->scores[t], pdfs * sizeof(float));
}

static int take_best_path(void *path, size_t recording, const struct raw_lattice *piece)
{
    raw_lattice_best_path(piece, path);
    return 0;
}

/* Decodes and frees a network. The score of an interruption rules it out. */
static void check_decoding(struct problem *p, struct decoding_graph *hclg, bool heads_for_end)
{
    struct decoder_options options = {
        {1, 0, 1000, 10000, 0, p->language.hmm.pdf_count, -1e6F}, FRAMES_MAX, heads_for_end};
    struct decoder *decoder = decoder_new(hclg, &options, NULL, &test_error);
    struct path path = {0};
    struct workspace space;
    assert_ok(workspace_open(&space, NULL, 0, 0, &test_error));
    assert_ok(decoder_run(decoder, &p->frames, 1, &(struct score_source){&space, copy_scores, p},
                          &(struct lattice_sink){take_best_path, &path}, &test_error));
    workspace_close(&space);
    if (p->total > 0)
        assert_near(path.cost, -log(p->best), 1e-3);
    require((path.reached_final && path.cost < 1e5) == (p->total > 0));
    free(path.arcs.items);
    decoder_free(decoder);
    decoding_graph_free(hclg);
}

/* The same weights hold in decoding: a grammar of one sentence gives the cost of aligning it. */
static void the_decoder_matches_brute_force(void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct problem p;
        make_problem(&p, seed, 1);
        p.span.skip = p.transcript.filler_count = 0;
        enumerate(&p);
        struct decoding_graph hclg = {0};
        struct phone_graph graph = build_graph(&p);
        decoding_graph_from_phones(&hclg, &graph, &p.language.hmm, 0);
        check_decoding(&p, &hclg, true);

        struct arc arcs[TOKENS_MAX];
        float final_costs[TOKENS_MAX + 1] = {0};
        for (int i = 0; i < p.transcript.count; i++) {
            arcs[i] = (struct arc){i, i + 1, p.tokens[i].word + 1, p.tokens[i].word + 1, 0};
            final_costs[i] = INFINITY;
        }
        struct arc_list g = {p.transcript.count + 1, (size_t)p.transcript.count, arcs, final_costs};
        decoding_graph_compile(&hclg, &p.language.lexicon, &p.language.optionals, &g,
                               &p.language.hmm);
        check_decoding(&p, &hclg, false);
        language_free(&p.language);
    }
}

/* Scores that favour one path strongly, over far more cells than the band may hold. */
static void a_narrow_band_follows_a_clear_path(void **state)
{
    enum { TOKENS = 400, STAY = 2 };
    struct problem p;
    make_problem(&p, 2, 1);
    const struct lexicon *lexicon = &p.language.lexicon;
    const struct hmm *hmm = &p.language.hmm;
    p.transcript = (struct transcript){.tokens = arena_new(&test_arena, struct token, TOKENS),
                                       .count = TOKENS};
    p.span.end = TOKENS;
    VECTOR(int32_t) truth = {0};
    struct rng rng = {2};
    for (int i = 0; i < TOKENS; i++) {
        const struct pronunciation *entry =
            &lexicon->pronunciations.items[rng_below(&rng, (int32_t)lexicon->pronunciations.count)];
        p.transcript.tokens[i].word = entry->word;
        for (int at = 0; at < entry->length; at++) {
            int32_t phone = lexicon_phones(lexicon, entry)[at];
            for (int s = STAY * hmm->first_state[phone]; s < STAY * hmm->first_state[phone + 1];
                 s++)
                vector_push(&truth, hmm->states[s / STAY].root);
        }
    }
    struct phone_graph graph = build_graph(&p);
    struct trellis trellis = trellis_expand(&graph, hmm, &test_arena);
    size_t columns = (size_t)trellis.column_count;
    float *scores = arena_new(&test_arena, float, (truth.count * columns));
    for (size_t i = 0; i < truth.count * columns; i++)
        scores[i] = trellis.pdfs[i % columns] == truth.items[i / columns] ? 0 : -30;
    struct search whole = {&trellis, scores, (int32_t)truth.count, 1, SEARCH_CELLS_MAX, INFINITY};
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
        assert_int_equal(trellis.pdfs[trellis.cells[path[t]].column], truth.items[t]);

    /* A stretch that favours the first cell lures a search with a beam away, until it widens. */
    for (size_t t = 0; t < 40; t++)
        scores[t * columns + (size_t)trellis.cells[path[0]].column] = 50;
    narrow = whole;
    narrow.beam = SEARCH_BEAM;
    assert_near(search_viterbi(&narrow, path), search_viterbi(&whole, path), 1e-6);
    posteriors_free(&posteriors);
    free(truth.items);
    language_free(&p.language);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(searches_match_brute_force),
                                       cmocka_unit_test(the_decoder_matches_brute_force),
                                       cmocka_unit_test(a_narrow_band_follows_a_clear_path)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
