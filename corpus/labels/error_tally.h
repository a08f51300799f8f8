/* Word errors of a test set by speaker, and its confusions. Start from {0}. */
#ifndef DROVER_CORPUS_LABELS_ERROR_TALLY_H
#define DROVER_CORPUS_LABELS_ERROR_TALLY_H

#include "base/symbols.h"
#include "corpus/labels/word_errors.h"

struct error_tally {
    struct word_errors total;
    struct symbols speakers;
    VECTOR(struct word_errors) by_speaker;
    /* The word said, a space and the word heard, in folded case. A side with no word is empty. */
    struct symbols confusions;
    VECTOR(int64_t) confusion_counts;
};

void error_tally_free(struct error_tally *tally);

void error_tally_add(struct error_tally *tally, const char *speaker, const char *const *reference,
                     int32_t reference_count, const char *const *hypothesis,
                     int32_t hypothesis_count);
void error_tally_write(const struct error_tally *tally, struct buffer *out);
void error_tally_add_stored(struct error_tally *tally, struct reader *in);

/* Each of these appends a table with all its rows, and returns the first `rows_max` as a new array.
 * Speakers are as word_errors_to_json() with a `speaker`, from the highest rate down. Confusions
 * are {count, reference, hypothesis}, from the commonest down. */
json_t *error_tally_speakers(const struct error_tally *tally, size_t rows_max, struct buffer *tsv);
json_t *error_tally_confusions(const struct error_tally *tally, size_t rows_max,
                               struct buffer *tsv);

#endif
