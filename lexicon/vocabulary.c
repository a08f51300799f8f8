#include "lexicon/vocabulary.h"

#include <string.h>
#include <strings.h>

struct vocabulary {
    const struct optionals *optionals;
    struct spellings *spellings;
    struct letter_marks letters;
    struct lexicon used;
    struct buffer key;
};

static struct vocabulary *start(struct spellings *spellings, struct letter_marks letters,
                                const struct optionals *optionals)
{
    const struct lexicon *dictionary = spellings_dictionary(spellings);
    struct vocabulary *v = mem_alloc(1, sizeof *v);
    *v = (struct vocabulary){optionals, spellings, .letters = letters};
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

struct vocabulary *vocabulary_new(const struct lexicon *dictionary,
                                  const struct optionals *optionals, const char *language)
{
    struct spellings *spellings = spellings_new(dictionary, language);
    return start(spellings, letter_marks_find(spellings), optionals);
}

struct vocabulary *vocabulary_share(const struct vocabulary *other)
{
    return start(spellings_share(other->spellings), other->letters, other->optionals);
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    if (!vocabulary)
        return;
    lexicon_free(&vocabulary->used);
    spellings_free(vocabulary->spellings);
    buffer_free(&vocabulary->key);
    free(vocabulary);
}

struct spellings *vocabulary_spellings(const struct vocabulary *vocabulary)
{
    return vocabulary->spellings;
}

const struct letter_marks *vocabulary_letters(const struct vocabulary *vocabulary)
{
    return &vocabulary->letters;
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
    const struct lexicon *dictionary = spellings_dictionary(v->spellings);
    const struct variants *variants = spellings_variants(v->spellings);
    struct spelling_match match =
        spellings_match(v->spellings, (struct text_span){spelling, spelling + length});
    if (match.count == 0)
        return WORD_UNKNOWN;
    if (match.count > 1) {
        buffer_clear(&v->key);
        buffer_printf(&v->key, "%s" ANY_CASE_SUFFIX, match.folded);
    }
    int32_t known = v->used.words.count;
    int32_t word = symbols_add(
        &v->used.words, match.count > 1 ? v->key.data : dictionary->words.names[match.words[0]]);
    for (int32_t i = 0; i < match.count && word == known; i++) {
        for (int32_t at = variants->first[match.words[i]]; at >= 0; at = variants->next[at]) {
            const struct pronunciation *entry = &dictionary->pronunciations.items[at];
            if (!is_listed(&v->used, word, lexicon_phones(dictionary, entry), entry->length))
                lexicon_add(&v->used, word, lexicon_phones(dictionary, entry), entry);
        }
    }
    return word;
}

int32_t vocabulary_numeral(struct vocabulary *vocabulary)
{
    static const char NAME[] = "numeral with readings";
    if (symbols_find(&vocabulary->used.words, NAME) < 0)
        lexicon_add_one_phone_word(&vocabulary->used, NAME, vocabulary->optionals->unknown_phone);
    return symbols_find(&vocabulary->used.words, NAME);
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
