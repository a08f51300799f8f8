/* An acoustic model with all that aligning needs. Its artifact, copied out, is model.drover.
 *
 * Version 1: settings (a JSON string), the HMM, the GMM, 0 or 1, and then any network.
 * Settings:  {features: the recipe's section with the rate resolved, scorer: what `final_model:
 *            auto` aligns with, passes: GMM updates so far}. */
#ifndef DROVER_WORKER_MODEL_H
#define DROVER_WORKER_MODEL_H

#include "corpus/features.h"
#include "gmm/gmm.h"
#include "graph/hmm.h"
#include "nnet/nnet.h"
#include "worker/job.h"

/* Start from {0}, and free after a failure too. */
struct model {
    json_t *settings;
    struct hmm hmm;
    struct gmm gmm;
    struct nnet *nnet; /* may be NULL */
};

void model_free(struct model *model);

int model_load(struct job *job, struct model *model);
int model_put(struct job *job, const struct model *model);

/* Every failure is FAULT_INPUT. */
int model_read_file(const char *path, struct model *model, struct error *err);
int model_write_file(const char *path, const struct model *model, struct error *err);

struct feature_options feature_options_from(const json_t *features);

#endif
