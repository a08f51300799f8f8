#include "gmm/affine_batch.h"

#include <string.h>

enum { SPACE_BYTES = 128 << 20, SLACK_BYTES = 1 << 16 };

_Static_assert(MIXTURE_MAX <= 128, "the kernel has room for a mixture");

int affine_batch_open(struct affine_batch *batch, const struct gmm *gmm, struct backend *backend,
                      struct error *err)
{
    size_t values = (size_t)gmm_size(gmm) * gmm_width(gmm->dim);
    batch->gmm = gmm;
    if (!backend->ops->speech || gmm->dim > SPEECH_DIM_MAX)
        return 0;
    if (workspace_open(&batch->space, backend, SPACE_BYTES, err))
        return -1;
    if (values * sizeof(float) > batch->space.bytes / 2) {
        workspace_close(&batch->space);
        return 0;
    }
    batch->op = (struct adaptation_op){
        .dim = gmm->dim,
        .share_min = AFFINE_SHARE_MIN,
        .linear = workspace_put(&batch->space, gmm->linear, values, sizeof(float))};
    batch->op.first_gaussian =
        workspace_put(&batch->space, gmm->first, (size_t)gmm->pdf_count + 1, sizeof(int32_t));
    return 0;
}

void affine_batch_close(struct affine_batch *batch)
{
    workspace_close(&batch->space);
    free(batch->points.items);
    free(batch->group_of.items);
    free(batch->first_share.items);
    free(batch->shares.items);
}

void affine_batch_add(struct affine_batch *batch, int32_t group,
                      const struct occupancies *occupancies, const float *features)
{
    size_t dim = (size_t)batch->gmm->dim;
    int32_t frame = -1;
    for (size_t i = 0; i < occupancies->shares.count; i++) {
        const struct pdf_share *share = &occupancies->shares.items[i];
        if (share->weight < AFFINE_SHARE_MIN)
            continue;
        if (share->frame != frame) {
            frame = share->frame;
            vector_reserve(&batch->points, batch->points.count + dim);
            memcpy(batch->points.items + batch->points.count, features + (size_t)frame * dim,
                   dim * sizeof *features);
            batch->points.count += dim;
            vector_push(&batch->group_of, group);
            vector_push(&batch->first_share, (int32_t)batch->shares.count);
        }
        vector_push(&batch->shares, (struct point_share){share->pdf, share->weight});
    }
}

static int find_sums(struct affine_batch *batch, int32_t group_count, const float *maps,
                     float *rows, size_t row_values, struct error *err)
{
    struct workspace *space = &batch->space;
    struct adaptation_op op = batch->op;
    size_t points = batch->group_of.count;
    size_t groups = (size_t)group_count;
    size_t values = points * (2 + (size_t)op.dim + gmm_width(op.dim)) + 2 * batch->shares.count +
                    groups * (1 + affine_size(op.dim)) + row_values;
    if (space->used + values * sizeof(float) + SLACK_BYTES > space->bytes)
        return 1;
    int32_t *first_point = mem_alloc(groups + 1, sizeof *first_point);
    for (size_t i = 0; i < points; i++)
        first_point[batch->group_of.items[i] + 1]++;
    for (size_t i = 0; i < groups; i++)
        first_point[i + 1] += first_point[i];
    vector_push(&batch->first_share, (int32_t)batch->shares.count);
    size_t lasting = space->used;
    op.group_count = group_count;
    op.point_count = (int32_t)points;
    op.first_point = workspace_put(space, first_point, groups + 1, sizeof *first_point);
    op.group_of = workspace_put(space, batch->group_of.items, points, sizeof(int32_t));
    op.first_share = workspace_put(space, batch->first_share.items, points + 1, sizeof(int32_t));
    op.shares = workspace_put(space, batch->shares.items, batch->shares.count, sizeof *op.shares);
    op.points = workspace_put(space, batch->points.items, batch->points.count, sizeof(float));
    op.maps = workspace_put(space, maps, groups * affine_size(op.dim), sizeof(float));
    op.weights = workspace_take(space, points * gmm_width(op.dim), sizeof(float));
    float *sums = workspace_take(space, row_values, sizeof(float));
    space->backend->ops->speech->adaptation(space->backend, &op, sums);
    space->used = lasting;
    free(first_point);
    return workspace_get(space, rows, sums, row_values * sizeof(float), err);
}

int affine_batch_solve(struct affine_batch *batch, int32_t group_count, float *maps,
                       struct error *err)
{
    int32_t dim = batch->gmm->dim;
    size_t each = (size_t)dim * (size_t)adaptation_row_length(dim);
    float *rows = mem_resize(NULL, (size_t)group_count * each, sizeof *rows);
    int status = find_sums(batch, group_count, maps, rows, (size_t)group_count * each, err);
    for (size_t i = 0; status == 0 && i < (size_t)group_count; i++) {
        struct affine_sums *sums = affine_sums_new(AFFINE_FMLLR, dim);
        affine_sums_add_rows(sums, rows + i * each);
        affine_solve(sums, maps + i * affine_size(dim));
        affine_sums_free(sums);
    }
    free(rows);
    batch->points.count = batch->group_of.count = batch->first_share.count = batch->shares.count =
        0;
    return status;
}
