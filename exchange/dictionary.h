/* The dictionary that transcripts are read with: the user's lexicon, the one that a model brings,
 * or both. */
#ifndef DROVER_EXCHANGE_DICTIONARY_H
#define DROVER_EXCHANGE_DICTIONARY_H

#include "acoustic/model.h"
#include "lexicon/lexicon_file.h"

struct dictionary_source {
    const struct model *model; /* may be {0} */
    const char *model_name;    /* for messages */
    struct lexicon_source own; /* its path is "" for none */
    const char *language;      /* or "" */
    bool uses_letters;         /* as phones, so that no lexicon is needed */
};

/* False if neither the user nor the model gives a lexicon, as letters allow. */
bool dictionary_is_given(const struct dictionary_source *source);
/* Bad lines fail as in lexicon_read_file(), and `report` may be NULL. */
int dictionary_read(struct lexicon *dictionary, const struct dictionary_source *source,
                    const struct optionals *optionals, struct lexicon_report *report,
                    struct error *err);
/* The user's, or else the model's, or else "". */
const char *dictionary_language(const struct dictionary_source *source);
/* For messages. */
const char *dictionary_name(const struct dictionary_source *source);

/* Copies the words that were `used` into an empty lexicon, with the phones numbered as in any
 * model. */
int dictionary_adopt_words(struct lexicon *adopted, const struct lexicon *used,
                           const struct dictionary_source *source, struct error *err);

#endif
