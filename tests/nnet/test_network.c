/* Whole networks on each back end, against a plain double-precision network written out here. */
#include "compute/cpu/vector.h"
#include "nnet/inference.h"
#include "nnet/pass.h"
#include "nnet/trainer.h"
#include "tests/support/backends.h"

enum { INPUTS = 6, WIDTH = 8, CLASSES = 5, CHUNKS = 6, FRAMES = 10 };

/* Uneven offsets, one tap, a one-sided context, a factorised layer and both kinds of bypass. */
static const struct layer_spec LAYERS[] = {{16, 3, {-2, 0, 1}, false, 0},
                                           {12, 3, {-3, 0, 1}, false, 0.5F},
                                           {8, 2, {-1, 0}, true, 0},
                                           {16, 2, {0, 2}, false, 0.66F},
                                           {16, 1, {0}, false, 0}};

static bool is_rough(const struct backend *b)
{
    return b->ops->real_bytes < sizeof(float);
}

/* Of the reference; its dropout is 0 for none. */
static struct step_values step;

static struct nnet *make_network(void)
{
    struct nnet *net = nnet_new(INPUTS, LAYERS, COUNT_OF(LAYERS), CLASSES, 0, 11);
    struct rng rng = {5};
    for (int64_t i = 0; i < net->param_count; i++)
        net->params[i] += (float)(0.1 * rng_normal(&rng));
    return net;
}

static double *widen(const float *values, size_t count)
{
    double *wide = arena_new(&test_arena, double, count);
    for (size_t i = 0; i < count; i++)
        wide[i] = values[i];
    return wide;
}

/* Activations are [chunk][frame][unit]. */
static double *affine(const struct nnet_layer *layer, const double *params, const double *x,
                      int chunks, int frames_in, struct arena *arena)
{
    int frames = frames_in - layer_span(&layer->spec);
    double *z = arena_new(arena, double, chunks *frames * layer->spec.dim);
    double *out = z;
    for (int row = 0; row < chunks * frames; row++) {
        const double *weight = params + layer->weights_at;
        for (int unit = 0; unit < layer->spec.dim; unit++, out++) {
            *out = layer->spec.is_linear ? 0 : params[layer->bias_at + unit];
            for (int tap = 0; tap < layer->spec.taps; tap++) {
                int t = row / frames * frames_in + row % frames + layer->spec.offsets[tap] -
                        layer->spec.offsets[0];
                for (int i = 0; i < layer->in_dim; i++)
                    *out += *weight++ * x[t * layer->in_dim + i];
            }
        }
    }
    return z;
}

static void relu_and_norm(double *x, int rows, int dim, const float *stored)
{
    for (int unit = 0; unit < dim; unit++) {
        double mean = 0;
        double square = 0;
        for (int at = unit; at < rows * dim; at += dim) {
            x[at] = fmax(x[at], 0);
            mean += x[at] / rows;
            square += x[at] * x[at] / rows;
        }
        double variance = stored ? stored[dim + unit] : square - mean * mean;
        for (int at = unit; at < rows * dim; at += dim)
            x[at] = (x[at] - (stored ? stored[unit] : mean)) / sqrt(variance + NORM_EPSILON);
    }
}

/* `source` is the input of the bypass, and `length` the frames of a chunk of `y`. */
static void drop_and_bypass(const struct nnet *net, int index, double *y, const double *source,
                            int chunks, int length)
{
    const struct layer_spec *spec = &net->layers[index].spec;
    const struct layer_spec *below = &net->layers[MAX(index - 1, 0)].spec;
    int source_length = length + layer_span(spec) + (below->is_linear ? layer_span(below) : 0);
    int shift = -spec->offsets[0] - (below->is_linear ? below->offsets[0] : 0);
    for (int row = 0; row < chunks * length; row++) {
        for (int unit = 0; unit < spec->dim; unit++, y++) {
            *y *= dropout_factor(
                step, (uint32_t)index,
                (uint32_t)((row % length * chunks + row / length) * spec->dim + unit));
            if (spec->bypass > 0)
                *y += spec->bypass *
                      source[(row / length * source_length + row % length + shift) * spec->dim +
                             unit];
        }
    }
}

/* Log posteriors [chunk][frame][CLASSES]. */
static double *reference(const struct nnet *net, const double *params, const int16_t *input,
                         int chunks, int frames, enum pass_moments moments, struct arena *arena)
{
    int length = net->left + frames + net->right;
    double *x = arena_new(arena, double, chunks *length *WIDTH);
    for (int i = 0; i < chunks * length * WIDTH; i++)
        x[i] = (double)input[i] / INPUT_SCALE;
    const double *source = x;
    for (int i = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        x = affine(layer, params, x, chunks, length, arena);
        length -= layer_span(&layer->spec);
        if (i + 1 == net->layer_count || layer->spec.is_linear)
            continue;
        relu_and_norm(x, chunks * length, layer->spec.dim,
                      moments == MOMENTS_STORED ? net->moments + layer->moments_at : NULL);
        drop_and_bypass(net, i, x, source, chunks, length);
        source = x;
    }
    double *out = arena_new(arena, double, chunks *frames *CLASSES);
    for (int row = 0; row < chunks * frames; row++) {
        double total = 0;
        for (int j = 0; j < CLASSES; j++)
            total += exp(x[row * WIDTH + j]);
        for (int j = 0; j < CLASSES; j++)
            out[row * CLASSES + j] = x[row * WIDTH + j] - log(total);
    }
    return out;
}

static double reference_loss(const struct nnet *net, const double *params, const int16_t *input,
                             const int32_t *labels)
{
    struct arena arena = {0};
    const double *log_p = reference(net, params, input, CHUNKS, FRAMES, MOMENTS_MEASURED, &arena);
    double loss = 0;
    for (int row = 0; row < CHUNKS * FRAMES; row++) {
        int32_t label = labels[row % FRAMES * CHUNKS + row / FRAMES];
        loss -= label < 0 ? 0 : log_p[row * CLASSES + label] / (CHUNKS * FRAMES);
    }
    arena_free(&arena);
    return loss;
}

/* In bfloat16 some units near zero fall on the other side of the ReLU, which the tolerance of the
 * gradient allows for. A wrong tap or stride gives an error near 1. */
static void check_gradients(struct backend *b)
{
    struct nnet *net = make_network();
    struct pass *pass = pass_new(b, net, CHUNKS, FRAMES, PASS_TRAIN, &test_error);
    require(pass);
    size_t values = CHUNKS * pass_chunk_values(pass);
    size_t bytes = values * sizeof(int16_t) + sizeof(int32_t[CHUNKS][FRAMES]);
    int16_t *input = arena_alloc(&test_arena, bytes, 1);
    int32_t *labels = (int32_t *)(input + values);
    struct rng rng = {3};
    for (size_t i = 0; i < values; i++)
        input[i] = (int16_t)((rng_below(&rng, 129) - 64) * 64);
    for (int i = 0; i < CHUNKS * FRAMES; i++)
        labels[i] = rng_below(&rng, CLASSES + 1) - 1;

    void *placed_step = b->ops->alloc(b, sizeof step);
    b->ops->upload(b, placed_step, &step, sizeof step);
    pass->dropout = step.dropout > 0 ? placed_step : NULL;
    size_t count = (size_t)net->param_count;
    float *gradient = arena_new(&test_arena, float, count);
    struct objective_totals totals;
    for (int repeat = 0; repeat < 2; repeat++) { /* the second meets what the first left behind */
        memcpy(b->ops->stage(b, bytes), input, bytes);
        const int16_t *copy = b->ops->submit(b);
        pass_forward(pass, copy, MOMENTS_MEASURED);
        pass_objective(pass, (const int32_t *)(copy + values));
        pass_backward(pass);
        b->ops->download(b, gradient, pass->gradient, count * sizeof *gradient);
        assert_ok(pass_take_totals(pass, &totals, &test_error));
    }

    double *params = widen(net->params, count);
    double *expected = arena_new(&test_arena, double, count);
    double loss = reference_loss(net, params, input, labels);
    for (size_t i = 0; i < count; i++) {
        params[i] += 1e-7;
        expected[i] = (reference_loss(net, params, input, labels) - loss) / 1e-7;
        params[i] = net->params[i];
    }
    double error = relative_error(gradient, expected, count);
    print_message("relative error of the gradient: %.2g\n", error);
    assert_near(-totals.log_probability / (CHUNKS * FRAMES) / loss, 1, is_rough(b) ? 1e-2 : 1e-5);
    for (int i = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        size_t own = (size_t)(layer->end_at - layer->weights_at);
        assert_near(relative_error(gradient + layer->weights_at, expected + layer->weights_at, own),
                    0, is_rough(b) ? 0.15 : 1e-4);
    }
    b->ops->release(b, placed_step);
    pass_free(pass);
    nnet_free(net);
}

static void gradients_match_finite_differences(void **state)
{
    struct backend *b = backend_of(state);
    step = (struct step_values){.dropout = 0.25F, .seed = 7};
    check_gradients(b);
    step.dropout = 0;
    check_gradients(b);
}

static float *random_features(int frames, struct rng *rng)
{
    float *features = arena_new(&test_arena, float, frames *INPUTS);
    for (int i = 0; i < frames * INPUTS; i++)
        features[i] = (float)rng_normal(rng);
    return features;
}

static int16_t *quantised(const float *features, int frames)
{
    int16_t *rows = arena_new(&test_arena, int16_t, frames * WIDTH);
    nnet_quantise(features, frames, INPUTS, rows);
    return rows;
}

static void scores_are_right_across_utterances_and_blocks(void **state)
{
    struct backend *b = backend_of(state);
    struct nnet *net = make_network();
    struct inference *inference = inference_new(b, net, &test_error);
    require(inference);
    static const int lengths[] = {1, 700, 2, 1500};
    const float *features[COUNT_OF(lengths)];
    int64_t positions[COUNT_OF(lengths)];
    struct rng rng = {9};
    for (size_t u = 0; u < COUNT_OF(lengths); u++) {
        features[u] = random_features(lengths[u], &rng);
        positions[u] = inference_add(inference, features[u], lengths[u]);
    }
    for (size_t u = 0; u < COUNT_OF(lengths); u++) {
        int padded = net->left + lengths[u] + net->right;
        int16_t *input = arena_new(&test_arena, int16_t, padded * WIDTH);
        nnet_copy_frames(quantised(features[u], lengths[u]), lengths[u], WIDTH, -net->left, padded,
                         input);
        const double *expected = reference(net, widen(net->params, (size_t)net->param_count), input,
                                           1, lengths[u], MOMENTS_STORED, &test_arena);
        for (int t = 0; t < lengths[u]; t++) {
            const float *row = inference_frame(inference, positions[u] + t, &test_error);
            require(row);
            for (int j = 0; j < CLASSES; j++)
                assert_near(row[j], expected[t * CLASSES + j], is_rough(b) ? 0.05 : 1e-5);
        }
    }
    inference_free(inference);
    nnet_free(net);
}

/* A frame's label is decided by the frame two before it, so learning it needs the context. */
static void add_task(struct egs_builder *builder, const struct nnet *net, int frames,
                     struct rng *rng)
{
    builder->shape = (struct egs_shape){WIDTH, net->left, net->right, FRAMES, CLASSES};
    const float *features = random_features(frames, rng);
    int32_t *labels = arena_new(&test_arena, int32_t, frames);
    for (int t = 0; t < frames; t++) {
        const float *earlier = features + (size_t)MAX(t - 2, 0) * INPUTS;
        labels[t] = 2 * (earlier[0] > 0) + (earlier[1] > 0);
    }
    const int16_t *rows = quantised(features, frames);
    for (int first = 0; first < frames; first += FRAMES)
        egs_add_chunk(builder, rows, labels, frames, first);
}

static const struct training TRAINING = {
    .chunks = 16, .frames = FRAMES, .optimizer = {.momentum = 0.9F, .gradient_norm_max = 2}};

static struct checkpoint *train_replica(struct backend *b, const struct checkpoint *from,
                                        const struct egs *egs, struct rng *rng)
{
    struct buffer stored = {0};
    checkpoint_write(from, &stored);
    struct reader in = reader_of(&stored);
    struct checkpoint *replica = checkpoint_read(&in);
    buffer_free(&stored);
    require(replica);
    struct trainer *trainer = trainer_new(b, replica, &TRAINING, &test_error);
    struct objective_totals totals = {0};
    double rate = from->optimizer == OPTIMIZER_ADAM ? 0.01 : 0.1;
    require(trainer);
    assert_ok(trainer_train(trainer, egs, (struct rates){.first = rate, .last = rate}, rng, &totals,
                            &test_error));
    assert_ok(trainer_save(trainer, &test_error));
    trainer_free(trainer);
    return replica;
}

static void averaged_replicas_learn(void **state)
{
    struct backend *b = backend_of(state);
    for (enum optimizer optimizer = OPTIMIZER_SGD; optimizer <= OPTIMIZER_ADAM; optimizer++) {
        struct checkpoint *model = checkpoint_new(make_network(), optimizer);
        struct egs_builder builders[3] = {0};
        struct egs egs[3];
        struct rng rng = {1};
        for (int i = 0; i < 3; i++) {
            add_task(&builders[i], model->net, 4003, &rng);
            egs[i] = egs_view(&builders[i]);
        }
        for (int iteration = 0; iteration < 6; iteration++) {
            struct checkpoint *mean = train_replica(b, model, &egs[0], &rng);
            struct checkpoint *other = train_replica(b, model, &egs[1], &rng);
            float midpoint = (mean->net->params[0] + other->net->params[0]) / 2;
            checkpoint_average(mean, 1, other);
            assert_near(mean->net->params[0], midpoint, 1e-6);
            checkpoint_free(other);
            checkpoint_free(model);
            model = mean;
        }
        struct trainer *trainer = trainer_new(b, model, &TRAINING, &test_error);
        struct objective_totals totals;
        require(trainer);
        assert_ok(trainer_measure_moments(trainer, &egs[0], 1, 4000, &test_error));
        assert_ok(trainer_evaluate(trainer, &egs[2], &totals, &test_error));
        assert_near(totals.frames, 4003, 0);
        assert_near(totals.correct / totals.frames, 1, 0.1);
        trainer_free(trainer);
        checkpoint_free(model);
        for (int i = 0; i < 3; i++)
            egs_builder_free(&builders[i]);
    }
}

/* How far the linear layer's rows are from orthogonal and of one length; 1 if they are. */
static double unevenness(const struct nnet *net)
{
    const struct nnet_layer *layer = &net->layers[2];
    size_t length = (size_t)layer->spec.taps * (size_t)layer->in_dim;
    size_t dim = (size_t)layer->spec.dim;
    const float *rows = net->params + layer->weights_at;
    double trace = 0;
    double squares = 0;
    for (size_t at = 0; at < dim * dim; at++) {
        double product = vector_dot(rows + at / dim * length, rows + at % dim * length, length);
        trace += at / dim == at % dim ? product : 0;
        squares += product * product;
    }
    return squares * (double)dim / (trace * trace);
}

/* Returns the parameters after so many steps of plain SGD on one minibatch. */
static double *after_steps(struct backend *b, struct training training, double rate, int steps)
{
    struct checkpoint *model = checkpoint_new(make_network(), OPTIMIZER_SGD);
    struct egs_builder builder = {0};
    struct rng rng = {1};
    add_task(&builder, model->net, 16 * FRAMES, &rng);
    struct egs egs = egs_view(&builder);
    struct objective_totals totals = {0};
    training.chunks = 16;
    training.frames = FRAMES;
    struct trainer *trainer = trainer_new(b, model, &training, &test_error);
    require(trainer);
    int64_t reservations = 0;
    for (int i = 0; i < steps; i++) {
        assert_ok(trainer_train(trainer, &egs, (struct rates){.first = rate, .last = rate}, &rng,
                                &totals, &test_error));
        require(i < 4 || b->reservations == reservations);
        reservations = b->reservations;
    }
    assert_ok(trainer_save(trainer, &test_error));
    require((unevenness(model->net) < 1.01) == (steps > 50));
    double *params = widen(model->net->params, (size_t)model->net->param_count);
    trainer_free(trainer);
    checkpoint_free(model);
    egs_builder_free(&builder);
    return params;
}

static double distance(const double *a, const double *b, int64_t first, int64_t end)
{
    double squares = 0;
    for (int64_t i = first; i < end; i++)
        squares += (a[i] - b[i]) * (a[i] - b[i]);
    return sqrt(squares);
}

static void the_controls_shape_a_step(void **state)
{
    struct backend *b = backend_of(state);
    struct nnet *net = make_network();
    int64_t count = net->param_count;
    const double *start = widen(net->params, (size_t)count);
    const double *plain = after_steps(b, (struct training){0}, 0.01, 1);
    double length = distance(plain, start, 0, count);
    const double *limited =
        after_steps(b, (struct training){.optimizer = {.change_max = (float)length / 2}}, 0.01, 1);
    assert_near(distance(limited, start, 0, count) / length, 0.5, 1e-3);
    limited = after_steps(b, (struct training){.optimizer = {.layer_change_max = 1e-4F}}, 0.01, 1);
    for (int i = 0; i < net->layer_count; i++)
        assert_near(distance(limited, start, net->layers[i].weights_at, net->layers[i].end_at),
                    1e-4, 1e-6);
    /* To first order, a step back and a longer one forward are the plain step. */
    const double *stitched =
        after_steps(b, (struct training){.backstitch = 1, .backstitch_interval = 1}, 0.01, 1);
    assert_near(distance(stitched, plain, 0, count) / length, 0.3, 0.29);
    /* Steps that are replayed from a recording still train, and keep the bottleneck orthogonal. */
    require(distance(after_steps(b, (struct training){0}, 0.01, 60), start, 0,
                     net->layers[0].end_at) > 5 * distance(plain, start, 0, net->layers[0].end_at));
    nnet_free(net);
}

static void shuffled_egs_hold_each_frame_once_with_its_context(void **state)
{
    enum { LENGTH = 95, LEFT = 3 };
    int16_t rows[LENGTH * WIDTH] = {0};
    int32_t labels[LENGTH];
    struct egs_builder builder = {.shape = {WIDTH, LEFT, 1, FRAMES, LENGTH}};
    for (int t = 0; t < LENGTH; t++)
        labels[t] = rows[(size_t)t * WIDTH] = (int16_t)t;
    for (int first = 0; first < LENGTH; first += FRAMES)
        egs_add_chunk(&builder, rows, labels, LENGTH, first);
    struct buffer stored = {0};
    struct egs egs = egs_view(&builder);
    egs_write_shuffled(&egs, &(struct rng){4}, &stored);
    struct reader in = reader_of(&stored);
    egs = egs_read(&in);
    require(!in.failed);
    assert_memory_not_equal(egs.labels, builder.labels.items, sizeof labels);
    int seen[LENGTH] = {0};
    for (size_t at = 0; at < (size_t)egs.count * FRAMES; at++) {
        const int16_t *frame =
            egs.input + at / FRAMES * egs_chunk_values(&egs.shape) + at % FRAMES * WIDTH;
        if (egs.labels[at] < 0)
            continue;
        seen[egs.labels[at]]++;
        assert_int_equal(frame[0], MAX(egs.labels[at] - LEFT, 0));
        assert_int_equal(frame[(size_t)LEFT * WIDTH], egs.labels[at]);
    }
    for (int t = 0; t < LENGTH; t++)
        assert_int_equal(seen[t], 1);
    for (int32_t stray = -2; stray <= LENGTH; stray += LENGTH + 2) {
        memcpy(stored.data + stored.size - sizeof stray, &stray, sizeof stray);
        in = reader_of(&stored);
        egs_read(&in);
        require(in.failed);
    }
    buffer_free(&stored);
    egs_builder_free(&builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(gradients_match_finite_differences),
        ON_EACH_BACKEND(scores_are_right_across_utterances_and_blocks),
        ON_EACH_BACKEND(averaged_replicas_learn),
        ON_EACH_BACKEND(the_controls_shape_a_step),
        cmocka_unit_test(shuffled_egs_hold_each_frame_once_with_its_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
