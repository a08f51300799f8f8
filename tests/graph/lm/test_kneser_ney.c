/* The estimator against Chen and Goodman's formulas, computed directly from dense tables. */
#include "base/random.h"
#include "graph/lm/ngram_model.h"
#include "tests/support/testing.h"

/* In the tables an n-gram is a number in base BASE, with the newest symbol as its last digit. */
enum { SYMBOLS = 20, END = SYMBOLS + 1, START, BASE, ORDER = 3, NGRAMS = BASE * BASE * BASE };
enum { LENGTH_MAX = 8, SENTENCES_MAX = 300 };

struct text {
    int32_t symbols[SENTENCES_MAX][LENGTH_MAX];
    int lengths[SENTENCES_MAX], count;
};

struct reference {
    int counts[NGRAMS], adjusted[NGRAMS];
    double discounts[ORDER + 1][4];
    bool is_estimated[ORDER + 1];
    struct kneser_ney_options options;
};

static const int POWERS[] = {1, BASE, BASE *BASE, NGRAMS};

static int length_of(int ngram)
{
    return (ngram >= POWERS[0]) + (ngram >= POWERS[1]) + (ngram >= POWERS[2]);
}

/* The last symbol never occurs. */
static struct text random_text(uint64_t seed, int count)
{
    struct rng rng = {seed};
    struct text text = {.count = count};
    for (int i = 0; i < count; i++) {
        text.lengths[i] = rng_below(&rng, LENGTH_MAX + 1);
        for (int at = 0; at < text.lengths[i]; at++)
            text.symbols[i][at] = 1 + (int32_t)(pow(rng_uniform(&rng), 3) * (SYMBOLS - 1));
    }
    return text;
}

static void find_discounts(struct reference *r, int length)
{
    double n[5] = {0};
    for (int g = POWERS[length - 1]; g < POWERS[length]; g++)
        n[r->adjusted[g] <= 4 ? r->adjusted[g] : 0]++;
    double y = n[1] / (n[1] + 2 * n[2]);
    double d[] = {0, 1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]};
    r->is_estimated[length] = n[1] * n[2] * n[3] * n[4] > 0 && d[1] > 0 && d[2] > 0 && d[3] > 0;
    memcpy(r->discounts[length], r->is_estimated[length] ? d : (double[]){0, 0.5, 1, 1.5},
           sizeof d);
}

static struct reference *reference_of(const struct text *text, struct kneser_ney_options options)
{
    struct reference *r = arena_new(&test_arena, struct reference, 1);
    r->options = options;
    for (int i = 0; i < text->count; i++) {
        for (int at = 0, ngram = START; at <= text->lengths[i]; at++) {
            ngram = (ngram * BASE + (at < text->lengths[i] ? text->symbols[i][at] : END)) %
                    POWERS[options.order];
            for (int length = 1; length <= length_of(ngram); length++)
                r->counts[ngram % POWERS[length]]++;
        }
    }
    for (int g = 1; g < NGRAMS; g++) {
        int length = length_of(g);
        if (length == options.order || g / POWERS[length - 1] == START)
            r->adjusted[g] = r->counts[g];
        if (length > 1 && r->counts[g] && g % POWERS[length - 1])
            r->adjusted[g % POWERS[length - 1]]++;
    }
    for (int length = 1; length <= options.order; length++)
        find_discounts(r, length);
    return r;
}

static double reference_probability(const struct reference *r, int history, int symbol)
{
    double probability = 1.0 / END;
    for (int length = 0; length <= length_of(history); length++) {
        double total = 0;
        double kept = 0;
        double own = 0;
        for (int next = 1; next <= END; next++) {
            int g = history % POWERS[length] * BASE + next;
            double mass = r->adjusted[g] - r->discounts[length + 1][MIN(r->adjusted[g], 3)];
            mass = r->counts[g] > r->options.prune[length] ? mass : 0;
            total += r->adjusted[g];
            kept += mass;
            own = next == symbol ? mass : own;
        }
        probability = total > 0 ? (own + (total - kept) * probability) / total : probability;
    }
    return probability;
}

static struct ngram_model model_of(const struct text *text, struct kneser_ney_options options)
{
    struct ngram_model model = {0};
    struct kneser_ney *estimator = kneser_ney_new(&options);
    for (int i = 0; i < text->count; i++)
        assert_ok(
            kneser_ney_add(estimator, text->symbols[i], (size_t)text->lengths[i], &test_error));
    assert_ok(ngram_model_estimate(&model, estimator, SYMBOLS, &test_error));
    kneser_ney_free(estimator);
    return model;
}

static void compare_on_walk(const struct ngram_model *model, const struct reference *r)
{
    struct text walk = random_text(99, 20);
    for (int i = 0; i < walk.count; i++) {
        int32_t state = model->start;
        for (int at = 0, history = START; at < walk.lengths[i]; at++) {
            history %= POWERS[r->options.order - 1];
            double sum = 0;
            for (int symbol = 1; symbol <= END; symbol++) {
                int32_t to = 0;
                double p = ngram_model_step(model, state, symbol == END ? NGRAM_END : symbol, &to);
                assert_near(p, reference_probability(r, history, symbol), 1e-12);
                require(p > 0);
                sum += p;
            }
            assert_near(sum, 1, 1e-12);
            ngram_model_step(model, state, walk.symbols[i][at], &state);
            history = history * BASE + walk.symbols[i][at];
        }
    }
}

static void probabilities_follow_the_formulas(void **state)
{
    (void)state;
    const int sizes[] = {0, 1, 3, 30, SENTENCES_MAX};
    write_text(scratch("spill/keep"), "");
    int estimated = 0;
    for (int trial = 0; trial < 60; trial++) {
        struct kneser_ney_options options = {.order = 1 + trial % ORDER};
        if (trial / 15 % 2)
            options.prune[1] = 1, options.prune[2] = 2;
        if (trial / 30)
            options.limits = (struct sorter_limits){2000, scratch("spill")};
        struct text text = random_text((uint64_t)trial, sizes[trial % 5]);
        SCOPED(ngram_model_free) struct ngram_model model = model_of(&text, options);
        const struct reference *r = reference_of(&text, options);
        compare_on_walk(&model, r);
        estimated += r->is_estimated[2] && r->is_estimated[3];
    }
    require(estimated > 0);
}

static void a_limited_model_still_lists_its_text(void **state)
{
    (void)state;
    struct text text = random_text(1, SENTENCES_MAX);
    /* The history 2 1 is common, and alone in being followed by 5. */
    for (int i = 0; i < 100; i++) {
        memcpy(text.symbols[i], i % 3 ? (int32_t[]){2, 1, 5, 7} : (int32_t[]){2, 3, 5, 7 + i % 9},
               4 * sizeof(int32_t));
        text.lengths[i] = 4;
    }
    SCOPED(ngram_model_free)
    struct ngram_model model = model_of(&text, (struct kneser_ney_options){.order = 3});
    ngram_model_limit_longest(&model, 5);
    int longest = 0;
    for (size_t i = 0; i < model.histories.count; i++)
        longest += model.histories.items[i].length == 2;
    assert_int_equal(longest, 5);
    for (int i = 0; i < text.count; i++) {
        int32_t at = model.start;
        for (int k = 0; k < text.lengths[i]; k++) {
            const struct ngram_history *h = &model.histories.items[at];
            const struct ngram_arc *arc = model.arcs.items + h->first_arc;
            while (arc->symbol != text.symbols[i][k])
                require(++arc < model.arcs.items + h->first_arc + h->arc_count);
            require(i != 1 || k != 2 || h->length == 2);
            at = arc->to;
        }
    }
}

static void a_missing_folder_is_reported(void **state)
{
    (void)state;
    struct kneser_ney *estimator =
        kneser_ney_new(&(struct kneser_ney_options){.order = 2, .limits = {0, scratch("none")}});
    int status = 0;
    for (int32_t symbol = 1; symbol < 100 && status == 0; symbol++)
        status = kneser_ney_add(estimator, &symbol, 1, &test_error);
    assert_int_equal(status, -1);
    assert_contains(test_error.message, scratch("none"));
    kneser_ney_free(estimator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(probabilities_follow_the_formulas),
                                       cmocka_unit_test(a_limited_model_still_lists_its_text),
                                       cmocka_unit_test(a_missing_folder_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
