/* How a Kaldi or MFA model's features are made, from mfcc.conf, cmvn_opts, splice_opts and
 * delta_opts, or from MFA's meta file. What they leave out has that toolkit's default. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_OPTIONS_H
#define DROVER_EXCHANGE_KALDI_MODEL_OPTIONS_H

#include "acoustic/model.h"
#include "exchange/kaldi_model/mfa_meta.h"

struct kaldi_options {
    const char *file; /* for messages */
    struct feature_options features;
    double lifter;
    double lead_ms; /* see toolkit_lead_ms in acoustic/model.h */
    int32_t left_context, right_context, delta_order;
    bool is_adapted; /* even if it has no final.alimdl */
};

int kaldi_options_read(struct kaldi_options *options, const struct model_files *files,
                       const struct mfa_meta *meta, struct error *err);

#endif
