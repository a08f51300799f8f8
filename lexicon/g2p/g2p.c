#include "lexicon/g2p/g2p.h"

#include "base/progress.h"
#include "base/random.h"
#include "graph/lm/ngram_model.h"
#include "lexicon/g2p/graphones.h"

#include <math.h>
#include <string.h>

enum { ORDER = 8, HYPOTHESES_MAX = 24 };
enum { TRIAL_WORDS = 150, TRIAL_WORDS_MIN = 25, TRIAL_FOLDS = 10, QUICK_TRIAL_WORDS = 2000 };

/* A hypothesis is dropped when it is so much less likely than the best with as many letters. */
static const double BEAM = 1e-4;
static const double PHONE_ERRORS_MAX = 0.25;

#define HASH_BASE 0x100000001b3U

struct query {
    int32_t length;
    int32_t letters[G2P_LETTERS_MAX];
};

/* prefixes[i] is the hash of a word's opening mark and its first i - 1 letters. */
static void hash_prefixes(const int32_t *letters, int32_t length, uint64_t *prefixes)
{
    prefixes[0] = 0;
    prefixes[1] = 1;
    for (int32_t i = 0; i < length; i++)
        prefixes[i + 2] = prefixes[i + 1] * HASH_BASE + (uint64_t)letters[i] + 2;
}

static uint64_t hash_of(const uint64_t *prefixes, int32_t end, int32_t length)
{
    uint64_t power = 1;
    for (int32_t i = 0; i < length; i++)
        power *= HASH_BASE;
    return prefixes[end] - prefixes[end - length] * power;
}

static void add_histories(struct key_table *histories, const struct query *query)
{
    uint64_t prefixes[G2P_LETTERS_MAX + 2];
    hash_prefixes(query->letters, query->length, prefixes);
    for (int32_t end = 1; end <= query->length + 1; end++) {
        for (int32_t length = 1; length <= MIN(end, ORDER - 1); length++)
            key_table_add(histories, hash_of(prefixes, end, length));
    }
}

/* Counts each graphone of an entry after the longest history whose letters some query has, and one
 * graphone more, since Kneser-Ney counts the distinct ones before an n-gram. */
static void count_entry(struct kneser_ney *kn, const struct graphones *graphones,
                        const struct key_table *histories, const int32_t *cut, int32_t length)
{
    int32_t letters[G2P_LETTERS_MAX];
    int32_t reversed[G2P_LETTERS_MAX + 1];
    for (int32_t i = 0; i < length; i++) {
        letters[i] = graphones->all.items[cut[i]].letter;
        reversed[length - 1 - i] = cut[i];
    }
    reversed[length] = NGRAM_START;
    uint64_t prefixes[G2P_LETTERS_MAX + 2];
    hash_prefixes(letters, length, prefixes);
    int32_t needed = 0;
    for (int32_t at = 0; at <= length; at++) {
        needed = MIN(needed + 1, ORDER - 1);
        while (needed > 0 && key_table_find(histories, hash_of(prefixes, at + 1, needed)) < 0)
            needed--;
        kneser_ney_add_ngram(kn, reversed + length - at, MIN(MIN(needed, at) + 1, ORDER - 1),
                             at < length ? cut[at] : NGRAM_END);
    }
}

static void estimate(struct ngram_model *model, const struct graphones *graphones,
                     const struct key_table *histories)
{
    /* Fixed discounts, since counts of counts would depend on the queries. */
    static const double DISCOUNTS[] = {0.85, 1.35, 1.8};
    struct kneser_ney *kn =
        kneser_ney_new(&(struct kneser_ney_options){.order = ORDER, .discounts = DISCOUNTS});
    const int32_t *cuts = graphones->cuts.items;
    for (size_t first = 0, end = 0; end < graphones->cuts.count; end++) {
        if (cuts[end])
            continue;
        count_entry(kn, graphones, histories, cuts + first, (int32_t)(end - first));
        first = end + 1;
    }
    /* With all in memory, nothing can fail. */
    (void)ngram_model_estimate(model, kn, (int32_t)graphones->all.count - 1, &(struct error){0});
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

static void guess_from(const struct lexicon *dictionary, const int32_t *entries, size_t entry_count,
                       const char *const *words, size_t count, int32_t most,
                       struct lexicon *guesses)
{
    lexicon_start(guesses, &dictionary->phones, dictionary->first_speech_phone);
    SCOPED(graphones_free) struct graphones graphones = {0};
    graphones_learn(&graphones, dictionary, entries, entry_count);
    SCOPED(key_table_free) struct key_table histories = {0};
    struct query query;
    for (size_t i = 0; i < count; i++) {
        query.length = graphones_spell(&graphones, words[i], query.letters);
        if (query.length > 0)
            add_histories(&histories, &query);
    }
    if (histories.keys.count == 0 || graphones.cuts.count == 0)
        return;
    SCOPED(ngram_model_free) struct ngram_model model = {0};
    estimate(&model, &graphones, &histories);
    SCOPED_FREE struct beam *beams = mem_alloc(G2P_LETTERS_MAX + 2, sizeof *beams);
    for (size_t i = 0; i < count; i++) {
        query.length = graphones_spell(&graphones, words[i], query.letters);
        if (query.length == 0 || symbols_find(&guesses->words, words[i]) >= 0)
            continue;
        search(&graphones, &model, &query, beams);
        const struct beam *last = &beams[query.length + 1];
        for (int32_t rank = 0; rank < MIN(most, last->count); rank++)
            add_guess(guesses, words[i], &graphones, last, query.length, rank);
        progress_tick();
    }
}

void g2p_guess(const struct lexicon *dictionary, const char *const *words, size_t count,
               int32_t most, struct lexicon *guesses)
{
    size_t entry_count = dictionary->pronunciations.count;
    SCOPED_FREE int32_t *entries = mem_alloc(entry_count, sizeof *entries);
    for (size_t i = 0; i < entry_count; i++)
        entries[i] = (int32_t)i;
    guess_from(dictionary, entries, entry_count, words, count, most, guesses);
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
        guess_from(dictionary, entries, entry_count, held_out, held_count, 1, &guesses);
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
