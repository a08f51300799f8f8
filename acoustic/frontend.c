#include "acoustic/frontend.h"

#include "corpus/features/online_cmvn.h"

/* Within a turn, an fMLLR transform other than its first and last serves at least so many. */
enum { FMLLR_FRAMES_MIN = 4096 };

struct frontend_queue frontend_queue_start(const struct frontend *frontend, bool makes_inputs,
                                           const struct shard *shard, struct workspace *space)
{
    struct frontend_op op = {
        shard->cepstra,
        frontend->delta_order,
        frontend->splice_context,
        frontend->dim,
        .fbank_bins = makes_inputs && frontend->nnet_takes_fbank ? shard->fbank_bins : 0,
        .input_features = makes_inputs && frontend->nnet_takes_features ? frontend->dim : 0};
    op.input_width = nnet_round_width(op.fbank_bins + op.input_features);
    op.projection =
        workspace_put(space, frontend->projection, (size_t)op.dim,
                      (size_t)frontend_spliced_dim(frontend, op.cepstra) * sizeof(float));
    return (struct frontend_queue){shard, space, op, frontend->online_cmvn, {0}};
}

static int32_t reach_of(const struct frontend_op *op)
{
    return op->splice_context + op->delta_order * DELTA_REACH;
}

size_t frontend_queue_bytes(const struct frontend_queue *q, int32_t frames)
{
    size_t turns = 2 + (size_t)frames / TURN_FRAMES_MIN;
    /* Each turn has its own context and CMVN. */
    size_t rows = (size_t)frames + turns * (2 * (size_t)reach_of(&q->op) + 2);
    size_t spans = 2 * turns + (size_t)frames / FMLLR_FRAMES_MIN;
    return (rows * (size_t)(q->op.cepstra + q->op.fbank_bins) + spans * affine_size(q->op.dim)) *
               sizeof(float) +
           (1 + 5 * turns + spans) * WORKSPACE_ALIGNMENT +
           (q->spans.count + spans) * sizeof(struct frontend_span);
}

static const float *put_rows(struct frontend_queue *q, const float *rows, int32_t first,
                             int32_t count, int32_t dim)
{
    return workspace_put(q->space, rows + (size_t)first * (size_t)dim, (size_t)count,
                         (size_t)dim * sizeof *rows);
}

/* NULL for none. Lowers `frames` to those from `first` on that have the same transform. */
static const float *put_fmllr(struct frontend_queue *q, const struct utterance *u, int32_t first,
                              int32_t *frames)
{
    if (u->span_count == 0 || q->shard->fmllr_size != affine_size(q->op.dim))
        return NULL;
    const struct fmllr_span *span = u->spans;
    const struct fmllr_span *last = u->spans + u->span_count - 1;
    while (span < last &&
           (span->end_frame <= CLAMP(first, 0, u->frames - 1) ||
            (span->transform == span[1].transform && span->end_frame < first + *frames)))
        span++;
    if (span < last && span->end_frame < u->frames)
        *frames = MIN(*frames, span->end_frame - first);
    return put_rows(q, q->shard->fmllr_transforms, span->transform, 1,
                    (int32_t)q->shard->fmllr_size);
}

/* The frames that are normalised together: a speaker's turn, or else the whole utterance. */
struct turn_frames {
    int32_t first, end;
    const float *mfcc_cmvn, *fbank_cmvn;
};

static struct turn_frames turn_at(const struct shard *shard, const struct utterance *u,
                                  int32_t frame)
{
    if (u->turns.count == 0)
        return (struct turn_frames){0, u->frames, u->mfcc_cmvn, u->fbank_cmvn};
    int32_t turn = speaker_turn_at(u->turns, frame);
    const float *cmvn =
        u->turns.cmvn + (size_t)turn * 2 * (size_t)(shard->cepstra + shard->fbank_bins);
    return (struct turn_frames){turn > 0 ? u->turns.ends[turn - 1] : 0,
                                MIN(u->turns.ends[turn], u->frames), cmvn,
                                cmvn + 2 * (size_t)shard->cepstra};
}

/* Online CMVN is a running sum, which the host makes. The back end does the fixed step after it. */
static void put_fbank(struct frontend_queue *q, const struct utterance *u,
                      const struct turn_frames *turn, int32_t first, struct frontend_span *span)
{
    int32_t bins = q->op.fbank_bins;
    if (!q->online_cmvn) {
        span->fbank = put_rows(q, u->fbank, first, span->source_frames, bins);
        span->fbank_cmvn = put_rows(q, turn->fbank_cmvn, 0, 2, bins);
        return;
    }
    size_t values = (size_t)span->source_frames * (size_t)bins;
    SCOPED_FREE float *unsent = q->space->is_host ? NULL : mem_resize(NULL, values, sizeof(float));
    float *rows = unsent ? unsent : workspace_take(q->space, values, sizeof *rows);
    online_cmvn_apply(u->fbank + (size_t)turn->first * (size_t)bins, first - turn->first,
                      span->source_frames, bins, q->online_cmvn, rows);
    span->fbank = put_rows(q, rows, 0, span->source_frames, bins);
    span->fbank_cmvn = put_rows(q, q->online_cmvn, 1, 2, bins);
}

static void add_within_turn(struct frontend_queue *q, const struct utterance *u,
                            const struct turn_frames *turn, int32_t first, int32_t frames,
                            float *features, int16_t *inputs)
{
    struct frontend_op *op = &q->op;
    int32_t low = MAX(first - reach_of(op), turn->first);
    int32_t count = MIN(first + frames + reach_of(op), turn->end) - low;
    struct frontend_span span = {.source_frames = count};
    span.mfcc = put_rows(q, u->mfcc, low, count, op->cepstra);
    span.mfcc_cmvn = put_rows(q, turn->mfcc_cmvn, 0, 2, op->cepstra);
    put_fbank(q, u, turn, low, &span);
    for (int32_t done = 0; done < frames; done += span.frames) {
        span.first = first + done - low;
        span.frames = frames - done;
        span.fmllr_transform = put_fmllr(q, u, first + done, &span.frames);
        span.features = features + (size_t)done * (size_t)op->dim;
        span.inputs = inputs ? inputs + (size_t)done * (size_t)op->input_width : NULL;
        op->frames_max = MAX(op->frames_max, span.frames);
        vector_push(&q->spans, span);
    }
}

void frontend_queue_add(struct frontend_queue *q, const struct utterance *u, int32_t first,
                        int32_t frames, float *features, int16_t *inputs)
{
    for (int32_t done = 0, own = 0; done < frames; done += own) {
        struct turn_frames turn = turn_at(q->shard, u, first + done);
        own = turn.end < u->frames ? MIN(frames - done, turn.end - first - done) : frames - done;
        add_within_turn(q, u, &turn, first + done, own, features + (size_t)done * (size_t)q->op.dim,
                        inputs ? inputs + (size_t)done * (size_t)q->op.input_width : NULL);
    }
}

void frontend_queue_run(struct frontend_queue *q)
{
    q->op.span_count = (int32_t)q->spans.count;
    q->op.spans = workspace_put(q->space, q->spans.items, q->spans.count, sizeof *q->op.spans);
    workspace_ops(q->space)->frontend(q->space->backend, &q->op);
    q->spans.count = 0;
    q->op.frames_max = 0;
}

static float *run_on_cpu(const struct frontend *frontend, const struct shard *shard,
                         const struct utterance *u, int32_t first, int32_t frames, int16_t *inputs)
{
    struct workspace space;
    workspace_open(&space, NULL, 0, 0, NULL);
    struct frontend_queue q = frontend_queue_start(frontend, inputs, shard, &space);
    float *features = mem_resize(NULL, (size_t)frames * (size_t)frontend->dim, sizeof *features);
    frontend_queue_add(&q, u, first, frames, features, inputs);
    frontend_queue_run(&q);
    free(q.spans.items);
    workspace_close(&space);
    return features;
}

float *frontend_features(const struct frontend *frontend, const struct shard *shard,
                         const struct utterance *u, int32_t first, int32_t frames)
{
    return run_on_cpu(frontend, shard, u, first, frames, NULL);
}

int16_t *frontend_nnet_inputs(const struct model *model, const struct shard *shard,
                              const struct utterance *u)
{
    int16_t *inputs =
        mem_resize(NULL, (size_t)u->frames * (size_t)nnet_round_width(model_nnet_inputs(model)),
                   sizeof *inputs);
    free(run_on_cpu(&model->frontend, shard, u, 0, u->frames, inputs));
    return inputs;
}
