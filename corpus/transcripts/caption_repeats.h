/* Some captions show the same words in cue after cue. People repeat themselves too, so each
 * function looks for its pattern before it drops anything. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_CAPTION_REPEATS_H
#define DROVER_CORPUS_TRANSCRIPTS_CAPTION_REPEATS_H

#include "corpus/transcripts/passages.h"

/* A sentence is shown once for each of its words, which is marked up in turn. The cues still have
 * their markup. */
void captions_drop_highlighted(passage_list *cues, struct arena *arena);
/* Rolling captions start each cue with the end of the one before. The cues have no markup. */
void captions_drop_rolled(passage_list *cues);

#endif
