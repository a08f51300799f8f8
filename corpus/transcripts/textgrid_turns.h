/* Tiers as a transcript: a tier is a speaker, and each interval with text is a turn. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_TEXTGRID_TURNS_H
#define DROVER_CORPUS_TRANSCRIPTS_TEXTGRID_TURNS_H

#include "corpus/labels/textgrid.h"
#include "corpus/transcripts/transcript_format.h"

/* A tier's name without any " - words", which an earlier alignment gave it. */
const char *turns_speaker(const char *tier, struct arena *arena);
/* Whether a label is more than punctuation or the mark of a pause. */
bool turns_has_speech(const char *label);
/* Whether input.tiers lists this tier. Without a list, the answer is `otherwise`. */
bool turns_is_listed(const json_t *listed, const char *tier, bool otherwise);

/* For another format's tiers, whose intervals may be in any order. `speakers` has each tier's, or
 * NULL for one that is not to be read. Without it they are the tiers' names. */
int turns_of_tiers(struct textgrid *grid, const char *const *speakers, struct transcript_file *file,
                   struct error *err);
/* The tiers in the form of a transcript file's `grid`. */
const char *turns_grid_text(const struct textgrid *grid, double seconds, struct arena *arena);

#endif
