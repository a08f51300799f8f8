/* The phones of a Kaldi lang folder: phones.txt, topo, and the lists in phones/. */
#ifndef DROVER_EXCHANGE_LANG_PHONES_H
#define DROVER_EXCHANGE_LANG_PHONES_H

#include "base/buffer.h"
#include "lexicon/l_arcs.h"

struct folder_file {
    const char *name;
    struct buffer bytes;
};

/* A folder's files, which are all made before any is written. `status` is -1 after a failure. */
struct folder_writer {
    VECTOR(struct folder_file) files;
    struct arena names;
    int status;
    struct error *err;
};

/* Takes over the buffer, and leaves it empty. */
void folder_write(struct folder_writer *writer, const char *name, struct buffer *text);

/* Start from {0}. */
struct lang_phones {
    struct symbols names; /* as in phones.txt */
    int32_t *numbers;     /* by label of L; 0 for one that the folder lacks */
    int32_t first_speech, first_disambig;
};

/* `l` is the disambiguated L of the lexicon. */
int lang_phones_number(struct lang_phones *phones, const struct lexicon *lexicon,
                       const struct arc_list *l, bool positions, struct error *err);
void lang_phones_write(const struct lang_phones *phones, const struct lexicon *lexicon,
                       bool positions, struct folder_writer *writer);
void lang_phones_free(struct lang_phones *phones);

#endif
