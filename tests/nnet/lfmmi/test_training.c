/* From aligned phones to numerators, the denominator's stored form, and training with both. */
#include "nnet/lfmmi/lfmmi.h"
#include "nnet/lfmmi/numerator.h"
#include "nnet/trainer.h"
#include "tests/support/backends.h"

enum { PHONES = 4, CLASSES = 2 * PHONES, WIDTH = 8, STRIDE = 3, FRAMES = 30 };

/* Phone p is state p + 1, with the pdfs 2p and 2p + 1. Any other phone may follow it. */
static struct denominator make_denominator(void)
{
    struct denominator_state states[1 + PHONES] = {0};
    struct denominator_arc arcs[PHONES * PHONES];
    for (int32_t to = 1, count = 0; to <= PHONES; to++) {
        states[to] = (struct denominator_state){2 * to - 2, 2 * to - 1};
        for (int32_t from = PHONES; from >= 0; from--) {
            if (from != to)
                arcs[count++] = (struct denominator_arc){from, to, 1.0F / (PHONES - (from > 0))};
        }
    }
    struct denominator d;
    denominator_init(&d, CLASSES, states, 1 + PHONES, arcs, PHONES * PHONES);
    return d;
}

static struct numerator_phone phone_at(int32_t phone, int32_t start, int32_t end, uint32_t before)
{
    return (struct numerator_phone){2 * phone, 2 * phone + 1, start, end, .predecessors = before};
}

/* A path has a letter for each frame: a capital where the phone is entered. */
static void list_paths(const int32_t *words, int32_t state, char *path, int32_t t,
                       struct buffer *out)
{
    if (t == words[NUMERATOR_LENGTH]) {
        buffer_printf(out, "%.*s ", t, path);
        return;
    }
    for (int32_t n = state; n < words[NUMERATOR_STATE_COUNT]; n++) {
        struct numerator_state to = numerator_state_at(words, 1, n);
        path[t] = (char)(n == state ? 'a' + to.loop_pdf / 2 : 'A' + to.entry_pdf / 2);
        if (t >= to.first_frame && t < to.end_frame &&
            (n == state || to.predecessors >> (n - state - 1) & 1))
            list_paths(words, n, path, t + 1, out);
    }
}

/* All paths of the chunk of four output frames from input frame `first`. */
static const char *paths_of(struct numerator_phone *phones, int32_t count, int32_t tolerance,
                            int32_t first)
{
    static const int16_t rows[100 * WIDTH];
    struct numerator_utterance u = {phones, count,    rows, phones[count - 1].end_frame,
                                    STRIDE, tolerance};
    SCOPED(egs_builder_free)
    struct egs_builder builder = {.shape = {WIDTH, 0, 0, 4 * STRIDE, CLASSES}};
    if (!numerator_add_chunk(&builder, &u, first)) {
        require(builder.count == 0 && builder.supervision.count == 0);
        return "none";
    }
    struct egs egs = egs_view(&builder);
    require(egs.supervision_size == numerator_words(4) && numerators_are_valid(&egs));
    SCOPED(buffer_free) struct buffer out = {0};
    char path[4];
    for (int32_t n = 0; n < egs.supervision[NUMERATOR_STATE_COUNT]; n++) {
        if (float_of_bfloat16(numerator_state_at(egs.supervision, 1, n).initial) > -INFINITY)
            list_paths(egs.supervision, n, path, 0, &out);
    }
    return arena_strdup(&test_arena, buffer_text(&out));
}

static void boundaries_move_within_the_tolerance(void **state)
{
    struct numerator_phone two[] = {phone_at(0, 0, 6, 0), phone_at(1, 6, 12, 1)};
    assert_string_equal(paths_of(two, 2, 0, 0), "AaBb ");
    assert_string_equal(paths_of(two, 2, 3, 0), "AaaB AaBb ABbb ");
    /* However wide it is, the utterance starts with its first phone and ends with its last. */
    assert_string_equal(paths_of(two, 2, 30, 0), "AaaB AaBb ABbb ");
}

static void chunks_start_and_end_inside_phones(void **state)
{
    struct numerator_phone row[] = {phone_at(0, 0, 18, 0), phone_at(1, 18, 24, 1),
                                    phone_at(2, 24, 41, 1)};
    assert_string_equal(paths_of(row, 3, 0, 12), "aaBb ");
    assert_string_equal(paths_of(row, 3, 0, 18), "BbCc ");
    assert_string_equal(paths_of(row, 3, 3, 6), "aaaa aaaB ");
    /* The last chunk moves back to frame 29. */
    assert_string_equal(paths_of(row, 3, 0, 36), "cccc ");
    /* An utterance that is shorter than a chunk is not stretched. */
    row[0].end_frame = 7;
    assert_string_equal(paths_of(row, 1, 3, 0), "Aaa ");
}

static void a_pause_may_be_a_branch(void **state)
{
    struct numerator_phone branched[] = {phone_at(0, 0, 6, 0), phone_at(3, 6, 6, 1),
                                         phone_at(1, 6, 12, 1), phone_at(2, 6, 12, 4)};
    assert_string_equal(paths_of(branched, 4, 3, 0), "AaaC AaDB AaCc ADdB ADBb ACcc ");
}

static void phones_too_short_for_a_frame_each_push_the_rest(void **state)
{
    struct numerator_phone phones[40] = {phone_at(0, 0, 1, 0), phone_at(1, 1, 2, 1),
                                         phone_at(2, 2, 12, 1)};
    assert_string_equal(paths_of(phones, 3, 0, 0), "ABCc ");
    /* A chunk has no room for so many alternatives. */
    for (int32_t i = 1; i < 40; i++)
        phones[i] = phone_at(1, 1, 12, (1U << MIN(i, NUMERATOR_REACH)) - 1);
    assert_string_equal(paths_of(phones, 40, 0, 0), "none");
}

static void phones_take_the_denominators_weights(void **state)
{
    SCOPED(denominator_free) struct denominator d = make_denominator();
    struct numerator_phone phones[] = {phone_at(0, 0, 6, 0), phone_at(1, 6, 9, 1),
                                       phone_at(1, 9, 12, 1), phone_at(2, 12, 15, 1)};
    phones[3].weight = -1;
    numerator_weigh(&(struct numerator_utterance){.phones = phones, .phone_count = 4}, &d);
    assert_near(phones[0].weight, -log(PHONES), 1e-6);
    assert_near(phones[1].weight, -log(PHONES - 1), 1e-6);
    require(isfinite(phones[2].weight) && phones[2].weight < -5);
    assert_near(phones[3].weight, -1 - log(PHONES - 1), 1e-6);
    assert_near(phones[3].initial, -log(PHONES), 1e-5);
}

static void a_denominator_is_read_as_it_was_written_or_refused(void **state)
{
    SCOPED(denominator_free) struct denominator d = make_denominator();
    SCOPED(buffer_free) struct buffer stored = {0};
    denominator_write(&d, &stored);
    struct reader in = reader_of(&stored);
    struct denominator copy;
    denominator_read(&copy, &in);
    require(!in.failed && copy.classes == CLASSES && copy.graph.arc_count == PHONES * PHONES);
    assert_memory_equal(copy.graph.arcs, d.graph.arcs, sizeof *d.graph.arcs * PHONES * PHONES);
    assert_memory_equal(copy.graph.initial, d.graph.initial, sizeof(float[1 + PHONES]));
    denominator_free(&copy);
    static const struct denominator_arc STRAYS[] = {
        {-1, 1, 1}, {1, 0, 1}, {1, PHONES + 1, 1}, {1, 2, NAN}};
    for (size_t i = 0; i < COUNT_OF(STRAYS); i++) {
        memcpy(stored.data + stored.size - sizeof *STRAYS, &STRAYS[i], sizeof *STRAYS);
        in = reader_of(&stored);
        denominator_read(&copy, &in);
        require(in.failed);
    }
}

/* Each phone raises an input of its own, and its aligned start is up to two frames off. */
static void add_utterance(struct egs_builder *builder, const struct denominator *d, struct rng *rng)
{
    enum { COUNT = 12, PHONE_FRAMES_MAX = 15 };
    struct numerator_phone phones[COUNT];
    int16_t rows[COUNT * PHONE_FRAMES_MAX][WIDTH];
    int32_t frames = 0;
    for (int32_t i = 0, phone = 0; i < COUNT; i++) {
        phone = (phone + 1 + rng_below(rng, PHONES - 1)) % PHONES;
        int32_t start = i > 0 ? phones[i - 1].end_frame : 0;
        for (int32_t left = 6 + rng_below(rng, PHONE_FRAMES_MAX - 6); left > 0; left--, frames++) {
            for (int32_t k = 0; k < WIDTH; k++)
                rows[frames][k] =
                    (int16_t)(INPUT_SCALE * (2 * (k == phone) + 0.5 * rng_normal(rng)));
        }
        phones[i] = phone_at(phone, start, frames + rng_below(rng, 5) - 2, i > 0);
    }
    struct numerator_utterance u = {phones, COUNT, rows[0], frames, STRIDE, 5};
    numerator_weigh(&u, d);
    for (int32_t first = 0; first < frames; first += FRAMES)
        require(numerator_add_chunk(builder, &u, first));
}

static const struct layer_spec LAYERS[] = {
    {.dim = 32, .taps = 3, .offsets = {-1, 0, 1}},
    {.dim = 16, .taps = 2, .offsets = {-3, 0}, .kind = LAYER_LINEAR, .stride = STRIDE},
    {.dim = 32, .taps = 2, .offsets = {0, 3}, .bypass = 0.66F, .is_branch_point = true},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

static double objective_of(struct trainer *trainer, struct validation *v)
{
    assert_ok(trainer_validate(trainer, v, 4000, &test_error));
    assert_near(v->totals.frames, (double)v->held_out.count * FRAMES / STRIDE, 0);
    return v->totals.log_probability / v->totals.frames;
}

static void a_network_learns_from_rough_alignments(void **state)
{
    struct backend *b = backend_of(state);
    SCOPED(denominator_free) struct denominator d = make_denominator();
    struct lfmmi lfmmi = LF_MMI;
    lfmmi.denominator = &d;
    struct nnet *net = nnet_new(WIDTH, LAYERS, COUNT_OF(LAYERS), 0, 1);
    struct trainer_options options = {.objective = &lfmmi.objective,
                                      .chunks = 16,
                                      .frames = FRAMES,
                                      .optimizer = {.is_adam = true, .momentum = 0.9F, .l2 = 0.01F},
                                      .time_masks = {1, 2},
                                      .frequency_masks = {1, 2},
                                      .first_band = PHONES,
                                      .shifts_frames = true};
    struct trainer *trainer = trainer_new(b, net, &options, &test_error);
    require(trainer);
    struct egs_shape shape = {WIDTH, net->left, net->right, FRAMES, CLASSES};
    SCOPED(egs_builder_free) struct egs_builder training = {.shape = shape};
    SCOPED(egs_builder_free) struct egs_builder held_out = {.shape = shape};
    struct rng rng = {1};
    for (int i = 0; i < 110; i++)
        add_utterance(i < 100 ? &training : &held_out, &d, &rng);
    struct egs egs = egs_view(&training);
    struct validation v = {&egs, egs_view(&held_out), .shard_count = 1};
    double before = objective_of(trainer, &v);
    assert_ok(objective_check_divergence(&lfmmi.objective, net, before, &test_error));
    int64_t reservations = 0;
    for (int epoch = 0; epoch < 6; epoch++) {
        assert_ok(trainer_train(trainer, &egs, (struct ramp){0.01, 0.01, 0.05, 0.05}, &rng, NULL,
                                &test_error));
        require(epoch == 0 || b->reservations == reservations);
        reservations = b->reservations;
    }
    double after = objective_of(trainer, &v);
    print_message("objective: %.3f, and then %.3f\n", before, after);
    require(before < -0.6 && after > -0.15 && after < 0.05);
    trainer_free(trainer);
    nnet_free(net);

    held_out.supervision.items[NUMERATOR_HEADER_WORDS] = CLASSES;
    require(!lfmmi.objective.is_valid(&v.held_out));
}

/* As wide as a recipe's, so that a GPU takes the kernels that it takes for those. */
static const struct layer_spec WIDE_LAYERS[] = {
    {.dim = 768, .taps = 3, .offsets = {-1, 0, 1}},
    {.dim = 96, .taps = 2, .offsets = {-1, 0}, .kind = LAYER_LINEAR},
    {.dim = 768, .taps = 2, .offsets = {0, 1}, .bypass = 0.66F},
    {.dim = 96, .taps = 2, .offsets = {-3, 0}, .kind = LAYER_LINEAR, .stride = STRIDE},
    {.dim = 768, .taps = 2, .offsets = {0, 3}, .bypass = 0.66F},
    {.dim = 192, .taps = 1, .kind = LAYER_LINEAR, .is_branch_point = true},
    {.dim = 768, .taps = 1},
    {.dim = 192, .taps = 1, .kind = LAYER_LINEAR},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT},
    {.dim = 768, .taps = 1},
    {.dim = 192, .taps = 1, .kind = LAYER_LINEAR},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

/* Trains for one pass over so many chunks, with masks, shifts and dropout, and returns the
 * chunks of a minibatch. */
static int32_t train_once(struct backend *b, struct nnet *net, const struct denominator *d,
                          int32_t chunks)
{
    struct lfmmi lfmmi = LF_MMI;
    lfmmi.denominator = d;
    struct trainer_options options = {.objective = &lfmmi.objective,
                                      .chunks = chunks,
                                      .frames = FRAMES,
                                      .time_masks = {1, 5},
                                      .shifts_frames = true};
    struct trainer *trainer = trainer_new(b, net, &options, &test_error);
    require(trainer);
    SCOPED(egs_builder_free)
    struct egs_builder builder = {.shape = {WIDTH, net->left, net->right, FRAMES, CLASSES}};
    struct rng rng = {1};
    while (builder.count < chunks)
        add_utterance(&builder, d, &rng);
    struct egs egs = egs_view(&builder);
    assert_ok(
        trainer_train(trainer, &egs, (struct ramp){0.1, 0.1, 0.1, 0.1}, &rng, NULL, &test_error));
    assert_ok(trainer_save(trainer, &test_error));
    chunks = trainer_pass(trainer)->chunks;
    trainer_free(trainer);
    return chunks;
}

/* The tolerance is for units that bfloat16 puts on the other side of the ReLU. */
static void a_gpu_takes_the_cpus_step_with_a_wide_network(void **state)
{
    struct backend *backends[] = {backend_of(state), backend_open_cpu()};
    SCOPED(denominator_free) struct denominator d = make_denominator();
    struct nnet *nets[3];
    for (int i = 0; i < 3; i++)
        nets[i] = nnet_new(WIDTH, WIDE_LAYERS, COUNT_OF(WIDE_LAYERS), 0, 1);
    for (int i = 0; i < 2; i++)
        train_once(backends[i], nets[i], &d, 200);
    double *expected = arena_new(&test_arena, double, nets[0]->param_count);
    for (int64_t at = 0; at < nets[0]->param_count; at++) {
        nets[0]->params[at] -= nets[2]->params[at];
        expected[at] = nets[1]->params[at] - nets[2]->params[at];
    }
    for (size_t i = 0; i < COUNT_OF(WIDE_LAYERS); i++) {
        const struct nnet_layer *layer = &nets[0]->layers[i];
        double error =
            relative_error(nets[0]->params + layer->weights_at, expected + layer->weights_at,
                           (size_t)(layer->end_at - layer->weights_at));
        print_message("relative error of layer %zu's change: %.2g\n", i, error);
        assert_near(error, 0, 0.1);
    }
    for (int i = 0; i < 3; i++)
        nnet_free(nets[i]);
    backend_close(backends[1]);
}

/* The network alone would fit many times over. */
static void a_large_denominator_halves_the_minibatch(void **state)
{
    enum { STATES = 50000, CHUNKS = 128 };
    struct backend *b = backend_of(state);
    SCOPED_FREE struct denominator_state *states = mem_alloc(STATES, sizeof *states);
    SCOPED_FREE struct denominator_arc *arcs = mem_alloc(STATES, sizeof *arcs);
    for (int32_t n = 0; n < STATES; n++)
        arcs[n] = (struct denominator_arc){n, MIN(n + 1, STATES - 1), 1};
    SCOPED(denominator_free) struct denominator d = {0};
    denominator_init(&d, CLASSES, states, STATES, arcs, STATES);
    struct nnet *net = nnet_new(WIDTH, LAYERS, COUNT_OF(LAYERS), 0, 1);
    b->budget_bytes = (size_t)100 << 20;
    assert_in_range(train_once(b, net, &d, CHUNKS), CHUNKS / 16, CHUNKS / 4);
    require(b->reserved_bytes <= b->budget_bytes);
    nnet_free(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boundaries_move_within_the_tolerance),
        cmocka_unit_test(chunks_start_and_end_inside_phones),
        cmocka_unit_test(a_pause_may_be_a_branch),
        cmocka_unit_test(phones_too_short_for_a_frame_each_push_the_rest),
        cmocka_unit_test(phones_take_the_denominators_weights),
        cmocka_unit_test(a_denominator_is_read_as_it_was_written_or_refused),
        ON_EACH_BACKEND(a_network_learns_from_rough_alignments),
        cmocka_unit_test_setup_teardown(a_gpu_takes_the_cpus_step_with_a_wide_network, open_cuda,
                                        close_backend),
        cmocka_unit_test_setup_teardown(a_large_denominator_halves_the_minibatch, open_cuda,
                                        close_backend)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
