/* Opens whatever `--model` may name: a model.drover, a packed one (exchange/model_pack.h), or
 * Kaldi's or MFA's (exchange/kaldi_model/kaldi_model.h). */
#ifndef DROVER_EXCHANGE_MODEL_FILE_H
#define DROVER_EXCHANGE_MODEL_FILE_H

#include "acoustic/model.h"

/* A file that cannot be used gives FAULT_INPUT. */
int model_read_file(const char *path, struct model *model, struct error *err);

#endif
