/* One utterance's part of a TextGrid that a person has corrected.
 *
 * The stored corrections of a corpus are their count, their offsets from the first in order of id,
 * and then each correction. So a shard reads those of its own utterances alone. */
#ifndef DROVER_ACOUSTIC_BOUNDARIES_CORRECTION_H
#define DROVER_ACOUSTIC_BOUNDARIES_CORRECTION_H

#include "acoustic/timing.h"
#include "corpus/labels/textgrid.h"

struct correction {
    const char *id;
    struct fixed_spans spans; /* what the models learn from */
    /* In the utterance's times. A tier that the file lacks has no name. The words have a blank
     * interval for each gap, and the phones have none. */
    struct tier words, phones;
    const int32_t *tokens; /* [words.count]; each word's index in the transcript, or -1 */
    /* These are in the first utterance of a file alone: its text for textgrid_parse(), and its
     * bytes, unless it already lies among the outputs. */
    const char *text, *bytes;
    int32_t byte_count;
};

/* An utterance of the file that is corrected, with its place in the file's times. */
struct corrected_turn {
    const struct utterance *u;
    double start, end;
    bool has_speakers; /* its words are spread over the tiers of several */
};

/* Fails unless it has a tier of words or of phones, and their times lie within its own. */
int correction_check_tiers(const struct textgrid *grid, const char *path, struct error *err);
/* Shares the tiers out among the turns, and fills in the ids, tiers and tokens of `out` [count].
 * They live in the arena. */
void corrections_of_grid(const struct textgrid *grid, const struct corrected_turn *turns,
                         int32_t count, struct arena *arena, struct correction *out);

/* drover gives times in whole milliseconds, and an editor gives finer ones to the boundaries that
 * it moves. */
bool correction_has_fine_times(const struct correction *correction, double seconds);
/* Fills in the spans, of phones numbered as in `phones`. With `needs_fine_times`, speech that is
 * far from any such time is taken as not yet corrected. Returns a phone that is not among them, or
 * NULL. */
const char *correction_find_spans(struct correction *correction, const struct corrected_turn *turn,
                                  const struct symbols *phones, int32_t first_speech_phone,
                                  bool needs_fine_times, struct arena *arena);

/* The person's tiers. One that they left out is that of `found`, fitted to the other. */
struct timing correction_timing(const struct correction *correction, const struct timing *found,
                                double seconds, struct arena *arena);

/* Sorts them. */
void corrections_write(struct correction *all, size_t count, struct buffer *out);
/* False if the utterance has none. The result points into the reader's bytes, and with an arena of
 * NULL has only its spans. */
bool corrections_find(struct reader *in, const struct utterance *u, struct arena *arena,
                      struct correction *found);

#endif
