#include "lexicon/unknown.h"

#include <stdlib.h>
#include <string.h>

static void unknown_words_count(struct unknown_words *unknown, const char *text, int64_t count)
{
    size_t index = (size_t)symbols_add(&unknown->spellings, text);
    if (index == unknown->words.count)
        vector_push(&unknown->words, (struct unknown_word){unknown->spellings.names[index], 0});
    unknown->words.items[index].count += count;
    unknown->tokens += count;
}

static bool is_lacking(const struct token *token)
{
    return token->word == WORD_UNKNOWN || token->is_guessed;
}

/* For a numeral, the words of its likeliest reading are counted. Those of the others are listed. */
void unknown_words_add(struct unknown_words *unknown, const struct transcript *transcript)
{
    const struct alternative *a = transcript->alternatives;
    int32_t left = transcript->alternative_count;
    for (int32_t i = 0; i < transcript->count; i++) {
        int32_t readings = 0;
        for (; left > 0 && a->first == i; a++, left--) {
            for (int32_t at = a->first_token; a->is_reading && at < a->end_token; at++) {
                if (is_lacking(&transcript->tokens[at]))
                    unknown_words_count(unknown, transcript->tokens[at].text, readings == 0);
            }
            readings += a->is_reading;
        }
        if (readings == 0 && is_lacking(&transcript->tokens[i]))
            unknown_words_count(unknown, transcript->tokens[i].text, 1);
    }
}

void unknown_words_write(const struct unknown_words *unknown, struct buffer *out)
{
    put_i32(out, (int32_t)unknown->words.count);
    for (size_t i = 0; i < unknown->words.count; i++) {
        put_string(out, unknown->words.items[i].text);
        put_i64(out, unknown->words.items[i].count);
    }
}

void unknown_words_add_stored(struct unknown_words *unknown, struct reader *in)
{
    for (int32_t left = get_count(in); left > 0 && !in->failed; left--) {
        const char *text = get_string(in);
        unknown_words_count(unknown, text, get_i64(in));
    }
}

static int compare_words(const void *left, const void *right)
{
    const struct unknown_word *a = left;
    const struct unknown_word *b = right;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : strcmp(a->text, b->text);
}

void unknown_words_sort(struct unknown_words *unknown)
{
    vector_sort(&unknown->words, compare_words);
    while (unknown->words.count > 0 && unknown->words.items[unknown->words.count - 1].count == 0)
        unknown->words.count--;
}

void unknown_words_free(struct unknown_words *unknown)
{
    symbols_free(&unknown->spellings);
    free(unknown->words.items);
    *unknown = (struct unknown_words){0};
}
