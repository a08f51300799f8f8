/* What a corpus holds besides its utterances, or holds twice. Each kind of remark becomes one
 * sentence, with a count and the first few names. Start from {0}. */
#ifndef DROVER_CORPUS_REMARKS_H
#define DROVER_CORPUS_REMARKS_H

#include "base/buffer.h"
#include "base/memory.h"

enum remark {
    REMARK_HIDDEN_FOLDER,
    REMARK_HIDDEN_FILE,
    REMARK_REPEATED_FOLDER,
    REMARK_REPEATED_RECORDING,
    REMARK_OUTPUTS,
    REMARK_UNLISTED_RECORDING,
    REMARK_NOT_IN_TABLE,
    REMARK_OTHER_TABLE,
    REMARK_OTHER_FILE,
    REMARK_UNSCORED,
    REMARK_UNUSED_CLIP,
    REMARK_KINDS
};

enum { REMARK_NAMES_MAX = 5 };

struct remarks {
    size_t counts[REMARK_KINDS];
    const char *names[REMARK_KINDS][REMARK_NAMES_MAX];
};

/* The name is copied to the arena if it is kept. */
void remarks_add(struct remarks *remarks, enum remark kind, const char *name, struct arena *arena);
/* Adds a line for each kind that has any. */
void remarks_write(const struct remarks *remarks, const char *folder, struct buffer *out);

void remarks_store(const struct remarks *remarks, struct buffer *out);
/* Adds those of a later part of the corpus. */
void remarks_add_stored(struct remarks *remarks, struct reader *in, struct arena *arena);

#endif
