/* A Kaldi model's phones as drover has them: one for all of a phone's positions (_B, _E, _I, _S),
 * with silence, noise and the unknown phone first, and any others that are not speech next.
 *
 * id:    Kaldi's number for a phone in one position.
 * phone: drover's number. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_PHONE_SET_H
#define DROVER_EXCHANGE_KALDI_MODEL_PHONE_SET_H

#include "exchange/kaldi_model/mdl_file.h"
#include "exchange/kaldi_model/mfa_meta.h"
#include "lexicon/l_arcs.h"

struct phone_ids {
    /* A place that has no id of its own takes another's. All are 0 for a noise or an unknown phone
     * that the model lacks. */
    int32_t by_place[PLACE_COUNT];
};

/* Start from {0}. */
struct phone_set {
    struct symbols names;
    int32_t first_speech_phone;
    bool has_positions;
    VECTOR(struct phone_ids) ids; /* by phone */
    int32_t *labels;              /* [KALDI_PHONES_MAX + 1], by id; 0 if it is no phone's */
};

int phone_set_read(struct phone_set *set, const struct mdl_file *mdl, const struct mfa_meta *meta,
                   const struct model_files *files, struct error *err);
void phone_set_free(struct phone_set *set);

#endif
