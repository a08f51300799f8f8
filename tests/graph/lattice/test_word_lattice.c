/* Determinization, N best, confidences and rescoring, against lists of all paths. */
#include "base/random.h"
#include "graph/lattice/confidences.h"
#include "graph/lattice/determinize.h"
#include "graph/lattice/hypothesis.h"
#include "graph/lattice/rescore.h"
#include "graph/lm/arpa.h"
#include "tests/support/testing.h"

#include <ctype.h>

enum { WORDS = 3, NODES = 9, SEEDS = 200, TEXT_MAX = 96, AMPLE_STEPS = 1 << 30 };
#define SCALE 0.5F
#define WIDE_BEAM 1000.0F

/* A word is a letter from 'a'. A phone is its unit's letter and the digit of its frames. */
struct listed_path {
    char words[TEXT_MAX], phones[TEXT_MAX];
    double graph, acoustic;
};

typedef VECTOR(struct listed_path) path_list;

static double cost_of(const struct listed_path *path)
{
    return path->graph + SCALE * path->acoustic;
}

static void add_letter(char *text, char first, int32_t number)
{
    text[strlen(text)] = (char)(first + number);
}

static void add_phone(struct listed_path *path, int32_t unit, int32_t frames)
{
    add_letter(path->phones, 'A', unit);
    add_letter(path->phones, '0', frames);
}

static struct listed_path *find(const path_list *list, const char *words)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].words, words) == 0)
            return &list->items[i];
    }
    return NULL;
}

/* Keeps the best path of each sequence of words. */
static void list_raw(const struct raw_lattice *raw, int32_t node, struct listed_path path,
                     path_list *list)
{
    for (int32_t i = raw->first_arc[node]; i < raw->first_arc[node + 1]; i++) {
        const struct raw_arc *arc = &raw->arcs[i];
        struct listed_path longer = path;
        if (arc->output)
            add_letter(longer.words, 'a', arc->output - 1);
        if (arc->unit != NO_UNIT)
            add_phone(&longer, arc->unit, raw->node_frames[arc->to] - raw->node_frames[node]);
        longer.graph += arc->graph_cost + (arc->output ? raw->output_cost : 0);
        longer.acoustic += arc->acoustic_cost;
        list_raw(raw, arc->to, longer, list);
    }
    path.graph += raw->final_costs[node];
    struct listed_path *known = find(list, path.words);
    if (known && cost_of(&path) < cost_of(known))
        *known = path;
    else if (!known && isfinite(path.graph))
        vector_push(list, path);
}

static void extend(struct listed_path *path, const struct word_lattice *l, size_t index)
{
    const struct word_arc *arc = &l->arcs.items[index];
    if (arc->word)
        add_letter(path->words, 'a', arc->word - 1);
    for (int32_t p = arc->first_phone; p < arc->first_phone + arc->phone_count; p++)
        add_phone(path, l->phones.items[p].unit, l->phones.items[p].frames);
    path->graph += arc->graph_cost;
    path->acoustic += arc->acoustic_cost;
}

static void list_words(const struct word_lattice *l, int32_t state, struct listed_path path,
                       path_list *list)
{
    size_t before = list->count;
    if (state == l->end)
        vector_push(list, path);
    for (size_t i = 0; i < l->arcs.count; i++) {
        const struct word_arc *arc = &l->arcs.items[i];
        if (arc->from != state)
            continue;
        require(arc->to > state && (i == 0 || arc[-1].from <= state));
        struct listed_path longer = path;
        extend(&longer, l, i);
        list_words(l, arc->to, longer, list);
    }
    require(list->count > before);
}

static int compare_paths(const void *left, const void *right)
{
    return compare_doubles(&(double){cost_of(left)}, &(double){cost_of(right)});
}

/* Best first. */
static path_list paths_of(const struct word_lattice *l)
{
    path_list list = {0};
    list_words(l, 0, (struct listed_path){0}, &list);
    vector_sort(&list, compare_paths);
    return list;
}

static struct raw_lattice raw_new(int32_t nodes, int32_t arcs_max)
{
    struct raw_lattice raw = {nodes,
                              .node_frames = arena_new(&test_arena, int32_t, nodes),
                              .final_costs = arena_new(&test_arena, float, nodes),
                              .first_arc = arena_new(&test_arena, int32_t, nodes + 1),
                              .arcs = arena_new(&test_arena, struct raw_arc, arcs_max),
                              .scale = SCALE,
                              .is_last = true,
                              .reached_final = true};
    for (int32_t n = 0; n + 1 < nodes; n++)
        raw.final_costs[n] = INFINITY;
    return raw;
}

static struct raw_lattice random_raw(struct rng *rng, int32_t nodes)
{
    struct raw_lattice raw = raw_new(nodes, 3 * nodes);
    raw.output_cost = 0.25F;
    for (int32_t n = 1; n < nodes; n++)
        raw.node_frames[n] = raw.node_frames[n - 1] + rng_below(rng, 3);
    for (int32_t n = 0; n < nodes; n++) {
        for (int32_t i = 0, count = n + 1 < nodes ? 1 + rng_below(rng, 3) : 0; i < count; i++) {
            int32_t to = n + 1 + (i ? rng_below(rng, MIN(3, nodes - n - 1)) : 0);
            bool is_phone = raw.node_frames[to] > raw.node_frames[n];
            struct raw_arc arc = {n, to, .unit = is_phone ? rng_below(rng, 2) : NO_UNIT};
            arc.output = rng_below(rng, 2) ? 1 + rng_below(rng, WORDS) : 0;
            arc.graph_cost = (float)(3 * rng_uniform(rng) - 1);
            arc.acoustic_cost = is_phone ? (float)(4 * rng_normal(rng)) : 0;
            raw.arcs[raw.arc_count++] = arc;
        }
        raw.first_arc[n + 1] = raw.arc_count;
        if (raw.node_frames[n] == raw.node_frames[nodes - 1])
            raw.final_costs[n] = (float)rng_uniform(rng);
    }
    return raw;
}

static struct word_lattice random_lattice(struct rng *rng, int32_t nodes)
{
    struct raw_lattice raw = random_raw(rng, nodes);
    return word_lattice_determinize(&raw, WIDE_BEAM, AMPLE_STEPS);
}

/* Every way to go on from one of `before` through a further piece, best first. */
static void extend_paths(path_list *before, const struct word_lattice *piece)
{
    path_list longer = {0};
    for (size_t i = 0; i < before->count; i++)
        list_words(piece, 0, before->items[i], &longer);
    vector_sort(&longer, compare_paths);
    free(before->items);
    *before = longer;
}

static void each_sequence_in_the_beam_keeps_its_best_path(void **state)
{
    int pruned = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct raw_lattice raw = random_raw(&(struct rng){seed}, NODES);
        float beam = seed % 2 ? WIDE_BEAM : (float)(seed % 5);
        SCOPED_FREE path_list all = {0};
        list_raw(&raw, 0, (struct listed_path){0}, &all);
        vector_sort(&all, compare_paths);
        SCOPED(word_lattice_free)
        struct word_lattice l = word_lattice_determinize(&raw, beam, AMPLE_STEPS);
        assert_false(l.has_narrowed);
        SCOPED_FREE path_list kept = paths_of(&l);
        for (size_t i = 0; i < kept.count; i++)
            require(find(&kept, kept.items[i].words) == &kept.items[i] &&
                    find(&all, kept.items[i].words));
        for (size_t i = 0; i < all.count && cost_of(&all.items[i]) <= cost_of(all.items) + beam;
             i++) {
            const struct listed_path *path = find(&kept, all.items[i].words);
            require(path);
            assert_string_equal(path->phones, all.items[i].phones);
            assert_near(path->graph, all.items[i].graph, 0.005);
            assert_near(path->acoustic, all.items[i].acoustic, 0.01);
        }
        pruned += kept.count < all.count;
        SCOPED_FREE int32_t *frames = word_lattice_frames(&l);
        assert_int_equal(frames[l.end], raw.node_frames[NODES - 1]);
    }
    require(pruned > SEEDS / 4);
}

/* Two chains read either word at every step, so each sequence leaves another difference of costs
 * between them. `spread` is how much the costs vary. */
static struct raw_lattice two_chains(int32_t length, double spread)
{
    struct rng rng = {1};
    struct raw_lattice raw = raw_new(2 * length + 1, 4 * length);
    raw.final_costs[raw.node_count - 2] = 0;
    for (int32_t n = 0; n < raw.node_count; n++) {
        raw.node_frames[n] = (n + 1) / 2;
        for (int32_t i = 0; i < (n == 0 ? 4 : 2) && raw.node_frames[n] < length; i++) {
            int32_t word = 1 + i % 2;
            raw.arcs[raw.arc_count++] =
                (struct raw_arc){n, n == 0 ? 1 + i / 2 : n + 2, .unit = 2 * word + n % 2,
                                 .output = word, .graph_cost = (float)(spread * rng_uniform(&rng))};
        }
        raw.first_arc[n + 1] = raw.arc_count;
    }
    return raw;
}

static void an_exponential_lattice_narrows_and_keeps_the_best_path(void **state)
{
    enum { LENGTH = 200 };
    for (int trial = 0; trial < 6; trial++) {
        struct raw_lattice raw = two_chains(LENGTH, trial % 2 ? 0.1 : 0);
        int64_t steps = (int64_t[]){0, 3000, 300000}[trial / 2];
        SCOPED(word_lattice_free)
        struct word_lattice l = word_lattice_determinize(&raw, WIDE_BEAM, steps);
        assert_true(l.has_narrowed);
        assert_in_range(l.arcs.count, LENGTH + 1, LENGTH + 1 + (size_t)steps / 4);
        SCOPED_FREE struct path best = {0};
        raw_lattice_best_path(&raw, &best);
        SCOPED_FREE double *backward = word_lattice_backward(&l, SCALE);
        assert_near(backward[0], best.cost, 1e-3);
        for (int32_t s = 0; s <= l.end; s++)
            require(isfinite(backward[s]));
    }
}

static void check_hypothesis(const struct hypothesis *h, const path_list *all, double cost)
{
    SCOPED_FREE int32_t *words = hypothesis_words(h);
    char text[TEXT_MAX] = "";
    for (int32_t i = 0; i < h->word_count; i++)
        text[i] = (char)('a' + words[i] - 1);
    require(find(all, text));
    assert_near(cost_of(find(all, text)), cost, 1e-5);
    assert_near(h->graph_cost + SCALE * h->acoustic_cost, cost, 1e-5);
}

static void n_best_are_the_first_distinct_paths_through_all_pieces(void **state)
{
    enum { N = 12 };
    struct decoding_graph graph = {.units = {arena_new(&test_arena, struct unit, 2), 2, 0}};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct rng rng = {seed};
        struct n_best list = {.count_max = N, .scale = SCALE};
        SCOPED_FREE path_list all = {0};
        vector_push(&all, (struct listed_path){0});
        for (int32_t pieces = 1 + (int32_t)(seed % 3), i = 0; i < pieces; i++) {
            SCOPED(word_lattice_free)
            struct word_lattice l = random_lattice(&rng, (NODES - 1) / pieces + 1);
            n_best_extend(&list, &l, &graph, &test_arena);
            extend_paths(&all, &l);
        }
        int32_t rank = 0;
        double sum = 0;
        for (const struct listed_path *p = all.items; p < all.items + all.count; p++) {
            sum += exp(-cost_of(p));
            if (rank == N || find(&all, p->words) != p)
                continue;
            require(rank < list.count);
            check_hypothesis(list.hypotheses[rank++], &all, cost_of(p));
        }
        assert_int_equal(list.count, rank);
        assert_near(list.total_cost, -log(sum), 1e-6);
    }
}

/* Each place has its own best word, in two arcs, and another word, no word, or two others. */
static void confidences_are_the_posteriors_of_words_in_their_places(void **state)
{
    enum { PLACES = 300 };
    struct rng rng = {3};
    SCOPED(word_lattice_free) struct word_lattice l = {.end = 2 * PLACES};
    vector_push(&l.phones, (struct lattice_phone){0, 9});
    double expected[PLACES];
    for (int32_t place = 0; place < PLACES; place++) {
        int32_t from = 2 * place;
        int32_t word = 10 * (place % 7) + 1;
        const int32_t words[] = {word, word, word + 1, 0, word + 2};
        double masses[COUNT_OF(words)];
        double sum = 0;
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            sum += masses[i] = i == 0 ? 1 : 0.01 + 0.1 * rng_uniform(&rng);
            vector_push(&l.arcs, (struct word_arc){from, from + (i < 4 ? 2 : 1), words[i], 0, 1, 7,
                                                   (float)-log(masses[i]) / SCALE});
        }
        vector_push(&l.arcs, (struct word_arc){from + 1, from + 2, .word = word + 3});
        expected[place] = (masses[0] + masses[1]) / sum;
    }
    SCOPED_FREE lattice_path best = word_lattice_best_path(&l, SCALE);
    SCOPED_FREE float *confidences = word_lattice_confidences(&l, SCALE, &best);
    for (int32_t place = 0; place < PLACES; place++)
        assert_near(confidences[place], expected[place], 1e-3);
}

/* '<' and '>' stand for <s> and </s>. Back-off weights are random, and so often beat an n-gram. */
struct toy_lm {
    int order;
    bool backs_off_freely;
    struct symbols ngrams;
    double costs[1000], backoffs[1000];
    struct buffer sections[5];
};

static void add_ngrams(struct toy_lm *lm, const char *history, const char *letters, struct rng *rng)
{
    int order = (int)strlen(history) + 1;
    for (const char *letter = letters + (order > 1); *letter && order <= lm->order; letter++) {
        if (order > 1 && rng_below(rng, 3) == 0)
            continue;
        const char *ngram = arena_printf(&test_arena, "%s%c", history, *letter);
        int32_t number = symbols_add(&lm->ngrams, ngram);
        lm->costs[number] = 4 * rng_uniform(rng);
        bool has_weight = order < lm->order && *letter != '>' && !lm->backs_off_freely;
        lm->backoffs[number] = has_weight ? 2 * rng_uniform(rng) - 0.5 : 0;
        struct buffer *out = &lm->sections[order - 1];
        buffer_printf(out, "%.8f", -lm->costs[number] / M_LN10);
        for (const char *at = ngram; *at; at++)
            buffer_printf(out, " %s", *at == '<' ? "<s>" : *at == '>' ? "</s>" : (char[]){*at, 0});
        buffer_printf(out, " %.8f\n", -lm->backoffs[number] / M_LN10);
        if (*letter != '>')
            add_ngrams(lm, ngram, letters, rng);
    }
}

static const char *make_lm(struct toy_lm *lm, const char *name, const char *letters,
                           struct rng *rng)
{
    add_ngrams(lm, "", letters, rng);
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "\\data\\\n");
    for (int order = 1; order <= lm->order; order++) {
        buffer_printf(&text, "\\%d-grams:\n%s", order, buffer_text(&lm->sections[order - 1]));
        buffer_free(&lm->sections[order - 1]);
    }
    buffer_add_text(&text, "\\end\\\n");
    return write_text(scratch("%s", name), text.data);
}

static double listed(const struct toy_lm *lm, const double *values, const char *from,
                     const char *end, double otherwise)
{
    char ngram[TEXT_MAX] = {0};
    memcpy(ngram, from, (size_t)(end - from));
    int32_t number = symbols_find(&lm->ngrams, ngram);
    return number < 0 ? otherwise : values[number];
}

/* Of the word at `word`, as the ARPA format defines it. */
static double exact_cost(const struct toy_lm *lm, const char *from, const char *word)
{
    double cost = listed(lm, lm->costs, from, word + 1, INFINITY);
    return isfinite(cost) || from == word
               ? cost
               : listed(lm, lm->backoffs, from, word, 0) + exact_cost(lm, from + 1, word);
}

/* Of the rest of the sentence, if any history may be shortened. */
static double cheapest_cost(const struct toy_lm *lm, const char *from, const char *word)
{
    double cost = listed(lm, lm->costs, from, word + 1, INFINITY);
    cost += isfinite(cost) && word[1] ? cheapest_cost(lm, from, word + 1) : 0;
    return from == word ? cost
                        : fmin(cost, listed(lm, lm->backoffs, from, word, 0) +
                                         cheapest_cost(lm, from + 1, word));
}

static int32_t label_letter(void *context, const char *word)
{
    return symbols_add(context, word) + 1;
}

static struct rescorer make_rescorer(const char *first_path, const char *second_path,
                                     struct buffer *stored)
{
    SCOPED(symbols_free) struct symbols words = {0};
    SCOPED(ngrams_free) struct ngrams model = {0};
    assert_ok(arpa_read(first_path, &(struct arpa_words){.label = label_letter, .context = &words},
                        &model, &test_error));
    struct arc_list g = ngrams_arcs(&model, WORDS + 1, &test_arena);
    assert_ok(rescorer_write(&g, &words, second_path, stored, &test_error));
    struct reader in = reader_of(stored);
    struct rescorer rescorer = rescorer_read(&in);
    require(!in.failed && in.position == in.size);
    return rescorer;
}

/* A word that the second model lacks keeps the first's cost, which must then be a unigram's. */
static double change_of(const struct toy_lm *first, const struct toy_lm *second, const char *words)
{
    char sentence[TEXT_MAX + 2];
    char upper[TEXT_MAX + 2] = "<";
    snprintf(sentence, sizeof sentence, "<%s>", words);
    double change = -cheapest_cost(first, sentence, sentence + 1);
    for (int i = 1; sentence[i]; i++) {
        upper[i] = (char)toupper(sentence[i]);
        double cost = exact_cost(second, upper, upper + i);
        change += isfinite(cost) ? cost : exact_cost(first, sentence, sentence + i);
    }
    return change;
}

/* The second model is in upper case, has a word Z that the first lacks, and may lack C. */
static void rescoring_replaces_one_models_scores_by_the_others(void **state)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct rng rng = {seed};
        struct toy_lm first = {.order = 1 + (int)(seed % 3)};
        bool lacks = first.order == 1 && seed % 2;
        struct toy_lm second = {.order = 1 + (int)(seed % 5), .backs_off_freely = lacks};
        SCOPED(buffer_free) struct buffer stored = {0};
        const char *first_path = make_lm(&first, "first", "<abc>", &rng);
        struct rescorer rescorer = make_rescorer(
            first_path, make_lm(&second, "second", lacks ? "<ZBA>" : "<CZBA>", &rng), &stored);
        assert_int_equal(rescorer.lacking_count, lacks);
        assert_string_equal(rescorer.first_lacking, lacks ? "c" : "");
        /* Every second lattice follows a piece that has one path. */
        struct word_arc word_arcs[] = {{0, 1, .word = 2}, {1, 2, .word = 1}, {.from = 2, .to = 3}};
        SCOPED(word_lattice_free)
        struct word_lattice earlier = {3,
                                       .arcs = {mem_copy(word_arcs, 3, sizeof *word_arcs), 3, 3}};
        vector_reserve(&earlier.phones, 1);
        struct path before = {.arcs = {(struct path_arc[]){{.output = 2}, {.output = 1}}, 0, 0}};
        SCOPED_FREE path_list found = {0};
        SCOPED_FREE path_list expected = {0};
        vector_push(&found, (struct listed_path){0});
        vector_push(&expected, (struct listed_path){0});
        if (seed % 2) {
            extend_paths(&expected, &earlier);
            word_lattice_rescore(&earlier, &before, &rescorer, SCALE, WIDE_BEAM);
            extend_paths(&found, &earlier);
            before.arcs.count = 2;
        }
        SCOPED(word_lattice_free) struct word_lattice l = random_lattice(&rng, NODES - 2);
        extend_paths(&expected, &l);
        for (size_t i = 0; i < expected.count; i++)
            expected.items[i].graph += change_of(&first, &second, expected.items[i].words);
        vector_sort(&expected, compare_paths);
        float beam = seed % 4 < 2 ? 6 : WIDE_BEAM;
        word_lattice_rescore(&l, &before, &rescorer, SCALE, beam);
        extend_paths(&found, &l);
        /* Histories are pruned before their later words are known. */
        double limit = cost_of(expected.items) + beam / 4;
        size_t count = MIN(expected.count, 10);
        for (size_t i = 0; i < count && cost_of(&expected.items[i]) < limit; i++) {
            require(i < found.count);
            assert_near(cost_of(&found.items[i]), cost_of(&expected.items[i]), 0.005);
        }
        symbols_free(&first.ngrams);
        symbols_free(&second.ngrams);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sequence_in_the_beam_keeps_its_best_path),
        cmocka_unit_test(an_exponential_lattice_narrows_and_keeps_the_best_path),
        cmocka_unit_test(n_best_are_the_first_distinct_paths_through_all_pieces),
        cmocka_unit_test(confidences_are_the_posteriors_of_words_in_their_places),
        cmocka_unit_test(rescoring_replaces_one_models_scores_by_the_others)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
