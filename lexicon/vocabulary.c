#include "lexicon/vocabulary.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

struct vocabulary {
    const struct lexicon *dictionary;
    const struct optionals *optionals;
    struct lexicon used;
    struct symbols folded;
    /* Lists of the pronunciations under each folded spelling, ended by -1. */
    int32_t *first, *next;
    struct buffer key;
};

struct vocabulary *vocabulary_new(const struct lexicon *dictionary,
                                  const struct optionals *optionals)
{
    struct vocabulary *v = mem_alloc(1, sizeof *v);
    v->dictionary = dictionary;
    v->optionals = optionals;
    v->first = mem_alloc((size_t)dictionary->words.count, sizeof *v->first);
    v->next = mem_alloc(dictionary->pronunciations.count, sizeof *v->next);
    memset(v->first, -1, (size_t)dictionary->words.count * sizeof *v->first);
    for (int32_t i = (int32_t)dictionary->pronunciations.count - 1; i >= 0; i--) {
        const char *word = dictionary->words.names[dictionary->pronunciations.items[i].word];
        int32_t folded = symbols_add(&v->folded, text_key(word, strlen(word), FOLD_CASE, &v->key));
        v->next[i] = v->first[folded];
        v->first[folded] = i;
    }
    lexicon_start(&v->used, &dictionary->phones, dictionary->first_speech_phone);
    /* No spelling holds a space, so these names are free. */
    lexicon_add_one_phone_word(&v->used, "unknown word", optionals->unknown_phone);
    for (int32_t i = 0; i < optionals->count; i++) {
        buffer_clear(&v->key);
        buffer_printf(&v->key, "transcribed %s", optionals->symbols[i].name);
        lexicon_add_one_phone_word(&v->used, buffer_text(&v->key), optionals->symbols[i].phone);
    }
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

bool vocabulary_knows(struct vocabulary *vocabulary, const char *spelling, size_t length)
{
    return symbols_find(&vocabulary->folded,
                        text_key(spelling, length, FOLD_CASE, &vocabulary->key)) >= 0;
}

static bool is_listed(const struct lexicon *used, int32_t word, const int32_t *phones,
                      int32_t length)
{
    for (size_t i = used->pronunciations.count; i > 0; i--) {
        const struct pronunciation *entry = &used->pronunciations.items[i - 1];
        if (entry->word != word)
            break;
        if (entry->length == length && memcmp(used->phone_ids.items + entry->first, phones,
                                              (size_t)length * sizeof *phones) == 0)
            return true;
    }
    return false;
}

int32_t vocabulary_use(struct vocabulary *vocabulary, const char *spelling, size_t length)
{
    struct vocabulary *v = vocabulary;
    const struct lexicon *dictionary = v->dictionary;
    int32_t folded = symbols_find(&v->folded, text_key(spelling, length, FOLD_CASE, &v->key));
    if (folded < 0)
        return WORD_UNKNOWN;
    int32_t exact =
        symbols_find(&dictionary->words, text_key(spelling, length, KEEP_CASE, &v->key));
    int32_t first = v->first[folded];
    bool one_spelling = true;
    for (int32_t i = first; i >= 0; i = v->next[i])
        one_spelling &= dictionary->pronunciations.items[i].word ==
                        dictionary->pronunciations.items[first].word;
    if (one_spelling)
        exact = dictionary->pronunciations.items[first].word;
    if (exact < 0) {
        buffer_clear(&v->key);
        buffer_printf(&v->key, "%s" ANY_CASE_SUFFIX, v->folded.names[folded]);
    }

    int32_t known = v->used.words.count;
    int32_t word =
        symbols_add(&v->used.words, exact >= 0 ? dictionary->words.names[exact] : v->key.data);
    for (int32_t i = first; i >= 0 && word == known; i = v->next[i]) {
        const struct pronunciation *entry = &dictionary->pronunciations.items[i];
        const int32_t *phones = dictionary->phone_ids.items + entry->first;
        if ((exact < 0 || entry->word == exact) &&
            !is_listed(&v->used, word, phones, entry->length))
            lexicon_add(&v->used, word, phones, entry);
    }
    return word;
}

static bool spells(const char *text, size_t length, const char *name)
{
    return strlen(name) == length && strncasecmp(text, name, length) == 0;
}

int32_t vocabulary_event(const struct vocabulary *vocabulary, const char *bracketed, size_t length)
{
    for (int32_t i = 0; i < vocabulary->optionals->count; i++) {
        const struct optional_symbol *symbol = &vocabulary->optionals->symbols[i];
        if (spells(bracketed, length, symbol->label) ||
            spells(bracketed + 1, length - 2, symbol->name) ||
            spells(bracketed + 1, length - 2, symbol->phone))
            return WORD_FIRST_SYMBOL + i;
    }
    return spells(bracketed + 1, length - 2, "unk") ? WORD_UNKNOWN
                                                    : WORD_FIRST_SYMBOL + SYMBOL_NOISE;
}

const struct lexicon *vocabulary_lexicon(const struct vocabulary *vocabulary)
{
    return &vocabulary->used;
}
