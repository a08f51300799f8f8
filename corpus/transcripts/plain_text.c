/* A .lab or .txt transcript: the words of the whole recording. */
#include "corpus/transcripts/transcript_format.h"

#include <math.h>

int plain_text_read_turns(struct transcript_file *file, struct error *err)
{
    (void)err;
    vector_push(&file->turns, (struct turn){file->text, file->path, .end = INFINITY});
    return 0;
}
