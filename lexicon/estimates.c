#include "lexicon/estimates.h"

#include <string.h>

#include "base/text.h"
#include "lexicon/vocabulary.h"

/* The paper's smoothing constants, in counts. */
#define VARIANT_PRIOR 1.0
#define SILENCE_PRIOR 2.0
#define FACTOR_PRIOR 2.0

#define SILENCE_MIN 0.01

static void add_pair(struct pair_counts *counts, uint64_t key, struct pair_count count)
{
    size_t index = (size_t)key_table_add(&counts->pairs, key);
    if (index == counts->counts.count)
        vector_push(&counts->counts, (struct pair_count){0});
    counts->counts.items[index].paused += count.paused;
    counts->counts.items[index].all += count.all;
}

void pair_counts_add(struct pair_counts *counts, int32_t before, int32_t after, bool paused)
{
    add_pair(counts, key_of_pair(before + 1, after + 1), (struct pair_count){paused, 1});
}

void pair_counts_write(const struct pair_counts *counts, struct buffer *out)
{
    put_i32(out, (int32_t)counts->counts.count);
    put_array(out, counts->pairs.keys.items, counts->counts.count, sizeof(uint64_t));
    put_array(out, counts->counts.items, counts->counts.count, sizeof(struct pair_count));
}

void pair_counts_add_stored(struct pair_counts *counts, const struct lexicon *lexicon,
                            struct reader *in)
{
    size_t count = (size_t)get_count(in);
    const uint64_t *keys = get_array(in, count, sizeof *keys);
    const struct pair_count *stored = get_array(in, count, sizeof *stored);
    for (size_t i = 0; i < count && !in->failed; i++) {
        if (reader_require(in,
                           MAX(keys[i] >> 32, (uint32_t)keys[i]) <= lexicon->pronunciations.count))
            add_pair(counts, keys[i], stored[i]);
    }
}

void pair_counts_free(struct pair_counts *counts)
{
    key_table_free(&counts->pairs);
    free(counts->counts.items);
    *counts = (struct pair_counts){0};
}

/* The counts of one pronunciation. `expected` is the pauses before it that the words before it
 * account for. */
struct variant_counts {
    struct pair_count after, before;
    double expected;
};

static double silence_after(const struct variant_counts *variant, double overall)
{
    double share =
        (variant->after.paused + SILENCE_PRIOR * overall) / (variant->after.all + SILENCE_PRIOR);
    return CLAMP(share, SILENCE_MIN, 1 - SILENCE_MIN);
}

static struct silence_probs silence_probs_of(const struct variant_counts *t, double overall)
{
    return (struct silence_probs){
        (float)silence_after(t, overall),
        (float)((t->before.paused + FACTOR_PRIOR) / (t->expected + FACTOR_PRIOR)),
        (float)((t->before.all - t->before.paused + FACTOR_PRIOR) /
                (t->before.all - t->expected + FACTOR_PRIOR))};
}

/* A word's likeliest variant gets 1, so that having variants costs it nothing. */
static void set_probabilities(struct lexicon *lexicon, const struct variant_counts *variants)
{
    struct pronunciation *entries = lexicon->pronunciations.items;
    SCOPED_FREE double *most = mem_alloc((size_t)lexicon->words.count, sizeof *most);
    for (size_t i = 0; i < lexicon->pronunciations.count; i++)
        most[entries[i].word] = MAX(most[entries[i].word], variants[i].after.all);
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        if (most[entries[i].word] > 0)
            entries[i].probability = (float)((variants[i].after.all + VARIANT_PRIOR) /
                                             (most[entries[i].word] + VARIANT_PRIOR));
    }
}

void estimates_weigh_variants(struct lexicon *lexicon, const struct pair_counts *counts)
{
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        if (lexicon->pronunciations.items[i].probability != 1)
            return;
    }
    SCOPED_FREE struct variant_counts *variants =
        mem_alloc(lexicon->pronunciations.count + 1, sizeof *variants);
    for (size_t i = 0; i < counts->counts.count; i++)
        variants[counts->pairs.keys.items[i] >> 32].after.all += counts->counts.items[i].all;
    set_probabilities(lexicon, variants + 1);
}

struct overall_silence estimates_make(struct lexicon *lexicon, const struct pair_counts *counts)
{
    /* The edge of an utterance is variant 0. */
    SCOPED_FREE struct variant_counts *variants =
        mem_alloc(lexicon->pronunciations.count + 1, sizeof *variants);
    const uint64_t *keys = counts->pairs.keys.items;
    struct pair_count total = {0};
    for (size_t i = 0; i < counts->counts.count; i++) {
        struct pair_count *sums[] = {&total, &variants[keys[i] >> 32].after,
                                     &variants[(uint32_t)keys[i]].before};
        for (size_t at = 0; at < COUNT_OF(sums); at++) {
            sums[at]->paused += counts->counts.items[i].paused;
            sums[at]->all += counts->counts.items[i].all;
        }
    }
    double overall = CLAMP(total.paused / MAX(total.all, 1), SILENCE_MIN, 1 - SILENCE_MIN);
    for (size_t i = 0; i < counts->counts.count; i++)
        variants[(uint32_t)keys[i]].expected +=
            counts->counts.items[i].all * silence_after(&variants[keys[i] >> 32], overall);

    for (size_t i = 0; i < lexicon->pronunciations.count; i++)
        lexicon->pronunciations.items[i].silence = silence_probs_of(&variants[i + 1], overall);
    set_probabilities(lexicon, variants + 1);
    return (struct overall_silence){overall, silence_probs_of(&variants[0], overall)};
}

/* The two lexicons may number their phones differently. */
static bool sound_alike(const struct lexicon *a, const struct pronunciation *x,
                        const struct lexicon *b, const struct pronunciation *y)
{
    bool alike = x->length == y->length;
    for (int32_t i = 0; alike && i < x->length; i++)
        alike = strcmp(a->phones.names[lexicon_phones(a, x)[i]],
                       b->phones.names[lexicon_phones(b, y)[i]]) == 0;
    return alike;
}

void estimates_apply(struct lexicon *dictionary, const struct lexicon *vocabulary, double silence)
{
    SCOPED(arena_free) struct arena scratch = {0};
    SCOPED(buffer_free) struct buffer key = {0};
    struct variants variants = lexicon_variants(vocabulary, &scratch);
    for (size_t i = 0; i < dictionary->pronunciations.count; i++) {
        struct pronunciation *entry = &dictionary->pronunciations.items[i];
        const char *name = dictionary->words.names[entry->word];
        int32_t word = symbols_find(&vocabulary->words, name);
        if (word < 0) {
            text_key(name, strlen(name), FOLD_CASE, &key);
            buffer_add_text(&key, ANY_CASE_SUFFIX);
            word = symbols_find(&vocabulary->words, buffer_text(&key));
        }
        if (entry->silence.after == 0 && silence > 0)
            entry->silence = (struct silence_probs){(float)silence, 1, 1};
        for (int32_t at = word < 0 ? -1 : variants.first[word]; at >= 0; at = variants.next[at]) {
            const struct pronunciation *met = &vocabulary->pronunciations.items[at];
            if (!sound_alike(dictionary, entry, vocabulary, met))
                continue;
            entry->probability = met->probability;
            entry->silence = met->silence;
        }
    }
}

void estimates_write_silprob(const struct overall_silence *overall, struct buffer *out)
{
    buffer_printf(out, "<s> %.3f\n</s>_s %.3f\n</s>_n %.3f\noverall %.3f\n", overall->edge.after,
                  overall->edge.before_silence, overall->edge.before_nonsilence, overall->silence);
}

static bool have_same_numbers(const struct pronunciation *a, const struct pronunciation *b)
{
    return a->probability == b->probability && a->silence.after == b->silence.after &&
           a->silence.before_silence == b->silence.before_silence &&
           a->silence.before_nonsilence == b->silence.before_nonsilence;
}

/* Most of a large lexicon's words are not in the corpus, and so have the same numbers. Formatting
 * them anew for each took as long as aligning two minutes of speech. */
void lexicon_write_text(const struct lexicon *lexicon, enum lexicon_columns columns,
                        struct buffer *out)
{
    struct buffer numbers = {0};
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        const struct pronunciation *entry = &lexicon->pronunciations.items[i];
        if (i == 0 || !have_same_numbers(entry, entry - 1)) {
            numbers.size = 0;
            buffer_printf(&numbers, "\t%.5f", MAX(entry->probability, 1e-5));
            if (columns == COLUMNS_WITH_SILENCE)
                buffer_printf(&numbers, "\t%.3f\t%.3f\t%.3f", entry->silence.after,
                              entry->silence.before_silence, entry->silence.before_nonsilence);
        }
        buffer_add_text(out, lexicon->words.names[entry->word]);
        buffer_add(out, numbers.data, numbers.size);
        for (int32_t at = 0; at < entry->length; at++) {
            buffer_add_text(out, at ? " " : "\t");
            buffer_add_text(out, lexicon->phones.names[lexicon_phones(lexicon, entry)[at]]);
        }
        buffer_add_text(out, "\n");
    }
    buffer_free(&numbers);
}
