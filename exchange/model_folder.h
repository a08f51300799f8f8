/* Makes the files of a folder that Vosk and Kaldi's nnet3 programs decode with. */
#ifndef DROVER_EXCHANGE_MODEL_FOLDER_H
#define DROVER_EXCHANGE_MODEL_FOLDER_H

#include "acoustic/model.h"
#include "base/artifact.h"
#include "base/files/folder_files.h"
#include "graph/lm/grammar.h"

struct model_folder_options {
    const struct model *model;
    const struct optionals *optionals;
    struct vocabulary *dictionary;
    const char *lm;
    float lm_weight, word_penalty, beam;       /* as for recognise_shard() */
    const struct artifact_format *hclg_format; /* of the graphs in the user's cache */
};

struct model_folder_report {
    int32_t words, states;
    struct arpa_words lm_words; /* only the counts */
    int32_t pronunciations_dropped;
    char lacking_phone[64];
};

/* Refuses a model that they cannot run, with the setting to change. `name` is for the message. */
int model_folder_check_model(const struct model *model, const char *name, struct error *err);
/* Refuses a folder in which Vosk would find parts of another model. */
int model_folder_check_folder(const char *folder, struct error *err);

/* The caller frees the files, even after a failure. */
int model_folder_make(const struct model_folder_options *options, struct folder_files *files,
                      struct model_folder_report *report, struct error *err);

#endif
