/* A TextGrid as a transcript: a tier is a speaker, and each interval with text in it an utterance.
 */
#ifndef DROVER_CORPUS_TRANSCRIPTS_TEXTGRID_TURNS_H
#define DROVER_CORPUS_TRANSCRIPTS_TEXTGRID_TURNS_H

#include "corpus/labels/textgrid.h"
#include "corpus/probes.h"

/* Adds the recording's utterances, or one item with a problem. `whole` has its id and its folder's
 * speaker.
 */
void turns_add(struct corpus *corpus, const struct corpus_item *whole, const struct probe *probe,
               const json_t *recipe, struct arena *arena);

/* A tier's name without any " - words", which an earlier alignment gave it. */
const char *turns_speaker(const char *tier, struct arena *arena);

#endif
