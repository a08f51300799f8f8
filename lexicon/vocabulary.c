#include "lexicon/vocabulary.h"

#include <string.h>

#include "base/text.h"

struct vocabulary {
    const struct lexicon *dictionary;
    struct lexicon used;
    struct symbols folded;
    /* Lists of the pronunciations under each folded spelling, ended by -1. */
    int32_t *first, *next;
    struct buffer key;
};

static void add_built_in(struct lexicon *used, const char *name, int32_t phone)
{
    lexicon_add(used, symbols_add(&used->words, name), &phone, 1, 1, 0);
}

struct vocabulary *vocabulary_new(const struct lexicon *dictionary)
{
    struct vocabulary *v = mem_alloc(1, sizeof *v);
    v->dictionary = dictionary;
    v->first = mem_alloc((size_t)dictionary->words.count, sizeof *v->first);
    v->next = mem_alloc(dictionary->pronunciations.count, sizeof *v->next);
    memset(v->first, -1, (size_t)dictionary->words.count * sizeof *v->first);
    for (int32_t i = (int32_t)dictionary->pronunciations.count - 1; i >= 0; i--) {
        const char *word = dictionary->words.names[dictionary->pronunciations.items[i].word];
        text_key(word, strlen(word), FOLD_CASE, &v->key);
        int32_t folded = symbols_add(&v->folded, buffer_text(&v->key));
        v->next[i] = v->first[folded];
        v->first[folded] = i;
    }
    for (int32_t i = 0; i < dictionary->phones.count; i++)
        symbols_add(&v->used.phones, dictionary->phones.names[i]);
    /* No spelling holds a space, so these names are free. */
    add_built_in(&v->used, "unknown word", PHONE_UNKNOWN);
    add_built_in(&v->used, "transcribed event", PHONE_NOISE);
    return v;
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    if (!vocabulary)
        return;
    lexicon_free(&vocabulary->used);
    symbols_free(&vocabulary->folded);
    buffer_free(&vocabulary->key);
    free(vocabulary->first);
    free(vocabulary->next);
    free(vocabulary);
}

static int32_t find(struct vocabulary *v, const struct symbols *table, const char *spelling,
                    size_t length, enum text_case mode)
{
    text_key(spelling, length, mode, &v->key);
    return symbols_find(table, buffer_text(&v->key));
}

bool vocabulary_knows(struct vocabulary *vocabulary, const char *spelling, size_t length)
{
    return find(vocabulary, &vocabulary->folded, spelling, length, FOLD_CASE) >= 0;
}

static bool is_listed(const struct lexicon *used, int32_t word, const int32_t *phones,
                      int32_t length)
{
    for (size_t i = used->pronunciations.count; i > 0; i--) {
        const struct pronunciation *entry = &used->pronunciations.items[i - 1];
        if (entry->word != word)
            break;
        if (entry->length == length && memcmp(used->spelled.items + entry->first, phones,
                                              (size_t)length * sizeof *phones) == 0)
            return true;
    }
    return false;
}

int32_t vocabulary_use(struct vocabulary *vocabulary, const char *spelling, size_t length)
{
    struct vocabulary *v = vocabulary;
    const struct lexicon *dictionary = v->dictionary;
    int32_t folded = find(v, &v->folded, spelling, length, FOLD_CASE);
    if (folded < 0)
        return WORD_UNKNOWN;
    int32_t exact = find(v, &dictionary->words, spelling, length, KEEP_CASE);
    int32_t first = v->first[folded];
    bool one_spelling = true;
    for (int32_t i = first; i >= 0; i = v->next[i])
        one_spelling &= dictionary->pronunciations.items[i].word ==
                        dictionary->pronunciations.items[first].word;
    if (one_spelling)
        exact = dictionary->pronunciations.items[first].word;
    if (exact < 0) {
        buffer_clear(&v->key);
        buffer_printf(&v->key, "%s (any case)", v->folded.names[folded]);
    }

    int32_t known = v->used.words.count;
    int32_t word =
        symbols_add(&v->used.words, exact >= 0 ? dictionary->words.names[exact] : v->key.data);
    for (int32_t i = first; i >= 0 && word == known; i = v->next[i]) {
        const struct pronunciation *entry = &dictionary->pronunciations.items[i];
        const int32_t *phones = dictionary->spelled.items + entry->first;
        if ((exact < 0 || entry->word == exact) &&
            !is_listed(&v->used, word, phones, entry->length))
            lexicon_add(&v->used, word, phones, entry->length, entry->probability, entry->line);
    }
    return word;
}

const struct lexicon *vocabulary_lexicon(const struct vocabulary *vocabulary)
{
    return &vocabulary->used;
}
