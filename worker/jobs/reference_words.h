/* The words that a hypothesis is scored against. Any reading of a numeral counts as right, so each
 * numeral is replaced with the reading that is nearest to what was heard in its place. */
#ifndef DROVER_WORKER_JOBS_REFERENCE_WORDS_H
#define DROVER_WORKER_JOBS_REFERENCE_WORDS_H

#include "lexicon/transcript.h"

/* The result has no alternatives, and borrows from the reference and the arena. */
struct transcript reference_words(const struct transcript *reference, const char *const *heard,
                                  int32_t heard_count, struct arena *arena);

#endif
