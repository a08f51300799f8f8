/* Drover's HMM from Kaldi's topologies, transition probabilities and tree. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_HMM_IMPORT_H
#define DROVER_EXCHANGE_KALDI_MODEL_HMM_IMPORT_H

#include "exchange/kaldi_model/tying.h"
#include "graph/hmm.h"

int hmm_import(struct hmm *hmm, const struct mdl_file *mdl, const struct phone_set *phones,
               const struct kaldi_tying *tying, double frame_seconds,
               const struct model_files *files, struct error *err);

#endif
