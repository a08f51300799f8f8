/* A TextGrid as a transcript: a tier is a speaker, and each interval with text is a turn. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_TEXTGRID_TURNS_H
#define DROVER_CORPUS_TRANSCRIPTS_TEXTGRID_TURNS_H

#include "corpus/labels/textgrid.h"

/* A tier's name without any " - words", which an earlier alignment gave it. */
const char *turns_speaker(const char *tier, struct arena *arena);

#endif
