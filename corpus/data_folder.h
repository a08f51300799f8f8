/* A Kaldi data folder: text, utt2spk, and wav.scp with any segments, or feats.scp. */
#ifndef DROVER_CORPUS_DATA_FOLDER_H
#define DROVER_CORPUS_DATA_FOLDER_H

#include "corpus/corpus.h"

bool is_data_folder(const char *folder);
/* The rows come by speaker, and then by id. With `walked` there are none, only the remarks on those
 * files. Where the corpus already describes its features, they are not judged again. */
int data_folder_list(const struct corpus_options *options, struct arena *arena,
                     struct corpus *corpus, struct error *err);

#endif
