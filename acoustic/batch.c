#include "acoustic/batch.h"

#include "acoustic/batch_frontend.h"
#include "base/progress.h"
#include "corpus/features/cmvn.h"

#include <math.h>
#include <string.h>

#define SPACE_BYTES ((size_t)1 << 30)
enum { BATCH_FRAMES_MAX = 1 << 17, OCCUPANCIES_PER_FRAME = 32, SLACK_BYTES = 1 << 16 };

int batch_open(struct batch *batch)
{
    struct backend *b = batch->backend;
    const struct gmm *gmm = batch->gmm;
    struct workspace *space = &batch->space;
    if (!b->ops->speech || gmm->dim > SPEECH_DIM_MAX)
        return 0;
    if (workspace_open(space, b, SPACE_BYTES, batch->err))
        return -1;
    size_t values = (size_t)gmm_size(gmm) * gmm_width(gmm->dim);
    if (values * sizeof(float) > space->bytes / 2) {
        workspace_close(space);
        return 0;
    }
    batch->mixtures =
        (struct mixtures_op){.dim = gmm->dim,
                             .gap_pdfs = hmm_gap_pdfs(&batch->model->hmm),
                             .linear = workspace_put(space, gmm->linear, values, sizeof(float))};
    batch->mixtures.first_gaussian =
        workspace_put(space, gmm->first, (size_t)gmm->pdf_count + 1, sizeof(int32_t));
    batch_frontend_open(batch);
    batch->lasting_bytes = space->used;
    return 0;
}

static void clear(struct batch *batch)
{
    for (size_t i = 0; i < batch->members.count; i++) {
        free(batch->members.items[i].features);
        posteriors_free(&batch->members.items[i].posteriors);
    }
    arena_free(&batch->arena);
    batch->members.count = batch->next = 0;
    batch->frames = 0;
    batch->space.used = batch->lasting_bytes;
}

void batch_close(struct batch *batch)
{
    clear(batch);
    free(batch->members.items);
    workspace_close(&batch->space);
}

struct batch_member *batch_find(struct batch *batch, const struct piece *piece)
{
    while (batch->next < batch->members.count && batch->members.items[batch->next].piece != piece)
        batch->next++;
    return batch->next < batch->members.count ? &batch->members.items[batch->next] : NULL;
}

static int32_t columns_of(const struct batch *batch, const struct batch_member *m)
{
    return batch->scores_all_pdfs ? batch->model->hmm.pdf_count : m->trellis.column_count;
}

/* What searching a member takes of the space. */
static size_t search_bytes(const struct batch_member *m)
{
    size_t cells = (size_t)m->trellis.cell_count;
    size_t frames = (size_t)m->piece->frames;
    return (frames + 1) * cells * sizeof(double) +
           (cells + 1) * (sizeof(struct search_cell) + sizeof(float)) +
           2 * (size_t)m->trellis.first_step[cells] * sizeof(struct search_step) +
           frames * OCCUPANCIES_PER_FRAME * sizeof(struct found_occupancy) +
           sizeof(struct search_piece) + sizeof(struct found_range);
}

static bool can_search(const struct batch *batch, const struct batch_member *m)
{
    struct backend *b = batch->backend;
    return m->piece->frames >= MAX(m->trellis.frames_min, 1) &&
           m->piece->frames <= SPEECH_FRAMES_MAX && m->trellis.cell_count > 0 &&
           m->trellis.cell_count <= b->ops->speech->cells_max(b);
}

/* False if the batch is full. */
static bool add_member(struct batch *batch, const struct utterance *u, const struct piece *piece,
                       size_t *bytes, int64_t *scores)
{
    struct batch_member m = {.u = u,
                             .piece = piece,
                             .graph =
                                 batch->takes_plain_graphs ? &piece->plain_graph : &piece->graph,
                             .first_frame = batch->frames,
                             .scores_at = *scores};
    m.trellis = trellis_expand(m.graph, &batch->model->hmm, &batch->arena);
    size_t columns = (size_t)columns_of(batch, &m);
    size_t frames = (size_t)piece->frames;
    *bytes +=
        search_bytes(&m) + batch_frontend_bytes(batch, &m) +
        frames * ((columns + (size_t)batch->gmm->dim + 1) * sizeof(float) + batch->frame_bytes) +
        columns * sizeof(int32_t) + sizeof(struct score_tile) + batch->piece_bytes;
    if (!can_search(batch, &m) || *bytes > batch->space.bytes ||
        batch->frames + piece->frames > BATCH_FRAMES_MAX)
        return false;
    vector_push(&batch->members, m);
    batch->frames += piece->frames;
    *scores += (int64_t)(frames * columns);
    return true;
}

void batch_gather(struct batch *batch, const struct utterance *u, const struct piece *piece)
{
    clear(batch);
    size_t bytes = batch->space.used + batch->extra_bytes + SLACK_BYTES;
    int64_t scores = 0;
    for (int32_t i = (int32_t)(piece - u->pieces);
         u < batch->shard->utterances + batch->shard->count; u++, i = 0) {
        for (; !*u->problem && i < u->piece_count; i++) {
            if (u->pieces[i].kind == PIECE_WORDS &&
                !add_member(batch, u, &u->pieces[i], &bytes, &scores))
                return;
        }
        progress_tick();
    }
}

static void send_tiles(struct batch *batch)
{
    VECTOR(struct score_tile) tiles = {0};
    VECTOR(int32_t) pdfs = {0};
    for (int32_t pdf = 0; batch->scores_all_pdfs && pdf < batch->model->hmm.pdf_count; pdf++)
        vector_push(&pdfs, pdf);
    for (const struct batch_member *m = batch->members.items;
         m < batch->members.items + batch->members.count; m++) {
        int32_t columns = columns_of(batch, m);
        int32_t first_pdf = batch->scores_all_pdfs ? 0 : (int32_t)pdfs.count;
        for (int32_t c = 0; !batch->scores_all_pdfs && c < columns; c++)
            vector_push(&pdfs, m->trellis.pdfs[c]);
        for (int32_t t = 0; t < m->piece->frames; t += SPEECH_TILE_FRAMES)
            vector_push(&tiles, (struct score_tile){m->first_frame + t,
                                                    MIN(m->piece->frames - t, SPEECH_TILE_FRAMES),
                                                    first_pdf, columns,
                                                    m->scores_at + (int64_t)t * columns});
    }
    batch->mixtures.tile_count = (int32_t)tiles.count;
    batch->mixtures.tiles =
        workspace_put(&batch->space, tiles.items, tiles.count, sizeof *tiles.items);
    batch->mixtures.pdfs = workspace_put(&batch->space, pdfs.items, pdfs.count, sizeof *pdfs.items);
    free(tiles.items);
    free(pdfs.items);
}

float *batch_take_features(struct batch *batch)
{
    return workspace_take(&batch->space, (size_t)batch->frames * (size_t)batch->gmm->dim,
                          sizeof(float));
}

void batch_score(struct batch *batch, const float *features, float held_penalty)
{
    struct backend *b = batch->backend;
    const struct batch_member *last = &batch->members.items[batch->members.count - 1];
    uint8_t *held = arena_new(&batch->arena, uint8_t, batch->frames);
    for (const struct batch_member *m = batch->members.items; m <= last; m++) {
        for (int32_t t = 0; t < m->piece->frames; t++)
            held[m->first_frame + t] = m->u->loudness[m->piece->first_frame + t] == HELD;
    }
    batch->mixtures.held = workspace_put(&batch->space, held, (size_t)batch->frames, 1);
    batch->scores = workspace_take(&batch->space,
                                   (size_t)last->scores_at + (size_t)last->piece->frames *
                                                                 (size_t)columns_of(batch, last),
                                   sizeof(float));
    if (!features)
        return;
    batch->mixtures.features = features;
    batch->mixtures.held_penalty = held_penalty;
    send_tiles(batch);
    b->ops->speech->mixtures(b, &batch->mixtures, batch->scores);
}

static float log_of(float probability)
{
    return probability > 0 ? logf(probability) : -INFINITY;
}

/* `first` is the number of steps before this trellis's. */
static void flatten(const struct batch *batch, const struct batch_member *m, int32_t first,
                    struct search_cell *cells, struct search_step *ins, struct search_step *outs)
{
    const struct trellis *t = &m->trellis;
    int32_t steps = t->first_step[t->cell_count];
    for (int32_t i = 0; i < t->cell_count; i++) {
        const struct cell *cell = &t->cells[i];
        cells[i] = (struct search_cell){
            .column = batch->scores_all_pdfs ? t->pdfs[cell->column] : cell->column,
            .phone = m->graph ? label_phone(m->graph->nodes[cell->node].label) : 0,
            .first_in = first + t->first_step[i],
            .log_start = log_of(cell->start),
            .log_final = log_of(cell->final)};
    }
    cells[t->cell_count] = (struct search_cell){.first_in = first + steps};
    for (int32_t s = 0; s < steps; s++)
        cells[t->steps[s].from].first_out++;
    /* Each range is filled from its end. */
    for (int32_t i = 0, end = first; i <= t->cell_count; i++)
        cells[i].first_out = end += cells[i].first_out;
    for (int32_t i = 0; i < t->cell_count; i++) {
        for (int32_t s = t->first_step[i]; s < t->first_step[i + 1]; s++) {
            ins[first + s] = (struct search_step){t->steps[s].from, t->steps[s].log_probability};
            outs[--cells[t->steps[s].from].first_out] =
                (struct search_step){i, t->steps[s].log_probability};
        }
    }
}

static void send_trellises(struct batch *batch, size_t step_count, struct search_op *op)
{
    struct search_cell *cells = mem_resize(NULL, batch->cell_count, sizeof *cells);
    struct search_step *ins = mem_resize(NULL, step_count, sizeof *ins);
    struct search_step *outs = mem_resize(NULL, step_count, sizeof *outs);
    int32_t steps = 0;
    for (const struct batch_member *m = batch->members.items;
         m < batch->members.items + batch->members.count; m++) {
        if (m->place < 0)
            continue;
        flatten(batch, m, steps, cells + m->first_cell, ins, outs);
        steps += m->trellis.first_step[m->trellis.cell_count];
    }
    op->cells = workspace_put(&batch->space, cells, batch->cell_count, sizeof *cells);
    op->ins = workspace_put(&batch->space, ins, step_count, sizeof *ins);
    op->outs = workspace_put(&batch->space, outs, step_count, sizeof *outs);
    free(cells);
    free(ins);
    free(outs);
}

/* A member for which there is no room is left out. */
struct search_op batch_prepare_search(struct batch *batch, float scale)
{
    struct workspace *space = &batch->space;
    struct search_op op = {.scale = scale, .scores = batch->scores};
    struct search_piece *pieces =
        arena_new(&batch->arena, struct search_piece, batch->members.count);
    int64_t lattice = 0;
    size_t steps = 0;
    size_t bytes = space->used + SLACK_BYTES / 2;
    batch->cell_count = 0;
    for (struct batch_member *m = batch->members.items;
         m < batch->members.items + batch->members.count; m++) {
        m->place = -1;
        if (!can_search(batch, m) || (bytes += search_bytes(m)) > space->bytes)
            continue;
        int32_t count = m->trellis.cell_count;
        m->place = op.piece_count++;
        m->first_cell = (int32_t)batch->cell_count;
        pieces[m->place] =
            (struct search_piece){m->first_frame,       m->piece->frames, m->first_cell, count,
                                  columns_of(batch, m), m->scores_at,     lattice};
        lattice += (int64_t)(m->piece->frames + 1) * count;
        op.cells_max = MAX(op.cells_max, count);
        batch->cell_count += (size_t)count + 1;
        steps += (size_t)m->trellis.first_step[count];
    }
    op.pieces = workspace_put(space, pieces, (size_t)op.piece_count, sizeof *pieces);
    send_trellises(batch, steps, &op);
    op.lattice = workspace_take(space, (size_t)lattice, sizeof(double));
    return op;
}

static void take_posteriors(struct batch_member *m, const struct found_occupancy *found,
                            int32_t count, const float *visits)
{
    struct posteriors *p = &m->posteriors;
    vector_reserve(&p->occupancies, p->occupancies.count = (size_t)count);
    for (int32_t i = 0; i < count; i++)
        p->occupancies.items[i] =
            (struct occupancy){found[i].frame, found[i].cell, found[i].probability};
    vector_reserve(&p->visits, p->visits.count = (size_t)m->trellis.cell_count);
    for (size_t i = 0; i < p->visits.count; i++)
        p->visits.items[i] = visits[i];
    m->is_done = true;
}

int batch_find_posteriors(struct batch *batch, float scale)
{
    struct backend *b = batch->backend;
    struct workspace *space = &batch->space;
    struct search_op op = batch_prepare_search(batch, scale);
    /* The ranges and the visits are next to each other, to be cleared and fetched as one. */
    size_t range_count = 1 + (size_t)op.piece_count;
    size_t bytes = range_count * sizeof(struct found_range) + batch->cell_count * sizeof(float);
    struct posteriors_op out = {.occupancy_min = (float)OCCUPANCY_REPORTED,
                                .ranges = workspace_take(space, bytes, 1)};
    out.visits = (float *)(out.ranges + range_count);
    size_t capacity =
        MIN((space->bytes - space->used) / sizeof *out.occupancies, (size_t)INT32_MAX);
    out.capacity = (int32_t)capacity;
    out.occupancies = workspace_take(space, capacity, sizeof *out.occupancies);
    b->ops->zero(b, out.ranges, bytes);
    b->ops->speech->posteriors(b, &op, &out);
    struct found_range *ranges = arena_alloc(&batch->arena, bytes, 1);
    if (workspace_get(space, ranges, out.ranges, bytes, batch->err))
        return -1;
    size_t count = MIN((size_t)ranges[0].count, capacity);
    struct found_occupancy *found = mem_resize(NULL, count, sizeof *found);
    int status = workspace_get(space, found, out.occupancies, count * sizeof *found, batch->err);
    for (struct batch_member *m = batch->members.items;
         status == 0 && m < batch->members.items + batch->members.count; m++) {
        if (m->place >= 0 && ranges[1 + m->place].count >= 0)
            take_posteriors(m, found + ranges[1 + m->place].first, ranges[1 + m->place].count,
                            (const float *)(ranges + range_count) + m->first_cell);
    }
    free(found);
    progress_tick();
    return status;
}
