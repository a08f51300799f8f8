/* Writes a lang folder that Kaldi's and OpenFst's programs read. */
#ifndef DROVER_EXCHANGE_LANG_FOLDER_H
#define DROVER_EXCHANGE_LANG_FOLDER_H

#include "base/json.h"
#include "graph/lm/arpa.h"

struct lang_report {
    int32_t words, phones;
    int32_t reserved; /* entries left out because words.txt has its own use for the word */
    struct arpa_words lm_words; /* only the counts */
    json_t *outputs;            /* from manifest_prune(); the caller releases it */
};

/* From a recipe's lexicon, optional symbols and phone settings, and any `test.lm`. */
int lang_folder_write(const json_t *recipe, const char *folder, bool overwrites,
                      struct lang_report *report, struct error *err);

#endif
