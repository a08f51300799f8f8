/* Gathers the utterances of one output file, and writes its TextGrid and its lines of the CTM
 * files. A file is one utterance, or all the turns of a TextGrid transcript. */
#ifndef DROVER_WORKER_JOBS_TEXTGRID_FILE_H
#define DROVER_WORKER_JOBS_TEXTGRID_FILE_H

#include "acoustic/timing.h"
#include "corpus/corpus.h"
#include "worker/jobs/tables.h"

struct textgrid_file_part {
    const struct utterance_source *source;
    struct tier words, phones;
};

/* Start from {0}. */
struct textgrid_file {
    const struct utterance_source *first;
    int32_t last_tier;
    double seconds; /* of a file that is one utterance */
    VECTOR(struct textgrid_file_part) parts;
    struct arena arena; /* for the parts' tiers */
    struct buffer text;
};

/* Writes the file unless it has no parts, and empties the struct. */
int textgrid_file_write(struct textgrid_file *textgrid_file, struct job *job,
                        struct buffer tables[TABLE_COUNT]);
void textgrid_file_free(struct textgrid_file *textgrid_file);

#endif
