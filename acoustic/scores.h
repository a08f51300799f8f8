/* Scores a shard's frames with a model's GMM, its network, or both. */
#ifndef DROVER_ACOUSTIC_SCORES_H
#define DROVER_ACOUSTIC_SCORES_H

#include "acoustic/model.h"
#include "acoustic/shard.h"
#include "gmm/occupancy.h"

struct acoustics;

struct frame_scores {
    const float *scores;     /* [pdf_count]; log p(frame | pdf) - log p(frame) */
    const float *posteriors; /* [pdf_count] */
};

/* With a transcript, rough scores for the unlikely pdfs move no boundary. Without, they cost words.
 */
enum scoring_use { FOR_TRAINING, FOR_ALIGNING, FOR_DECODING };

/* Silence and noise are cheap to stay in, so they would win a held vowel by its length alone. Their
 * scores pay this for each held frame. */
#define HELD_PENALTY 10.0F

struct blend {
    float gmm, nnet, noise_handicap;
};

struct blend acoustics_blend(enum scorer_kind scorer, enum scoring_use use);

/* `scorer` is "gmm", "nnet" or "combined". Borrows the model and the shard. */
struct acoustics *acoustics_new(const struct model *model, enum scorer_kind scorer,
                                enum scoring_use use, const struct shard *shard,
                                struct backend *backend, struct error *err);
void acoustics_free(struct acoustics *acoustics);

/* Fills scores [frames][trellis->column_count] with the GMM's log likelihoods. */
void acoustics_score_trellis(const struct hmm *hmm, const struct gmm *gmm,
                             const struct trellis *trellis, const float *features,
                             const uint8_t *loudness, int32_t frames, float *scores);

/* Forward-backward over one graph of a piece, scoring only the pdfs that it has. `features` are the
 * piece's, from frontend_gmm(). */
void acoustics_occupancies(const struct hmm *hmm, const struct gmm *gmm,
                           const struct phone_graph *graph, const float *features,
                           const uint8_t *loudness, int32_t frames, float scale,
                           struct occupancies *out, struct pdf_counts *counts);

/* `out` is good until the next call. Frames are computed in blocks, so ask in rising order. */
int acoustics_frame(struct acoustics *acoustics, const struct utterance *u, int32_t frame,
                    struct frame_scores *out, struct error *err);

#endif
