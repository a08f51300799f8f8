/* What an MFA model says of itself: meta.json, or before MFA 2 meta.yaml. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_MFA_META_H
#define DROVER_EXCHANGE_KALDI_MODEL_MFA_META_H

#include "base/json.h"
#include "exchange/kaldi_model/model_files.h"

/* Start from {0}. A Kaldi folder leaves it so. */
struct mfa_meta {
    const char *file;
    json_t *fields; /* every scalar is a string, as it was written */
};

int mfa_meta_read(struct mfa_meta *meta, const struct model_files *files, struct error *err);
void mfa_meta_free(struct mfa_meta *meta);

/* The code of the model's language, to release with free(); or NULL. */
char *mfa_meta_language(const struct mfa_meta *meta);

#endif
