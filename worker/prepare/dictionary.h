/* The dictionary of a run: the recipe's lexicon, the one that its model brings, or both. */
#ifndef DROVER_WORKER_PREPARE_DICTIONARY_H
#define DROVER_WORKER_PREPARE_DICTIONARY_H

#include "acoustic/model.h"
#include "lexicon/lexicon_file.h"

/* `model` may be {0}. Bad lines fail as in lexicon_read_file(), and `report` may be NULL. */
int dictionary_read(struct lexicon *dictionary, const json_t *recipe, const struct model *model,
                    const struct optionals *optionals, struct lexicon_report *report,
                    struct error *err);
/* The recipe's, or else the model's, or else "". */
const char *dictionary_language(const json_t *recipe, const struct model *model);
/* For messages. */
const char *dictionary_name(const json_t *recipe);

#endif
