/* The marks on a main tier of CHAT, the format of CLAN and TalkBank. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_CHAT_MARKS_H
#define DROVER_CORPUS_TRANSCRIPTS_CHAT_MARKS_H

#include "base/memory.h"

#include <stdbool.h>

/* Stands on both sides of an utterance's times. */
#define CHAT_BULLET '\x15'

/* Whether the text has a mark that only CHAT uses. */
bool chat_has_marks(const char *text);
/* The words that are said, retraced ones too, on the same lines. The result lives in the arena. */
char *chat_strip_marks(const char *text, struct arena *arena);

#endif
