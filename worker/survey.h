/* Reads and checks a recipe's inputs: the lexicon, any model, every transcript, and the header of
 * every recording. Both the `check` stage and `drover check` are this. */
#ifndef DROVER_WORKER_SURVEY_H
#define DROVER_WORKER_SURVEY_H

#include "worker/model.h"
#include "worker/shard.h"

struct recording {
    const char *path; /* "" where the utterance cannot be used */
    int32_t rate;
    int64_t bytes, changed_ns; /* stand for the content, so that a rerun need not read it */
};

struct unknown_word {
    const char *text;
    int64_t count;
};

/* Start from {0}, and free after a failure too. */
struct survey {
    struct arena arena;
    size_t count, usable;
    struct utterance *utterances;
    struct recording *recordings;
    double seconds;
    struct lexicon vocabulary; /* the words used; its phones are the model's, if there is one */
    VECTOR(struct unknown_word) unknown; /* the most frequent first */
    int64_t unknown_tokens;
    struct model model; /* `settings` is NULL if there is none */
    json_t *features;   /* the recipe's section with the rate resolved, or the model's */
};

int survey_run(const json_t *recipe, struct survey *survey, struct error *err);
void survey_free(struct survey *survey);

#endif
