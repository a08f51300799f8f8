/* A scorer gives a search the score of each pdf at each frame, from the model's GMM, its network
 * or both. Nothing that searches knows which. A score is log p(frame | pdf) - log p(frame). */
#ifndef DROVER_ACOUSTIC_SCORES_H
#define DROVER_ACOUSTIC_SCORES_H

#include "acoustic/model.h"
#include "acoustic/shard.h"
#include "graph/decoder.h"
#include "nnet/int8_pass.h"
#include "nnet/pass.h"

/* An LF-MMI network is trained to meet a graph's costs at a scale of 1. Decoding divides scores by
 * the language model's weight, and a weight of this much gives that scale. */
#define LFMMI_DECODING_WEIGHT 10.0F

enum scoring_use {
    FOR_STATISTICS, /* the GMM's plain log likelihoods, which cost only the pdfs asked for */
    FOR_TRAINING,
    FOR_ALIGNING,
    FOR_DECODING /* with no transcript, rough scores for the unlikely pdfs would cost words */
};

/* Silence and noise are cheap to stay in, so they would win a held vowel by its length alone. Their
 * scores pay this for each held frame. */
#define HELD_PENALTY 10.0F

struct scorer_options {
    const struct model *model;
    const struct shard *shard;
    enum scorer_kind kind;
    enum scoring_use use;
    const struct gmm *gmm;   /* in place of the model's, or NULL */
    struct pass **kept_pass; /* see acoustic/aligner.h; NULL for none, and for small blocks */
    /* With a network, lets the CPU multiply in 8 bits and interpolate every second frame. That
     * hardly moves a boundary, which is a mean over many frames. A large imported GMM is
     * interpolated too, and gets a shorter shortlist. */
    bool is_approximate;
    struct int8_pass **kept_int8_pass; /* the same for that */
};

struct scorer;

/* Borrows all that the options name. It works on the CPU if `backend` is NULL, or cannot hold the
 * model. */
struct scorer *scorer_new(const struct scorer_options *options, struct backend *backend,
                          struct error *err);
void scorer_free(struct scorer *scorer);
/* The caller may fill half of it with results. */
struct workspace *scorer_space(struct scorer *scorer);
/* Whether it computes whole blocks of frames, however few are asked for. */
bool scorer_fills_blocks(const struct scorer *scorer);

struct score_request {
    const struct utterance *u;
    int32_t first_frame, frames, column_count;
    const int32_t *pdfs; /* [column_count], rising; NULL for all */
    /* The results are in the workspace. FOR_STATISTICS gives the features, and the other uses give
     * the phones' posteriors unless that is NULL. */
    float *scores, *features, *phone_posteriors;
};

void scorer_score(struct scorer *scorer, const struct score_request *requests, size_t count);
/* Scores utterances [count] for the decoder, but for those with a problem, and has it search them.
 * The decoder is on the back end of scorer_space(). */
int scorer_decode(struct scorer *scorer, struct decoder *decoder,
                  const struct utterance *utterances, size_t count, const struct lattice_sink *sink,
                  struct error *err);

#endif
