/* Features from feats.scp, in place of audio. The network takes them as its filterbank. The GMM
 * takes their first columns if they are cepstra, and otherwise those of their DCT. */
#ifndef DROVER_CORPUS_KALDI_GIVEN_H
#define DROVER_CORPUS_KALDI_GIVEN_H

#include "corpus/kaldi/table.h"

enum { GIVEN_DIM_MIN = 3, GIVEN_DIM_MAX = 128 };

/* Start from {0}. */
struct given_reader {
    struct ark ark;
    struct matrix matrix;
};

void given_reader_close(struct given_reader *reader);

/* Reads `reader->matrix`, which must be finite and, unless `dim` is 0, that wide. */
int given_read(struct given_reader *reader, const struct rxfilename *place, const char *id,
               int32_t dim, struct error *err);

/* Fills mfcc [rows][cepstra] and log_energy [rows]. */
void given_convert(const struct matrix *matrix, bool is_filterbank, int32_t cepstra, float *mfcc,
                   float *log_energy);

#endif
