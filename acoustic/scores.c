#include "acoustic/scores.h"

#include "acoustic/frontend.h"
#include "compute/cpu/vector.h"
#include "corpus/features/cmvn.h"
#include "gmm/shortlist.h"
#include "nnet/inference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_FRAMES = 128 };
#define ALIGNING_BEAM 8.0F

/* A network's scores span less than a GMM's. Alone, it is scaled up so that the same weights and
 * beams suit every scorer. */
static const struct blend GMM_ALONE = {.gmm = 1}, NNET_ALONE = {.nnet = 1.6F},
                          COMBINED = {.gmm = 0.45F, .nnet = 0.75F};

/* Noise has a broad model, which can win a stretch of odd speech by a little in each frame. It pays
 * this in the results, but not in training, where phones would learn the noise that it lost. */
#define NOISE_HANDICAP 2.0F

struct acoustics {
    const struct model *model;
    const struct shard *shard;
    struct arena arena;
    struct blend weights;
    float *log_priors, *scores, *posteriors;
    struct inference *inference; /* NULL for the GMM alone */
    int64_t *positions;          /* of each utterance in its stream */
    struct gmm coarse;
    float shortlist_beam;
    float *block; /* [BLOCK_FRAMES][pdf_count]; the GMM's scores */
    const struct utterance *block_utterance;
    int32_t block_index;
};

struct blend acoustics_blend(enum scorer_kind scorer, enum scoring_use use)
{
    struct blend blend = scorer == SCORER_GMM    ? GMM_ALONE
                         : scorer == SCORER_NNET ? NNET_ALONE
                                                 : COMBINED;
    blend.noise_handicap = use == FOR_ALIGNING ? NOISE_HANDICAP : 0;
    return blend;
}

static int start_nnet(struct acoustics *a, struct backend *backend, struct error *err)
{
    if (!a->model->nnet)
        return fail(err, FAULT_INPUT, "the model holds no network; set final_model to gmm");
    a->inference = inference_new(backend, a->model->nnet, err);
    a->positions = arena_new(&a->arena, int64_t, a->shard->count);
    for (int32_t i = 0; a->inference && i < a->shard->count; i++) {
        const struct utterance *u = &a->shard->utterances[i];
        if (*u->problem || u->frames == 0)
            continue;
        float *features = frontend_nnet(a->model, a->shard, u, 0, u->frames);
        a->positions[i] = inference_add(a->inference, features, u->frames);
        free(features);
    }
    return a->inference ? 0 : -1;
}

struct acoustics *acoustics_new(const struct model *model, enum scorer_kind scorer,
                                enum scoring_use use, const struct shard *shard,
                                struct backend *backend, struct error *err)
{
    struct acoustics *a = mem_alloc(1, sizeof *a);
    int32_t pdf_count = model->hmm.pdf_count;
    a->model = model;
    a->shard = shard;
    a->shortlist_beam = use == FOR_DECODING ? INFINITY : ALIGNING_BEAM;
    a->weights = acoustics_blend(scorer, use);
    a->log_priors = arena_new(&a->arena, float, pdf_count);
    a->scores = arena_new(&a->arena, float, pdf_count);
    a->posteriors = arena_new(&a->arena, float, pdf_count);
    shortlist_coarsen(&a->coarse, &model->gmm);
    a->block = arena_new(&a->arena, float, ((size_t)BLOCK_FRAMES * (size_t)pdf_count));
    for (int32_t pdf = 0; pdf < pdf_count; pdf++)
        a->log_priors[pdf] = logf(model->hmm.priors[pdf]);
    if (a->weights.nnet == 0 || start_nnet(a, backend, err) == 0)
        return a;
    acoustics_free(a);
    return NULL;
}

void acoustics_free(struct acoustics *acoustics)
{
    if (!acoustics)
        return;
    inference_free(acoustics->inference);
    gmm_free(&acoustics->coarse);
    arena_free(&acoustics->arena);
    free(acoustics);
}

/* Confidences compare a pdf with all others, so here, unlike in training, all are scored. */
static const float *gmm_frame(struct acoustics *a, const struct utterance *u, int32_t frame)
{
    const struct gmm *gmm = &a->model->gmm;
    const struct hmm *hmm = &a->model->hmm;
    if (u != a->block_utterance || frame / BLOCK_FRAMES != a->block_index) {
        a->block_utterance = u;
        a->block_index = frame / BLOCK_FRAMES;
        int32_t first = a->block_index * BLOCK_FRAMES;
        int32_t count = MIN(BLOCK_FRAMES, u->frames - first);
        float *features = frontend_gmm(a->model, a->shard, u, first, count);
        shortlist_score(gmm, &a->coarse, hmm->first_pdf[hmm->first_speech_phone], a->shortlist_beam,
                        features, count, a->block);
        free(features);
    }
    return a->block + (size_t)(frame % BLOCK_FRAMES) * (size_t)gmm->pdf_count;
}

/* From the GMM's log likelihoods and the network's log posteriors. */
VECTORISED static void combine(struct acoustics *a, const float *gmm, const float *nnet)
{
    size_t count = (size_t)a->model->hmm.pdf_count;
    float *restrict scores = a->scores;
    float *restrict posteriors = a->posteriors;
    const float *restrict log_priors = a->log_priors;
    struct blend weights = a->weights;
    for (size_t pdf = 0; pdf < count; pdf++) {
        scores[pdf] = weights.gmm * gmm[pdf] + weights.nnet * (nnet[pdf] - log_priors[pdf]);
        posteriors[pdf] = scores[pdf] + log_priors[pdf];
    }
    float top = vector_max(posteriors, count);
    float sum = vector_exp(posteriors, top, count);
    float log_evidence = top + logf(sum);
    for (size_t pdf = 0; pdf < count; pdf++) {
        scores[pdf] -= log_evidence;
        posteriors[pdf] *= 1 / sum;
    }
}

int acoustics_frame(struct acoustics *acoustics, const struct utterance *u, int32_t frame,
                    struct frame_scores *out, struct error *err)
{
    struct acoustics *a = acoustics;
    const float *nnet =
        a->inference
            ? inference_frame(a->inference, a->positions[u - a->shard->utterances] + frame, err)
            : a->log_priors;
    if (!nnet)
        return -1;
    combine(a, a->weights.gmm > 0 ? gmm_frame(a, u, frame) : nnet, nnet);
    for (int32_t pdf = 0; u->loudness[frame] == HELD && pdf < hmm_gap_pdfs(&a->model->hmm); pdf++)
        a->scores[pdf] -= HELD_PENALTY;
    a->scores[a->model->hmm.first_pdf[PHONE_NOISE]] -= a->weights.noise_handicap;
    *out = (struct frame_scores){a->scores, a->posteriors};
    return 0;
}

void acoustics_score_trellis(const struct hmm *hmm, const struct gmm *gmm,
                             const struct trellis *trellis, const float *features,
                             const uint8_t *loudness, int32_t frames, float *scores)
{
    size_t columns = (size_t)trellis->column_count;
    gmm_score(gmm, features, frames, trellis->pdfs, trellis->column_count, scores);
    for (size_t t = 0; t < (size_t)frames; t++) {
        for (size_t c = 0;
             loudness[t] == HELD && c < columns && trellis->pdfs[c] < hmm_gap_pdfs(hmm); c++)
            scores[t * columns + c] -= HELD_PENALTY;
    }
}

void acoustics_occupancies(const struct hmm *hmm, const struct gmm *gmm,
                           const struct phone_graph *graph, const float *features,
                           const uint8_t *loudness, int32_t frames, float scale,
                           struct occupancies *out, struct pdf_counts *counts)
{
    struct arena scratch = {0};
    struct trellis trellis = trellis_expand(graph, hmm, &scratch);
    size_t columns = (size_t)trellis.column_count;
    float *scores = mem_resize(NULL, (size_t)frames * columns, sizeof *scores);
    acoustics_score_trellis(hmm, gmm, &trellis, features, loudness, frames, scores);
    occupancies_search(
        out, &(struct search){&trellis, scores, frames, scale, SEARCH_CELLS_MAX, SEARCH_BEAM},
        counts);
    free(scores);
    arena_free(&scratch);
}
