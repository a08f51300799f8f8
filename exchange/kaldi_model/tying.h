/* Which of Kaldi's pdfs each of drover's is made from.
 *
 * Kaldi shares a pdf among states and among phones, such as a vowel's stresses. In drover a pdf
 * belongs to one state of one phone, so a shared one is copied. A phone that is not speech has no
 * context, so each of its states pools all the pdfs that it may have. Noise has one pdf in all. A
 * model with no noise lends it those of its unknown phone; with neither, both pool all speech. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_TYING_H
#define DROVER_EXCHANGE_KALDI_MODEL_TYING_H

#include "exchange/kaldi_model/phone_set.h"

struct pdf_source {
    int32_t root, kaldi_pdf;
    int32_t pdf;   /* drover's */
    double weight; /* in proportion to its frames */
};

/* Start from {0}. */
struct kaldi_tying {
    int32_t root_count, pdf_count;
    bool borrows_noise;
    int32_t *first_root;               /* [phones + 1]; a phone has a root for each state */
    int32_t *first_pdf;                /* [root_count + 1] */
    VECTOR(struct pdf_source) sources; /* sorted */
};

/* Whether a phone keeps Kaldi's topology, or else gets drover's, with one root. */
static inline bool keeps_topology(const struct phone_set *phones, int32_t phone)
{
    return phone != PHONE_NOISE && phones->ids.items[phone].by_place[PLACE_GAP] > 0;
}

int kaldi_tying_make(struct kaldi_tying *tying, const struct mdl_file *mdl,
                     const struct phone_set *phones, const struct model_files *files,
                     struct error *err);
void kaldi_tying_free(struct kaldi_tying *tying);

/* NULL if the root cannot have that pdf. */
const struct pdf_source *kaldi_tying_find(const struct kaldi_tying *tying, int32_t root,
                                          int32_t kaldi_pdf);
/* Makes drover's GMM from Kaldi's pdfs. */
void kaldi_tying_apply(const struct kaldi_tying *tying, const struct mixtures *pdfs,
                       struct gmm *gmm);

#endif
