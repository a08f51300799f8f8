/* Tells labels such as "Ann:" from the words before a colon, by their form and by the rest of the
 * file. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_SPEAKER_LABELS_H
#define DROVER_CORPUS_TRANSCRIPTS_SPEAKER_LABELS_H

#include "corpus/transcripts/passages.h"

/* Each passage is one line. Takes the labels out of them, and gives each line a speaker, who is ""
 * if unnamed. Lines are cut at a label within them, and dropped if they hold nothing else. */
void speaker_labels_take(passage_list *lines, struct transcript_file *file);

#endif
