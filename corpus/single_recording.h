/* A corpus that is one audio file, with its transcript beside it. */
#ifndef DROVER_CORPUS_SINGLE_RECORDING_H
#define DROVER_CORPUS_SINGLE_RECORDING_H

#include "corpus/corpus.h"

bool is_single_recording(const struct corpus_options *options);
int single_recording_list(const struct corpus_options *options, struct arena *arena,
                          struct corpus *corpus, struct error *err);

#endif
