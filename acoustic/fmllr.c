#include "acoustic/fmllr.h"

#include "acoustic/posteriors.h"
#include "gmm/affine_batch.h"
#include "gmm/shortlist.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GROUP_FRAMES 9000.0
#define ACOUSTIC_SCALE 0.2F
/* Neighbouring frames share most of their samples, so each round takes one frame in so many. */
static const int32_t ROUND_STRIDES[] = {4, 2};

enum { BATCH_GROUPS = 16 };

struct member {
    struct utterance *u;
    const struct piece *piece;
    float *features;
    struct occupancies occupancies;
    int32_t group;
};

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

/* One round for all the members' groups. Returns 1 if it is left to the CPU. */
static int improve_maps(struct affine_batch *batch, const struct hmm *hmm,
                        const struct member *members, size_t count, int32_t stride, float *maps,
                        struct error *err)
{
    if (!batch->space.block)
        return 1;
    struct occupancies sample = {0};
    for (const struct member *m = members; m < members + count; m++) {
        sample_speech(hmm, &m->occupancies, stride, &sample);
        affine_batch_add(batch, m->group - members->group, &sample, m->features);
    }
    free(sample.shares.items);
    return affine_batch_solve(batch, members[count - 1].group - members->group + 1,
                              maps + (size_t)members->group * affine_size(batch->gmm->dim), err);
}

/* How many of the members are in the first so many groups. */
static size_t count_in_groups(const struct member *members, size_t count, int32_t groups)
{
    size_t size = 0;
    while (size < count && members[size].group < members->group + groups)
        size++;
    return size;
}

static int adapt_groups(struct expectations *e, struct affine_batch *batch, struct member *members,
                        size_t count, float *maps)
{
    int status = 0;
    for (struct member *m = members; m < members + count && status == 0; m++) {
        if (m->piece->kind == PIECE_WORDS &&
            !(m->features = expectations_find(e, m->u, m->piece, &m->occupancies, NULL)))
            status = -1;
    }
    for (size_t i = 0; i < COUNT_OF(ROUND_STRIDES) && status >= 0; i++) {
        status = improve_maps(batch, &e->batch.model->hmm, members, count, ROUND_STRIDES[i], maps,
                              e->batch.err);
        for (size_t first = 0, size = 0; status > 0 && first < count; first += size) {
            size = count_in_groups(members + first, count - first, 1);
            improve_map(e->batch.model, members + first, size, ROUND_STRIDES[i],
                        maps + (size_t)members[first].group * affine_size(e->batch.model->gmm.dim));
        }
    }
    for (size_t i = 0; i < count; i++) {
        free(members[i].features);
        free(members[i].occupancies.shares.items);
    }
    return MIN(status, 0);
}

static int find_maps(struct backend *backend, struct error *err, const struct model *model,
                     const struct shard *shard, struct member *members, size_t count, float *maps)
{
    /* One Gaussian for each pdf finds the states well enough, and minds a new speaker less. */
    struct gmm coarse = {0};
    shortlist_coarsen(&coarse, &model->gmm);
    struct expectations e;
    struct affine_batch batch = {0};
    bool failed =
        expectations_open(&e, backend, err, model, &coarse, shard, false, ACOUSTIC_SCALE) ||
        affine_batch_open(&batch, &model->gmm, backend, err);
    for (size_t first = 0, size = 0; first < count && !failed; first += size) {
        size =
            count_in_groups(members + first, count - first, batch.space.block ? BATCH_GROUPS : 1);
        failed = adapt_groups(&e, &batch, members + first, size, maps);
    }
    affine_batch_close(&batch);
    expectations_close(&e);
    gmm_free(&coarse);
    return failed ? -1 : 0;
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

int fmllr_estimate(const struct model *model, struct shard *shard, struct backend *backend,
                   struct arena *arena, struct error *err)
{
    VECTOR(struct member) members = {0};
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        for (int32_t i = 0; i < u->piece_count && !*u->problem && u->role != ROLE_EXAMPLE; i++)
            vector_push(&members, (struct member){.u = u, .piece = &u->pieces[i]});
    }
    size_t map_size = affine_size(model->gmm.dim);
    struct adapted_span *spans = arena_new(arena, struct adapted_span, members.count);
    struct buffer maps = {0};
    for (size_t first = 0, size = 0; first < members.count; first += size, shard->map_count++) {
        size = group_size(members.items + first, members.count - first);
        affine_identity((float *)buffer_extend(&maps, map_size * sizeof(float)), model->gmm.dim);
        for (size_t i = first; i < first + size; i++) {
            members.items[i].group = shard->map_count;
            spans[i] = (struct adapted_span){members.items[i].piece->first_frame +
                                                 members.items[i].piece->frames,
                                             shard->map_count};
        }
    }
    int status =
        find_maps(backend, err, model, shard, members.items, members.count, (float *)maps.data);
    for (size_t i = 0; i < members.count; i++) {
        struct utterance *u = members.items[i].u;
        u->spans = u->span_count++ ? u->spans : &spans[i];
    }
    shard->map_size = map_size;
    shard->maps = arena_copy(arena, maps.data, maps.size, 1);
    buffer_free(&maps);
    free(members.items);
    return status;
}
