/* Makes drawn-out and sung sounds about as long as spoken ones. Otherwise their steady middles fill
 * a vowel's states, and the consonants beside it take its edges.
 *
 * Where a voiced spectrum stands still, neighbouring frames are merged into their mean. All models
 * and searches see the kept frames alone, and only results go back to the recording's own. */
#ifndef DROVER_CORPUS_FEATURES_SQUEEZE_H
#define DROVER_CORPUS_FEATURES_SQUEEZE_H

#include <stddef.h>
#include <stdint.h>

#include "corpus/features/features.h"
#include "corpus/features/voicing.h"

/* {0} is a recording with nothing merged. */
struct squeeze {
    int32_t kept;
    const int32_t *ends; /* [kept], rising; the recording's frame after each kept one */
};

/* Of the detector's frames. A vowel's length helps to tell words apart, so for recognition only
 * what is too long for plain speech is squeezed. The result lives in the arena. */
struct squeeze squeeze_plan(const struct extractor *extractor,
                            const struct pitch_detector *detector, const float *mfcc,
                            const uint8_t *loudness, bool for_recognition, struct arena *arena);

/* How many of the recording's frames share a kept one with others. */
size_t squeeze_merged_count(struct squeeze squeeze);
/* These work in place. The first copies the rows that it merges to `merged`. */
void squeeze_rows(struct squeeze squeeze, int32_t dim, float *rows, float *merged);
void squeeze_loudness(struct squeeze squeeze, uint8_t *loudness);

/* A row for each of the recording's frames, in the arena unless that is `rows` itself. With
 * `merged` NULL, the kept rows are repeated. */
const void *squeeze_restore(struct squeeze squeeze, const void *rows, const void *merged,
                            size_t row_bytes, struct arena *arena);
/* A place among the kept frames, as one among the recording's. */
double squeeze_place(struct squeeze squeeze, double frame);

#endif
