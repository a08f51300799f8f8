#include "corpus/labels/word_errors.h"

#include "base/symbols.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SUBSTITUTION_COST = 4, GAP_COST = 3 };

struct sides {
    int32_t *reference, *hypothesis;
};

static double pair_cost(const void *context, int32_t i, int32_t j, bool *same)
{
    const struct sides *sides = context;
    *same = sides->reference[i] == sides->hypothesis[j];
    return *same ? 0 : SUBSTITUTION_COST;
}

static int32_t *numbered(struct symbols *table, const char *const *words, int32_t count)
{
    int32_t *numbers = mem_alloc((size_t)count, sizeof *numbers);
    SCOPED(buffer_free) struct buffer key = {0};
    for (int32_t i = 0; i < count; i++)
        numbers[i] = symbols_add(table, text_key(words[i], strlen(words[i]), FOLD_CASE, &key));
    return numbers;
}

struct edits word_edits_find(const char *const *reference, int32_t reference_count,
                             const char *const *hypothesis, int32_t hypothesis_count)
{
    SCOPED(symbols_free) struct symbols table = {0};
    struct sides sides = {.reference = numbered(&table, reference, reference_count)};
    sides.hypothesis = numbered(&table, hypothesis, hypothesis_count);
    struct edits edits = {0};
    edits_find(reference_count, hypothesis_count, &(struct edit_costs){pair_cost, &sides, GAP_COST},
               &edits);
    free(sides.reference);
    free(sides.hypothesis);
    return edits;
}

void word_errors_count(struct word_errors *errors, const struct edits *edits)
{
    bool wrong = false;
    for (size_t i = 0; i < edits->steps.count; i++) {
        errors->counts[edits->steps.items[i]]++;
        errors->words += edits->steps.items[i] != EDIT_INSERT;
        wrong |= edits->steps.items[i] != EDIT_MATCH;
    }
    errors->utterances++;
    errors->wrong_utterances += wrong;
}

void word_errors_add(struct word_errors *errors, const char *const *reference,
                     int32_t reference_count, const char *const *hypothesis,
                     int32_t hypothesis_count)
{
    struct edits edits = word_edits_find(reference, reference_count, hypothesis, hypothesis_count);
    word_errors_count(errors, &edits);
    free(edits.steps.items);
}

void word_errors_merge(struct word_errors *sum, const struct word_errors *errors)
{
    for (enum edit kind = 0; kind < EDIT_KINDS; kind++)
        sum->counts[kind] += errors->counts[kind];
    sum->words += errors->words;
    sum->utterances += errors->utterances;
    sum->wrong_utterances += errors->wrong_utterances;
}

int64_t word_errors_sum(const struct word_errors *errors)
{
    return errors->counts[EDIT_SUBSTITUTE] + errors->counts[EDIT_INSERT] +
           errors->counts[EDIT_DELETE];
}

bool word_is_event(const char *text)
{
    const char *pair = *text ? strchr("[]<>{}", *text) : NULL;
    return pair && strchr("[<{", *text) && text[strlen(text) - 1] == pair[1];
}

json_t *word_errors_to_json(const struct word_errors *errors)
{
    const struct word_errors *e = errors;
    int64_t wrong = word_errors_sum(e);
    json_t *report = json_object();
    json_set_real(report, "wer",
                  e->words > 0 ? round(1e4 * (double)wrong / (double)e->words) / 100 : NAN);
    json_set_int(report, "errors", wrong);
    json_set_int(report, "words", e->words);
    json_set_int(report, "substitutions", e->counts[EDIT_SUBSTITUTE]);
    json_set_int(report, "deletions", e->counts[EDIT_DELETE]);
    json_set_int(report, "insertions", e->counts[EDIT_INSERT]);
    json_set_int(report, "utterances", e->utterances);
    json_set_int(report, "utterances_with_errors", e->wrong_utterances);
    return report;
}
