#include "acoustic/batch_frontend.h"

#include "acoustic/frontend.h"
#include "gmm/affine.h"

struct window {
    int32_t first, count;
};

struct tiler {
    struct batch *batch;
    const float **maps;          /* the shard's that have been sent */
    const float *last_transform; /* the host's copy of the one in `source` */
    struct frontend_tile source; /* of the present member */
    struct window window;
    VECTOR(struct frontend_tile) tiles;
};

void batch_frontend_open(struct batch *batch)
{
    const struct model *model = batch->model;
    int32_t spliced = 7 * (batch->shard->cepstra);
    batch->frontend =
        (struct frontend_op){.reach = 3,
                             .cepstra = batch->shard->cepstra,
                             .fbank_bins = batch->net ? batch->shard->fbank_bins : 0,
                             .dim = model->gmm.dim,
                             .input_width = batch->net ? batch->net->layers[0].in_dim : 0};
    if (model->frontend.projection && spliced <= FRONTEND_SPLICED_MAX)
        batch->frontend.projection =
            workspace_put(&batch->space, model->frontend.projection,
                          (size_t)spliced * (size_t)model->gmm.dim, sizeof(float));
}

/* The piece, the network's context and so many more frames on each side, within the utterance. */
static struct window window_of(const struct batch *batch, const struct batch_member *m,
                               int32_t reach)
{
    int32_t left = reach + (batch->net ? MAX(batch->net->left, 0) : 0);
    int32_t right = reach + (batch->net ? MAX(batch->net->right, 0) : 0);
    int32_t first = MAX(m->piece->first_frame - left, 0);
    int32_t end = MIN(m->piece->first_frame + m->piece->frames + right, m->u->frames);
    return (struct window){first, end - first};
}

static int32_t stream_rows(const struct batch *batch, const struct batch_member *m)
{
    return batch->net ? batch->net->left + m->piece->frames + batch->net->right : 0;
}

size_t batch_frontend_bytes(const struct batch *batch, const struct batch_member *m)
{
    enum { UPLOADS = 4 };
    const struct frontend_op *op = &batch->frontend;
    if (!op->projection)
        return 0;
    struct window w = window_of(batch, m, 3);
    size_t spans = 1;
    for (int32_t i = 0; i < m->u->span_count; i++)
        spans += m->u->spans[i].end_frame > w.first && m->u->spans[i].end_frame < w.first + w.count;
    size_t values = ((size_t)w.count + 2) * (size_t)(op->cepstra + op->fbank_bins) +
                    spans * affine_size(op->dim);
    size_t tiles =
        (size_t)(m->piece->frames + stream_rows(batch, m)) / FRONTEND_TILE_FRAMES + 2 * spans;
    return values * sizeof(float) + tiles * sizeof(struct frontend_tile) +
           (UPLOADS + spans) * WORKSPACE_ALIGNMENT;
}

static const float *send_rows(struct batch *batch, const float *rows, struct window w, int32_t dim)
{
    return workspace_put(&batch->space, rows + (size_t)w.first * (size_t)dim,
                         (size_t)w.count * (size_t)dim, sizeof *rows);
}

static void send_source(struct tiler *t, const struct batch_member *m)
{
    const struct frontend_op *op = &t->batch->frontend;
    const struct utterance *u = m->u;
    t->window = window_of(t->batch, m, 3);
    t->source.source_frames = t->window.count;
    t->source.mfcc = send_rows(t->batch, u->mfcc, t->window, op->cepstra);
    t->source.fbank = send_rows(t->batch, u->fbank, t->window, op->fbank_bins);
    if (u->mfcc_transform == t->last_transform)
        return;
    t->last_transform = u->mfcc_transform;
    t->source.mfcc_transform =
        send_rows(t->batch, u->mfcc_transform, (struct window){0, 2}, op->cepstra);
    t->source.fbank_transform =
        send_rows(t->batch, u->fbank_transform, (struct window){0, 2}, op->fbank_bins);
}

/* NULL for none. Lowers `frames` to those from `first` on that have the same. */
static const float *map_from(struct tiler *t, const struct utterance *u, int32_t first,
                             int32_t *frames)
{
    const struct shard *shard = t->batch->shard;
    if (u->span_count == 0 || shard->map_size != affine_size(t->batch->frontend.dim))
        return NULL;
    const struct adapted_span *span = u->spans;
    const struct adapted_span *last = u->spans + u->span_count - 1;
    while (span < last && span->end_frame <= CLAMP(first, 0, u->frames - 1))
        span++;
    if (span < last && span->end_frame < u->frames)
        *frames = MIN(*frames, span->end_frame - first);
    if (!t->maps[span->map])
        t->maps[span->map] =
            workspace_put(&t->batch->space, shard->maps + (size_t)span->map * shard->map_size,
                          shard->map_size, sizeof(float));
    return t->maps[span->map];
}

static void add_tiles(struct tiler *t, const struct utterance *u, struct window rows,
                      float *features, int16_t *inputs)
{
    const struct frontend_op *op = &t->batch->frontend;
    struct frontend_tile tile = t->source;
    for (int32_t done = 0; done < rows.count; done += tile.frames) {
        tile.first = rows.first + done - t->window.first;
        tile.frames = MIN(rows.count - done, FRONTEND_TILE_FRAMES);
        tile.map = map_from(t, u, rows.first + done, &tile.frames);
        tile.features = features ? features + (size_t)done * (size_t)op->dim : NULL;
        tile.inputs = inputs ? inputs + (size_t)done * (size_t)op->input_width : NULL;
        vector_push(&t->tiles, tile);
    }
}

static void tile_member(struct tiler *t, const struct batch_member *m, float *features,
                        int16_t *inputs)
{
    int32_t first = m->piece->first_frame;
    send_source(t, m);
    if (features)
        add_tiles(t, m->u, (struct window){first, m->piece->frames}, features, NULL);
    if (inputs)
        add_tiles(t, m->u, (struct window){first - t->batch->net->left, stream_rows(t->batch, m)},
                  NULL, inputs);
}

static void compute_member(struct batch *batch, struct batch_member *m, float *features,
                           int16_t *inputs)
{
    struct backend *b = batch->backend;
    if (features) {
        m->features =
            frontend_gmm(batch->model, batch->shard, m->u, m->piece->first_frame, m->piece->frames);
        b->ops->upload(b, features, m->features,
                       (size_t)m->piece->frames * (size_t)batch->frontend.dim * sizeof *features);
    }
    if (!inputs)
        return;
    struct window w = window_of(batch, m, 0);
    int32_t width = batch->frontend.input_width;
    size_t values = (size_t)stream_rows(batch, m) * (size_t)width;
    float *seen = frontend_nnet(batch->model, batch->shard, m->u, w.first, w.count);
    int16_t *rows = mem_resize(NULL, values + (size_t)w.count * (size_t)width, sizeof *rows);
    nnet_quantise(seen, w.count, batch->net->inputs, rows + values);
    nnet_copy_frames(rows + values, w.count, width,
                     m->piece->first_frame - w.first - batch->net->left, stream_rows(batch, m),
                     rows);
    b->ops->upload(b, inputs, rows, values * sizeof *rows);
    free(rows);
    free(seen);
}

void batch_frontend_run(struct batch *batch, float *features, int16_t *stream)
{
    struct backend *b = batch->backend;
    struct frontend_op op = batch->frontend;
    struct tiler t = {.batch = batch,
                      .maps = arena_new(&batch->arena, const float *, batch->shard->map_count)};
    for (struct batch_member *m = batch->members.items;
         m < batch->members.items + batch->members.count; m++) {
        float *own = features ? features + (size_t)m->first_frame * (size_t)op.dim : NULL;
        if (op.projection)
            tile_member(&t, m, own, stream);
        else
            compute_member(batch, m, own, stream);
        stream = stream ? stream + (size_t)stream_rows(batch, m) * (size_t)op.input_width : NULL;
    }
    op.tile_count = (int32_t)t.tiles.count;
    op.tiles = workspace_put(&batch->space, t.tiles.items, t.tiles.count, sizeof *op.tiles);
    b->ops->speech->frontend(b, &op);
    free(t.tiles.items);
}
