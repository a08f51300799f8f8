#include "worker/acoustics.h"

#include <math.h>
#include <string.h>

#include "compute/cpu/vector.h"
#include "nnet/scorer.h"

enum { BLOCK_FRAMES = 1024 };

struct acoustics {
    const struct model *model;
    const struct shard *shard;
    struct arena arena;
    float *log_priors;
    struct scorer *scorer; /* NULL for the GMM */
    int64_t *positions;    /* of each utterance in the scorer */
    int32_t *all_pdfs;
    float *block; /* [BLOCK_FRAMES][pdf_count] */
};

static int start_nnet(struct acoustics *a, struct backend *backend, struct error *err)
{
    if (!a->model->nnet)
        return fail(err, FAULT_INPUT, "the model holds no network; set final_model to gmm");
    a->scorer = scorer_new(backend, a->model->nnet, err);
    a->positions = arena_new(&a->arena, int64_t, a->shard->count);
    for (int32_t i = 0; a->scorer && i < a->shard->count; i++) {
        const struct utterance *u = &a->shard->utterances[i];
        if (*u->problem || u->frames == 0)
            continue;
        float *features = shard_nnet_features(a->shard, u);
        a->positions[i] = scorer_add(a->scorer, features, u->frames);
        free(features);
    }
    return a->scorer ? 0 : -1;
}

struct acoustics *acoustics_new(const struct model *model, const char *scorer,
                                const struct shard *shard, struct backend *backend,
                                struct error *err)
{
    struct acoustics *a = mem_alloc(1, sizeof *a);
    int32_t pdf_count = model->hmm.pdf_count;
    a->model = model;
    a->shard = shard;
    a->log_priors = arena_new(&a->arena, float, pdf_count);
    a->all_pdfs = arena_new(&a->arena, int32_t, pdf_count);
    a->block = arena_new(&a->arena, float, (size_t)BLOCK_FRAMES *(size_t)pdf_count);
    for (int32_t pdf = 0; pdf < pdf_count; pdf++) {
        a->log_priors[pdf] = logf(model->hmm.priors[pdf]);
        a->all_pdfs[pdf] = pdf;
    }
    if (strcmp(scorer, "gmm") == 0 || start_nnet(a, backend, err) == 0)
        return a;
    acoustics_free(a);
    return NULL;
}

void acoustics_free(struct acoustics *acoustics)
{
    if (!acoustics)
        return;
    scorer_free(acoustics->scorer);
    arena_free(&acoustics->arena);
    free(acoustics);
}

/* Confidences compare a pdf with all others, so here, unlike in training, all are scored. */
static void score_gmm(struct acoustics *a, const struct utterance *u, const struct trellis *trellis,
                      float *scores)
{
    const struct gmm *gmm = &a->model->gmm;
    size_t pdf_count = (size_t)gmm->pdf_count;
    float *features = shard_gmm_features(a->shard, u);
    for (int32_t t = 0; t < u->frames; t++, scores += trellis->column_count) {
        if (t % BLOCK_FRAMES == 0)
            gmm_score(gmm, features + (size_t)t * (size_t)gmm->dim,
                      MIN(BLOCK_FRAMES, u->frames - t), a->all_pdfs, gmm->pdf_count, a->block);
        float *row = a->block + (size_t)(t % BLOCK_FRAMES) * pdf_count;
        for (int32_t c = 0; c < trellis->column_count; c++)
            scores[c] = row[trellis->pdfs[c]];
        for (size_t pdf = 0; pdf < pdf_count; pdf++)
            row[pdf] += a->log_priors[pdf];
        float top = vector_max(row, pdf_count);
        float log_evidence = top + logf(vector_exp(row, top, pdf_count));
        for (int32_t c = 0; c < trellis->column_count; c++)
            scores[c] -= log_evidence;
    }
    free(features);
}

int acoustics_score(struct acoustics *acoustics, int32_t utterance, const struct trellis *trellis,
                    float *scores, struct error *err)
{
    const struct utterance *u = &acoustics->shard->utterances[utterance];
    if (!acoustics->scorer) {
        score_gmm(acoustics, u, trellis, scores);
        return 0;
    }
    for (int32_t t = 0; t < u->frames; t++, scores += trellis->column_count) {
        const float *row =
            scorer_frame(acoustics->scorer, acoustics->positions[utterance] + t, err);
        if (!row)
            return -1;
        for (int32_t c = 0; c < trellis->column_count; c++)
            scores[c] = row[trellis->pdfs[c]] - acoustics->log_priors[trellis->pdfs[c]];
    }
    return 0;
}
