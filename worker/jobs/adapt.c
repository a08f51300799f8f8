/* adapt: estimates a shard's fMLLR maps afresh, from its graphs.
 *
 * A map serves a group: neighbouring pieces of one speaker. More frames than a group's would add
 * little, and a long recording, or a folder that is not one speaker, gets maps that follow the
 * voice. */
#include "gmm/affine.h"
#include "gmm/shortlist.h"
#include "worker/acoustics.h"
#include "worker/frontend.h"
#include "worker/jobs/jobs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GROUP_FRAMES 9000.0
#define ACOUSTIC_SCALE 0.2F
/* Neighbouring frames share most of their samples, so each round takes one frame in so many. */
static const int32_t ROUND_STRIDES[] = {4, 2};

struct adapter {
    const struct model *model;
    const struct shard *shard;
    struct gmm coarse;
};

struct member {
    struct utterance *u;
    const struct piece *piece;
    float *features;
    struct occupancies occupancies;
};

/* One Gaussian for each pdf finds the states well enough, and minds a new speaker less. */
static void find_states(const struct adapter *a, struct member *m)
{
    if (m->piece->kind != PIECE_WORDS)
        return;
    m->features = frontend_gmm(a->model, a->shard, m->u, m->piece->first_frame, m->piece->frames);
    acoustics_occupancies(&a->model->hmm, &a->coarse, &m->piece->graph, m->features,
                          m->u->loudness + m->piece->first_frame, m->piece->frames, ACOUSTIC_SCALE,
                          &m->occupancies, NULL);
}

/* Only speech says anything of the speaker. */
static void sample_speech(const struct hmm *hmm, const struct occupancies *all, int32_t stride,
                          struct occupancies *sample)
{
    sample->shares.count = 0;
    for (size_t i = 0; i < all->shares.count; i++) {
        struct pdf_share share = all->shares.items[i];
        if (share.frame % stride == 0 && share.pdf >= hmm->first_pdf[hmm->first_speech_phone])
            vector_push(&sample->shares, share);
    }
}

/* Each round shares the frames among Gaussians anew, under the map of the round before. */
static void improve_map(const struct model *model, const struct member *members, size_t count,
                        int32_t stride, float *map)
{
    int32_t dim = model->gmm.dim;
    struct affine_sums *sums = affine_sums_new(AFFINE_FMLLR, dim);
    struct occupancies sample = {0};
    for (const struct member *m = members; m < members + count; m++) {
        sample_speech(&model->hmm, &m->occupancies, stride, &sample);
        if (sample.shares.count == 0)
            continue;
        float *seen = mem_resize(NULL, (size_t)m->piece->frames * (size_t)dim, sizeof *seen);
        affine_apply(map, dim, m->features, m->piece->frames, seen);
        affine_sums_add(sums, &model->gmm, &sample, seen, m->features);
        free(seen);
    }
    affine_solve(sums, map);
    affine_sums_free(sums);
    free(sample.shares.items);
}

static void adapt_group(const struct adapter *a, struct member *members, size_t count, float *map)
{
    for (size_t i = 0; i < count; i++)
        find_states(a, &members[i]);
    affine_identity(map, a->model->gmm.dim);
    for (size_t i = 0; i < COUNT_OF(ROUND_STRIDES); i++)
        improve_map(a->model, members, count, ROUND_STRIDES[i], map);
    for (size_t i = 0; i < count; i++) {
        free(members[i].features);
        free(members[i].occupancies.shares.items);
    }
}

static int32_t spoken_frames(const struct member *m)
{
    return m->piece->kind == PIECE_WORDS ? m->piece->frames : 0;
}

/* What is left of a speaker is divided evenly. */
static size_t group_size(const struct member *members, size_t count)
{
    double frames = 0;
    size_t own = 0;
    for (; own < count && strcmp(members[own].u->speaker, members[0].u->speaker) == 0; own++)
        frames += spoken_frames(&members[own]);
    if (frames <= GROUP_FRAMES)
        return own;
    size_t size = 0;
    for (double left = frames / ceil(frames / GROUP_FRAMES); left > 0 && size < own; size++)
        left -= spoken_frames(&members[size]);
    return size;
}

static int adapt_shard(struct job *job, const struct model *model, struct shard *shard)
{
    VECTOR(struct member) members = {0};
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        for (int32_t i = 0; i < u->piece_count && !*u->problem && u->role != ROLE_EXAMPLE; i++)
            vector_push(&members, (struct member){.u = u, .piece = &u->pieces[i]});
    }
    size_t map_size = affine_size(model->gmm.dim);
    struct adapted_span *spans = arena_new(&job->arena, struct adapted_span, members.count);
    struct buffer maps = {0};
    struct adapter adapter = {.model = model, .shard = shard};
    shortlist_coarsen(&adapter.coarse, &model->gmm);
    for (size_t first = 0, size = 0; first < members.count; first += size, shard->map_count++) {
        size = group_size(members.items + first, members.count - first);
        adapt_group(&adapter, members.items + first, size,
                    (float *)buffer_extend(&maps, map_size * sizeof(float)));
        for (size_t i = first; i < first + size; i++)
            spans[i] = (struct adapted_span){members.items[i].piece->first_frame +
                                                 members.items[i].piece->frames,
                                             shard->map_count};
    }
    for (size_t i = 0; i < members.count; i++) {
        struct utterance *u = members.items[i].u;
        u->spans = u->span_count++ ? u->spans : &spans[i];
    }
    shard->map_size = map_size;
    shard->maps = (const float *)maps.data;
    int status = shard_put(job, FORMAT_ADAPTATION, shard);
    buffer_free(&maps);
    gmm_free(&adapter.coarse);
    free(members.items);
    return status;
}

int run_adapt(struct job *job)
{
    struct model model = {0};
    struct shard shard;
    bool failed = model_load(job, &model) || shard_load(job, 0, &model.hmm, &shard) ||
                  adapt_shard(job, &model, &shard);
    model_free(&model);
    return failed ? -1 : 0;
}
