/* Word errors, counted as NIST's sclite counts them: without regard to case, and with a
 * substitution costing 4 against 3 for an insertion or a deletion. Start from {0}. */
#ifndef DROVER_CORPUS_LABELS_WORD_ERRORS_H
#define DROVER_CORPUS_LABELS_WORD_ERRORS_H

#include "base/json.h"
#include "corpus/labels/edits.h"

struct word_errors {
    int64_t counts[EDIT_KINDS];
    int64_t words, utterances, wrong_utterances;
};

void word_errors_add(struct word_errors *errors, const char *const *reference,
                     int32_t reference_count, const char *const *hypothesis,
                     int32_t hypothesis_count);
/* Its two steps. */
struct edits word_edits_find(const char *const *reference, int32_t reference_count,
                             const char *const *hypothesis, int32_t hypothesis_count);
void word_errors_count(struct word_errors *errors, const struct edits *edits);
void word_errors_merge(struct word_errors *sum, const struct word_errors *errors);
int64_t word_errors_sum(const struct word_errors *errors);
/* Events such as [cough] and <unk> are to be left out of both sides. */
bool word_is_event(const char *text);
/* A new object with the rate, as a percentage, and the counts. */
json_t *word_errors_to_json(const struct word_errors *errors);

#endif
