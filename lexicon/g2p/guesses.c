#include "lexicon/g2p/guesses.h"

#include "lexicon/g2p/g2p.h"
#include "lexicon/g2p/letter_phones.h"
#include "lexicon/numbers/numeral.h"

#include <string.h>

enum { INITIALS_MAX = 5 };

/* A guess that is less likely than this, beside the first, is not offered to the audio. */
static const float PROBABILITY_MIN = 0.01F;
static const float INITIALS_PROBABILITY = 0.3F;

int32_t guesses_find(const struct lexicon *vocabulary, const char *spelling)
{
    SCOPED_FREE char *name = mem_printf("%s" GUESSED_SUFFIX, spelling);
    return symbols_find(&vocabulary->words, name);
}

static void add_guess(struct lexicon *vocabulary, const char *spelling,
                      const struct lexicon *source, const struct pronunciation *entry)
{
    SCOPED_FREE char *name = mem_printf("%s" GUESSED_SUFFIX, spelling);
    int32_t word = symbols_find(&vocabulary->words, name);
    if (!lexicon_copy_entry(vocabulary, word < 0 ? vocabulary->words.count : word, source, entry))
        symbols_add(&vocabulary->words, name);
}

/* Dictionaries list a letter's name under "a.", or as the last pronunciation of "a". */
static const struct pronunciation *name_of_letter(struct spellings *dictionary,
                                                  struct text_span letter)
{
    SCOPED_FREE char *dotted = mem_printf("%.*s.", (int)span_length(letter), letter.start);
    struct spelling_match match =
        spellings_match(dictionary, (struct text_span){dotted, strchr(dotted, '\0')});
    if (match.count == 0)
        match = spellings_match(dictionary, letter);
    if (match.count == 0)
        return NULL;
    const struct variants *variants = spellings_variants(dictionary);
    int32_t last = variants->first[match.words[0]];
    while (variants->next[last] >= 0)
        last = variants->next[last];
    return &spellings_dictionary(dictionary)->pronunciations.items[last];
}

/* A short word in capitals, or of two letters, may be said letter by letter. */
static void add_initials(struct lexicon *vocabulary, struct spellings *dictionary, const char *word)
{
    const struct lexicon *source = spellings_dictionary(dictionary);
    SCOPED(lexicon_free) struct lexicon said = {0};
    lexicon_start(&said, &source->phones, source->first_speech_phone);
    int32_t letters = 0;
    bool has_small = false;
    for (const char *at = word; *at; letters++) {
        int32_t code = 0;
        struct text_span letter = {at, at + text_decode(at, &code)};
        const struct pronunciation *name = name_of_letter(dictionary, letter);
        if (!name || letters == INITIALS_MAX)
            return;
        has_small |= strncmp(spellings_fold(dictionary, at), at, span_length(letter)) == 0;
        for (int32_t i = 0; i < name->length; i++)
            vector_push(&said.phone_ids, lexicon_phones(source, name)[i]);
        at = letter.end;
    }
    if (!has_small || letters <= 2)
        add_guess(vocabulary, word, &said,
                  &(struct pronunciation){.length = (int32_t)said.phone_ids.count,
                                          .probability = INITIALS_PROBABILITY});
}

/* An event such as <unk> is no spelling, and a numeral has readings or nothing. */
static bool is_spelling(const char *text)
{
    return !strchr("[<{", *text) && !numeral_has_digit(text);
}

bool guesses_add(struct lexicon *vocabulary, struct spellings *dictionary,
                 const struct unknown_words *unknown, struct guess_options options)
{
    SCOPED(symbols_free) struct symbols folded = {0};
    for (size_t i = 0; i < unknown->words.count; i++) {
        if (is_spelling(unknown->words.items[i].text))
            symbols_add(&folded, spellings_fold(dictionary, unknown->words.items[i].text));
    }
    if (folded.count == 0)
        return true;
    SCOPED(lexicon_free) struct lexicon guesses = {0};
    if (options.uses_letters)
        letter_phones_add(&guesses, folded.names, (size_t)folded.count);
    else if (options.g2p)
        g2p_guess_with(options.g2p, folded.names, (size_t)folded.count, options.most, &guesses);
    else if (g2p_try(spellings_dictionary(dictionary)).is_reliable)
        g2p_guess(spellings_dictionary(dictionary), folded.names, (size_t)folded.count,
                  options.most, &guesses);
    else
        return false;
    for (int32_t i = 0; options.uses_letters && options.adds_phones && i < guesses.phones.count;
         i++)
        symbols_add(&vocabulary->phones, guesses.phones.names[i]);

    SCOPED(arena_free) struct arena arena = {0};
    struct variants variants = lexicon_variants(&guesses, &arena);
    for (size_t i = 0; i < unknown->words.count; i++) {
        const char *spelling = unknown->words.items[i].text;
        int32_t word = symbols_find(&guesses.words, spellings_fold(dictionary, spelling));
        if (word < 0)
            continue;
        for (int32_t at = variants.first[word]; at >= 0; at = variants.next[at]) {
            if (guesses.pronunciations.items[at].probability >= PROBABILITY_MIN)
                add_guess(vocabulary, spelling, &guesses, &guesses.pronunciations.items[at]);
        }
        if (!options.uses_letters && options.most > 1)
            add_initials(vocabulary, dictionary, spelling);
    }
    return true;
}

void guesses_adopt(const struct lexicon *vocabulary, bool has_dictionary, struct transcript *t)
{
    for (struct token *token = t->tokens; token < t->tokens + transcript_size(t); token++) {
        int32_t word = token->word == WORD_UNKNOWN ? guesses_find(vocabulary, token->text) : -1;
        token->is_guessed |= has_dictionary && word >= 0;
        token->word = word >= 0 ? word : token->word;
    }
    for (int32_t i = 0, done = -1; i < t->alternative_count; i++) {
        const struct alternative *a = &t->alternatives[i];
        if (!a->is_reading || a->first == done)
            continue;
        done = a->first;
        for (const struct token *said = t->tokens + a->first_token; said < t->tokens + a->end_token;
             said++) {
            t->tokens[done].is_guessed |= said->is_guessed;
            if (said->word == WORD_UNKNOWN)
                t->tokens[done].word = WORD_UNKNOWN;
        }
    }
}

void guesses_write(const struct lexicon *vocabulary, struct buffer *out)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct variants variants = lexicon_variants(vocabulary, &arena);
    const struct pronunciation *entries = vocabulary->pronunciations.items;
    for (int32_t word = 0; word < vocabulary->words.count; word++) {
        const char *name = vocabulary->words.names[word];
        const char *suffix = strstr(name, GUESSED_SUFFIX);
        int32_t best = variants.first[word];
        if (!suffix || best < 0)
            continue;
        for (int32_t at = best; at >= 0; at = variants.next[at])
            best = entries[at].probability > entries[best].probability ? at : best;
        buffer_printf(out, "%.*s\t", (int)(suffix - name), name);
        guess_write_phones(vocabulary, &entries[best], out);
        buffer_add_text(out, "\n");
    }
}
