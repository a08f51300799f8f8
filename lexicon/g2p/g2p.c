#include "lexicon/g2p/g2p.h"

#include "base/progress.h"
#include "base/random.h"
#include "graph/lm/ngram_model.h"
#include "lexicon/g2p/graphones.h"

#include <math.h>
#include <string.h>

enum { ORDER = 8, HYPOTHESES_MAX = 24, PREFETCHED = 8 };
enum { TRIAL_WORDS = 150, TRIAL_WORDS_MIN = 25, TRIAL_FOLDS = 10, QUICK_TRIAL_WORDS = 2000 };

/* A hypothesis is dropped when it is so much less likely than the best with as many letters. */
static const double BEAM = 1e-4;
static const double PHONE_ERRORS_MAX = 0.25;

#define HASH_BASE 0x100000001b3U

struct query {
    int32_t length;
    int32_t letters[G2P_LETTERS_MAX];
};

/* An occurrence is a place in the graphones' `cuts`: a graphone, or the 0 that ends an entry. */
struct trigram {
    int32_t first, count; /* in `occurrences` */
};

struct g2p {
    const struct lexicon *dictionary;
    struct graphones graphones;
    VECTOR(struct trigram) trigrams;
    int32_t *occurrences;
};

/* The graphones before an occurrence, the newest first, as far as NGRAM_START or `most`. */
static int32_t history_at(const struct graphones *graphones, int32_t place, int32_t most,
                          int32_t *history)
{
    int32_t length = 0;
    for (; length < most && length < place && graphones->cuts.items[place - 1 - length]; length++)
        history[length] = graphones->cuts.items[place - 1 - length];
    if (length < most)
        history[length++] = NGRAM_START;
    return length;
}

/* Groups the occurrences by their trigram. Most of them then count together (count_trigram()). */
static void index_trigrams(struct g2p *g2p)
{
    const struct graphones *graphones = &g2p->graphones;
    int32_t count = (int32_t)graphones->cuts.count;
    uint64_t base = graphones->all.count;
    SCOPED(key_table_free) struct key_table numbers = {0};
    SCOPED_FREE int32_t *trigram_at = mem_alloc((size_t)count, sizeof *trigram_at);
    uint64_t history = 0;
    for (int32_t place = 0; place < count; place++) {
        uint64_t symbol = (uint64_t)graphones->cuts.items[place];
        trigram_at[place] = key_table_add(&numbers, history * base + symbol);
        if (numbers.keys.count > g2p->trigrams.count)
            vector_push(&g2p->trigrams, (struct trigram){0});
        g2p->trigrams.items[trigram_at[place]].count++;
        history = symbol ? history % base * base + symbol : 0;
    }
    int32_t end = 0;
    for (size_t i = 0; i < g2p->trigrams.count; i++)
        g2p->trigrams.items[i].first = end += g2p->trigrams.items[i].count;
    g2p->occurrences = mem_alloc((size_t)count, sizeof *g2p->occurrences);
    for (int32_t place = count - 1; place >= 0; place--)
        g2p->occurrences[--g2p->trigrams.items[trigram_at[place]].first] = place;
}

/* Hashes a history's letters, the newest first. -1 is the mark that opens a word. */
static uint64_t hash_letter(uint64_t newer, int32_t letter)
{
    return newer * HASH_BASE + (uint64_t)(letter + 2);
}

static void add_histories(struct key_table *histories, const struct query *query)
{
    for (int32_t end = 0; end <= query->length; end++) {
        uint64_t hash = 0;
        for (int32_t at = end - 1; at >= MAX(end - ORDER + 1, -1); at--) {
            hash = hash_letter(hash, at < 0 ? -1 : query->letters[at]);
            key_table_add(histories, hash);
        }
    }
}

/* Fills the longest history of an occurrence whose letters some query has, and one graphone more,
 * since Kneser-Ney counts the distinct ones before an n-gram. Returns its length. */
static int32_t needed_history(const struct graphones *graphones, const struct key_table *histories,
                              int32_t place, int32_t history[ORDER - 1])
{
    int32_t length = history_at(graphones, place, ORDER - 1, history);
    uint64_t hash = 0;
    for (int32_t i = 0; i + 1 < length; i++) {
        hash = hash_letter(hash, graphones->all.items[history[i]].letter);
        if (key_table_find(histories, hash) < 0)
            return i + 1;
    }
    return length;
}

static void count_trigram(struct kneser_ney *kn, const struct g2p *g2p,
                          const struct key_table *histories, struct trigram trigram)
{
    for (int32_t i = 0; i < trigram.count; i++) {
        int32_t place = g2p->occurrences[trigram.first + i];
        int32_t ahead = g2p->occurrences[trigram.first + MIN(i + PREFETCHED, trigram.count - 1)];
        __builtin_prefetch(&g2p->graphones.cuts.items[ahead]);
        int32_t symbol = g2p->graphones.cuts.items[place];
        int32_t history[ORDER - 1];
        int32_t length = needed_history(&g2p->graphones, histories, place, history);
        bool are_alike = length < 3;
        kneser_ney_add_ngram(kn, history, length, symbol ? symbol : NGRAM_END,
                             are_alike ? trigram.count : 1);
        if (are_alike)
            return;
    }
}

static void estimate(struct ngram_model *model, const struct g2p *g2p,
                     const struct key_table *histories)
{
    /* Fixed discounts, since counts of counts would depend on the queries. */
    static const double DISCOUNTS[] = {0.85, 1.35, 1.8};
    struct kneser_ney *kn =
        kneser_ney_new(&(struct kneser_ney_options){.order = ORDER, .discounts = DISCOUNTS});
    for (size_t i = 0; i < g2p->trigrams.count; i++)
        count_trigram(kn, g2p, histories, g2p->trigrams.items[i]);
    /* With all in memory, nothing can fail. */
    (void)ngram_model_estimate(model, kn, (int32_t)g2p->graphones.all.count - 1,
                               &(struct error){0});
    kneser_ney_free(kn);
}

struct hypothesis {
    double probability;
    uint64_t phones; /* their hash, or 0 for none */
    int32_t history, graphone, previous;
};

/* The likeliest ways to say a word's first letters, the best first. */
struct beam {
    int32_t count;
    struct hypothesis best[HYPOTHESES_MAX];
};

/* Hypotheses with the same phones and the same future are one. */
static void beam_offer(struct beam *beam, struct hypothesis offered)
{
    if (beam->count > 0 && offered.probability < beam->best[0].probability * BEAM)
        return;
    int32_t at = 0;
    while (at < beam->count &&
           (beam->best[at].phones != offered.phones || beam->best[at].history != offered.history))
        at++;
    if (at < beam->count) {
        double sum = offered.probability + beam->best[at].probability;
        offered = offered.probability > beam->best[at].probability ? offered : beam->best[at];
        offered.probability = sum;
    } else if (beam->count < HYPOTHESES_MAX) {
        beam->count++;
    } else if (offered.probability <= beam->best[--at].probability) {
        return;
    }
    for (; at > 0 && beam->best[at - 1].probability < offered.probability; at--)
        beam->best[at] = beam->best[at - 1];
    beam->best[at] = offered;
}

/* Fills beams[0 .. length + 1]. The last holds whole words. */
static void search(const struct graphones *graphones, const struct ngram_model *model,
                   const struct query *query, struct beam *beams)
{
    beams[0] = (struct beam){1, {{.probability = 1, .history = model->start}}};
    for (int32_t at = 0; at <= query->length; at++) {
        const struct beam *before = &beams[at];
        struct beam *after = &beams[at + 1];
        after->count = 0;
        for (int32_t i = 0; i < before->count; i++) {
            const struct hypothesis *h = &before->best[i];
            double share = h->probability / before->best[0].probability;
            struct hypothesis next = {.phones = h->phones, .previous = i};
            if (share < BEAM)
                break;
            if (at == query->length) {
                next.probability =
                    share * ngram_model_step(model, h->history, NGRAM_END, &next.history);
                if (next.phones)
                    beam_offer(after, next);
                continue;
            }
            const int32_t *range = graphones->first_of_letter + query->letters[at];
            for (next.graphone = range[0]; next.graphone < range[1]; next.graphone++) {
                const struct graphone *g = &graphones->all.items[next.graphone];
                next.probability =
                    share * ngram_model_step(model, h->history, next.graphone, &next.history);
                next.phones = h->phones;
                for (int32_t p = 0; p < g->length; p++)
                    next.phones = next.phones * HASH_BASE + (uint64_t)g->phones[p] + 1;
                beam_offer(after, next);
            }
        }
    }
}

static void add_guess(struct lexicon *guesses, const char *word, const struct graphones *graphones,
                      const struct beam *last, int32_t letters, int32_t rank)
{
    int32_t phones[G2P_LETTERS_MAX * GRAPHONE_PHONES_MAX];
    int32_t first = COUNT_OF(phones);
    const struct hypothesis *h = &last->best[rank];
    double probability = h->probability / last->best[0].probability;
    for (int32_t back = 1; back <= letters; back++) {
        h = &last[-back].best[h->previous];
        const struct graphone *g = &graphones->all.items[h->graphone];
        first -= g->length;
        memcpy(phones + first, g->phones, (size_t)g->length * sizeof *phones);
    }
    lexicon_add(guesses, symbols_add(&guesses->words, word), phones + first,
                &(struct pronunciation){.length = (int32_t)COUNT_OF(phones) - first,
                                        .probability = (float)probability});
}

static struct g2p *learn_from(const struct lexicon *dictionary, const int32_t *entries,
                              size_t count)
{
    struct g2p *g2p = mem_alloc(1, sizeof *g2p);
    g2p->dictionary = dictionary;
    graphones_learn(&g2p->graphones, dictionary, entries, count);
    index_trigrams(g2p);
    return g2p;
}

struct g2p *g2p_new(const struct lexicon *dictionary)
{
    size_t count = dictionary->pronunciations.count;
    SCOPED_FREE int32_t *entries = mem_alloc(count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = (int32_t)i;
    return learn_from(dictionary, entries, count);
}

void g2p_free(struct g2p *g2p)
{
    if (!g2p)
        return;
    graphones_free(&g2p->graphones);
    free(g2p->trigrams.items);
    free(g2p->occurrences);
    free(g2p);
}

void g2p_guess_with(const struct g2p *g2p, const char *const *words, size_t count, int32_t most,
                    struct lexicon *guesses)
{
    const struct graphones *graphones = &g2p->graphones;
    lexicon_start(guesses, &g2p->dictionary->phones, g2p->dictionary->first_speech_phone);
    SCOPED(key_table_free) struct key_table histories = {0};
    struct query query;
    for (size_t i = 0; i < count; i++) {
        query.length = graphones_spell(graphones, words[i], query.letters);
        if (query.length > 0)
            add_histories(&histories, &query);
    }
    if (histories.keys.count == 0 || graphones->cuts.count == 0)
        return;
    SCOPED(ngram_model_free) struct ngram_model model = {0};
    estimate(&model, g2p, &histories);
    SCOPED_FREE struct beam *beams = mem_alloc(G2P_LETTERS_MAX + 2, sizeof *beams);
    for (size_t i = 0; i < count; i++) {
        query.length = graphones_spell(graphones, words[i], query.letters);
        if (query.length == 0 || symbols_find(&guesses->words, words[i]) >= 0)
            continue;
        search(graphones, &model, &query, beams);
        const struct beam *last = &beams[query.length + 1];
        for (int32_t rank = 0; rank < MIN(most, last->count); rank++)
            add_guess(guesses, words[i], graphones, last, query.length, rank);
        progress_tick();
    }
}

void g2p_guess(const struct lexicon *dictionary, const char *const *words, size_t count,
               int32_t most, struct lexicon *guesses)
{
    struct g2p *g2p = g2p_new(dictionary);
    g2p_guess_with(g2p, words, count, most, guesses);
    g2p_free(g2p);
}

void guess_write_phones(const struct lexicon *guesses, const struct pronunciation *guess,
                        struct buffer *out)
{
    for (int32_t i = 0; i < guess->length; i++)
        buffer_printf(out, "%s%s", i ? " " : "",
                      guesses->phones.names[lexicon_phones(guesses, guess)[i]]);
}

static int32_t edit_distance(const int32_t *a, int32_t a_length, const int32_t *b, int32_t b_length)
{
    SCOPED_FREE int32_t *row = mem_alloc((size_t)b_length + 1, sizeof *row);
    for (int32_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (int32_t i = 0; i < a_length; i++) {
        int32_t diagonal = row[0]++;
        for (int32_t j = 1; j <= b_length; j++) {
            int32_t replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

/* Against the nearest of the word's own pronunciations. */
static double error_share(const struct lexicon *dictionary, const struct variants *variants,
                          const struct lexicon *guesses, const struct pronunciation *guess)
{
    double least = 1;
    int32_t word = symbols_find(&dictionary->words, guesses->words.names[guess->word]);
    for (int32_t i = variants->first[word]; i >= 0; i = variants->next[i]) {
        const struct pronunciation *right = &dictionary->pronunciations.items[i];
        int32_t errors = edit_distance(lexicon_phones(guesses, guess), guess->length,
                                       lexicon_phones(dictionary, right), right->length);
        least = MIN(least, (double)errors / MAX(right->length, 1));
    }
    return least;
}

/* Holds out one share of the shuffled words after another, and learns from at most so many. */
static struct g2p_trial cross_validate(const struct lexicon *dictionary, int32_t learnt_max)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct variants variants = lexicon_variants(dictionary, &arena);
    int32_t total = dictionary->words.count;
    int32_t *order = arena_new(&arena, int32_t, total);
    rng_permutation(&(struct rng){0}, order, total);
    int32_t *entries = arena_new(&arena, int32_t, dictionary->pronunciations.count);
    int32_t fold = MIN(total / TRIAL_FOLDS + 1, TRIAL_WORDS);
    struct g2p_trial trial = {0};
    for (int32_t first = 0; first < MIN(total, TRIAL_WORDS); first += fold) {
        const char *held_out[TRIAL_WORDS];
        size_t held_count = 0;
        size_t entry_count = 0;
        for (int32_t at = 0; at < MIN(total - fold, learnt_max) + fold; at++) {
            if (at >= first && at < first + fold)
                held_out[held_count++] = dictionary->words.names[order[at]];
            else
                for (int32_t i = variants.first[order[at]]; i >= 0; i = variants.next[i])
                    entries[entry_count++] = i;
        }
        SCOPED(lexicon_free) struct lexicon guesses = {0};
        struct g2p *g2p = learn_from(dictionary, entries, entry_count);
        g2p_guess_with(g2p, held_out, held_count, 1, &guesses);
        g2p_free(g2p);
        for (size_t i = 0; i < guesses.pronunciations.count; i++, trial.words++)
            trial.phone_errors +=
                error_share(dictionary, &variants, &guesses, &guesses.pronunciations.items[i]);
    }
    trial.phone_errors /= MAX(trial.words, 1);
    trial.is_reliable = trial.words >= TRIAL_WORDS_MIN && trial.phone_errors <= PHONE_ERRORS_MAX;
    return trial;
}

struct g2p_trial g2p_try(const struct lexicon *dictionary)
{
    /* If part of a dictionary is enough to guess from, so is all of it. */
    struct g2p_trial trial = cross_validate(dictionary, QUICK_TRIAL_WORDS);
    return trial.is_reliable || dictionary->words.count <= QUICK_TRIAL_WORDS
               ? trial
               : cross_validate(dictionary, dictionary->words.count);
}
