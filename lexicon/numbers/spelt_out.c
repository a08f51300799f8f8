#include "lexicon/numbers/spelt_out.h"

#include "lexicon/script.h"
#include "lexicon/splits.h"

#include <math.h>
#include <string.h>

enum { READINGS_MAX = 16, GUESSED_READINGS_MAX = 3, NOT_LOOKED_UP = -1 };

#define SOFT_HYPHEN "\u00ad"

/* A transcript's alternatives as they are rebuilt. Their tokens are counted within `tokens`. */
struct rebuilt {
    struct vocabulary *vocabulary;
    struct arena *arena;
    VECTOR(struct token) tokens;
    VECTOR(struct alternative) alternatives;
};

void numbers_free(struct numbers *numbers)
{
    number_speller_free(numbers->speller);
}

static bool knows(struct vocabulary *vocabulary, struct text_span span)
{
    return spellings_match(vocabulary_spellings(vocabulary), span).count > 0;
}

static struct number_speller *speller_of(struct numbers *numbers)
{
    static const char *const ENGLISH[] = {"three", "seven", "twelve", "twenty", "hundred"};
    if (numbers->is_open)
        return numbers->speller;
    numbers->is_open = true;
    size_t known = 0;
    for (size_t i = 0; i < COUNT_OF(ENGLISH); i++)
        known +=
            knows(numbers->vocabulary, (struct text_span){ENGLISH[i], strchr(ENGLISH[i], '\0')});
    if (*numbers->language || known > COUNT_OF(ENGLISH) / 2)
        numbers->speller = number_speller_new(*numbers->language ? numbers->language : "en");
    return numbers->speller;
}

/* Words are looked up only once their reading is kept, so that the vocabulary has no others. */
static void add_word(struct rebuilt *r, struct text_span span)
{
    SCOPED(buffer_free) struct buffer key = {0};
    text_key(span.start, span_length(span), KEEP_CASE, &key);
    vector_push(&r->tokens,
                (struct token){.text = arena_strdup(r->arena, buffer_text(&key)),
                               .word = knows(r->vocabulary, span) ? NOT_LOOKED_UP : WORD_UNKNOWN});
}

static size_t joint_bytes(const char *at)
{
    return *at == '-' ? 1 : strncmp(at, SOFT_HYPHEN, strlen(SOFT_HYPHEN)) ? 0 : strlen(SOFT_HYPHEN);
}

/* Takes the longest known run of a compound's parts, again and again. If that leaves a part over,
 * the word stays whole. */
static void add_compound(struct rebuilt *r, struct text_span word)
{
    size_t before = r->tokens.count;
    for (const char *start = word.start; start < word.end;) {
        const char *end = word.end;
        while (end > start && !((end == word.end || joint_bytes(end)) &&
                                knows(r->vocabulary, (struct text_span){start, end})))
            end--;
        if (end == start) {
            r->tokens.count = before;
            add_word(r, word);
            return;
        }
        add_word(r, (struct text_span){start, end});
        start = end + joint_bytes(end);
    }
}

/* Returns whether the dictionary has all of its words. */
static bool add_words(struct rebuilt *r, const char *reading)
{
    size_t first = r->tokens.count;
    for (const char *at = reading; *at; at += strspn(at, " ")) {
        struct text_span word = {at, at + strcspn(at, " ")};
        at = word.end;
        if (!script_lacks_spaces(word.start, word.end)) {
            add_compound(r, word);
            continue;
        }
        SCOPED(splits_free)
        struct splits splits = splits_find(vocabulary_spellings(r->vocabulary), word);
        for (size_t i = 0; i < splits.words.count; i++)
            add_word(r, splits.words.items[i]);
    }
    while (first < r->tokens.count && r->tokens.items[first].word != WORD_UNKNOWN)
        first++;
    return first == r->tokens.count;
}

/* Returns how many were added. */
static int32_t add_readings(struct rebuilt *r, int32_t token, const struct readings *readings,
                            bool needs_known)
{
    int32_t added = 0;
    int32_t most = needs_known ? READINGS_MAX : GUESSED_READINGS_MAX;
    SCOPED_FREE int32_t *order = readings_by_weight(readings);
    for (int32_t i = 0; i < readings->texts.count && added < most; i++) {
        int32_t first = (int32_t)r->tokens.count;
        if (!add_words(r, readings->texts.names[order[i]]) && needs_known) {
            r->tokens.count = (size_t)first;
            continue;
        }
        for (struct token *t = r->tokens.items + first; t < r->tokens.items + r->tokens.count; t++)
            t->word = vocabulary_use(r->vocabulary, t->text, strlen(t->text));
        vector_push(&r->alternatives,
                    (struct alternative){token, token + 1, first, (int32_t)r->tokens.count,
                                         0 - (float)log(readings->weights.items[order[i]]), true});
        added++;
    }
    return added;
}

static bool is_numeral(const struct token *token)
{
    return token->word == WORD_UNKNOWN && readings_may_exist(token->text);
}

static void spell_token(struct rebuilt *r, struct number_speller *speller, struct token *tokens,
                        int32_t at, bool follows_numeral)
{
    SCOPED(readings_free) struct readings readings = {0};
    if (!is_numeral(&tokens[at])) {
        if (follows_numeral)
            number_speller_read_scale(speller, tokens[at - 1].text, tokens[at].text, &readings);
        add_readings(r, at, &readings, true);
        return;
    }
    number_speller_read(speller, tokens[at].text, &readings);
    if (add_readings(r, at, &readings, true) > 0 || add_readings(r, at, &readings, false) > 0)
        tokens[at].word = vocabulary_numeral(r->vocabulary);
}

void numbers_spell_out(struct numbers *numbers, struct transcript *t, struct arena *arena)
{
    int32_t first = 0;
    while (first < t->count && !is_numeral(&t->tokens[first]))
        first++;
    if (first == t->count || !speller_of(numbers))
        return;
    struct rebuilt r = {.vocabulary = numbers->vocabulary, .arena = arena};
    for (int32_t i = 0; i < t->count; i++)
        vector_push(&r.tokens, t->tokens[i]);
    const struct alternative *old = t->alternatives;
    bool follows_numeral = false;
    for (int32_t at = 0; at < t->count; at++) {
        for (; old < t->alternatives + t->alternative_count && old->first == at; old++) {
            struct alternative moved = *old;
            moved.first_token = (int32_t)r.tokens.count;
            for (int32_t i = old->first_token; i < old->end_token; i++)
                vector_push(&r.tokens, t->tokens[i]);
            moved.end_token = (int32_t)r.tokens.count;
            vector_push(&r.alternatives, moved);
        }
        bool was_numeral = is_numeral(&t->tokens[at]);
        spell_token(&r, numbers->speller, t->tokens, at, follows_numeral);
        r.tokens.items[at] = t->tokens[at];
        follows_numeral = was_numeral;
    }
    t->tokens = arena_copy(arena, r.tokens.items, r.tokens.count, sizeof *r.tokens.items);
    t->alternatives =
        arena_copy(arena, r.alternatives.items, r.alternatives.count, sizeof *r.alternatives.items);
    t->alternative_count = (int32_t)r.alternatives.count;
    free(r.tokens.items);
    free(r.alternatives.items);
}
