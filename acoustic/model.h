/* An acoustic model with all that aligning needs. Its artifact, copied out, is model.drover.
 *
 * Version 1: settings (a JSON string), the HMM, the GMM, 0 or 1 and then any projection, 0 or 1 and
 *            then any network.
 * Settings:  {features: the recipe's section with the rate resolved and, if they came from
 * feats.scp, `given`: "cepstra" or "filterbank"; optional: the symbols, scorer: what `final_model:
 * auto` aligns with, adapted: whether it takes features through fMLLR, passes: GMM updates so far}.
 */
#ifndef DROVER_ACOUSTIC_MODEL_H
#define DROVER_ACOUSTIC_MODEL_H

#include "corpus/features/features.h"
#include "gmm/gmm.h"
#include "graph/hmm.h"
#include "nnet/nnet.h"
#include "worker/job.h"

enum { SPLICE_REACH = 3, PROJECTED_DIM_MAX = 40 };

static inline int32_t spliced_dim(int32_t cepstra)
{
    return (2 * SPLICE_REACH + 1) * cepstra;
}

/* Start from {0}, and free after a failure too. */
struct model {
    json_t *settings;
    struct hmm hmm;
    struct gmm gmm;
    float *projection; /* [gmm.dim][spliced_dim()]; NULL where the GMM takes deltas */
    struct nnet *nnet; /* may be NULL */
};

void model_free(struct model *model);

int32_t model_cepstra(const struct model *model);
/* The network takes the filterbank, and then whatever the GMM takes. */
int32_t model_nnet_inputs(const struct model *model);

int model_load(struct job *job, struct model *model);
int model_put(struct job *job, const struct model *model);

/* Every failure is FAULT_INPUT. */
int model_read_file(const char *path, struct model *model, struct error *err);
/* As an artifact that is not yet sealed. */
struct buffer model_encode(const struct model *model);

struct feature_options feature_options_from(const json_t *features);

#endif
