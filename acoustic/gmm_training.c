#include "acoustic/gmm_training.h"

#include "acoustic/batch.h"
#include "acoustic/frontend.h"
#include "corpus/features/cmvn.h"
#include "gmm/built_in.h"
#include "gmm/prior.h"

/* The catch-all models also learn from a sample of all audible frames. That keeps them broad, so
 * they take what no phone explains and lose to any phone that fits. Noise leaves out held sounds.
 */
enum { BACKGROUND_STRIDE = 16 };

/* A quiet stretch longer than a stop's closure is a pause, but for its margins. */
#define PAUSE_MS_MIN 300
#define PAUSE_MARGIN_MS 30

enum { BLOCK_FRAMES = 4096 };

static bool is_worth_training_on(const struct utterance *u, const struct hmm *hmm)
{
    if (*u->problem || u->role == ROLE_EXAMPLE)
        return false;
    struct arena scratch = {0};
    bool long_enough =
        u->role == ROLE_LONG ||
        u->frames >= trellis_expand(&u->pieces[0].plain_graph, hmm, &scratch).frames_min;
    arena_free(&scratch);
    return long_enough;
}

size_t flat_start_length(int32_t cepstra)
{
    return 2 * cmvn_sums_length(frontend_of_monophones(cepstra).dim);
}

double flat_start_accumulate(double *sums, const struct hmm *hmm, const struct shard *shard)
{
    struct frontend frontend = frontend_of_monophones(shard->cepstra);
    double *audible = sums + cmvn_sums_length(frontend.dim);
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        if (!is_worth_training_on(u, hmm))
            continue;
        float *features = frontend_features(&frontend, shard, u, 0, u->frames);
        cmvn_sums_add(sums, features, u->frames, frontend.dim, u->loudness, false);
        cmvn_sums_add(audible, features, u->frames, frontend.dim, u->loudness, true);
        free(features);
    }
    return sums[0] + audible[0];
}

static float *expect_monophones(const struct model *model)
{
    const struct feature_options *f = &model->features;
    return built_in_expect(&model->hmm, f->cepstra, features_high_hz(f), f->frame_shift_ms / 1000);
}

void flat_start_model(struct model *model, const double *sums)
{
    model->frontend = frontend_of_monophones(model->features.cepstra);
    int32_t dim = model->frontend.dim;
    SCOPED_FREE float *expected = expect_monophones(model);
    gmm_flat_start(&model->gmm, &model->hmm, dim, sums, sums + cmvn_sums_length(dim), expected);
}

struct gmm_pass gmm_pass_start(const struct model *model, bool estimates_mllt)
{
    struct gmm_pass pass = {.model = model,
                            .mllt = estimates_mllt ? affine_sums_new(AFFINE_MLLT, model->gmm.dim)
                                                   : NULL};
    statistics_init(&pass.stats, &model->gmm);
    return pass;
}

void gmm_pass_free(struct gmm_pass *pass)
{
    statistics_free(&pass->stats);
    affine_sums_free(pass->mllt);
}

struct accumulator {
    struct gmm_pass *pass;
    bool plain;
    float *expanded; /* the present frame */
};

static void add_to(struct accumulator *acc, int32_t pdf, float weight)
{
    statistics_add_frame(&acc->pass->stats, &acc->pass->model->gmm, pdf, acc->expanded, weight);
}

/* Loud frames that fall to silence teach the noise, which so learns from a corpus alone. They teach
 * silence too only while the graphs have nowhere else for them, or the phones would take them up.
 * Neither learns a held sound, unless it is shown one as an example. */
static void add_share(struct accumulator *acc, struct pdf_share share, enum loudness loudness,
                      bool is_example)
{
    int32_t noise = acc->pass->model->hmm.first_pdf[PHONE_NOISE];
    bool loud_silence = share.pdf < noise && loudness == LOUD;
    if (share.pdf <= noise && loudness == HELD && !is_example)
        return;
    if (loud_silence)
        add_to(acc, noise, share.weight);
    if (!loud_silence || acc->plain)
        add_to(acc, share.pdf, share.weight);
}

/* For how long it stays quiet from a frame on, in one direction, as far as that matters. */
static double quiet_ms(const struct utterance *u, int32_t frame, int32_t step, double frame_ms)
{
    double ms = 0;
    for (int32_t t = frame; t >= 0 && t < u->frames && ms < PAUSE_MS_MIN; t += step) {
        if (u->loudness[t] > QUIET)
            return ms;
        ms += frame_ms;
    }
    return PAUSE_MS_MIN;
}

static bool is_in_pause(const struct utterance *u, int32_t frame, double frame_ms)
{
    double before = quiet_ms(u, frame, -1, frame_ms);
    double after = quiet_ms(u, frame, 1, frame_ms);
    return MIN(before, after) > PAUSE_MARGIN_MS && before + after > PAUSE_MS_MIN;
}

/* The occupancies and features are of the frames from `first` on. */
static void add_shares(struct accumulator *acc, const struct utterance *u, int32_t first,
                       const struct occupancies *occupancies, const float *features)
{
    const struct gmm *gmm = &acc->pass->model->gmm;
    const struct hmm *hmm = &acc->pass->model->hmm;
    bool is_pause = false;
    for (size_t i = 0; i < occupancies->shares.count; i++) {
        const struct pdf_share *share = &occupancies->shares.items[i];
        enum loudness loudness = u->loudness[first + share->frame];
        if (i == 0 || share[-1].frame != share->frame) {
            gmm_expand(features + (size_t)share->frame * (size_t)gmm->dim, 1, gmm->dim,
                       acc->expanded);
            is_pause =
                is_in_pause(u, first + share->frame, acc->pass->model->features.frame_shift_ms);
            bool is_background = loudness > QUIET && share->frame % BACKGROUND_STRIDE == 0;
            for (int32_t pdf = hmm->first_pdf[PHONE_NOISE + (loudness == HELD)];
                 is_background && hmm_is_catch_all(hmm, pdf); pdf++)
                add_to(acc, pdf, 1);
        }
        /* A phone would otherwise learn a pause that is often beside it. */
        if (is_pause && share->pdf >= hmm->first_pdf[hmm->first_speech_phone])
            add_to(acc, MIN(PAUSE_PDF, hmm->first_pdf[PHONE_SILENCE + 1] - 1), share->weight);
        else
            add_share(acc, *share, loudness, u->role == ROLE_EXAMPLE);
    }
    if (acc->pass->mllt && !acc->pass->has_mllt_sums)
        affine_sums_add(acc->pass->mllt, gmm, occupancies->shares.items, occupancies->shares.count,
                        features, features);
}

static void add_piece(void *context, const struct batch_member *m,
                      const struct occupancies *occupancies, const float *features)
{
    add_shares(context, m->u, m->piece->first_frame, occupancies, features);
}

static void add_aligned(struct accumulator *acc, const struct shard *shard,
                        const struct utterance *u)
{
    const struct model *model = acc->pass->model;
    struct occupancies occupancies = {0};
    float *features = frontend_features(&model->frontend, shard, u, 0, u->frames);
    occupancies_follow(&occupancies, &model->hmm, &u->alignment, acc->pass->stats.counts);
    add_shares(acc, u, 0, &occupancies, features);
    free(features);
    free(occupancies.shares.items);
}

int gmm_pass_accumulate(struct gmm_pass *pass, const struct shard *shard, bool uses_plain_graphs,
                        float acoustic_scale, struct backend *backend, struct error *err)
{
    const struct model *model = pass->model;
    struct accumulator acc = {pass, uses_plain_graphs,
                              .expanded = mem_alloc(gmm_width(model->gmm.dim), sizeof(float))};
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        if (!*u->problem && u->alignment.frames > 0)
            add_aligned(&acc, shard, u);
    }
    struct batch_options options = {{model, shard, SCORER_GMM, .use = FOR_STATISTICS},
                                    acoustic_scale,
                                    .uses_plain_graphs = uses_plain_graphs};
    int status = batches_find_occupancies(
        &options, &(struct occupancy_sink){add_piece, &acc, pass->stats.counts}, backend, err);
    free(acc.expanded);
    pass->has_mllt_sums = true;
    return status;
}

/* The pass number keeps a converged pass from sharing its digest with one already deleted. */
void gmm_pass_write(struct gmm_pass *pass, struct buffer *out)
{
    put_i32(out, pass->model->gmm_passes);
    statistics_write(&pass->stats, out);
    if (pass->mllt)
        put_array(out, affine_sums_totals(pass->mllt), affine_sums_length(pass->stats.dim),
                  sizeof(double));
}

void gmm_pass_add_stored(struct gmm_pass *pass, struct reader *in)
{
    get_bounded(in, pass->model->gmm_passes, pass->model->gmm_passes);
    statistics_add_stored(&pass->stats, in);
    if (pass->mllt)
        get_and_add(in, affine_sums_totals(pass->mllt), affine_sums_length(pass->stats.dim));
}

void gmm_pass_update(struct gmm_pass *pass, struct model *model, int32_t gaussians, uint64_t seed)
{
    SCOPED_FREE float *expected = model->frontend.projection ? NULL : expect_monophones(model);
    SCOPED_FREE float *prior =
        expected ? prior_fit(&model->gmm, &model->hmm, &pass->stats, expected) : NULL;
    gmm_update(&model->gmm, &model->hmm, &pass->stats, prior, gaussians, seed);
    hmm_update(&model->hmm, pass->stats.counts);
    model->gmm_passes++;
    if (!pass->mllt || !model->frontend.projection)
        return;
    float *mllt = mem_alloc(affine_size(model->gmm.dim), sizeof *mllt);
    affine_solve(affine_sums_totals(pass->mllt), model->gmm.dim, mllt);
    affine_rotate_model(mllt, &model->gmm, model->frontend.projection,
                        frontend_spliced_dim(&model->frontend, model->features.cepstra));
    free(mllt);
}

struct tree_stats triphone_sums_start(const struct model *model, int32_t splice)
{
    struct frontend frontend = frontend_of_triphones(model->features.cepstra, splice);
    return (struct tree_stats){.dim = frontend_spliced_dim(&frontend, model->features.cepstra)};
}

static struct frontend frontend_of_sums(const struct tree_stats *sums, int32_t cepstra)
{
    return frontend_of_triphones(cepstra, sums->dim / cepstra / 2);
}

void triphone_sums_accumulate(struct tree_stats *sums, const struct model *model,
                              const struct shard *shard)
{
    struct frontend splicing = frontend_of_sums(sums, shard->cepstra);
    splicing.dim = sums->dim;
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        const int32_t *pdfs = u->alignment.pdfs;
        for (int32_t first = 0, end = 0; !*u->problem && first < u->alignment.frames;
             first = MAX(end, first + 1)) {
            for (end = first;
                 end < MIN(first + BLOCK_FRAMES, u->alignment.frames) && pdfs[end] != NO_PDF;)
                end++;
            if (end == first)
                continue;
            float *features = frontend_features(&splicing, shard, u, first, end - first);
            tree_stats_add(sums, &model->hmm, &u->alignment, features, first, end - first);
            free(features);
        }
    }
}

void triphone_start_model(struct model *model, const struct tree_stats *sums, struct tying tying)
{
    struct frontend *frontend = &model->frontend;
    free(frontend->projection);
    *frontend = frontend_of_sums(sums, model->features.cepstra);
    frontend->projection = mem_alloc((size_t)frontend->dim * (size_t)sums->dim, sizeof(float));
    tie_states(&model->hmm, &model->gmm, sums, tying, frontend->dim, frontend->projection);
}
