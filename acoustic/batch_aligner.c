#include "acoustic/batch_aligner.h"

#include "acoustic/batch_frontend.h"

enum { BLOCK_FRAMES_MAX = 16384, BLOCK_FRAMES_MIN = 256 };

static int open_network(struct batch_aligner *a, struct backend *b, struct pass **kept,
                        struct error *err)
{
    if (!*kept || (*kept)->backend != b) {
        pass_free(*kept);
        int32_t frames = BLOCK_FRAMES_MAX;
        while (frames > BLOCK_FRAMES_MIN &&
               pass_bytes(b, a->model->nnet, 1, frames, PASS_SCORE) > b->ops->available(b) / 2)
            frames /= 2;
        *kept = pass_new(b, a->model->nnet, 1, frames, PASS_SCORE, err);
    }
    a->pass = *kept;
    return a->pass ? 0 : -1;
}

int batch_aligner_open(struct batch_aligner *a, struct backend *backend, struct pass **kept,
                       struct arena *arena, struct error *err, const struct shard *shard,
                       struct blend blend)
{
    const struct hmm *hmm = &a->model->hmm;
    const struct nnet *net = blend.nnet > 0 ? a->model->nnet : NULL;
    struct batch *batch = &a->batch;
    *batch = (struct batch){.backend = backend,
                            .err = err,
                            .shard = shard,
                            .model = a->model,
                            .net = net,
                            .gmm = &a->model->gmm,
                            .scores_all_pdfs = true,
                            .frame_bytes = (size_t)hmm->phones.count * sizeof(float) +
                                           sizeof(struct path_frame)};
    if (!backend->ops->speech || (blend.nnet > 0 && !net))
        return 0;
    if ((net && open_network(a, backend, kept, err)) || batch_open(batch))
        return -1;
    size_t row_bytes =
        net ? (size_t)net->classes * sizeof(float) + (size_t)net->layers[0].in_dim * sizeof(int16_t)
            : 0;
    size_t context = net ? (size_t)(abs(net->left) + abs(net->right)) : 0;
    /* The last block runs past the stream's end. */
    size_t overrun = net ? ((size_t)a->pass->frames + context) * row_bytes : 0;
    if (!batch->space.block || batch->space.used + overrun > batch->space.bytes / 4 * 3) {
        workspace_close(&batch->space);
        return 0;
    }
    batch->frame_bytes += row_bytes + sizeof(int32_t);
    batch->piece_bytes = context * row_bytes;
    batch->extra_bytes = overrun;
    float *log_priors = arena_new(arena, float, hmm->pdf_count);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        log_priors[pdf] = logf(hmm->priors[pdf]);
    a->combine = (struct combine_op){.pdf_count = hmm->pdf_count,
                                     .phone_count = hmm->phones.count,
                                     .gap_pdfs = hmm_gap_pdfs(hmm),
                                     .noise_pdf = hmm->first_pdf[PHONE_NOISE],
                                     .gmm_weight = blend.gmm,
                                     .nnet_weight = blend.nnet,
                                     .held_penalty = HELD_PENALTY,
                                     .noise_handicap = blend.noise_handicap};
    a->combine.log_priors =
        workspace_put(&batch->space, log_priors, (size_t)hmm->pdf_count, sizeof(float));
    a->combine.first_pdf = workspace_put(&batch->space, hmm->first_pdf,
                                         (size_t)hmm->phones.count + 1, sizeof(int32_t));
    batch->lasting_bytes = batch->space.used;
    return 0;
}

void batch_aligner_close(struct batch_aligner *a)
{
    batch_close(&a->batch);
}

/* The pieces are joined into one stream, as in nnet/inference.h. */
static void run_network(struct batch_aligner *a, float *features)
{
    struct batch *batch = &a->batch;
    struct backend *b = batch->backend;
    const struct nnet *net = a->pass->net;
    size_t width = (size_t)net->layers[0].in_dim;
    size_t block = (size_t)a->pass->frames;
    size_t context = (size_t)((int64_t)net->left + net->right);
    size_t filled = (size_t)batch->frames + batch->members.count * context;
    size_t length = (filled + block - 1) / block * block;
    int16_t *stream = workspace_take(&batch->space, (length + context) * width, sizeof *stream);
    float *posteriors =
        workspace_take(&batch->space, length * (size_t)net->classes, sizeof *posteriors);
    int32_t *rows = arena_new(&batch->arena, int32_t, batch->frames);
    for (size_t i = 0; i < batch->members.count; i++) {
        const struct batch_member *m = &batch->members.items[i];
        for (int32_t t = m->first_frame; t < m->first_frame + m->piece->frames; t++)
            rows[t] = t + (int32_t)(i * context);
    }
    a->combine.nnet = posteriors;
    a->combine.nnet_rows = workspace_put(&batch->space, rows, (size_t)batch->frames, sizeof *rows);
    batch_frontend_run(batch, features, stream);
    b->ops->zero(b, stream + filled * width, (length + context - filled) * width * sizeof *stream);
    for (size_t done = 0; done + context < filled; done += block) {
        pass_forward(a->pass, stream + done * width, MOMENTS_STORED);
        pass_log_posteriors(a->pass, posteriors + done * (size_t)net->classes);
    }
}

static void score(struct batch_aligner *a)
{
    struct batch *batch = &a->batch;
    struct backend *b = batch->backend;
    float *features = a->combine.gmm_weight > 0 ? batch_take_features(batch) : NULL;
    if (a->pass)
        run_network(a, features);
    else
        batch_frontend_run(batch, features, NULL);
    batch_score(batch, features, 0);
    a->combine.frames = batch->frames;
    a->combine.held = batch->mixtures.held;
    a->combine.phone_posteriors = workspace_take(
        &batch->space, (size_t)batch->frames * (size_t)a->combine.phone_count, sizeof(float));
    b->ops->speech->combine(b, &a->combine, batch->scores);
}

/* Leaves the member with the trellis of its path's phones, or with none. */
static void draft(struct batch *batch, struct batch_member *m, const struct path_frame *path)
{
    int32_t frames = m->piece->frames;
    struct trellis timings = {0};
    if (m->place >= 0 && path[0].cell >= 0) {
        int32_t *cells = arena_new(&batch->arena, int32_t, frames);
        float *posteriors = arena_new(&batch->arena, float, frames);
        for (int32_t t = 0; t < frames; t++) {
            cells[t] = path[t].cell;
            posteriors[t] = path[t].phone_posterior;
        }
        timings = alignment_draft(m->graph, &batch->model->hmm, &m->trellis,
                                  &(struct best_path){frames, cells, posteriors}, &batch->arena,
                                  &batch->arena, &m->alignment);
    }
    m->trellis = timings;
    m->graph = NULL;
}

static int run_batch(struct batch_aligner *a)
{
    struct batch *batch = &a->batch;
    struct backend *b = batch->backend;
    score(a);
    struct path_frame *path = workspace_take(&batch->space, (size_t)batch->frames, sizeof *path);
    size_t before_search = batch->space.used;
    struct search_op op = batch_prepare_search(batch, a->path_scale);
    b->ops->speech->viterbi(b, &op, a->combine.phone_posteriors, a->combine.phone_count, path);
    struct path_frame *found = arena_new(&batch->arena, struct path_frame, batch->frames);
    if (workspace_get(&batch->space, found, path, (size_t)batch->frames * sizeof *path, batch->err))
        return -1;
    batch->space.used = before_search;
    for (struct batch_member *m = batch->members.items;
         m < batch->members.items + batch->members.count; m++)
        draft(batch, m, found + m->first_frame);
    return batch_find_posteriors(batch, a->boundary_scale);
}

int batch_aligner_find(struct batch_aligner *a, const struct utterance *u,
                       const struct piece *piece, struct alignment **found)
{
    struct batch *batch = &a->batch;
    if (batch->space.block && !batch_find(batch, piece)) {
        batch_gather(batch, u, piece);
        if (batch->members.count > 0 && run_batch(a))
            return -1;
    }
    struct batch_member *m = batch_find(batch, piece);
    *found = m && m->is_done ? &m->alignment : NULL;
    if (*found)
        alignment_place(&m->alignment, &m->trellis, &m->posteriors);
    return 0;
}

int batch_aligner_posteriors(struct batch_aligner *a, float *posteriors)
{
    const struct batch_member *m = &a->batch.members.items[a->batch.next];
    size_t phones = (size_t)a->combine.phone_count;
    return workspace_get(&a->batch.space, posteriors,
                         a->combine.phone_posteriors + (size_t)m->first_frame * phones,
                         (size_t)m->piece->frames * phones * sizeof *posteriors, a->batch.err);
}
