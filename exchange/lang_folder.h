/* Makes the files of a lang folder that Kaldi's and OpenFst's programs read. */
#ifndef DROVER_EXCHANGE_LANG_FOLDER_H
#define DROVER_EXCHANGE_LANG_FOLDER_H

#include "exchange/lang_phones.h"
#include "graph/hmm.h"
#include "graph/lm/arpa.h"

struct lang_options {
    struct lexicon *dictionary; /* gets a word for unknown ones, if it has none */
    struct optionals optionals;
    bool word_positions;
    const char *lm;        /* an ARPA file for G.fst, or "" */
    const struct hmm *hmm; /* of an exported model whose phones the folder takes, or NULL */
    const char *language;
};

struct lang_report {
    int32_t words, phones;
    int32_t reserved; /* entries left out because words.txt has its own use for the word */
    int32_t lacking;  /* and because the model lacks one of their phones */
    struct arpa_words lm_words; /* only the counts */
};

/* The caller frees the files, even after a failure. */
int lang_folder_make(const struct lang_options *options, struct folder_files *files,
                     struct lang_report *report, struct error *err);

#endif
