#include "acoustic/screening.h"

#include "acoustic/batch.h"
#include "compute/cpu/vector.h"
#include "corpus/features/cmvn.h"
#include "gmm/prior.h"
#include "graph/fit.h"

#include <math.h>
#include <string.h>

/* With fewer frames for each pdf, the other utterances are too few to judge one by. */
#define FRAMES_PER_PDF_MIN 25.0
/* A wrong transcript's cost is too low by this over the frames for each pdf, since the other
 * utterances were aligned with models that it had taught. */
#define LEAKED_FRAMES 4.0

struct screener {
    const struct model *model;
    const struct shard *shard;
    struct gmm single; /* one Gaussian for each pdf */
    float *log_priors;
    double training_frames;
    int64_t
        *balances; /* for each utterance: the frames of suspect pieces, less those of the others */
    struct screening *found;
};

/* The single Gaussians, with these frames taken out of the means of speech. What stays in a
 * mean is the other frames and the prior. */
static struct gmm leave_out(const struct screener *s, const float *features,
                            const struct alignment *alignment)
{
    const struct hmm *hmm = &s->model->hmm;
    size_t dim = (size_t)s->single.dim;
    size_t width = gmm_width(s->single.dim);
    size_t pdfs = (size_t)hmm->pdf_count;
    double *own = mem_alloc(pdfs * (1 + dim), sizeof *own);
    for (size_t t = 0; t < (size_t)alignment->frames; t++) {
        double *sums = own + (size_t)alignment->pdfs[t] * (1 + dim);
        sums[0] += 1;
        vector_add_scaled(sums + 1, features + t * dim, 1, dim);
    }
    float *parameters = mem_copy(s->single.parameters, pdfs * width, sizeof *parameters);
    for (size_t pdf = (size_t)hmm->first_pdf[hmm->first_speech_phone]; pdf < pdfs; pdf++) {
        const double *sums = own + pdf * (1 + dim);
        double others = MAX(hmm->priors[pdf] * s->training_frames - sums[0], 0) + PRIOR_MEAN_FRAMES;
        for (size_t i = 1; i <= dim && sums[0] > 0; i++) {
            float *mean = &parameters[pdf * width + i];
            *mean = (float)(((others + sums[0]) * *mean - sums[i]) / others);
        }
    }
    free(own);
    struct gmm gmm = {0};
    gmm_init(&gmm, s->single.dim, hmm->pdf_count,
             mem_copy(s->single.first, pdfs + 1, sizeof(int32_t)), parameters);
    return gmm;
}

static struct fit measure(const struct screener *s, const struct batch_member *m,
                          const int32_t *cells, const float *features)
{
    const struct hmm *hmm = &s->model->hmm;
    int32_t frames = m->piece->frames;
    struct arena scratch = {0};
    struct path_frame *path = arena_new(&scratch, struct path_frame, frames);
    for (int32_t t = 0; t < frames; t++)
        path[t] = (struct path_frame){cells[t], 1};
    struct alignment alignment =
        alignment_of_path(&m->piece->graph, &m->trellis, path, frames, &scratch);
    struct gmm others = leave_out(s, features, &alignment);
    struct score_span span = {
        frames, .features = features, .loudness = m->u->loudness + m->piece->first_frame,
        .phone_posteriors =
            arena_new(&scratch, float, ((size_t)frames * (size_t)hmm->phones.count))};
    cpu_combine(NULL, &(struct score_op){1, frames, &span, others, .pdf_count = hmm->pdf_count,
                                         .phone_count = hmm->phones.count, .gmm_weight = 1,
                                         .log_priors = s->log_priors, .first_pdf = hmm->first_pdf,
                                         .coarse = others, .period = 1});
    struct fit fit = fit_measure(&alignment, hmm, span.phone_posteriors);
    gmm_free(&others);
    arena_free(&scratch);
    return fit;
}

static int screen_batch(void *context, struct batch *batch)
{
    struct screener *s = context;
    size_t dim = (size_t)s->single.dim;
    for (size_t i = 0; i < batch->members.count; i++) {
        const struct batch_member *m = &batch->members.items[i];
        double others = (s->training_frames - m->piece->frames) / s->model->hmm.pdf_count;
        int32_t *cells = arena_new(&batch->arena, int32_t, m->piece->frames);
        if (others < FRAMES_PER_PDF_MIN || search_viterbi(&batch->searches[i], cells) == -INFINITY)
            continue;
        struct fit fit = measure(s, m, cells, batch->rows + m->first_row * dim);
        s->balances[m->u - s->shard->utterances] +=
            fit_is_suspect(&fit) ? fit.speech_frames : -fit.speech_frames;
        s->found->transcript_cost += fit.transcript_cost;
        s->found->chance_cost += fit_chance_cost(&fit) * (1 - LEAKED_FRAMES / others);
    }
    return 0;
}

int screening_run(const struct model *model, double training_frames, struct shard *shard,
                  struct screening *found, struct error *err)
{
    int32_t pdfs = model->hmm.pdf_count;
    *found = (struct screening){0};
    struct screener s = {model,
                         shard,
                         .log_priors = mem_alloc((size_t)pdfs, sizeof(float)),
                         .training_frames = training_frames,
                         .balances = mem_alloc((size_t)shard->count, sizeof(int64_t)),
                         .found = found};
    gmm_coarsen(&s.single, &model->gmm);
    for (int32_t pdf = 0; pdf < pdfs; pdf++)
        s.log_priors[pdf] = logf(model->hmm.priors[pdf]);
    struct batch_options options = {{model, shard, SCORER_GMM, FOR_STATISTICS, .gmm = &s.single},
                                    PATH_SCALE,
                                    .skips_examples = true};
    /* On the CPU, since each piece is then scored again by a model of its own. */
    int status = batches_run(&options, screen_batch, &s, NULL, err);
    for (int32_t i = 0; i < shard->count; i++) {
        shard->utterances[i].is_suspect = s.balances[i] > 0;
        found->suspects += s.balances[i] > 0;
    }
    gmm_free(&s.single);
    free(s.log_priors);
    free(s.balances);
    return status;
}
