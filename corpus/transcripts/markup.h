/* Takes out of a text what is not said: tags, time stamps in brackets, sentence marks and the
 * special tokens of recognisers. Entities become their characters, and WebVTT's <v NAME> becomes a
 * line that starts with the label "[NAME]:". Events such as <cough> stay. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_MARKUP_H
#define DROVER_CORPUS_TRANSCRIPTS_MARKUP_H

#include "base/memory.h"

enum markup_kind {
    /* <b> may be a breath, so it is a tag only in a text that has </b>. CHAT's marks go too. */
    MARKUP_PLAIN,
    /* Notes of music go too, and a "(sound)" becomes an event. */
    MARKUP_CAPTIONS,
};

/* The result lives in the arena. */
char *markup_strip(const char *text, enum markup_kind kind, struct arena *arena);

#endif
