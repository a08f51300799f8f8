/* G from ARPA files, and L composed with G, against direct calculations. */
#include "graph/fst/determinize.h"
#include "graph/fst/simplify.h"
#include "graph/lm/arpa.h"
#include "tests/support/languages.h"
#include "tests/support/testing.h"

#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { WORDS = 8, SENTENCE_MAX = 4, LABELS_MAX = 64, SEEDS = 200, SENTENCES = 20, EDGE = WORDS };

struct sample {
    int32_t words[SENTENCE_MAX], labels[LABELS_MAX];
    int word_count, label_count;
};

/* The least cost of reading the sample's labels and writing its words. Inputs from `first_mark` on
 * count as epsilon. */
static double cheapest(const struct arc_list *fst, int32_t first_mark, const struct sample *s,
                       int32_t state, int label, int word)
{
    double least =
        label == s->label_count && word == s->word_count ? fst->final_costs[state] : INFINITY;
    for (const struct arc *arc = fst->arcs; arc < fst->arcs + fst->arc_count; arc++) {
        bool reads = arc->input > 0 && arc->input < first_mark;
        if (arc->from != state ||
            (reads && (label == s->label_count || arc->input != s->labels[label])) ||
            (arc->output && (word == s->word_count || arc->output != s->words[word] + 1)))
            continue;
        least = fmin(least, arc->cost + cheapest(fst, first_mark, s, arc->to, label + reads,
                                                 word + (arc->output > 0)));
    }
    return least;
}

struct problem {
    struct language language;
    bool places;
    double bigram_costs[WORDS + 1][WORDS + 1];
};

static int32_t label_at(const struct problem *p, const struct pronunciation *entry, int32_t at)
{
    return phone_label(lexicon_phones(&p->language.lexicon, entry)[at],
                       p->places ? place_in_word(at, entry->length) : PLACE_GAP);
}

/* The likeliest reading of the sample's labels as its words and gaps. */
static double likeliest(const struct problem *p, const struct sample *s, int label, int word,
                        const struct pronunciation *before, int last)
{
    const struct language *l = &p->language;
    double ends = language_gap_probability(l, before, last, -1);
    double best = label == s->label_count && word == s->word_count ? ends : 0;
    for (int i = 0; i < l->optionals.count && label < s->label_count; i++) {
        if (s->labels[label] == language_symbol_label(l, i))
            best = fmax(best, language_gap_probability(l, before, last, i) *
                                  likeliest(p, s, label + 1, word, before, i));
    }
    for (size_t i = 0; i < l->lexicon.pronunciations.count && word < s->word_count; i++) {
        const struct pronunciation *entry = &l->lexicon.pronunciations.items[i];
        bool fits = entry->word == s->words[word] && label + entry->length <= s->label_count;
        for (int32_t at = 0; fits && at < entry->length; at++)
            fits = s->labels[label + at] == label_at(p, entry, at);
        if (fits)
            best = fmax(best, ends * language_word_probability(l, entry, last >= 0) *
                                  likeliest(p, s, label + entry->length, word + 1, entry, -1));
    }
    return best;
}

/* Some samples break the rules, with a symbol that is off or follows itself. */
static struct sample draw_sample(const struct problem *p, struct rng *rng)
{
    const struct language *l = &p->language;
    struct sample s = {.word_count = rng_below(rng, SENTENCE_MAX + 1)};
    for (int word = 0; word <= s.word_count; word++) {
        for (int left = rng_below(rng, 3) ? 0 : 1 + rng_below(rng, 3); left > 0; left--)
            s.labels[s.label_count++] =
                language_symbol_label(l, rng_below(rng, l->optionals.count));
        if (word == s.word_count)
            break;
        const struct pronunciation *entry =
            &l->lexicon.pronunciations
                 .items[rng_below(rng, (int32_t)l->lexicon.pronunciations.count)];
        s.words[word] = entry->word;
        for (int32_t at = 0; at < entry->length; at++)
            s.labels[s.label_count++] = label_at(p, entry, at);
    }
    return s;
}

/* A listed bigram is always cheaper than backing off, as in a real model. */
static struct arc_list draw_bigrams(struct problem *p, struct rng *rng)
{
    struct ngrams model = {0};
    float costs[WORDS + 1];
    float backoffs[WORDS + 1];
    for (int32_t i = 0; i <= WORDS; i++) {
        costs[i] = (float)(2 + 3 * rng_uniform(rng));
        backoffs[i] = (float)rng_uniform(rng);
        ngrams_add(&model, (int32_t[]){i == EDGE ? NGRAM_END : i + 1}, 1, costs[i], backoffs[i]);
    }
    ngrams_add(&model, (int32_t[]){NGRAM_START}, 1, 99, backoffs[EDGE]);
    for (int32_t i = 0; i <= WORDS; i++) {
        for (int32_t j = 0; j <= WORDS; j++) {
            bool listed = rng_below(rng, 5) == 0;
            p->bigram_costs[i][j] = listed ? 2 * rng_uniform(rng) : backoffs[i] + costs[j];
            if (listed)
                ngrams_add(
                    &model,
                    (int32_t[]){i == EDGE ? NGRAM_START : i + 1, j == EDGE ? NGRAM_END : j + 1}, 2,
                    (float)p->bigram_costs[i][j], 0);
        }
    }
    struct arc_list g = ngrams_arcs(&model, WORDS + 1, &test_arena);
    ngrams_free(&model);
    return g;
}

static struct arc_list determinized(const struct arc_list *l, const struct arc_list *g)
{
    alarm(60); /* what cannot be determinized is worked on for ever */
    struct arc_list lg = compose_and_determinize(l, g);
    alarm(0);
    for (size_t i = 0; i < lg.arc_count; i++) {
        for (size_t j = i + 1; j < lg.arc_count && lg.arcs[j].from == lg.arcs[i].from; j++)
            require(lg.arcs[j].input != lg.arcs[i].input);
    }
    /* The marks become epsilons, as they do in the decoding graph. */
    for (size_t i = 0; i < lg.arc_count; i++)
        lg.arcs[i].input *= label_is_phone(lg.arcs[i].input, LANGUAGE_PHONES);
    size_t arcs_before = lg.arc_count;
    arcs_share_inputs(&lg);
    arcs_merge_states(&lg);
    arcs_remove_local_epsilons(&lg);
    require(lg.arc_count < arcs_before);
    return lg;
}

static void lg_determinizes_and_keeps_its_weights(void **state)
{
    int allowed = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct rng rng = {seed};
        struct problem p = {.places = seed % 4 == 0};
        language_make(&p.language, WORDS, 3, seed);
        struct arc_list l = l_arcs(&p.language.lexicon, &p.language.optionals,
                                   L_DISAMBIGUATED | (p.places ? 0 : L_NO_PLACES), &test_arena);
        struct arc_list g = draw_bigrams(&p, &rng);
        SCOPED(arcs_free) struct arc_list lg = determinized(&l, &g);
        for (int i = 0; i < SENTENCES; i++) {
            struct sample s = draw_sample(&p, &rng);
            double expected = -log(likeliest(&p, &s, 0, 0, NULL, -1));
            for (int at = 0; at <= s.word_count; at++)
                expected += p.bigram_costs[at ? s.words[at - 1] : EDGE]
                                          [at < s.word_count ? s.words[at] : EDGE];
            double found = cheapest(&lg, disambiguation_label(LANGUAGE_PHONES, 0), &s, 0, 0, 0);
            if (isinf(expected) ? !isinf(found) : !(fabs(found - expected) < 1e-3))
                fail_test("seed %d: cost %g, expected %g", (int)seed, found, expected);
            allowed += !isinf(expected);
        }
        language_free(&p.language);
    }
    assert_in_range(allowed, SEEDS * SENTENCES / 3, SEEDS * SENTENCES - SEEDS);
}

/* "a b c" has no listed history, and the lexicon lacks "zz". */
static const char ARPA[] =
    "Made by a tool that mentions \\data\\ here.\nngram 1=9\n\n\\data\\\r\nngram  1 = 6\nngram "
    "2=3\nngram 3=2\nngram 4=1\n\n"
    "\\1-grams:\n-99 <s> -0.5\n-1 </s>\n-1.1\ta\t-0.3\n-1.2 b -0.2\n-1.3 c\n-2 zz -1\n\n"
    "\\2-grams:\n-0.4 <s> a -0.1\n-0.6 b c -0.7\n-0.1 zz a\n\n"
    "\\3-grams:\n-0.05 a b c 0.25\n-0.2 <s> a a\n\n"
    "\\4-grams:\n-1e-2 a b c </s>\n\n\\end\\\n";

static int32_t letter_label(void *context, const char *word)
{
    return word[1] ? 0 : *word - 'a' + 1;
}

/* NULL if it is read. */
static const char *read_arpa(const char *path, struct arc_list *g)
{
    struct ngrams model = {0};
    struct arpa_words words = {.label = letter_label};
    int status = arpa_read(path, &words, &model, &test_error);
    if (status == 0) {
        *g = ngrams_arcs(&model, 4, &test_arena);
        assert_string_equal(words.first_dropped, "zz");
    }
    ngrams_free(&model);
    return status ? test_error.message : NULL;
}

static const char *write_gzipped(const char *path, const char *text)
{
    gzFile file = gzopen(write_text(path, ""), "wb");
    require(file && gzputs(file, text) > 0 && gzclose(file) == Z_OK);
    return path;
}

static void sentences_cost_what_the_arpa_file_says(void **state)
{
    static const struct {
        const char *letters;
        double log10;
    } cases[] = {{"", -0.5 - 1},
                 {"aa", -0.4 - 0.2 - 0.3 - 1},
                 {"abc", -0.4 - (0.1 + 0.3 + 1.2) - 0.05 - 0.01},
                 {"bca", -(0.5 + 1.2) - 0.6 - (0.7 + 1.1) - (0.3 + 1)}};
    const char *paths[] = {write_text(scratch("lm"), ARPA), write_gzipped(scratch("lm.gz"), ARPA)};
    for (size_t i = 0; i < COUNT_OF(paths) * COUNT_OF(cases); i++) {
        struct arc_list g = {0};
        struct sample s = {0};
        require(!read_arpa(paths[i % 2], &g));
        for (const char *at = cases[i / 2].letters; *at; at++) {
            s.words[s.word_count++] = *at - 'a';
            s.labels[s.label_count++] = *at - 'a' + 1;
        }
        assert_near(cheapest(&g, 4, &s, 0, 0, 0), -M_LN10 * cases[i / 2].log10, 1e-4);
    }
}

static void a_bad_arpa_file_is_explained(void **state)
{
    static const char *const cases[][2] = {
        {"a b\n", "has no line '\\data\\'"},
        {"\\data\\\nngram 1=2\n\\1-grams:\n-1 a\n-1 b c d\n\\end\\\n", "lm:5: a 1-gram needs"},
        {"\\data\\\nngram 1=1\n\\1-grams:\n-1,5 a\n\\end\\\n", "lm:4: a log probability"},
        {"\\data\\\nngram 1=1\n\\unigrams\n\n", "lm:3: expected a heading"},
        {"\\data\\\nngram 1=3\n\\1-grams:\n-1 a\n-1", "cut short: it has 1 of its 3 1-grams"},
        {"\\data\\\nngram 1=1\n\\1-grams:\n-1 zz\n\\end\\\n", "no word that the lexicon has"},
    };
    struct arc_list g;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(read_arpa(write_text(scratch("lm"), cases[i][0]), &g), cases[i][1]);
    require(truncate(write_gzipped(scratch("lm.gz"), ARPA), 120) == 0);
    assert_contains(read_arpa(scratch("lm.gz"), &g), "copy it again");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lg_determinizes_and_keeps_its_weights),
                                       cmocka_unit_test(sentences_cost_what_the_arpa_file_says),
                                       cmocka_unit_test(a_bad_arpa_file_is_explained)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
