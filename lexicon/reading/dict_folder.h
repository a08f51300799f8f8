/* Kaldi's dict folder. */
#ifndef DROVER_LEXICON_READING_DICT_FOLDER_H
#define DROVER_LEXICON_READING_DICT_FOLDER_H

#include "base/symbols.h"
#include "lexicon/lexicon_file.h"

/* Start from {0}. */
struct dict_folder {
    struct buffer lexicon;             /* the path of the file to read */
    struct symbols optional, silences; /* phones */
};

/* Points `source` at the folder's fullest lexicon, unless the plain one has since been edited. */
int dict_folder_open(struct dict_folder *folder, struct lexicon_source *source, size_t bytes_max,
                     struct error *err);
void dict_folder_free(struct dict_folder *folder);

#endif
