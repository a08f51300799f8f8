/* The front end, the scorer and the batch drivers, by direct calls on each back end. Frames are
 * drawn from a GMM along a known path, so the truth is known. */
#include "acoustic/aligner.h"
#include "acoustic/fmllr.h"
#include "acoustic/frontend.h"
#include "acoustic/gmm_training.h"
#include "compute/cpu/int8.h"
#include "corpus/features/cmvn.h"
#include "tests/support/backends.h"
#include "tests/support/languages.h"

enum { DIM = 6, BINS = 5, UTTERANCES_MAX = 48 };

static const float NO_CMVN[2 * DIM] = {0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1};
static const float FBANK_CMVN[2 * BINS] = {1, 0, -1, 0, 2, 0.5F, 1, 2, 1, 0.25F};

struct world {
    struct rng rng;
    struct language language;
    struct model model; /* borrows the language's HMM */
    struct shard shard;
    struct utterance utterances[UTTERANCES_MAX];
    int32_t *pdfs[UTTERANCES_MAX];
};

static float *noise(struct world *w, size_t count, double deviation)
{
    float *values = arena_new(&test_arena, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(deviation * rng_normal(&w->rng));
    return values;
}

/* Each pdf has two Gaussians of one mean, far from those of the others. */
static struct world *world_new(void)
{
    struct world *w = arena_new(&test_arena, struct world, 1);
    w->rng = (struct rng){7};
    language_make(&w->language, 3, 2, 2);
    w->model = (struct model){.features = {.cepstra = DIM, .fbank_bins = BINS},
                              .frontend = {0, 0, DIM, NULL, true, true, NULL},
                              .hmm = w->language.hmm};
    size_t pdfs = (size_t)w->model.hmm.pdf_count;
    int32_t *first = mem_alloc(pdfs + 1, sizeof *first);
    float *parameters = mem_alloc(2 * pdfs * gmm_width(DIM), sizeof *parameters);
    const float *means = noise(w, pdfs * DIM, 6);
    for (size_t g = 0; g < 2 * pdfs; g++) {
        float *gaussian = parameters + g * gmm_width(DIM);
        first[g / 2 + 1] = (int32_t)g + 1;
        gaussian[0] = 0.5F;
        for (size_t i = 0; i < DIM; i++) {
            gaussian[1 + i] = means[g / 2 * DIM + i];
            gaussian[1 + DIM + i] = g % 2 ? 0.9F : 1.1F;
        }
    }
    gmm_init(&w->model.gmm, DIM, (int32_t)pdfs, first, parameters);
    w->shard = (struct shard){0, w->utterances, 0.01, DIM, .fbank_bins = BINS};
    return w;
}

static void world_free(struct world *w)
{
    gmm_free(&w->model.gmm);
    nnet_free(w->model.nnet);
    language_free(&w->language);
}

/* So many phones of speech, which stay so many frames in each state that loops. */
static struct utterance *add_utterance(struct world *w, int32_t phones, int32_t stay)
{
    const struct hmm *hmm = &w->model.hmm;
    struct phone_node *nodes = arena_new(&test_arena, struct phone_node, phones);
    int32_t *pdfs = w->pdfs[w->shard.count] = arena_new(&test_arena, int32_t, (phones * stay * 8));
    int32_t frames = 0;
    for (int32_t i = 0; i < phones; i++) {
        int32_t phone = hmm->first_speech_phone + (w->shard.count + i) % 3;
        struct phone_hmm own = hmm_phone(hmm, phone);
        nodes[i] = (struct phone_node){.label = phone_label(phone, PLACE_WHOLE), .token = i};
        for (int32_t s = 0; s < own.state_count; s++) {
            for (int32_t left = own.states[s].loops ? stay : 1; left > 0; left--)
                pdfs[frames++] = own.states[s].root;
        }
    }
    float *mfcc = noise(w, (size_t)frames * DIM, 1);
    for (size_t i = 0; i < (size_t)frames * DIM; i++)
        mfcc[i] +=
            w->model.gmm.parameters[2 * (size_t)pdfs[i / DIM] * gmm_width(DIM) + 1 + i % DIM];
    struct piece piece = {PIECE_WORDS, 0, frames,
                          .graph = phone_graph_chain(nodes, phones, &test_arena)};
    struct utterance *u = &w->utterances[w->shard.count++];
    *u = (struct utterance){"id",
                            "speaker",
                            "",
                            .frames = frames,
                            .mfcc = mfcc,
                            .fbank = noise(w, (size_t)frames * BINS, 1),
                            .loudness = arena_new(&test_arena, uint8_t, frames),
                            .mfcc_cmvn = NO_CMVN,
                            .fbank_cmvn = FBANK_CMVN,
                            .piece_count = 1,
                            .pieces = arena_copy(&test_arena, &piece, 1, sizeof piece)};
    return u;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static double delta(const struct utterance *u, int order, int t, int i)
{
    t = CLAMP(t, 0, u->frames - 1);
    if (order == 0)
        return (u->mfcc[t * DIM + i] - u->mfcc_cmvn[i]) * u->mfcc_cmvn[DIM + i];
    double sum = 0;
    for (int step = -2; step <= 2; step++)
        sum += step * delta(u, order - 1, t + step, i) / 10;
    return sum;
}

static double projected(const struct frontend *f, const struct utterance *u, int t, int i)
{
    int width = (f->delta_order + 1) * DIM;
    int count = frontend_spliced_dim(f, DIM);
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += (f->projection ? f->projection[i * count + k] : (float)(k == i)) *
               delta(u, k % width / DIM, t + k / width - f->splice_context, k % DIM);
    return sum;
}

static void check_frontend(struct world *w, struct backend *b, struct frontend f, int first,
                           int frames)
{
    enum { WIDTH_MAX = 32, FRAMES_MAX = 128 };
    const struct utterance *u = w->utterances;
    w->shard.fmllr_size = affine_size(f.dim);
    w->shard.fmllr_transforms = noise(w, 2 * affine_size(f.dim), 0.1);
    float features[FRAMES_MAX * WIDTH_MAX];
    int16_t inputs[FRAMES_MAX * WIDTH_MAX];
    struct workspace space;
    assert_ok(workspace_open(&space, b, 0, 8 << 20, &test_error));
    struct frontend_queue q = frontend_queue_start(&f, true, &w->shard, &space);
    void *out[] = {workspace_take(&space, sizeof features, 1),
                   workspace_take(&space, sizeof inputs, 1)};
    frontend_queue_add(&q, u, first, frames, out[0], out[1]);
    frontend_queue_run(&q);
    assert_ok(workspace_get(&space, features, out[0], sizeof features, &test_error));
    assert_ok(workspace_get(&space, inputs, out[1], sizeof inputs, &test_error));
    for (int row = 0; row < frames; row++) {
        int t = CLAMP(first + row, 0, u->frames - 1);
        const float *fmllr =
            w->shard.fmllr_transforms + (t < u->spans[1].end_frame ? 0 : affine_size(f.dim));
        const int16_t *input = &inputs[(size_t)row * (size_t)q.op.input_width];
        for (int i = 0; i < BINS && f.nnet_takes_fbank; i++)
            assert_near(*input++ / INPUT_SCALE,
                        (u->fbank[t * BINS + i] - FBANK_CMVN[i]) * FBANK_CMVN[BINS + i], 1e-3);
        for (int i = 0; i < f.dim; i++, fmllr += f.dim + 1) {
            double expected = fmllr[f.dim];
            for (int j = 0; j < f.dim; j++)
                expected += fmllr[j] * projected(&f, u, t, j);
            assert_near(features[row * f.dim + i], expected, 1e-3);
            assert_near(*input++ / INPUT_SCALE, f.nnet_takes_features ? expected : 0, 1e-3);
            input -= !f.nnet_takes_features;
        }
    }
    free(q.spans.items);
    workspace_close(&space);
}

static void the_front_end_follows_its_data(void **state)
{
    struct backend *b = backend_of(state);
    struct world *w = world_new();
    struct utterance *u = add_utterance(w, 6, 5);
    const struct fmllr_span spans[] = {{10, 0}, {41, 0}, {u->frames, 1}};
    u->spans = spans;
    u->span_count = COUNT_OF(spans);
    u->mfcc_cmvn = noise(w, COUNT_OF(NO_CMVN), 0.5);
    const struct frontend frontends[] = {frontend_of_monophones(DIM),
                                         {0, 3, 9, noise(w, 1000, 0.1), true, false, NULL},
                                         {1, 1, 4, noise(w, 1000, 0.1), false, true, NULL}};
    for (size_t i = 0; i < COUNT_OF(frontends); i++) {
        check_frontend(w, b, frontends[i], -7, u->frames + 12);
        check_frontend(w, b, frontends[i], 30, 20);
    }
    world_free(w);
}

/* The network's log posteriors for a whole utterance, in one pass on the CPU. */
static const float *whole_posteriors(const struct world *w, const struct utterance *u)
{
    const struct nnet *net = w->model.nnet;
    int32_t rows = net->left + u->frames + net->right;
    int16_t *inputs = frontend_nnet_inputs(&w->model, &w->shard, u);
    int16_t *padded = arena_new(&test_arena, int16_t, (rows * net->layers[0].in_dim));
    float *out = arena_new(&test_arena, float, (u->frames * net->classes));
    nnet_copy_frames(inputs, u->frames, net->layers[0].in_dim, -net->left, rows, padded);
    struct backend *cpu = backend_open_cpu();
    struct pass *pass = pass_new(cpu, net, 1, u->frames, PASS_SCORE, &test_error);
    pass_forward(pass, padded, MOMENTS_STORED);
    pass_log_posteriors(pass, out);
    pass_free(pass);
    backend_close(cpu);
    free(inputs);
    return out;
}

static void add_network(struct world *w)
{
    const struct layer_spec layers[] = {
        {.dim = 16, .taps = 3, .offsets = {-4, 0, 2}},
        {.dim = w->model.hmm.pdf_count, .taps = 1, .kind = LAYER_OUTPUT}};
    struct nnet *net = w->model.nnet = nnet_new(BINS + DIM, layers, 2, 0, 1);
    memcpy(net->params, noise(w, (size_t)net->param_count, 0.05),
           (size_t)net->param_count * sizeof(float));
}

/* Differences between pdfs are compared, since the frame's own likelihood is taken from all. */
static void scores_are_right_across_utterances_and_blocks(void **state)
{
    struct backend *b = backend_of(state);
    struct world *w = world_new();
    const struct hmm *hmm = &w->model.hmm;
    int32_t pdfs = hmm->pdf_count;
    add_network(w);
    static const int32_t phones[] = {1, 70, 2, 3, 250, 1};
    for (size_t i = 0; i < COUNT_OF(phones); i++)
        add_utterance(w, phones[i], 3);
    size_t row_bytes = (size_t)pdfs * sizeof(float);
    ((uint8_t *)w->utterances[4].loudness)[1500] = HELD;
    struct scorer *scorer = scorer_new(
        &(struct scorer_options){&w->model, &w->shard, SCORER_COMBINED, .use = FOR_DECODING}, b,
        &test_error);
    require(scorer && scorer_space(scorer)->backend == b);
    struct score_request requests[COUNT_OF(phones)];
    for (size_t i = 0; i < COUNT_OF(phones); i++) {
        const struct utterance *u = &w->utterances[i];
        requests[i] = (struct score_request){
            u, 0, u->frames, pdfs,
            .scores = workspace_take(scorer_space(scorer), (size_t)u->frames, row_bytes)};
    }
    scorer_score(scorer, requests, COUNT_OF(phones));
    for (const struct utterance *u = w->utterances; u < w->utterances + w->shard.count; u++) {
        const float *nnet = whole_posteriors(w, u);
        float *found = arena_alloc(&test_arena, (size_t)u->frames, row_bytes);
        assert_ok(workspace_get(scorer_space(scorer), found, requests[u - w->utterances].scores,
                                (size_t)u->frames * row_bytes, &test_error));
        for (int32_t t = 0; t < u->frames; t++, nnet += pdfs, found += pdfs) {
            const int32_t pair[] = {t % (pdfs - 1), pdfs - 1};
            float gmm[2];
            gmm_score(&w->model.gmm, u->mfcc + (size_t)t * DIM, 1, pair, 2, gmm);
            double prior = log((double)hmm->priors[pair[0]] / hmm->priors[pair[1]]);
            double penalty =
                u->loudness[t] == HELD && pair[0] < hmm_gap_pdfs(hmm) ? HELD_PENALTY : 0;
            penalty += pair[0] == hmm->first_pdf[PHONE_NOISE] ? 2 : 0;
            assert_near(found[pair[0]] - found[pair[1]],
                        0.45 * (gmm[0] - gmm[1]) + 0.75 * (nnet[pair[0]] - nnet[pair[1]] - prior) -
                            penalty,
                        is_cuda(b) ? 0.03 : 1e-3);
        }
    }
    scorer_free(scorer);
    world_free(w);
}

/* All pdfs, from frame 3 on. */
static struct score_request score_on_cpu(struct world *w, bool is_approximate)
{
    const struct hmm *hmm = &w->model.hmm;
    struct score_request r = {w->utterances, 3, w->utterances->frames - 3,
                              .column_count = hmm->pdf_count};
    r.scores = arena_new(&test_arena, float, (r.frames * hmm->pdf_count));
    r.phone_posteriors = arena_new(&test_arena, float, (r.frames * hmm->phones.count));
    struct scorer *scorer =
        scorer_new(&(struct scorer_options){&w->model, &w->shard, SCORER_COMBINED, FOR_ALIGNING,
                                            .is_approximate = is_approximate},
                   NULL, &test_error);
    require(scorer);
    scorer_score(scorer, &r, 1);
    scorer_free(scorer);
    return r;
}

static void approximate_scores_are_near_the_exact_ones(void **state)
{
    enum { HELD_FRAME = 8 };
    struct world *w = world_new();
    add_network(w);
    ((uint8_t *)add_utterance(w, 250, 3)->loudness)[3 + HELD_FRAME] = HELD;
    /* With one Gaussian for each pdf, the shortlists make no difference. */
    struct gmm mixtures = w->model.gmm;
    gmm_coarsen(&w->model.gmm, &mixtures);
    gmm_free(&mixtures);
    int32_t pdfs = w->model.hmm.pdf_count;
    int32_t phones = w->model.hmm.phones.count;
    /* Frames that are 20 ms apart are all scored. */
    for (int32_t period = 1; period <= 2 && int8_kernel_at(0); period++) {
        w->shard.frame_seconds = 0.02 / period;
        struct score_request exact = score_on_cpu(w, false);
        struct score_request found = score_on_cpu(w, true);
        assert_memory_not_equal(found.scores, exact.scores, (size_t)pdfs * sizeof(float));
        for (int32_t t = 0; t + 1 < found.frames; t++) {
            /* An odd frame is interpolated, but at the end of a block it repeats the one before. */
            int32_t before = t - t % period;
            int32_t after = before < t && (t + 1) % 2048 != 0 ? t + 1 : before;
            for (int32_t pdf = 0; pdf < pdfs; pdf++) {
                double mean =
                    (exact.scores[before * pdfs + pdf] + exact.scores[after * pdfs + pdf]) / 2;
                bool is_beside_held = before < t && abs(t - HELD_FRAME) == 1;
                if (is_beside_held && pdf < hmm_gap_pdfs(&w->model.hmm))
                    mean += HELD_PENALTY / 2;
                assert_near(found.scores[t * pdfs + pdf], mean, 0.1 + 0.01 * fabs(mean));
            }
            double sum = 0;
            for (int32_t i = 0; i < phones; i++) {
                sum += found.phone_posteriors[t * phones + i];
                if (fabsf(exact.phone_posteriors[before * phones + i] +
                          exact.phone_posteriors[after * phones + i] - 2) < 0.01F)
                    assert_near(found.phone_posteriors[t * phones + i], 1, 0.02);
            }
            assert_near(sum, 1, 1e-4);
        }
    }
    world_free(w);
}

/* With this budget a GPU needs several batches. It cannot take the longest piece or the one that is
 * too short for its graph, so those go to the CPU between the others. */
static struct world *varied_world(struct backend *b)
{
    struct world *w = world_new();
    b->budget_bytes = (size_t)32 << 20;
    for (int32_t i = 0; i < 40; i++) {
        struct utterance *u = i == 20 ? add_utterance(w, 3, 7500) : add_utterance(w, 1 + 2 * i, 4);
        if (i == 30)
            u->frames = u->pieces->frames = 5;
    }
    return w;
}

static void alignment_finds_the_path_that_was_drawn(void **state)
{
    struct backend *b = backend_of(state);
    struct world *w = varied_world(b);
    assert_ok(align_shard(&w->model, &w->shard,
                          &(struct align_options){.scorer = SCORER_GMM, .use = FOR_ALIGNING}, b,
                          &test_arena, &test_error));
    assert_contains(w->utterances[30].problem, "too short");
    for (int32_t i = 0; i < w->shard.count; i += i == 29 ? 2 : 1) {
        const struct utterance *u = &w->utterances[i];
        assert_string_equal(u->problem, "");
        assert_int_equal(u->alignment.segment_count, u->pieces->graph.node_count);
        assert_memory_equal(u->alignment.pdfs, w->pdfs[i], (size_t)u->frames * sizeof(int32_t));
        for (int32_t k = 0; k < u->alignment.segment_count; k++) {
            assert_near(u->alignment.segments[k].end_frame, u->alignment.segments[k].path_end, 0.5);
            assert_near(u->alignment.segments[k].confidence, 1, 0.1);
        }
    }
    world_free(w);
}

/* But for one quiet utterance, whose sound teaches the pause. The catch-all models get a sample of
 * all speech. */
static void statistics_count_each_frame_for_its_own_pdf(void **state)
{
    struct backend *b = backend_of(state);
    struct world *w = varied_world(b);
    double frames[LANGUAGE_PDFS_MAX] = {0};
    double first_cepstra[LANGUAGE_PDFS_MAX] = {0};
    for (int32_t i = 0; i < w->shard.count; i++) {
        bool is_quiet = i == 10;
        uint8_t *loudness = arena_new(&test_arena, uint8_t, w->utterances[i].frames);
        w->utterances[i].loudness = loudness;
        for (size_t t = 0; i != 30 && t < (size_t)w->utterances[i].frames; t++) {
            loudness[t] = is_quiet ? QUIET : LOUD;
            frames[w->pdfs[i][t]]++;
            first_cepstra[is_quiet ? PAUSE_PDF : w->pdfs[i][t]] += w->utterances[i].mfcc[t * DIM];
        }
    }
    struct gmm_pass pass = gmm_pass_start(&w->model, false);
    assert_ok(gmm_pass_accumulate(&pass, &w->shard, false, 1, b, &test_error));
    for (size_t pdf = 0; pdf < (size_t)w->model.hmm.pdf_count; pdf++) {
        const double *sums = pass.stats.sums + 2 * pdf * gmm_width(DIM);
        assert_near(pass.stats.counts[pdf].frames, frames[pdf], 2);
        if (!hmm_is_catch_all(&w->model.hmm, (int32_t)pdf))
            assert_near(sums[1] + sums[gmm_width(DIM) + 1], first_cepstra[pdf], 20);
    }
    gmm_pass_free(&pass);
    world_free(w);
}

/* The mean by which adapting moves one dimension of an utterance from where it was drawn. */
static double offset_left(const struct world *w, int32_t utterance, int32_t dimension)
{
    const struct utterance *u = &w->utterances[utterance];
    float *adapted = frontend_features(&w->model.frontend, &w->shard, u, 0, u->frames);
    double offset = 0;
    for (int32_t at = dimension; at < u->frames * DIM; at += DIM)
        offset += (double)(adapted[at] - u->mfcc[at]) / u->frames;
    free(adapted);
    return offset;
}

/* There are more speakers than are solved for at once. */
static void adaptation_undoes_each_speakers_offset(void **state)
{
    struct backend *b = backend_of(state);
    struct world *w = world_new();
    for (int32_t i = 0; i < 20; i++) {
        struct utterance *u = add_utterance(w, 30, 30);
        float *cmvn = arena_copy(&test_arena, NO_CMVN, 1, sizeof NO_CMVN);
        cmvn[i % DIM] = i % 2 ? 1.5F : -1.5F;
        u->mfcc_cmvn = cmvn;
        u->speaker = arena_printf(&test_arena, "s%d", i);
    }
    /* The second estimate refines the first, and must not be made on top of it. */
    for (int pass = 0; pass < 2; pass++) {
        assert_ok(fmllr_estimate(&w->model, &w->shard, b, &test_arena, &test_error));
        assert_int_equal(w->shard.fmllr_count, 20);
        for (int32_t i = 0; i < w->shard.count; i++)
            assert_near(offset_left(w, i, i % DIM), 0, 0.5);
    }
    world_free(w);
}

static void offsets_undo_what_differs_between_a_speakers_utterances(void **state)
{
    struct backend *b = backend_of(state);
    struct world *w = world_new();
    for (int32_t i = 0; i < 2; i++) {
        struct utterance *u = add_utterance(w, 30, 30);
        float *cmvn = arena_copy(&test_arena, NO_CMVN, 1, sizeof NO_CMVN);
        cmvn[0] = i ? 1 : -1;
        u->mfcc_cmvn = cmvn;
        u->speaker = "one";
    }
    assert_ok(fmllr_estimate(&w->model, &w->shard, b, &test_arena, &test_error));
    double apart = offset_left(w, 0, 0) - offset_left(w, 1, 0);
    require(apart > 1);
    assert_ok(fmllr_offset_utterances(&w->model, &w->shard, b, &test_arena, &test_error));
    assert_int_equal(w->shard.fmllr_count, 2);
    assert_near(offset_left(w, 0, 0) - offset_left(w, 1, 0), 0, 0.6 * apart);
    world_free(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(the_front_end_follows_its_data),
        ON_EACH_BACKEND(scores_are_right_across_utterances_and_blocks),
        cmocka_unit_test(approximate_scores_are_near_the_exact_ones),
        ON_EACH_BACKEND(alignment_finds_the_path_that_was_drawn),
        ON_EACH_BACKEND(statistics_count_each_frame_for_its_own_pdf),
        ON_EACH_BACKEND(adaptation_undoes_each_speakers_offset),
        ON_EACH_BACKEND(offsets_undo_what_differs_between_a_speakers_utterances)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
