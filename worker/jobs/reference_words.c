#include "worker/jobs/reference_words.h"

#include "corpus/labels/word_errors.h"

#include <stdlib.h>

/* What was heard between the nearest right words on either side of a reference word. */
struct gap {
    int32_t first, end;
};

/* `words` has "" for each numeral, which matches nothing. */
static struct gap *find_gaps(const char *const *words, int32_t count, const char *const *heard,
                             int32_t heard_count, struct arena *arena)
{
    struct gap *gaps = arena_new(arena, struct gap, count);
    struct edits edits = word_edits_find(words, count, heard, heard_count);
    struct gap gap = {0};
    int32_t done = 0;
    int32_t word = 0;
    for (size_t i = 0; i <= edits.steps.count; i++) {
        enum edit step = i < edits.steps.count ? edits.steps.items[i] : EDIT_MATCH;
        while (step == EDIT_MATCH && done < word)
            gaps[done++] = gap;
        word += step != EDIT_INSERT;
        gap.end += step != EDIT_DELETE;
        gap.first = step == EDIT_MATCH ? gap.end : gap.first;
    }
    free(edits.steps.items);
    return gaps;
}

static int64_t errors_of(const char *const *words, const struct alternative *reading,
                         const char *const *heard, struct gap gap)
{
    struct word_errors errors = {0};
    word_errors_add(&errors, words + reading->first_token,
                    reading->end_token - reading->first_token, heard + gap.first,
                    gap.end - gap.first);
    return word_errors_sum(&errors);
}

struct transcript reference_words(const struct transcript *reference, const char *const *heard,
                                  int32_t heard_count, struct arena *arena)
{
    const struct transcript *t = reference;
    if (t->alternative_count == 0)
        return *t;
    const char **words = arena_new(arena, const char *, transcript_size(t));
    for (int32_t i = 0; i < transcript_size(t); i++)
        words[i] = t->tokens[i].text;
    const struct alternative *end = t->alternatives + t->alternative_count;
    for (const struct alternative *a = t->alternatives; a < end; a++)
        words[a->first] = a->is_reading ? "" : words[a->first];
    const struct gap *gaps = find_gaps(words, t->count, heard, heard_count, arena);

    struct transcript said = {.tokens = arena_new(arena, struct token, transcript_size(t))};
    const struct alternative *a = t->alternatives;
    for (int32_t i = 0; i < t->count; i++) {
        struct alternative best = {.first_token = i, .end_token = i + 1};
        for (int64_t fewest = INT64_MAX; a < end && a->first == i; a++) {
            int64_t errors = a->is_reading ? errors_of(words, a, heard, gaps[i]) : INT64_MAX;
            best = errors < fewest ? *a : best;
            fewest = MIN(errors, fewest);
        }
        for (int32_t token = best.first_token; token < best.end_token; token++)
            said.tokens[said.count++] = t->tokens[token];
    }
    return said;
}
