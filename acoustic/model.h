/* An acoustic model with all that aligning needs. Stored as an artifact, it is model.drover.
 *
 * Version 2: the settings; a string, if they have `lexicon`; the HMM; the front end's delta_order,
 *            splice_context, dim, nnet_takes_fbank and nnet_takes_features; and then the GMM, the
 *            projection and the network, each as 0 for none or as 1 and itself. Last come the front
 *            end's online_cmvn, if the settings have `lf_mmi`, any `refiner`'s weights, and
 *            any `unadapted_gmm`.
 * Version 1: has no transitions in its HMM, and no front end, which is that of monophones or, with
 *            a projection, of triphones. It always has a GMM, with no 1 before it.
 * Settings:  a JSON string, {features, optional, scorer, adapted, passes}. */
#ifndef DROVER_ACOUSTIC_MODEL_H
#define DROVER_ACOUSTIC_MODEL_H

#include "base/json.h"
#include "corpus/features/features.h"
#include "gmm/gmm.h"
#include "graph/hmm.h"
#include "nnet/nnet.h"

enum scorer_kind { SCORER_GMM, SCORER_NNET, SCORER_COMBINED, SCORER_KINDS };
enum { MODEL_VERSION = 2, LFMMI_SUBSAMPLING = 3 };

/* The steps from a speaker's normalised MFCC to the model's features, in their order. The speaker's
 * fMLLR transform, if there is one, comes last. */
struct frontend {
    int32_t delta_order;    /* 2 appends deltas and delta-deltas */
    int32_t splice_context; /* frames on each side that are put beside a frame */
    int32_t dim;            /* of the result */
    float *projection;      /* [dim][frontend_spliced_dim()], from LDA and MLLT; NULL for none */
    /* A network's input is the normalised filterbank, or the result, or both in that order. */
    bool nnet_takes_fbank, nnet_takes_features;
    /* NULL if the filterbank is normalised by speaker. Otherwise [3][fbank_bins]: the global mean
     * of corpus/features/online_cmvn.h, and a fixed mean and 1 / deviation to apply after that. */
    float *online_cmvn;
};

/* Start from {0}, and free after a failure too. It has a GMM, a network or both. */
struct model {
    struct feature_options features;
    struct frontend frontend;
    struct hmm hmm;
    struct gmm gmm; /* {0} for none */
    /* For features that have no fMLLR transform yet, as Kaldi's final.alimdl is; {0} for none. */
    struct gmm unadapted_gmm;
    struct nnet *nnet; /* NULL for none */
    /* Made by model_read() of an LF-MMI network: the way to its cross-entropy output. */
    struct nnet *posterior_nnet;
    enum scorer_kind scorer; /* what `final_model: auto` aligns with */
    bool is_adapted;         /* it was trained on features with fMLLR */
    bool is_lfmmi;           /* it has no GMM, and its network gives log likelihoods */
    int32_t gmm_passes;      /* updates so far */
    /* It is Kaldi's or MFA's, which report a boundary so much earlier than drover would: with
     * snip_edges they time a frame by its start, and not by its middle. */
    bool is_imported;
    double toolkit_lead_ms;
    json_t *optional; /* the recipe's optional symbols, in an exported model; or NULL */
    char *language;   /* as the recipe's key; or NULL */
    char *lexicon;    /* the dictionary that it brings (exchange/model_lexicon.h); or NULL */
    float *refiner;   /* its own weights (compute/refiner.h); NULL for the built-in ones */
};

void model_free(struct model *model);

static inline bool model_is_loaded(const struct model *model)
{
    return model->hmm.pdf_count > 0;
}

static inline bool model_has_gmm(const struct model *model)
{
    return model->gmm.pdf_count > 0;
}

/* The GMM for features with an fMLLR transform, or for those without. */
static inline const struct gmm *model_gmm(const struct model *model, bool has_fmllr)
{
    return !has_fmllr && model->unadapted_gmm.pdf_count > 0 ? &model->unadapted_gmm : &model->gmm;
}

/* The features' frames for each one that the model scores. */
static inline int32_t model_subsampling(const struct model *model)
{
    return model->is_lfmmi ? LFMMI_SUBSAMPLING : 1;
}

/* The width of a frame before any projection. */
static inline int32_t frontend_spliced_dim(const struct frontend *frontend, int32_t cepstra)
{
    return (2 * frontend->splice_context + 1) * (frontend->delta_order + 1) * cepstra;
}

/* The front ends that training gives monophones and, with a projection still to come, triphones. */
struct frontend frontend_of_monophones(int32_t cepstra);
struct frontend frontend_of_triphones(int32_t cepstra, int32_t context);

int32_t model_nnet_inputs(const struct model *model);
/* Fails unless the model has the parts that this scorer needs. `name` is for the message. */
int model_check_scorer(const struct model *model, enum scorer_kind scorer, const char *name,
                       struct error *err);

/* The names are those of `final_model`. Any other name gives SCORER_KINDS. */
const char *scorer_name(enum scorer_kind scorer);
enum scorer_kind scorer_from_name(const char *name);

/* These two take the payload of an artifact. The reader's version is that in the artifact's header.
 */
void model_write(const struct model *model, struct buffer *out);
void model_read(struct model *model, struct reader *in);

/* Whether a stored model may have them. extractor_new() checks the rest. */
bool feature_options_are_in_range(const struct feature_options *options);
/* To and from the recipe's `features` section, with the rate resolved and, for features from a
 * feats.scp, `given`: "cepstra" or "filterbank". An imported model adds `cmvn` and `window`. */
struct feature_options feature_options_from(const json_t *features);
json_t *feature_options_to_json(const struct feature_options *options);

#endif
