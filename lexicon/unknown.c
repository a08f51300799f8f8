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

void unknown_words_add(struct unknown_words *unknown, const struct transcript *transcript)
{
    for (int32_t i = 0; i < transcript->count; i++) {
        if (transcript->tokens[i].word == WORD_UNKNOWN)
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
}

void unknown_words_free(struct unknown_words *unknown)
{
    symbols_free(&unknown->spellings);
    free(unknown->words.items);
    *unknown = (struct unknown_words){0};
}
