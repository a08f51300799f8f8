#include "acoustic/fmllr.h"

#include "acoustic/batch.h"
#include "acoustic/frontend.h"
#include "gmm/affine.h"

#include <string.h>

#define GROUP_FRAMES 9000.0
#define ACOUSTIC_SCALE 0.2F
/* The pull of an utterance's offset towards none. The features have a variance near 1. */
#define OFFSET_PRIOR_FRAMES 200.0
/* Each round shares the frames among Gaussians anew, under the transform of the round before.
 * Neighbouring frames share most of their samples, so a first estimate takes one in so many. */
static const int32_t FIRST_STRIDES[] = {4, 2};
enum { ROUNDS = COUNT_OF(FIRST_STRIDES), GROUPS_AT_ONCE = 16, SPACE_BYTES = 128 << 20 };

/* A transform from a word or two fits their first alignment more than the voice, so up to this
 * share of its statistics is taken off. */
#define SCARCE_DISCOUNT 0.5

struct sample {
    VECTOR(float) features;
    VECTOR(struct pdf_share) shares; /* their frames count the sample's own */
};

struct estimator {
    const struct model *model;
    const struct shard *shard;    /* has the new spans, and no transforms until the end */
    const struct shard *searched; /* a copy of it as it came, with any earlier transforms */
    struct backend *backend;
    struct error *err;
    int status;
    float *transforms;
    int32_t first_group, group_count; /* of those whose samples are held */
    struct sample samples[ROUNDS][GROUPS_AT_ONCE];
};

/* One round for the groups that are held. */
static int improve_transforms(struct estimator *e, const struct sample *samples)
{
    const struct gmm *gmm = &e->model->gmm;
    size_t count = (size_t)e->group_count;
    size_t length = affine_sums_length(gmm->dim);
    size_t size = affine_size(gmm->dim);
    float *transforms = e->transforms + (size_t)e->first_group * size;
    size_t bytes =
        gmm_bytes(gmm) + count * (2 * length * sizeof(double) + 8 * (size_t)WORKSPACE_ALIGNMENT);
    for (size_t i = 0; i < count; i++)
        bytes += 4 * samples[i].features.count * sizeof(float) +
                 samples[i].shares.count * sizeof(struct pdf_share);
    struct workspace space;
    double *sums = mem_resize(NULL, count * length, sizeof *sums);
    int status = workspace_open(&space, gmm->dim <= SPEECH_DIM_MAX ? e->backend : NULL, bytes,
                                SPACE_BYTES, e->err);
    if (status == 0) {
        struct adaptation_group groups[GROUPS_AT_ONCE];
        struct adaptation_op op = {e->group_count, 1, .gmm = gmm_send(gmm, &space)};
        double *results = workspace_take_for(&space, sums, count * length * sizeof *sums);
        for (size_t i = 0; i < count; i++) {
            const struct sample *s = &samples[i];
            struct adaptation_group *g = &groups[i];
            *g = (struct adaptation_group){(int32_t)(s->features.count / (size_t)gmm->dim),
                                           (int32_t)s->shares.count, .sums = results + i * length};
            g->features =
                workspace_put(&space, s->features.items, s->features.count, sizeof(float));
            g->shares = workspace_put(&space, s->shares.items, s->shares.count, sizeof *g->shares);
            g->fmllr_transform = workspace_put(&space, transforms + i * size, size, sizeof(float));
            g->scratch =
                workspace_take(&space, (size_t)g->frames, gmm_width(gmm->dim) * sizeof(float));
            op.shares_max = MAX(op.shares_max, g->share_count);
        }
        op.groups = workspace_put(&space, groups, count, sizeof *groups);
        workspace_ops(&space)->adaptation(space.backend, &op);
        status = workspace_get(&space, sums, results, count * length * sizeof *sums, e->err);
    }
    for (size_t i = 0; i < count * length && status == 0 && e->shard->scarcity > 0; i++)
        sums[i] *= 1 - SCARCE_DISCOUNT * e->shard->scarcity;
    for (size_t i = 0; i < count && status == 0; i++)
        affine_solve(sums + i * length, gmm->dim, transforms + i * size);
    workspace_close(&space);
    free(sums);
    return status;
}

static void finish_groups(struct estimator *e)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        if (e->status == 0 && e->group_count > 0)
            e->status = improve_transforms(e, e->samples[round]);
        for (int32_t i = 0; i < e->group_count; i++) {
            free(e->samples[round][i].features.items);
            free(e->samples[round][i].shares.items);
        }
    }
    memset(e->samples, 0, sizeof e->samples);
    e->group_count = 0;
}

/* Only speech says anything of the speaker. */
static void add_speech(struct sample *s, const struct model *model, int32_t stride,
                       const struct occupancies *occupancies, const float *features)
{
    size_t dim = (size_t)model->gmm.dim;
    int32_t first_speech_pdf = model->hmm.first_pdf[model->hmm.first_speech_phone];
    int32_t last_frame = -1;
    for (size_t i = 0; i < occupancies->shares.count; i++) {
        struct pdf_share share = occupancies->shares.items[i];
        if (share.frame % stride != 0 || share.pdf < first_speech_pdf)
            continue;
        if (share.frame != last_frame) {
            vector_reserve(&s->features, s->features.count + dim);
            memcpy(s->features.items + s->features.count, features + (size_t)share.frame * dim,
                   dim * sizeof *features);
            s->features.count += dim;
        }
        last_frame = share.frame;
        share.frame = (int32_t)(s->features.count / dim) - 1;
        vector_push(&s->shares, share);
    }
}

/* The transform that served the middle of a piece until now, or NULL. */
static const float *earlier_transform(const struct shard *shard, const struct batch_member *m)
{
    for (int32_t i = 0; i < m->u->span_count; i++) {
        if (m->u->spans[i].end_frame > m->piece->first_frame + m->piece->frames / 2)
            return shard->fmllr_transforms + (size_t)m->u->spans[i].transform * shard->fmllr_size;
    }
    return NULL;
}

static void add_piece(void *context, const struct batch_member *m,
                      const struct occupancies *occupancies, const float *features)
{
    struct estimator *e = context;
    const struct utterance *u = e->shard->utterances + (m->u - e->searched->utterances);
    int32_t group = u->spans[m->piece - m->u->pieces].transform;
    if (group >= e->first_group + GROUPS_AT_ONCE) {
        finish_groups(e);
        e->first_group = group;
    }
    e->group_count = group - e->first_group + 1;
    const float *earlier = earlier_transform(e->searched, m);
    float *unadapted = NULL;
    if (earlier) {
        size_t size = e->searched->fmllr_size;
        memcpy(e->transforms + (size_t)group * size, earlier, size * sizeof *earlier);
        features = unadapted = frontend_features(&e->model->frontend, e->shard, u,
                                                 m->piece->first_frame, m->piece->frames);
    }
    for (size_t round = 0; round < ROUNDS; round++)
        add_speech(&e->samples[round][group - e->first_group], e->model,
                   earlier ? 1 : FIRST_STRIDES[round], occupancies, features);
    free(unadapted);
}

struct member {
    struct utterance *u;
    const struct piece *piece;
};

static int32_t spoken_frames(const struct member *m)
{
    return m->piece->kind == PIECE_WORDS ? m->piece->frames : 0;
}

static int32_t turn_of(const struct member *m)
{
    return speaker_turn_at(m->u->turns, m->piece->first_frame + m->piece->frames / 2);
}

static bool share_a_voice(const struct member *a, const struct member *b)
{
    if (a->u->turns.count > 0 || b->u->turns.count > 0)
        return a->u == b->u && turn_of(a) == turn_of(b);
    return strcmp(a->u->speaker, b->u->speaker) == 0;
}

/* What is left of a speaker is divided evenly. */
static size_t group_size(const struct member *members, size_t count)
{
    double frames = 0;
    size_t own = 0;
    for (; own < count && share_a_voice(&members[own], members); own++)
        frames += spoken_frames(&members[own]);
    if (frames <= GROUP_FRAMES)
        return own;
    size_t size = 0;
    for (double left = frames / ceil(frames / GROUP_FRAMES); left > 0 && size < own; size++)
        left -= spoken_frames(&members[size]);
    return size;
}

/* Gives each piece a span that names its group, and returns the number of groups. */
static int32_t make_groups(struct shard *shard, struct arena *arena)
{
    VECTOR(struct member) members = {0};
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        u->span_count = 0;
        for (int32_t i = 0; i < u->piece_count && !*u->problem && u->role != ROLE_EXAMPLE; i++)
            vector_push(&members, (struct member){u, &u->pieces[i]});
    }
    struct fmllr_span *spans = arena_new(arena, struct fmllr_span, members.count);
    int32_t groups = 0;
    for (size_t i = 0, end = 0; i < members.count; i++) {
        const struct member *m = &members.items[i];
        if (i == end) {
            end += group_size(m, members.count - i);
            groups++;
        }
        spans[i] = (struct fmllr_span){m->piece->first_frame + m->piece->frames, groups - 1};
        m->u->spans = m->u->span_count++ ? m->u->spans : &spans[i];
    }
    free(members.items);
    return groups;
}

/* An imported model has no network, so the search for its transforms would take nearly half of a
 * run. It gets the first pieces of each group, and a few of the rest. */
static void thin_pieces(struct shard *searched, const struct shard *grouped, struct arena *arena)
{
    enum { FIRST_FRAMES = 2400, ONE_IN = 5 };
    int32_t group = -1;
    int64_t seen = 0;
    int64_t taken = 0;
    for (int32_t at = 0; at < searched->count; at++) {
        struct utterance *u = &searched->utterances[at];
        u->pieces = arena_copy(arena, u->pieces, (size_t)u->piece_count, sizeof *u->pieces);
        for (int32_t i = 0; i < grouped->utterances[at].span_count; i++) {
            if (grouped->utterances[at].spans[i].transform != group)
                seen = taken = 0;
            group = grouped->utterances[at].spans[i].transform;
            int32_t frames = spoken_frames(&(struct member){u, &u->pieces[i]});
            if (taken < FIRST_FRAMES + seen / ONE_IN)
                taken += frames;
            else
                u->pieces[i].kind = PIECE_PAUSE;
            seen += frames;
        }
    }
}

int fmllr_estimate(const struct model *model, struct shard *shard, struct backend *backend,
                   struct arena *arena, struct error *err)
{
    size_t size = affine_size(model->gmm.dim);
    struct shard searched = *shard;
    searched.utterances =
        arena_copy(arena, shard->utterances, (size_t)shard->count, sizeof *shard->utterances);
    shard->fmllr_size = 0;
    int32_t groups = make_groups(shard, arena);
    struct estimator e = {
        model,   shard, &searched,
        backend, err,   .transforms = arena_new(arena, float, ((size_t)groups * size))};
    for (size_t i = 0; i < (size_t)groups; i++)
        affine_identity(e.transforms + i * size, model->gmm.dim);
    struct batch_options options = {{model, &searched, SCORER_GMM, .use = FOR_STATISTICS},
                                    ACOUSTIC_SCALE,
                                    .skips_examples = true};
    /* One Gaussian for each pdf is quick, and minds an unadapted speaker less. */
    struct gmm coarse = {0};
    if (searched.fmllr_count == 0) {
        gmm_coarsen(&coarse, model_gmm(model, false));
        options.scorer.gmm = &coarse;
    }
    if (searched.fmllr_count == 0 && model->is_imported)
        thin_pieces(&searched, shard, arena);
    if (batches_find_occupancies(&options, &(struct occupancy_sink){add_piece, &e, NULL}, backend,
                                 err))
        e.status = -1;
    finish_groups(&e);
    gmm_free(&coarse);
    shard->fmllr_count = groups;
    shard->fmllr_size = size;
    shard->fmllr_transforms = e.transforms;
    return e.status;
}

/* Gives each utterance its own copies of the transforms that it uses. Returns them. */
static float *unshare_transforms(struct shard *shard, struct arena *arena)
{
    size_t size = shard->fmllr_size;
    VECTOR(float) copies = {0};
    shard->fmllr_count = 0;
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        struct fmllr_span *spans = arena_new(arena, struct fmllr_span, u->span_count);
        for (int32_t i = 0; i < u->span_count; i++) {
            int32_t shared = u->spans[i].transform;
            bool is_new = i == 0 || shared != u->spans[i - 1].transform;
            for (size_t at = 0; is_new && at < size; at++)
                vector_push(&copies, shard->fmllr_transforms[(size_t)shared * size + at]);
            shard->fmllr_count += is_new;
            spans[i] = (struct fmllr_span){u->spans[i].end_frame, shard->fmllr_count - 1};
        }
        u->spans = spans;
    }
    float *transforms = arena_copy(arena, copies.items, copies.count, sizeof *transforms);
    shard->fmllr_transforms = transforms;
    free(copies.items);
    return transforms;
}

struct offset_sums {
    const struct model *model;
    /* [transforms][dim]; of the distances to the means over the variances, and of 1 / variance */
    double *residuals, *precisions;
    float *expanded; /* the present frame */
};

static void add_residuals(void *context, const struct batch_member *m,
                          const struct occupancies *occupancies, const float *features)
{
    struct offset_sums *s = context;
    const struct gmm *gmm = &s->model->gmm;
    const struct hmm *hmm = &s->model->hmm;
    size_t dim = (size_t)gmm->dim;
    size_t row = (size_t)m->u->spans[m->piece - m->u->pieces].transform * dim;
    for (size_t i = 0; i < occupancies->shares.count; i++) {
        struct pdf_share share = occupancies->shares.items[i];
        if (share.pdf < hmm->first_pdf[hmm->first_speech_phone])
            continue;
        const float *frame = features + (size_t)share.frame * dim;
        float shares[MIXTURE_MAX];
        gmm_expand(frame, 1, gmm->dim, s->expanded);
        gmm_shares(gmm, share.pdf, s->expanded, shares);
        for (int32_t g = gmm->first[share.pdf]; g < gmm->first[share.pdf + 1]; g++) {
            const float *mean = gmm->parameters + (size_t)g * gmm_width(gmm->dim) + 1;
            float weight = share.weight * shares[g - gmm->first[share.pdf]];
            for (size_t d = 0; d < dim; d++) {
                float precision = weight / mean[dim + d];
                s->residuals[row + d] += precision * (mean[d] - frame[d]);
                s->precisions[row + d] += precision;
            }
        }
    }
}

int fmllr_offset_utterances(const struct model *model, struct shard *shard, struct backend *backend,
                            struct arena *arena, struct error *err)
{
    size_t dim = (size_t)model->gmm.dim;
    float *transforms = unshare_transforms(shard, arena);
    size_t rows = (size_t)shard->fmllr_count * dim;
    struct offset_sums sums = {model, arena_new(arena, double, rows),
                               arena_new(arena, double, rows),
                               arena_new(arena, float, gmm_width(model->gmm.dim))};
    struct batch_options options = {
        {model, shard, SCORER_GMM, .use = FOR_STATISTICS}, ACOUSTIC_SCALE, .skips_examples = true};
    if (batches_find_occupancies(&options, &(struct occupancy_sink){add_residuals, &sums, NULL},
                                 backend, err))
        return -1;
    for (size_t row = 0; row < rows; row++)
        transforms[row * (dim + 1) + dim] +=
            (float)(sums.residuals[row] / (sums.precisions[row] + OFFSET_PRIOR_FRAMES));
    return 0;
}
