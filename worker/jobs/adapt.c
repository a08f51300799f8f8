/* adapt: estimates a shard's fMLLR maps afresh, from its graphs.
 *
 * A map serves a group: neighbouring pieces of one speaker. More frames than a group's would add
 * little, and a long recording, or a folder that is not one speaker, gets maps that follow the
 * voice. */
#include "gmm/affine.h"
#include "worker/acoustics.h"
#include "worker/frontend.h"
#include "worker/jobs/jobs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GROUP_FRAMES 9000.0
#define ACOUSTIC_SCALE 0.2F
enum { ROUNDS = 2 };

struct member {
    struct utterance *u;
    const struct piece *piece;
    float *features;
    struct occupancies occupancies;
};

/* Only speech says anything of the speaker. */
static void find_speech(const struct model *model, const struct shard *shard, struct member *m)
{
    if (m->piece->kind != PIECE_WORDS)
        return;
    m->features = frontend_gmm(model, shard, m->u, m->piece->first_frame, m->piece->frames);
    acoustics_occupancies(model, &m->piece->graph, m->features,
                          m->u->loudness + m->piece->first_frame, m->piece->frames, ACOUSTIC_SCALE,
                          &m->occupancies, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < m->occupancies.shares.count; i++) {
        struct pdf_share share = m->occupancies.shares.items[i];
        if (share.pdf >= model->hmm.first_pdf[model->hmm.first_speech_phone])
            m->occupancies.shares.items[kept++] = share;
    }
    m->occupancies.shares.count = kept;
}

/* Each round shares the frames among Gaussians anew, under the map of the round before. */
static void improve_map(const struct gmm *gmm, const struct member *members, size_t count,
                        float *map)
{
    struct affine_sums *sums = affine_sums_new(AFFINE_FMLLR, gmm->dim);
    for (const struct member *m = members; m < members + count; m++) {
        if (m->occupancies.shares.count == 0)
            continue;
        float *seen = mem_resize(NULL, (size_t)m->piece->frames * (size_t)gmm->dim, sizeof *seen);
        affine_apply(map, gmm->dim, m->features, m->piece->frames, seen);
        affine_sums_add(sums, gmm, &m->occupancies, seen, m->features);
        free(seen);
    }
    affine_solve(sums, map);
    affine_sums_free(sums);
}

static void adapt_group(const struct model *model, const struct shard *shard,
                        struct member *members, size_t count, float *map)
{
    for (size_t i = 0; i < count; i++)
        find_speech(model, shard, &members[i]);
    affine_identity(map, model->gmm.dim);
    for (int round = 0; round < ROUNDS; round++)
        improve_map(&model->gmm, members, count, map);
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
    for (size_t first = 0, size = 0; first < members.count; first += size, shard->map_count++) {
        size = group_size(members.items + first, members.count - first);
        adapt_group(model, shard, members.items + first, size,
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
