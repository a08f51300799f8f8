#include "lexicon/transcript.h"

#include <string.h>

enum { TEXT_BYTES_FREE = 100000, TEXT_BYTES_A_SECOND = 500 };

const char *transcript_size_problem(const char *text, const char *place, double seconds,
                                    struct arena *arena)
{
    if ((double)strlen(text) <= TEXT_BYTES_FREE + TEXT_BYTES_A_SECOND * seconds)
        return "";
    return arena_printf(arena,
                        "%s has %zu bytes, which cannot be said in %.2f s; check that it is the "
                        "recording's transcript",
                        place, strlen(text), seconds);
}

static int compare_with_alternative(const void *token, const void *alternative)
{
    const struct alternative *a = alternative;
    return (*(const int32_t *)token >= a->end_token) - (*(const int32_t *)token < a->first_token);
}

const struct alternative *transcript_alternative_of(const struct transcript *transcript,
                                                    int32_t token)
{
    if (transcript->alternative_count == 0)
        return NULL;
    return bsearch(&token, transcript->alternatives, (size_t)transcript->alternative_count,
                   sizeof *transcript->alternatives, compare_with_alternative);
}

void transcript_put(const struct transcript *transcript, struct buffer *out)
{
    const struct transcript *t = transcript;
    put_i32(out, t->count);
    put_i32(out, t->filler_count);
    put_i32(out, t->alternative_count);
    for (int32_t i = 0; i < t->alternative_count; i++) {
        const struct alternative *a = &t->alternatives[i];
        put_i32(out, a->first);
        put_i32(out, a->end);
        put_i32(out, a->end_token - a->first_token);
        put_f64(out, a->cost);
        put_i32(out, a->is_reading);
    }
    for (int32_t i = 0; i < transcript_size(t); i++) {
        put_string(out, t->tokens[i].text);
        put_i32(out, t->tokens[i].word);
        put_i32(out, t->tokens[i].skippable + 2 * t->tokens[i].is_guessed);
    }
}

struct transcript transcript_get(struct reader *in, struct arena *arena)
{
    struct transcript t = {0};
    t.count = get_count(in);
    t.filler_count = get_count(in);
    t.alternative_count = get_count(in);
    struct alternative *alternatives = arena_new(arena, struct alternative, t.alternative_count);
    t.alternatives = alternatives;
    int64_t size = t.count;
    for (int32_t i = 0; i < t.alternative_count && !in->failed; i++) {
        struct alternative *a = &alternatives[i];
        a->first = get_bounded(in, i ? a[-1].first : 0, t.count - 1);
        a->end = get_bounded(in, a->first + 1, t.count);
        a->first_token = (int32_t)size;
        size += get_bounded(in, 1, INT16_MAX);
        a->end_token = (int32_t)size;
        a->cost = (float)get_f64(in);
        a->is_reading = get_bounded(in, 0, 1);
        reader_require(in, a->cost >= 0 && (!a->is_reading || a->end == a->first + 1));
    }
    size += t.filler_count;
    if (!reader_require(in, size <= (int64_t)MIN(in->size - in->position, (size_t)INT32_MAX)))
        return (struct transcript){0};
    t.tokens = arena_new(arena, struct token, size);
    for (struct token *token = t.tokens; token < t.tokens + size; token++) {
        token->text = get_string(in);
        token->word = get_bounded(in, 0, INT32_MAX - 1);
        int32_t marks = get_bounded(in, 0, 3);
        token->skippable = marks & 1;
        token->is_guessed = marks & 2;
    }
    return t;
}
