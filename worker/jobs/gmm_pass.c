/* One GMM iteration: gmm-accumulate on each shard, then gmm-update on their sum. */
#include "acoustic/frontend.h"
#include "acoustic/posteriors.h"
#include "corpus/features/cmvn.h"
#include "gmm/affine.h"
#include "gmm/estimate.h"
#include "worker/jobs/jobs.h"
#include "worker/warm.h"

#include <stdlib.h>

/* The catch-all models also learn from a sample of all audible frames. That keeps them broad, so
 * they take what no phone explains and lose to any phone that fits. */
enum { BACKGROUND_STRIDE = 16 };

struct gatherer {
    const struct model *model;
    struct statistics stats;
    struct affine_sums *rotation; /* NULL unless this pass estimates an MLLT */
    struct occupancies occupancies;
    float *expanded;
    bool plain;
};

static struct gatherer new_gatherer(struct job *job, const struct model *model)
{
    struct gatherer g = {.model = model,
                         .plain = json_get_bool(job->params, "plain"),
                         .expanded = arena_new(&job->arena, float, gmm_width(model->gmm.dim))};
    statistics_init(&g.stats, &model->gmm);
    if (json_get_bool(job->params, "rotates"))
        g.rotation = affine_sums_new(AFFINE_MLLT, model->gmm.dim);
    return g;
}

static void free_gatherer(struct gatherer *g)
{
    statistics_free(&g->stats);
    affine_sums_free(g->rotation);
    free(g->occupancies.shares.items);
}

static void add_to(struct gatherer *g, int32_t pdf, float weight)
{
    statistics_add_frame(&g->stats, &g->model->gmm, pdf, g->expanded, weight);
}

/* Loud frames that fall to silence teach the noise, which so learns from a corpus alone. They teach
 * silence too only while the graphs have nowhere else for them, or the phones would take them up.
 * Neither learns a held sound, unless it is shown one as an example. */
static void add_share(struct gatherer *g, struct pdf_share share, enum loudness loudness,
                      bool is_example)
{
    int32_t noise = g->model->hmm.first_pdf[PHONE_NOISE];
    bool loud_silence = share.pdf < noise && loudness == LOUD;
    if (share.pdf <= noise && loudness == HELD && !is_example)
        return;
    if (loud_silence)
        add_to(g, noise, share.weight);
    if (!loud_silence || g->plain)
        add_to(g, share.pdf, share.weight);
}

/* The occupancies and features are of the frames from `first` on. */
static void add_shares(struct gatherer *g, const struct utterance *u, int32_t first,
                       const float *features)
{
    const struct gmm *gmm = &g->model->gmm;
    const struct hmm *hmm = &g->model->hmm;
    for (size_t i = 0; i < g->occupancies.shares.count; i++) {
        const struct pdf_share *share = &g->occupancies.shares.items[i];
        enum loudness loudness = u->loudness[first + share->frame];
        if (i == 0 || share[-1].frame != share->frame) {
            gmm_expand(features + (size_t)share->frame * (size_t)gmm->dim, 1, gmm->dim,
                       g->expanded);
            bool is_background = loudness > QUIET && share->frame % BACKGROUND_STRIDE == 0;
            for (int32_t pdf = hmm->first_pdf[PHONE_NOISE];
                 is_background && hmm_is_catch_all(hmm, pdf); pdf++)
                add_to(g, pdf, 1);
        }
        add_share(g, *share, loudness, u->role == ROLE_EXAMPLE);
    }
    if (g->rotation)
        affine_sums_add(g->rotation, gmm, &g->occupancies, features, features);
}

static int add_piece(struct gatherer *g, struct expectations *e, const struct utterance *u,
                     const struct piece *piece)
{
    float *features = expectations_find(e, u, piece, &g->occupancies, g->stats.counts);
    if (!features)
        return -1;
    add_shares(g, u, piece->first_frame, features);
    free(features);
    return 0;
}

static void add_aligned(struct gatherer *g, const struct shard *shard, const struct utterance *u)
{
    float *features = frontend_gmm(g->model, shard, u, 0, u->frames);
    occupancies_follow(&g->occupancies, &g->model->hmm, &u->alignment, g->stats.counts);
    add_shares(g, u, 0, features);
    free(features);
}

/* The job has either graphs or alignments. */
static int accumulate(struct job *job, const struct model *model, const struct shard *shard)
{
    struct gatherer g = new_gatherer(job, model);
    struct expectations e;
    int status = expectations_open(&e, job, model, &model->gmm, shard, g.plain,
                                   (float)json_get_real(job->params, "acoustic_scale"));
    for (const struct utterance *u = shard->utterances;
         status == 0 && u < shard->utterances + shard->count; u++) {
        if (!*u->problem && u->alignment.frames > 0)
            add_aligned(&g, shard, u);
        for (int32_t i = 0; status == 0 && !*u->problem && i < u->piece_count; i++) {
            if (u->pieces[i].kind == PIECE_WORDS)
                status = add_piece(&g, &e, u, &u->pieces[i]);
        }
    }
    expectations_close(&e);
    /* The pass number keeps a converged pass from sharing its digest with one already deleted. */
    struct buffer out = job_begin_output(FORMAT_STATISTICS);
    put_i32(&out, json_get_int(model->settings, "passes"));
    statistics_write(&g.stats, &out);
    if (g.rotation)
        affine_sums_write(g.rotation, &out);
    free_gatherer(&g);
    status = status ? -1 : job_put(job, FORMAT_STATISTICS, &out);
    buffer_free(&out);
    return status;
}

int run_gmm_accumulate(struct job *job)
{
    const struct model *model = warm_model(job);
    struct shard shard;
    return !model || shard_load(job, 0, &model->hmm, &shard) || accumulate(job, model, &shard) ? -1
                                                                                               : 0;
}

static int sum_statistics(struct job *job, int32_t passes, struct gatherer *g)
{
    for (size_t i = 0; i < job_input_count(job, FORMAT_STATISTICS); i++) {
        struct reader in;
        if (job_open(job, FORMAT_STATISTICS, i, &in))
            return -1;
        get_bounded(&in, passes, passes);
        statistics_add_stored(&g->stats, &in);
        if (g->rotation)
            affine_sums_add_stored(g->rotation, &in);
        if (job_check(job, FORMAT_STATISTICS, &in))
            return -1;
        job_release_inputs(job);
    }
    return 0;
}

static int update(struct job *job, struct model *model)
{
    int32_t passes = json_get_int(model->settings, "passes");
    struct gatherer g = new_gatherer(job, model);
    int status = sum_statistics(job, passes, &g);
    if (status == 0) {
        gmm_update(&model->gmm, &model->hmm, &g.stats, json_get_int(job->params, "gaussians"),
                   (uint64_t)json_get_i64(job->params, "seed"));
        hmm_update(&model->hmm, g.stats.counts);
        if (g.rotation && model->projection) {
            float *map = arena_new(&job->arena, float, affine_size(model->gmm.dim));
            affine_solve(g.rotation, map);
            affine_rotate_model(map, &model->gmm, model->projection,
                                spliced_dim(model_cepstra(model)));
        }
        json_set_int(model->settings, "passes", passes + 1);
        json_object_set(model->settings, "adapted", json_object_get(job->params, "adapted"));
        json_object_set(job->facts, "adapted", json_object_get(job->params, "adapted"));
        if (g.stats.frames > 0)
            json_set_real(job->metrics, "objective", g.stats.log_likelihood / g.stats.frames);
        if (g.stats.frames == 0) /* every long recording proved too short for its words */
            json_set_int(job->facts, "training_frames", 0);
        json_set_int(job->metrics, "gaussians", gmm_size(&model->gmm));
        status = model_put(job, model);
    }
    free_gatherer(&g);
    return status;
}

int run_gmm_update(struct job *job)
{
    struct model model = {0};
    bool failed = model_load(job, &model) || update(job, &model);
    model_free(&model);
    return failed ? -1 : 0;
}
