/* The CPU's speech operations, and the parts of them that training also calls by themselves. */
#ifndef DROVER_COMPUTE_CPU_SPEECH_H
#define DROVER_COMPUTE_CPU_SPEECH_H

#include "compute/search.h"

extern const struct speech_ops CPU_SPEECH_OPS;

void cpu_features(struct backend *b, const struct features_op *op, struct feature_rows out);
void cpu_frontend(struct backend *b, const struct frontend_op *op);
void cpu_mixtures(struct backend *b, const struct score_op *op);
void cpu_combine(struct backend *b, const struct score_op *op);
void cpu_adaptation(struct backend *b, const struct adaptation_op *op);
void cpu_refiner(struct backend *b, const struct refiner_op *op);
int cpu_beam_search(struct backend *b, const struct beam_op *op, const struct beam_sink *sink,
                    struct error *err);

bool span_has_pitch(const struct audio_span *span, struct pitch_test test, int32_t frame);

/* Applies CMVN, and appends `orders - 1` orders of deltas: `out` is [frames][orders * dim]. */
void cmvn_apply(const float *features, int32_t frames, int32_t dim, const float *cmvn,
                int32_t orders, float *out);
/* `transform` is [dim][dim + 1], with the offset last. */
void affine_apply(const float *transform, int32_t dim, const float *features, int32_t frames,
                  float *out);

void gmm_expand(const float *features, int32_t frames, int32_t dim, float *expanded);
/* Fills scores [frames][count] with the log likelihoods of the listed pdfs. */
void gmm_score(const struct gmm *gmm, const float *features, int32_t frames, const int32_t *pdfs,
               int32_t count, float *scores);

/* Fills `shares` with the posteriors of a pdf's Gaussians for an expanded frame, and returns the
 * frame's log likelihood. */
float gmm_shares(const struct gmm *gmm, int32_t pdf, const float *expanded,
                 float shares[MIXTURE_MAX]);

enum affine_kind { AFFINE_FMLLR, AFFINE_MLLT };

/* Gathers the sums of gmm/affine.h. */
struct affine_sums;

struct affine_sums *affine_sums_new(enum affine_kind kind, int32_t dim);
void affine_sums_free(struct affine_sums *sums);
/* `seen` is the features as the GMM scores them now, and `raw` those that the transform is for. */
void affine_sums_add(struct affine_sums *sums, const struct gmm *gmm,
                     const struct pdf_share *shares, size_t count, const float *seen,
                     const float *raw);
/* The totals so far, [affine_sums_length()], which the caller may add to. */
double *affine_sums_totals(struct affine_sums *sums);

/* Fills path [frames] with the best cells, and returns its log probability; -INFINITY if none. */
double search_viterbi(const struct search *search, int32_t *path);
/* Returns the log of the summed probability of all paths; -INFINITY if none. Reuses `out`. */
double search_posteriors(const struct search *search, struct posteriors *out);
void posteriors_free(struct posteriors *posteriors);

#endif
