/* Makes a drover model from a Kaldi GMM folder, or from an MFA model, which is the same files and
 * a meta file in a folder or a zip archive. docs/kaldi.md says what is read, and what is refused.
 */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_KALDI_MODEL_H
#define DROVER_EXCHANGE_KALDI_MODEL_KALDI_MODEL_H

#include "acoustic/model.h"

int kaldi_model_read(const char *path, bool is_folder, struct model *model, struct error *err);

#endif
