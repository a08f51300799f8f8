/* The folders that a corpus may hold besides its own: a run's outputs, and the lexicon's. Either is
 * passed over unless there is a recording somewhere below it. */
#ifndef DROVER_CORPUS_PASSED_OVER_H
#define DROVER_CORPUS_PASSED_OVER_H

#include "base/symbols.h"
#include "corpus/remarks.h"

struct passed_over {
    const char *corpus, *lexicon; /* set by the owner, who starts the rest from {0} */
    /* Paths with a closing slash: the folders with a recording somewhere below, those that may be a
     * run's outputs, and those of the latter that were passed over. */
    struct symbols with_audio, outputs, passed;
};

/* Whether a file of this name shows that a run has written in its folder. */
bool is_sign_of_outputs(const char *name);
/* Notes what the folder of `path` holds. */
void passed_over_mark(struct passed_over *p, const char *path, bool has_outputs, bool has_audio);
/* Once all is marked, whether a path is in such a folder. Each folder of outputs gets one remark.
 */
bool passed_over_includes(struct passed_over *p, const char *path, struct remarks *remarks,
                          struct arena *arena);
void passed_over_free(struct passed_over *p);

#endif
