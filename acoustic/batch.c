#include "acoustic/batch.h"

#include "base/progress.h"

/* A float pass needs many blocks to a batch, since the last is partly empty. Otherwise the CPU
 * takes one piece at a time, which stays in its cache. */
enum { GPU_BATCH_FRAMES = 1 << 17, CPU_NNET_BATCH_FRAMES = 1 << 15 };

/* In scaled log probability, for each frame that a path spends against a correction. */
#define FIXED_PENALTY 30.0F

struct driver {
    const struct batch_options *options;
    int (*search)(void *context, struct batch *batch);
    void *context;
    struct error *err;
    VECTOR(struct batch_member) pieces;
    size_t next, taken; /* the first piece not yet done, and the size of the last batch */
};

static size_t row_length(const struct scorer_options *o)
{
    return (size_t)(o->use == FOR_STATISTICS ? o->model->frontend.dim : o->model->hmm.phones.count);
}

static const struct phone_graph *graph_of(const struct batch_options *o, const struct piece *piece)
{
    return o->uses_plain_graphs ? &piece->plain_graph : &piece->graph;
}

/* Takes up to `count` pieces. */
static void gather(const struct driver *d, const struct scorer *scorer, size_t count,
                   struct batch *batch)
{
    const struct scorer_options *o = &d->options->scorer;
    struct workspace *space = batch->space;
    size_t frames_max = !space->is_host               ? GPU_BATCH_FRAMES
                        : scorer_fills_blocks(scorer) ? CPU_NNET_BATCH_FRAMES
                                                      : 0;
    size_t results = WORKSPACE_ALIGNMENT;
    size_t scratch = 0;
    for (size_t i = 0; i < count; i++, progress_tick()) {
        struct batch_member m = d->pieces.items[d->next + i];
        size_t frames = (size_t)m.piece->frames;
        if (i > 0 && batch->frames + frames > frames_max)
            return;
        m.trellis = trellis_expand(graph_of(d->options, m.piece), &o->model->hmm, &batch->arena);
        results += frames * ((size_t)m.trellis.column_count + row_length(o)) * sizeof(float) +
                   WORKSPACE_ALIGNMENT;
        scratch +=
            space->backend->ops->speech->search_bytes(space->backend, &m.trellis, m.piece->frames);
        if (results > space->bytes / 2 || space->used + results + scratch > space->bytes)
            return;
        m.first_row = batch->frames;
        batch->frames += frames;
        vector_push(&batch->members, m);
    }
}

static void score(const struct batch_options *options, struct scorer *scorer, struct batch *batch)
{
    struct workspace *space = batch->space;
    size_t count = batch->members.count;
    size_t width = row_length(&options->scorer);
    struct score_request *requests = arena_new(&batch->arena, struct score_request, count);
    batch->searches = arena_new(&batch->arena, struct search, count);
    batch->rows = workspace_take(space, batch->frames * width, sizeof(float));
    for (size_t i = 0; i < count; i++) {
        const struct batch_member *m = &batch->members.items[i];
        struct score_request *r = &requests[i];
        *r = (struct score_request){m->u, m->piece->first_frame, m->piece->frames,
                                    m->trellis.column_count, .pdfs = m->trellis.pdfs};
        r->scores =
            workspace_take(space, (size_t)r->frames * (size_t)r->column_count, sizeof(float));
        *(options->scorer.use == FOR_STATISTICS ? &r->features : &r->phone_posteriors) =
            batch->rows + m->first_row * width;
        batch->searches[i] =
            (struct search){&m->trellis,      r->scores,  r->frames, options->acoustic_scale,
                            SEARCH_CELLS_MAX, SEARCH_BEAM};
    }
    scorer_score(scorer, requests, count);
    size_t left = space->is_host ? 0 : space->bytes - space->used;
    batch->op = (struct search_op){
        count, left, batch->searches, workspace_take(space, left, 1), batch->rows, (int32_t)width};
}

/* Corrected pieces are few, so their scores are changed on the host. */
static int hold_to_corrections(const struct batch_options *options, struct batch *batch,
                               struct error *err)
{
    struct workspace *space = batch->space;
    for (size_t i = 0; i < batch->members.count; i++) {
        const struct batch_member *m = &batch->members.items[i];
        if (m->u->fixed.count == 0)
            continue;
        int32_t frames = m->piece->frames;
        double *times = arena_new(&batch->arena, double, frames);
        for (int32_t t = 0; t < frames; t++)
            times[t] = squeeze_place(m->u->squeeze, m->piece->first_frame + t + 0.5) *
                       options->scorer.shard->frame_seconds;
        float *scores = (float *)batch->searches[i].scores;
        size_t bytes = (size_t)frames * (size_t)m->trellis.column_count * sizeof *scores;
        float *host = space->is_host ? scores : arena_alloc(&batch->arena, bytes, 1);
        if (workspace_get(space, host, scores, bytes, err))
            return -1;
        fixed_spans_penalise(m->u->fixed, &m->u->transcript, graph_of(options, m->piece),
                             &m->trellis, &options->scorer.model->hmm, times, frames,
                             FIXED_PENALTY / options->acoustic_scale, host);
        if (!space->is_host)
            space->backend->ops->upload(space->backend, scores, host, bytes);
    }
    return 0;
}

static int run_batch(struct driver *d, struct scorer *scorer, size_t count)
{
    struct batch batch = {.space = scorer_space(scorer)};
    size_t mark = batch.space->used;
    gather(d, scorer, count, &batch);
    d->taken = batch.members.count;
    int status = SEARCH_NO_ROOM;
    if (d->taken > 0) {
        score(d->options, scorer, &batch);
        status =
            hold_to_corrections(d->options, &batch, d->err) ? -1 : d->search(d->context, &batch);
    }
    d->next += status == 0 ? d->taken : 0;
    workspace_rewind(batch.space, mark);
    arena_free(&batch.arena);
    free(batch.members.items);
    return status;
}

int batches_run(const struct batch_options *options,
                int (*search)(void *context, struct batch *batch), void *context,
                struct backend *backend, struct error *err)
{
    const struct shard *shard = options->scorer.shard;
    struct driver d = {options, search, .context = context, .err = err};
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        bool is_wanted = !*u->problem && !(options->skips_examples && u->role == ROLE_EXAMPLE);
        for (int32_t i = 0; is_wanted && i < u->piece_count; i++) {
            if (u->pieces[i].kind == PIECE_WORDS)
                vector_push(&d.pieces, (struct batch_member){.u = u, .piece = &u->pieces[i]});
        }
    }
    struct scorer *scorer = scorer_new(&options->scorer, backend, err);
    struct scorer *on_cpu = NULL;
    int status = scorer ? 0 : -1;
    while (status == 0 && d.next < d.pieces.count) {
        status = run_batch(&d, scorer, d.pieces.count - d.next);
        while (status == SEARCH_NO_ROOM && d.taken > 1)
            status = run_batch(&d, scorer, d.taken / 2);
        if (status == SEARCH_NO_ROOM) {
            on_cpu = on_cpu ? on_cpu : scorer_new(&options->scorer, NULL, err);
            status = on_cpu ? run_batch(&d, on_cpu, 1) : -1;
        }
    }
    scorer_free(on_cpu);
    scorer_free(scorer);
    free(d.pieces.items);
    return status;
}

struct pooler {
    const struct occupancy_sink *sink;
    size_t dim;
    struct error *err;
    const struct batch_member *members;
    VECTOR(float) features;
    struct occupancies occupancies;
};

static int pool_posteriors(void *context, size_t index, const struct posteriors *posteriors)
{
    struct pooler *p = context;
    const struct batch_member *m = &p->members[index];
    occupancies_pool(&p->occupancies, &m->trellis, posteriors, p->sink->counts);
    p->sink->take(p->sink->context, m, &p->occupancies, p->features.items + m->first_row * p->dim);
    progress_tick();
    return 0;
}

static int find_posteriors(void *context, struct batch *batch)
{
    struct pooler *p = context;
    size_t values = batch->frames * p->dim;
    p->members = batch->members.items;
    if (workspace_get(batch->space, vector_reserve(&p->features, values), batch->rows,
                      values * sizeof(float), p->err))
        return -1;
    return workspace_ops(batch->space)
        ->posteriors(batch->space->backend, &batch->op,
                     &(struct posteriors_sink){pool_posteriors, p}, p->err);
}

int batches_find_occupancies(const struct batch_options *options, const struct occupancy_sink *sink,
                             struct backend *backend, struct error *err)
{
    struct pooler pooler = {sink, row_length(&options->scorer), .err = err};
    int status = batches_run(options, find_posteriors, &pooler, backend, err);
    free(pooler.features.items);
    free(pooler.occupancies.shares.items);
    return status;
}
