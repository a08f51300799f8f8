#include "acoustic/screening.h"

#include "acoustic/frontend.h"
#include "acoustic/scores.h"
#include "compute/cpu/vector.h"
#include "corpus/features/cmvn.h"
#include "graph/fit.h"

#include <math.h>
#include <string.h>

#define PATH_SCALE 0.3F
/* With fewer frames for each pdf, the other utterances are too few to judge one by. */
#define FRAMES_PER_PDF_MIN 25.0
/* A mean that keeps few frames is drawn towards that of all speech by so many. */
#define PRIOR_FRAMES 5.0
/* A wrong transcript's cost is too low by this over the frames for each pdf, since the other
 * utterances were aligned with models that it had taught. */
#define LEAKED_FRAMES 4.0

struct screener {
    const struct model *model;
    const struct shard *shard;
    struct gmm single; /* one Gaussian for each pdf */
    float *log_priors;
    double training_frames;
};

/* The single Gaussians, with these frames taken out of the means of speech. */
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
        double others = MAX(hmm->priors[pdf] * s->training_frames - sums[0], 0);
        for (size_t i = 1; i <= dim && sums[0] > 0; i++) {
            float *mean = &parameters[pdf * width + i];
            *mean = others > 0
                        ? (float)(((others + sums[0]) * *mean - sums[i]) / (others + PRIOR_FRAMES))
                        : 0;
        }
    }
    free(own);
    struct gmm gmm = {0};
    gmm_init(&gmm, s->single.dim, hmm->pdf_count,
             mem_copy(s->single.first, pdfs + 1, sizeof(int32_t)), parameters);
    return gmm;
}

/* All zeros if the piece has no path. */
static struct fit measure(const struct screener *s, const struct utterance *u,
                          const struct piece *piece)
{
    const struct hmm *hmm = &s->model->hmm;
    struct arena scratch = {0};
    float *features =
        frontend_features(&s->model->frontend, s->shard, u, piece->first_frame, piece->frames);
    struct trellis trellis = trellis_expand(&piece->graph, hmm, &scratch);
    float *scores =
        arena_new(&scratch, float, ((size_t)piece->frames * (size_t)trellis.column_count));
    struct score_span span = {piece->frames,
                              trellis.column_count,
                              trellis.pdfs,
                              features,
                              u->loudness + piece->first_frame,
                              .scores = scores};
    cpu_mixtures(NULL, &(struct score_op){1, piece->frames, &span, s->single, hmm_gap_pdfs(hmm),
                                          HELD, .held_penalty = HELD_PENALTY});
    int32_t *cells = arena_new(&scratch, int32_t, piece->frames);
    struct search search = {&trellis,   scores,           piece->frames,
                            PATH_SCALE, SEARCH_CELLS_MAX, SEARCH_BEAM};
    struct fit fit = {0};
    if (search_viterbi(&search, cells) > -INFINITY) {
        struct path_frame *path = arena_new(&scratch, struct path_frame, piece->frames);
        for (int32_t t = 0; t < piece->frames; t++)
            path[t] = (struct path_frame){cells[t], 1};
        struct alignment alignment =
            alignment_of_path(&piece->graph, &trellis, path, piece->frames, &scratch);
        struct gmm others = leave_out(s, features, &alignment);
        span.phone_posteriors =
            arena_new(&scratch, float, ((size_t)piece->frames * (size_t)hmm->phones.count));
        cpu_combine(NULL,
                    &(struct score_op){1, piece->frames, &span, others, .pdf_count = hmm->pdf_count,
                                       .phone_count = hmm->phones.count, .gmm_weight = 1,
                                       .log_priors = s->log_priors, .first_pdf = hmm->first_pdf,
                                       .coarse = others, .period = 1});
        fit = fit_measure(&alignment, hmm, span.phone_posteriors);
        gmm_free(&others);
    }
    free(features);
    arena_free(&scratch);
    return fit;
}

struct screening screening_run(const struct model *model, double training_frames,
                               struct shard *shard)
{
    struct screening found = {0};
    int32_t pdfs = model->hmm.pdf_count;
    struct screener s = {model, shard, .log_priors = mem_alloc((size_t)pdfs, sizeof(float)),
                         .training_frames = training_frames};
    gmm_coarsen(&s.single, &model->gmm);
    for (int32_t pdf = 0; pdf < pdfs; pdf++)
        s.log_priors[pdf] = logf(model->hmm.priors[pdf]);
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        int64_t balance = 0; /* the frames of suspect pieces, less those of the others */
        for (int32_t i = 0; i < u->piece_count && !*u->problem && u->role != ROLE_EXAMPLE; i++) {
            double others = (training_frames - u->pieces[i].frames) / pdfs;
            if (u->pieces[i].kind != PIECE_WORDS || others < FRAMES_PER_PDF_MIN)
                continue;
            struct fit fit = measure(&s, u, &u->pieces[i]);
            balance += fit_is_suspect(&fit) ? fit.speech_frames : -fit.speech_frames;
            found.transcript_cost += fit.transcript_cost;
            found.chance_cost += fit_chance_cost(&fit) * (1 - LEAKED_FRAMES / others);
        }
        u->is_suspect = balance > 0;
        found.suspects += u->is_suspect;
    }
    gmm_free(&s.single);
    free(s.log_priors);
    return found;
}
