/* Opens whatever `--model` may name: a model.drover, or a packed one (exchange/model_pack.h). */
#ifndef DROVER_EXCHANGE_MODEL_FILE_H
#define DROVER_EXCHANGE_MODEL_FILE_H

#include "acoustic/model.h"

/* Every failure is FAULT_INPUT. */
int model_read_file(const char *path, struct model *model, struct error *err);

#endif
