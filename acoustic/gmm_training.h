/* The steps that train a GMM-HMM. Each has a half that sums over shards, and a half that makes
 * the next model from the sums of all shards. */
#ifndef DROVER_ACOUSTIC_GMM_TRAINING_H
#define DROVER_ACOUSTIC_GMM_TRAINING_H

#include "acoustic/model.h"
#include "acoustic/shard.h"
#include "gmm/affine.h"
#include "gmm/estimate.h"
#include "gmm/tying.h"

/* The flat start's sums are those of the quiet frames and then those of the audible ones, each as
 * in corpus/features/cmvn.h. */
size_t flat_start_length(int32_t cepstra);
/* Returns how many frames the sums then hold. */
double flat_start_accumulate(double *sums, const struct hmm *hmm, const struct shard *shard);
/* Gives a model that has feature options and an HMM its front end and its first GMM. */
void flat_start_model(struct model *model, const double *sums);

/* The statistics of one pass of expectation and maximisation. */
struct gmm_pass {
    const struct model *model;
    struct statistics stats;
    struct affine_sums *mllt; /* NULL unless the pass estimates one */
    /* An MLLT's sums cost more than all others, and need little speech: a pass's first shard. */
    bool has_mllt_sums;
};

struct gmm_pass gmm_pass_start(const struct model *model, bool estimates_mllt);
void gmm_pass_free(struct gmm_pass *pass);
/* Follows an utterance's alignment if it has one, and otherwise searches its pieces' graphs. */
int gmm_pass_accumulate(struct gmm_pass *pass, const struct shard *shard, bool uses_plain_graphs,
                        float acoustic_scale, struct backend *backend, struct error *err);
void gmm_pass_write(struct gmm_pass *pass, struct buffer *out);
void gmm_pass_add_stored(struct gmm_pass *pass, struct reader *in);
/* Re-estimates the pass's own model, splitting towards so many Gaussians in all. */
void gmm_pass_update(struct gmm_pass *pass, struct model *model, int32_t gaussians, uint64_t seed);

/* Empty sums of spliced frames by phonetic context, with `splice` frames on each side. */
struct tree_stats triphone_sums_start(const struct model *model, int32_t splice);
/* From the alignments that the model's monophones made. */
void triphone_sums_accumulate(struct tree_stats *sums, const struct model *model,
                              const struct shard *shard);
/* Turns monophones into tied triphones over an LDA projection. */
void triphone_start_model(struct model *model, const struct tree_stats *sums, struct tying tying);

#endif
