/* Requests are cut into spans, and spans are packed into blocks of one size, each span with the
 * network's context around it. Short utterances then fill a GPU, and long ones take no more memory.
 */
#include "acoustic/scores.h"

#include "acoustic/frontend.h"
#include "compute/cpu/vector.h"
#include "corpus/features/cmvn.h"

#include <sys/mman.h>

/* The space holds the searches of a whole shard of long utterances, to run side by side. */
enum { SPACE_BYTES = 1536 << 20, BLOCK_BYTES_MAX = 384 << 20 };
enum {
    BLOCK_FRAMES_MIN = 256,
    INT8_BLOCK = 2048,
    SMALL_BLOCK = 1024,
    LARGE_BLOCK = 16384,
    STATISTICS_BLOCK = 65536,
    RELEASED_FRAMES = 65536
};
#define SHORTLIST_BEAM 8.0F
/* An imported GMM has no network beside it, and may be so large that scoring takes most of a run.
 */
enum { LARGE_GMM_GAUSSIANS = 8000 };
#define LARGE_GMM_SHORTLIST_BEAM 4.0F
/* Frames up to this far apart overlap so much that every second one says little new. */
#define DENSE_FRAME_SECONDS 0.0125

/* A network's scores span less than a GMM's. Alone, it is scaled up so that the same weights and
 * beams suit every scorer. */
static const struct {
    float gmm, nnet;
} WEIGHTS[] = {
    [SCORER_GMM] = {1, 0}, [SCORER_NNET] = {0, 1.6F}, [SCORER_COMBINED] = {0.45F, 0.75F}};

/* Noise has a broad model, which can win a stretch of odd speech by a little in each frame. It pays
 * this in the results, but not in training, where phones would learn the noise that it lost. */
#define NOISE_PENALTY 2.0F
/* Speech that is normalised by a word or two is all somewhat odd. */
#define SCARCE_NOISE_PENALTY 4.0F

struct scorer {
    struct scorer_options options;
    const struct nnet *net; /* NULL unless it scores */
    /* Frames here are the shard's, each of which is `subsampling` of the network's inputs
     * (shard_subsample()). */
    int32_t subsampling, left, right; /* its context */
    struct pass *pass, *own_pass;
    struct int8_pass *int8_pass, *own_int8_pass; /* in place of those, or NULL */
    int32_t period;                              /* from one scored frame to the next */
    struct workspace space;
    struct frontend_queue frontend;
    struct score_op op;
    float *log_priors;
    /* The block that is being filled. */
    int32_t block_frames, rows;
    VECTOR(struct score_span) spans;
    int16_t *inputs;
    float *log_posteriors;
    int64_t unreleased_frames;
};

/* What a block takes of the workspace for each frame, beside the front end's sources. */
static size_t frame_bytes(const struct scorer *s)
{
    const struct model *model = s->options.model;
    size_t matrices = (size_t)(s->options.use != FOR_STATISTICS) + (s->net != NULL);
    size_t inputs = s->net ? (size_t)s->net->layers[0].in_dim : 0;
    size_t features = (size_t)s->subsampling * ((size_t)model->frontend.dim + inputs);
    return (matrices * (size_t)model->hmm.pdf_count + features + 1) * sizeof(float);
}

static size_t block_bytes(const struct scorer *s, int32_t frames)
{
    /* Turns of a few seconds each bring their own CMVN and fMLLR transforms. */
    enum { SLACK_BYTES = 256 << 10, TURN_BYTES_PER_FRAME = 64 };
    size_t source =
        (size_t)(s->subsampling * (s->options.shard->cepstra + s->options.shard->fbank_bins)) *
            sizeof(float) +
        (size_t)s->subsampling * TURN_BYTES_PER_FRAME;
    return (size_t)(s->left + frames + s->right) * (frame_bytes(s) + source) + SLACK_BYTES;
}

/* An LF-MMI output is of use only beside a graph, and says little of any one frame. To time phones
 * and to judge a transcript, the cross-entropy output serves as any other network's does. */
static bool takes_lfmmi_output(const struct scorer_options *o)
{
    return o->model->is_lfmmi && o->use == FOR_DECODING;
}

static const struct nnet *network_of(const struct scorer_options *o)
{
    if (o->kind == SCORER_GMM)
        return NULL;
    return o->model->is_lfmmi && !takes_lfmmi_output(o) ? o->model->posterior_nnet : o->model->nnet;
}

static void set_network(struct scorer *s, const struct nnet *net)
{
    s->net = net;
    s->subsampling = net ? net->subsampling : 1;
    s->left = net ? (MAX(net->left, 0) + s->subsampling - 1) / s->subsampling : 0;
    s->right = net ? (MAX(net->right, 0) + s->subsampling - 1) / s->subsampling : 0;
}

/* False if the network is left to a float pass. */
static bool start_int8_pass(struct scorer *s, const struct backend *b)
{
    const struct scorer_options *o = &s->options;
    if (!s->net || !o->is_approximate || !b->ops->speech->is_host)
        return false;
    int32_t period = o->shard->frame_seconds <= DENSE_FRAME_SECONDS ? 2 : 1;
    struct int8_pass **kept = o->kept_int8_pass ? o->kept_int8_pass : &s->own_int8_pass;
    if (!*kept && !(*kept = int8_pass_new(s->net, INT8_BLOCK / period, period * s->subsampling)))
        return false;
    s->int8_pass = *kept;
    s->period = period;
    s->block_frames = INT8_BLOCK;
    set_network(s, int8_pass_network(*kept));
    return true;
}

/* Chooses the size of a block for a back end, and puts any network there. */
static int plan_blocks(struct scorer *s, struct backend *b, struct pass **pass, struct error *err)
{
    if (start_int8_pass(s, b))
        return 0;
    if (!s->net || !*pass || (*pass)->backend != b || (*pass)->net != s->net) {
        size_t available = b->ops->available(b);
        int32_t frames = s->options.use == FOR_STATISTICS                   ? STATISTICS_BLOCK
                         : s->options.kept_pass && !b->ops->speech->is_host ? LARGE_BLOCK
                                                                            : SMALL_BLOCK;
        while (frames > BLOCK_FRAMES_MIN &&
               (block_bytes(s, frames) > MIN(available / 20, (size_t)BLOCK_BYTES_MAX) ||
                (s->net &&
                 pass_bytes(b, s->net, 1, frames * s->subsampling, PASS_SCORE) > available / 2)))
            frames /= 2;
        s->block_frames = frames;
        if (!s->net)
            return 0;
        pass_free(*pass);
        if (!(*pass = pass_new(b, s->net, 1, frames * s->subsampling, PASS_SCORE, err)))
            return -1;
    }
    s->pass = *pass;
    s->block_frames = s->pass->frames / s->subsampling;
    return 0;
}

/* Recognition needs room for a round of scores, which is ample for timing and adapting to its
 * hypotheses too. Those steps then use the same block of a GPU's memory again. */
static size_t space_bytes(const struct scorer_options *o)
{
    size_t round = (size_t)DECODER_ROUND_FRAMES * (size_t)o->model->hmm.pdf_count * sizeof(float);
    return o->use == FOR_DECODING || o->shard->has_hypotheses
               ? CLAMP(2 * round, (size_t)SPACE_BYTES / 3, (size_t)SPACE_BYTES)
               : SPACE_BYTES;
}

static int open_space(struct scorer *s, struct backend *b, struct error *err)
{
    const struct scorer_options *o = &s->options;
    const struct frontend *frontend = &o->model->frontend;
    if (frontend->dim > SPEECH_DIM_MAX ||
        frontend_spliced_dim(frontend, o->shard->cepstra) > SPEECH_SPLICED_MAX)
        b = NULL;
    if (b && plan_blocks(s, b, o->kept_pass ? o->kept_pass : &s->own_pass, err))
        return -1;
    size_t lasting = (o->kind == SCORER_NNET ? 0 : gmm_bytes(o->gmm)) +
                     2 * (size_t)o->model->hmm.pdf_count * sizeof(float);
    if (workspace_open(&s->space, b, 2 * (lasting + block_bytes(s, s->block_frames)),
                       space_bytes(o), err))
        return -1;
    return s->space.backend == b ? 0 : plan_blocks(s, s->space.backend, &s->own_pass, err);
}

/* In decoding, a GMM's noise would also take whole phrases, for which it pays the grammar nothing.
 */
static float noise_penalty(const struct scorer_options *o)
{
    if (o->use == FOR_ALIGNING)
        return NOISE_PENALTY + SCARCE_NOISE_PENALTY * o->shard->scarcity * o->shard->scarcity;
    return o->use == FOR_DECODING && o->kind != SCORER_NNET ? NOISE_PENALTY : 0;
}

static void hasten_large_gmm(struct scorer *s)
{
    const struct scorer_options *o = &s->options;
    if (!o->is_approximate || !o->model->is_imported || s->net || !s->space.is_host ||
        gmm_size(o->gmm) < LARGE_GMM_GAUSSIANS)
        return;
    s->op.period = o->shard->frame_seconds <= DENSE_FRAME_SECONDS ? 2 : 1;
    s->op.shortlist_beam = LARGE_GMM_SHORTLIST_BEAM;
}

static void send_model(struct scorer *s)
{
    const struct scorer_options *o = &s->options;
    const struct hmm *hmm = &o->model->hmm;
    struct workspace *space = &s->space;
    size_t pdfs = (size_t)hmm->pdf_count;
    s->log_priors = mem_alloc(pdfs, sizeof *s->log_priors);
    for (size_t pdf = 0; pdf < pdfs; pdf++)
        s->log_priors[pdf] = takes_lfmmi_output(o) ? -logf((float)pdfs) : logf(hmm->priors[pdf]);
    s->op =
        (struct score_op){.gap_pdfs = hmm_gap_pdfs(hmm),
                          .held_loudness = HELD,
                          .held_penalty = HELD_PENALTY,
                          .pdf_count = hmm->pdf_count,
                          .phone_count = hmm->phones.count,
                          .noise_pdf = hmm->first_pdf[PHONE_NOISE],
                          .gmm_weight = WEIGHTS[o->kind].gmm,
                          .nnet_weight = WEIGHTS[o->kind].nnet,
                          .noise_penalty = noise_penalty(o),
                          .log_priors = workspace_put(space, s->log_priors, pdfs, sizeof(float)),
                          .exact_pdfs = hmm->first_pdf[hmm->first_speech_phone],
                          .shortlist_beam = o->use == FOR_DECODING ? INFINITY : SHORTLIST_BEAM,
                          .period = s->period};
    hasten_large_gmm(s);
    if (takes_lfmmi_output(o)) {
        s->op.nnet_weight = LFMMI_DECODING_WEIGHT;
        s->op.held_penalty = 0;
    }
    s->op.first_pdf =
        workspace_put(space, hmm->first_pdf, (size_t)hmm->phones.count + 1, sizeof(int32_t));
    if (o->kind != SCORER_NNET)
        s->op.gmm = gmm_send(o->gmm, space);
    if (o->kind != SCORER_NNET && o->use != FOR_STATISTICS && space->is_host)
        gmm_coarsen(&s->op.coarse, o->gmm);
    s->frontend = frontend_queue_start(&o->model->frontend, s->net, o->shard, space);
    if (!s->net)
        return;
    size_t bytes = (size_t)((s->left + s->block_frames + s->right) * s->subsampling) *
                   (size_t)s->frontend.op.input_width * sizeof *s->inputs;
    s->inputs = workspace_take(space, bytes, 1);
    space->backend->ops->zero(space->backend, s->inputs, bytes);
    s->log_posteriors = workspace_take(space, (size_t)s->block_frames * pdfs, sizeof(float));
}

struct scorer *scorer_new(const struct scorer_options *options, struct backend *backend,
                          struct error *err)
{
    if (model_check_scorer(options->model, options->kind, "the model", err))
        return NULL;
    struct scorer *s = mem_alloc(1, sizeof *s);
    s->options = *options;
    s->options.gmm =
        options->gmm ? options->gmm : model_gmm(options->model, options->shard->fmllr_count > 0);
    s->period = 1;
    set_network(s, network_of(options));
    if (open_space(s, backend, err)) {
        scorer_free(s);
        return NULL;
    }
    send_model(s);
    return s;
}

void scorer_free(struct scorer *scorer)
{
    if (!scorer)
        return;
    pass_free(scorer->own_pass);
    int8_pass_free(scorer->own_int8_pass);
    workspace_close(&scorer->space);
    gmm_free(&scorer->op.coarse);
    free(scorer->frontend.spans.items);
    free(scorer->log_priors);
    free(scorer->spans.items);
    free(scorer);
}

struct workspace *scorer_space(struct scorer *scorer)
{
    return &scorer->space;
}

bool scorer_fills_blocks(const struct scorer *scorer)
{
    return scorer->net && !scorer->int8_pass;
}

/* How many of so many frames fit in a block after `rows`. The CPU's shortlists are shared by the
 * frames of a panel, so a request is cut between panels, and its scores do not depend on where.
 * An 8-bit pass computes no more than it is asked for, so its block has one span. */
static int32_t frames_that_fit(const struct scorer *s, int32_t rows, int32_t frames)
{
    int32_t room = s->int8_pass && rows > 0 ? 0 : MAX(s->block_frames - rows, 0);
    return frames <= room ? frames : room - room % PANEL_COLUMNS;
}

static bool has_room(const struct scorer *s, int32_t frames)
{
    int32_t rows = (s->left + frames + s->right) * s->subsampling;
    size_t own =
        (size_t)rows * ((size_t)s->frontend.op.dim + 1) +
        (size_t)s->op.pdf_count * (s->options.use == FOR_STATISTICS ? 1 : (size_t)frames + 1);
    return s->space.used + own * sizeof(float) + frontend_queue_bytes(&s->frontend, rows) +
               (s->spans.count + 6) * WORKSPACE_ALIGNMENT <=
           s->space.bytes;
}

static int16_t *input_row(const struct scorer *s, int32_t row)
{
    return s->inputs + (size_t)row * (size_t)s->frontend.op.input_width;
}

static void add_span(struct scorer *s, const struct score_request *r, int32_t done, int32_t frames)
{
    struct workspace *space = &s->space;
    size_t dim = (size_t)s->frontend.op.dim;
    size_t pdfs = (size_t)s->op.pdf_count;
    int32_t first = r->first_frame + done;
    int32_t rows = s->left + frames + s->right;
    int32_t input_rows = rows * s->subsampling;
    float *features = r->features
                          ? r->features + (size_t)done * dim
                          : workspace_take(space, (size_t)input_rows * dim, sizeof *features);
    struct score_span span = {frames, r->column_count, .features = features + (size_t)s->left * dim,
                              .scores = r->scores + (size_t)done * (size_t)r->column_count};
    if (s->options.use != FOR_STATISTICS && !space->is_host)
        span.scratch = workspace_take(space, (size_t)frames * pdfs, sizeof(float));
    if (r->phone_posteriors)
        span.phone_posteriors = r->phone_posteriors + (size_t)done * (size_t)s->op.phone_count;
    if (s->net)
        span.log_posteriors = s->log_posteriors + (size_t)s->rows * pdfs;
    span.pdfs = workspace_put(space, r->pdfs, (size_t)r->column_count, sizeof *r->pdfs);
    span.loudness = workspace_put(space, r->u->loudness + first, (size_t)frames, 1);
    struct utterance at_full_rate = *r->u;
    at_full_rate.frames *= s->subsampling;
    frontend_queue_add(&s->frontend, &at_full_rate, (first - s->left) * s->subsampling, input_rows,
                       features, s->net ? input_row(s, s->rows * s->subsampling) : NULL);
    vector_push(&s->spans, span);
    s->op.frames_max = MAX(s->op.frames_max, frames);
    s->rows += rows;
}

static void run_network(struct scorer *s)
{
    const int16_t *inputs = input_row(s, s->left * s->subsampling - s->net->left);
    if (s->int8_pass) {
        int8_pass_run(s->int8_pass, inputs, (s->op.frames_max + s->period - 1) / s->period,
                      s->log_posteriors);
        return;
    }
    pass_forward(s->pass, inputs, MOMENTS_STORED);
    pass_log_posteriors(s->pass, s->log_posteriors);
}

static void run_block(struct scorer *s, size_t mark)
{
    s->op.span_count = (int32_t)s->spans.count;
    s->op.spans = workspace_put(&s->space, s->spans.items, s->spans.count, sizeof *s->op.spans);
    frontend_queue_run(&s->frontend);
    if (s->net)
        run_network(s);
    const struct speech_ops *ops = workspace_ops(&s->space);
    (s->options.use == FOR_STATISTICS ? ops->mixtures : ops->combine)(s->space.backend, &s->op);
    workspace_rewind(&s->space, mark);
    s->spans.count = 0;
    s->rows = s->op.frames_max = 0;
}

/* Memory then does not grow with a recording's length. */
static void release_features(struct scorer *s, const struct score_request *requests, size_t count)
{
    const struct shard *shard = s->options.shard;
    for (size_t i = 0; i < count; i++)
        s->unreleased_frames += (int64_t)requests[i].frames * s->subsampling;
    if (shard->mapping && s->unreleased_frames >= RELEASED_FRAMES) {
        madvise((void *)shard->mapping, shard->mapping_bytes, MADV_DONTNEED);
        s->unreleased_frames = 0;
    }
}

void scorer_score(struct scorer *scorer, const struct score_request *requests, size_t count)
{
    size_t mark = scorer->space.used;
    for (const struct score_request *r = requests; r < requests + count; r++) {
        for (int32_t done = 0; done < r->frames;) {
            int32_t frames = frames_that_fit(scorer, scorer->rows, r->frames - done);
            if (scorer->rows > 0 && (frames == 0 || !has_room(scorer, frames))) {
                run_block(scorer, mark);
                continue;
            }
            add_span(scorer, r, done, frames);
            done += frames;
        }
    }
    if (scorer->rows > 0)
        run_block(scorer, mark);
    release_features(scorer, requests, count);
}

struct chunk_scorer {
    struct scorer *scorer;
    const struct utterance *utterances;
};

static void score_chunks(void *context, const struct score_chunk *chunks, size_t count)
{
    const struct chunk_scorer *c = context;
    SCOPED_FREE struct score_request *requests = mem_alloc(count, sizeof *requests);
    for (size_t i = 0; i < count; i++)
        requests[i] = (struct score_request){&c->utterances[chunks[i].recording],
                                             chunks[i].first_frame, chunks[i].frames,
                                             c->scorer->op.pdf_count, .scores = chunks[i].scores};
    scorer_score(c->scorer, requests, count);
}

int scorer_decode(struct scorer *scorer, struct decoder *decoder,
                  const struct utterance *utterances, size_t count, const struct lattice_sink *sink,
                  struct error *err)
{
    SCOPED_FREE int32_t *frames = mem_alloc(count, sizeof *frames);
    for (size_t i = 0; i < count; i++)
        frames[i] = *utterances[i].problem ? -1 : utterances[i].frames;
    struct chunk_scorer context = {scorer, utterances};
    return decoder_run(decoder, frames, count,
                       &(struct score_source){&scorer->space, score_chunks, &context}, sink, err);
}
