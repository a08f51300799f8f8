/* The phones of a Kaldi lang folder: phones.txt, topo, and the lists in phones/. */
#ifndef DROVER_EXCHANGE_LANG_PHONES_H
#define DROVER_EXCHANGE_LANG_PHONES_H

#include "base/files/folder_files.h"
#include "lexicon/l_arcs.h"

/* Start from {0}. */
struct lang_phones {
    struct symbols names; /* as in phones.txt */
    int32_t *numbers;     /* by label of L; 0 for one that the folder lacks */
    int32_t first_speech, first_disambig;
    /* Set by the caller: the phones and their topology are those of exchange/transition_model.h. */
    bool is_of_model;
};

/* `l` is the disambiguated L of the lexicon. */
int lang_phones_number(struct lang_phones *phones, const struct lexicon *lexicon,
                       const struct arc_list *l, bool positions, struct error *err);
void lang_phones_write(const struct lang_phones *phones, const struct lexicon *lexicon,
                       bool positions, struct folder_files *files);
void lang_phones_free(struct lang_phones *phones);

#endif
