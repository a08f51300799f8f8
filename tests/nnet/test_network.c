/* Whole networks on each back end, against a plain double-precision network written out here. */
#include "compute/cpu/vector.h"
#include "nnet/averaging.h"
#include "tests/support/backends.h"

enum { INPUTS = 6, WIDTH = 8, CLASSES = 5, CHUNKS = 6, FRAMES = 10 };

/* Uneven offsets, one tap, a one-sided context, a factorised layer and both kinds of bypass. */
static const struct layer_spec LAYERS[] = {
    {.dim = 16, .taps = 3, .offsets = {-2, 0, 1}},
    {.dim = 12, .taps = 3, .offsets = {-3, 0, 1}, .bypass = 0.5F},
    {.dim = 8, .taps = 2, .offsets = {-1, 0}, .kind = LAYER_LINEAR},
    {.dim = 16, .taps = 2, .offsets = {0, 2}, .bypass = 0.66F},
    {.dim = 16, .taps = 1},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

/* The shape of an LF-MMI network: a stride in a factorised layer, and two heads on a linear one. */
static const struct layer_spec CHAIN_LAYERS[] = {
    {.dim = 16, .taps = 3, .offsets = {-2, 0, 2}},
    {.dim = 8, .taps = 2, .offsets = {-3, 0}, .kind = LAYER_LINEAR, .stride = 3},
    {.dim = 16, .taps = 2, .offsets = {0, 3}, .bypass = 0.66F},
    {.dim = 16, .taps = 1, .kind = LAYER_LINEAR, .is_branch_point = true},
    {.dim = 16, .taps = 1, .bypass = 0.5F},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT},
    {.dim = 16, .taps = 1, .bypass = 0.5F},
    {.dim = 11, .taps = 1, .kind = LAYER_OUTPUT}};

/* Two strides in ordinary layers, and three heads on the second, of which one is just an output. */
static const struct layer_spec BRANCHED_LAYERS[] = {
    {.dim = 16, .taps = 2, .offsets = {-1, 0}},
    {.dim = 16, .taps = 3, .offsets = {-2, 0, 4}, .bypass = 0.5F, .stride = 2},
    {.dim = 16, .taps = 2, .offsets = {-4, 0}, .stride = 2, .is_branch_point = true},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT},
    {.dim = 8, .taps = 1, .kind = LAYER_LINEAR},
    {.dim = 16, .taps = 1, .bypass = 0.5F},
    {.dim = 7, .taps = 1, .kind = LAYER_OUTPUT},
    {.dim = 8, .taps = 1},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

/* Convolutions that halve the features' height, keep it with a stride in time and a bypass, and
 * halve it unevenly. */
static const struct layer_spec CONVOLVING_LAYERS[] = {
    {.dim = 8 * 3, .taps = 2, .offsets = {-1, 1}, .height = 3},
    {.dim = 8 * 3, .taps = 3, .offsets = {-2, 0, 4}, .bypass = 0.5F, .stride = 2, .height = 3},
    {.dim = 8 * 2, .taps = 1, .height = 2},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

static bool is_rough(const struct backend *b)
{
    return b->ops->real_bytes < sizeof(float);
}

/* Of the reference; its dropout is 0 for none. */
static struct step_values step;
static bool drops_by_chunk;

#define NETWORK_OF(layers) make_network(layers, COUNT_OF(layers))

static struct nnet *make_network(const struct layer_spec *layers, int32_t count)
{
    struct nnet *net = nnet_new(INPUTS, layers, count, 0, 11);
    require(net);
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

/* Values [chunk][frame][unit], where frame i is at time first + i * period. */
struct signal {
    double *values;
    int first, period, frames, dim;
};

static const double *frame_at(const struct signal *x, int chunk, int time)
{
    int frame = (time - x->first) / x->period;
    if (time < x->first || (time - x->first) % x->period != 0 || frame >= x->frames)
        fail_test("there is no frame at time %d", time);
    return x->values + (size_t)(chunk * x->frames + frame) * (size_t)x->dim;
}

/* One unit's sum over one frame of its input, if the layer is a convolution. */
static double convolve(const struct nnet_layer *layer, const double *params, int unit, int tap,
                       const double *frame)
{
    const struct convolution *c = &layer->convolution;
    int first = unit / c->filters * c->stride - c->reach;
    int window = c->stride + 2 * c->reach;
    const double *weight =
        params + layer->weights_at +
        (size_t)(unit % c->filters * c->taps + tap) * (size_t)(window * c->filters_in);
    double sum = 0;
    for (int h = MAX(first, 0); h < MIN(first + window, c->height_in); h++) {
        for (int i = 0; i < c->filters_in; i++)
            sum += weight[(h - first) * c->filters_in + i] * frame[h * c->filters_in + i];
    }
    return sum;
}

/* At every multiple of the period for which the input has all the taps. */
static struct signal affine(const struct nnet_layer *layer, const double *params,
                            const struct signal *x, int chunks, struct arena *arena)
{
    const struct layer_spec *spec = &layer->spec;
    struct signal z = {NULL, x->first - spec->offsets[0], x->period * spec->stride, 0, spec->dim};
    int last = x->first + (x->frames - 1) * x->period - spec->offsets[spec->taps - 1];
    z.frames = (last - z.first) / z.period + 1;
    double *out = z.values = arena_new(arena, double, chunks *z.frames *z.dim);
    for (int row = 0; row < chunks * z.frames; row++) {
        const double *taps[TAPS_MAX];
        for (int tap = 0; tap < spec->taps; tap++)
            taps[tap] = frame_at(x, row / z.frames,
                                 z.first + row % z.frames * z.period + spec->offsets[tap]);
        const double *weight = params + layer->weights_at;
        for (int unit = 0; unit < z.dim; unit++, out++) {
            *out = spec->kind == LAYER_LINEAR ? 0 : params[layer->bias_at + unit];
            for (int tap = 0; tap < spec->taps; tap++) {
                *out += spec->height > 0 ? convolve(layer, params, unit, tap, taps[tap]) : 0;
                for (int i = 0; spec->height == 0 && i < x->dim; i++)
                    *out += *weight++ * taps[tap][i];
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

static void drop_and_bypass(const struct signal *y, int layer, double bypass,
                            const struct signal *source, int chunks)
{
    double *value = y->values;
    for (int row = 0; row < chunks * y->frames; row++) {
        int chunk = row / y->frames;
        int frame = row % y->frames;
        const double *added =
            bypass > 0 ? frame_at(source, chunk, y->first + frame * y->period) : NULL;
        for (int unit = 0; unit < y->dim; unit++, value++) {
            *value *= dropout_factor(
                step, (uint32_t)layer,
                (uint32_t)(((drops_by_chunk ? 0 : frame) * chunks + chunk) * y->dim + unit));
            *value += added ? bypass * added[unit] : 0;
        }
    }
}

static void log_softmax(double *x, int rows, int dim, int classes)
{
    for (int row = 0; row < rows; row++, x += dim) {
        double total = 0;
        for (int j = 0; j < classes; j++)
            total += exp(x[j]);
        for (int j = 0; j < classes; j++)
            x[j] -= log(total);
    }
}

/* Each output's log posteriors. Time 0 is a chunk's first frame after its left context. */
static struct signal *reference(const struct nnet *net, const double *params, const int16_t *input,
                                int chunks, int frames, enum pass_moments moments,
                                struct arena *arena)
{
    struct signal x = {NULL, -net->left, 1, net->left + frames + net->right, WIDTH};
    x.values = arena_new(arena, double, chunks *x.frames *WIDTH);
    for (int i = 0; i < chunks * x.frames * WIDTH; i++)
        x.values[i] = (double)input[i] / INPUT_SCALE;
    struct signal *outputs = arena_new(arena, struct signal, NNET_OUTPUTS_MAX);
    struct signal bypassed = x;
    struct signal branch_point = x;
    for (int i = 0, output = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        x = affine(layer, params, &x, chunks, arena);
        if (layer->spec.kind == LAYER_RELU_BATCHNORM) {
            relu_and_norm(x.values, chunks * x.frames, x.dim,
                          moments == MOMENTS_STORED ? net->moments + layer->moments_at : NULL);
            drop_and_bypass(&x, i, layer->spec.bypass, &bypassed, chunks);
            bypassed = x;
        } else if (layer->spec.kind == LAYER_OUTPUT) {
            log_softmax(x.values, chunks * x.frames, x.dim, layer->classes);
            outputs[output++] = x;
            bypassed = x = branch_point;
        }
        branch_point = layer->spec.is_branch_point ? x : branch_point;
    }
    return outputs;
}

static const float WEIGHTS[NNET_OUTPUTS_MAX] = {1, 0.5F, 2};

/* The weighted loss of a frame; `sums` gets each output's log probability. */
static double reference_loss(const struct nnet *net, const double *params, const int16_t *input,
                             int frames, const int32_t *labels, double *sums)
{
    struct arena arena = {0};
    const struct signal *log_p =
        reference(net, params, input, CHUNKS, frames, MOMENTS_MEASURED, &arena);
    double loss = 0;
    for (int i = 0; i < net->output_count; i++) {
        sums[i] = 0;
        for (int row = 0; row < CHUNKS * FRAMES; row++) {
            if (labels[row] >= 0)
                sums[i] +=
                    frame_at(&log_p[i], row % CHUNKS, row / CHUNKS * net->subsampling)[labels[row]];
        }
        loss -= WEIGHTS[i] * sums[i] / (CHUNKS * FRAMES);
    }
    arena_free(&arena);
    return loss;
}

static size_t chunk_values(const struct pass *pass)
{
    return egs_chunk_values(
        &(struct egs_shape){WIDTH, pass->net->left, pass->net->right, pass->frames, CLASSES});
}

/* Runs twice, so that the second time meets what the first left behind. */
static float *compute_gradient(struct pass *pass, const int16_t *minibatch, size_t bytes,
                               struct objective_totals totals[NNET_OUTPUTS_MAX])
{
    struct backend *b = pass->backend;
    struct objective objective = CROSS_ENTROPY;
    memcpy(objective.weights, WEIGHTS, sizeof WEIGHTS);
    struct objective_totals *placed_totals = b->ops->alloc(b, NNET_OUTPUTS_MAX * sizeof *totals);
    void *placed_step = b->ops->alloc(b, sizeof step);
    b->ops->upload(b, placed_step, &step, sizeof step);
    pass->dropout = step.dropout > 0 ? placed_step : NULL;
    pass->drops_by_chunk = drops_by_chunk;
    for (int repeat = 0; repeat < 2; repeat++) {
        b->ops->zero(b, placed_totals, NNET_OUTPUTS_MAX * sizeof *totals);
        memcpy(b->ops->stage(b, bytes), minibatch, bytes);
        const int16_t *copy = b->ops->submit(b);
        pass_forward(pass, copy, MOMENTS_MEASURED);
        objective.compute(&objective, NULL, pass,
                          (const int32_t *)(copy + CHUNKS * chunk_values(pass)), placed_totals);
        pass_backward(pass);
    }
    float *gradient = arena_new(&test_arena, float, pass->net->param_count);
    b->ops->download(b, gradient, pass->gradient,
                     (size_t)pass->net->param_count * sizeof *gradient);
    b->ops->download(b, totals, placed_totals, NNET_OUTPUTS_MAX * sizeof *totals);
    assert_ok(b->ops->finish(b, &test_error));
    b->ops->release(b, placed_totals);
    b->ops->release(b, placed_step);
    return gradient;
}

/* In bfloat16 some units near zero fall on the other side of the ReLU, which the tolerance of the
 * gradient allows for. A wrong tap or stride gives an error near 1. A chunk of `frames` must have
 * FRAMES outputs. Frees the network. */
static void check_gradients(struct backend *b, struct nnet *net, int frames, float dropout)
{
    step = (struct step_values){.dropout = dropout, .seed = 7};
    struct pass *pass = pass_new(b, net, CHUNKS, frames, PASS_TRAIN, &test_error);
    require(pass);
    assert_int_equal(pass_output(pass, net->output_count - 1).rows, CHUNKS * FRAMES);
    size_t values = CHUNKS * chunk_values(pass);
    size_t bytes = values * sizeof(int16_t) + sizeof(int32_t[CHUNKS][FRAMES]);
    int16_t *input = arena_alloc(&test_arena, bytes, 1);
    int32_t *labels = (int32_t *)(input + values);
    struct rng rng = {3};
    for (size_t i = 0; i < values; i++)
        input[i] = (int16_t)((rng_below(&rng, 129) - 64) * 64);
    for (int i = 0; i < CHUNKS * FRAMES; i++)
        labels[i] = rng_below(&rng, CLASSES + 1) - 1;
    struct objective_totals totals[NNET_OUTPUTS_MAX];
    const float *gradient = compute_gradient(pass, input, bytes, totals);

    size_t count = (size_t)net->param_count;
    double *params = widen(net->params, count);
    double *expected = arena_new(&test_arena, double, count);
    double sums[NNET_OUTPUTS_MAX] = {0};
    double loss = reference_loss(net, params, input, frames, labels, sums);
    for (int i = 0; i < net->output_count; i++)
        assert_near(totals[i].log_probability / sums[i], 1, is_rough(b) ? 1e-2 : 1e-5);
    for (size_t i = 0; i < count; i++) {
        params[i] += 1e-7;
        expected[i] = (reference_loss(net, params, input, frames, labels, sums) - loss) / 1e-7;
        params[i] = net->params[i];
    }
    print_message("relative error of the gradient: %.2g\n",
                  relative_error(gradient, expected, count));
    for (int i = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        size_t own = (size_t)(layer->end_at - layer->weights_at);
        assert_near(relative_error(gradient + layer->weights_at, expected + layer->weights_at, own),
                    0, is_rough(b) ? 0.15 : 1e-4);
    }
    step.dropout = 0;
    pass_free(pass);
    nnet_free(net);
}

static void gradients_match_finite_differences(void **state)
{
    struct backend *b = backend_of(state);
    check_gradients(b, NETWORK_OF(LAYERS), FRAMES, 0.25F);
    check_gradients(b, NETWORK_OF(LAYERS), FRAMES, 0);
}

static void gradients_match_with_strides_and_several_outputs(void **state)
{
    struct backend *b = backend_of(state);
    check_gradients(b, NETWORK_OF(CHAIN_LAYERS), 3 * FRAMES, 0);
    check_gradients(b, NETWORK_OF(BRANCHED_LAYERS), 4 * FRAMES - 1, 0);
}

static void gradients_match_with_convolutions_and_dropout_by_chunk(void **state)
{
    struct backend *b = backend_of(state);
    check_gradients(b, NETWORK_OF(CONVOLVING_LAYERS), 2 * FRAMES, 0);
    drops_by_chunk = true;
    check_gradients(b, NETWORK_OF(CONVOLVING_LAYERS), 2 * FRAMES, 0.25F);
    drops_by_chunk = false;
}

static void a_network_is_read_as_it_was_written(void **state)
{
    struct nnet *net = NETWORK_OF(CHAIN_LAYERS);
    struct buffer stored = {0};
    nnet_write(net, &stored);
    struct reader in = reader_of(&stored);
    struct nnet *copy = nnet_read(&in);
    require(copy && copy->subsampling == 3 && copy->output_count == 2 && copy->classes == CLASSES);
    require(copy->layers[6].source == 3 && copy->layers[7].classes == 11);
    assert_int_equal(copy->param_count, net->param_count);
    assert_memory_equal(copy->params, net->params, (size_t)net->param_count * sizeof(float));
    buffer_free(&stored);
    nnet_free(copy);
    nnet_free(net);
}

static void layers_that_make_no_network_are_refused(void **state)
{
    static const struct {
        int index;
        struct layer_spec spec;
    } changes[] = {
        {0, {.dim = 16, .taps = 1, .stride = 2}},                 /* a stride on the features */
        {2, {.dim = 16, .taps = 2, .offsets = {0, 1}}},           /* a tap between two frames */
        {2, {.dim = 16, .taps = 1, .bypass = 0.5F, .stride = 2}}, /* a bypass over a stride */
        {3, {.dim = 16, .taps = 1}},                              /* heads with no branch point */
        {6, {.dim = 16, .taps = 2, .offsets = {0, 3}}},           /* context in one head */
        {7, {.dim = 16, .taps = 1}}};                             /* a head with no output */
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct layer_spec layers[COUNT_OF(CHAIN_LAYERS)];
        memcpy(layers, CHAIN_LAYERS, sizeof layers);
        layers[changes[i].index] = changes[i].spec;
        assert_null(nnet_new(INPUTS, layers, COUNT_OF(layers), 0, 1));
    }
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

/* Frees the network. */
static void check_inference(struct backend *b, struct nnet *net)
{
    enum { LENGTH = 48 };
    struct pass *pass = pass_new(b, net, 1, LENGTH, PASS_SCORE, &test_error);
    require(pass);
    int padded = net->left + LENGTH + net->right;
    int16_t *input = quantised(random_features(padded, &(struct rng){9}), padded);
    size_t input_bytes = (size_t)padded * WIDTH * sizeof *input;
    float found[LENGTH][CLASSES];
    float *computed = b->ops->alloc(b, sizeof found);
    memcpy(b->ops->stage(b, input_bytes), input, input_bytes);
    pass_forward(pass, b->ops->submit(b), MOMENTS_STORED);
    pass_log_posteriors(pass, computed);
    b->ops->download(b, found, computed, sizeof found);
    assert_ok(b->ops->finish(b, &test_error));
    const struct signal *expected = reference(net, widen(net->params, (size_t)net->param_count),
                                              input, 1, LENGTH, MOMENTS_STORED, &test_arena);
    for (int t = 0; t < LENGTH; t += net->subsampling) {
        for (int j = 0; j < CLASSES; j++)
            assert_near(found[t / net->subsampling][j], frame_at(expected, 0, t)[j],
                        is_rough(b) ? 0.05 : 1e-5);
    }
    b->ops->release(b, computed);
    pass_free(pass);
    nnet_free(net);
}

static void log_posteriors_match_the_reference(void **state)
{
    struct backend *b = backend_of(state);
    check_inference(b, NETWORK_OF(LAYERS));
    check_inference(b, NETWORK_OF(CHAIN_LAYERS));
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
        cross_entropy_add_chunk(builder, rows, labels, frames, first, net->subsampling);
}

static const struct trainer_options TRAINING = {
    .objective = &CROSS_ENTROPY,
    .chunks = 16,
    .frames = FRAMES,
    .optimizer = {.momentum = 0.9F, .gradient_norm_max = 2}};

/* Two replicas' changes from one network, each after its own optimizer state. */
struct replicas {
    struct buffer states[2], changes[2];
};

static void train_replica(struct trainer *trainer, struct replicas *r, int index,
                          const struct egs *egs, double rate, struct rng *rng)
{
    struct optimizer *optimizer = trainer_optimizer(trainer, &test_error);
    struct reader in = reader_of(&r->states[index]);
    struct objective_totals totals = {0};
    require(optimizer);
    pass_load(trainer_pass(trainer));
    optimizer_set_anchor(optimizer);
    optimizer_read_state(optimizer, in.size ? &in : NULL);
    require(!in.failed);
    assert_ok(
        trainer_train(trainer, egs, (struct ramp){rate, rate, 0, 0}, rng, &totals, &test_error));
    buffer_clear(&r->states[index]);
    buffer_clear(&r->changes[index]);
    optimizer_write_state(optimizer, &r->states[index]);
    require(optimizer_write_change(optimizer, &r->changes[index]));
}

static const uint16_t *take_change(void *context, size_t index, double *objective)
{
    *objective = -1;
    return (const uint16_t *)((struct replicas *)context)->changes[index].data;
}

/* Frees the network. */
static void check_learning(struct backend *b, struct nnet *net, bool is_adam, int outputs)
{
    struct checkpoint model = {net, NULL};
    struct trainer_options options = TRAINING;
    options.optimizer.is_adam = is_adam;
    options.optimizer.has_anchor = true;
    struct trainer *trainer = trainer_new(b, net, &options, &test_error);
    require(trainer);
    struct replicas replicas = {0};
    struct replica_mean mean = {net->param_count,
                                .change = arena_new(&test_arena, float, net->param_count)};
    struct egs_builder builders[3] = {0};
    struct egs egs[3];
    struct rng rng = {1};
    for (int i = 0; i < 3; i++) {
        add_task(&builders[i], net, 4003, &rng);
        egs[i] = egs_view(&builders[i]);
    }
    for (int iteration = 0; iteration < 6; iteration++) {
        for (int i = 0; i < 2; i++)
            train_replica(trainer, &replicas, i, &egs[i], is_adam ? 0.01 : 0.1, &rng);
        assert_ok(averaging_mean(take_change, &replicas, 2, &mean, &test_error));
        averaging_outer_step(&model, mean.change, 0);
    }
    struct validation v = {egs, egs[2], .shard_count = 1};
    pass_load(trainer_pass(trainer));
    assert_ok(trainer_validate(trainer, &v, 4000, &test_error));
    assert_near(v.totals.frames, outputs, 0);
    assert_near(v.totals.correct / v.totals.frames, 1, 0.1);
    trainer_free(trainer);
    checkpoint_free(&model);
    for (int i = 0; i < 2; i++) {
        buffer_free(&replicas.states[i]);
        buffer_free(&replicas.changes[i]);
    }
    for (int i = 0; i < 3; i++)
        egs_builder_free(&builders[i]);
}

static void averaged_replicas_learn(void **state)
{
    struct backend *b = backend_of(state);
    check_learning(b, NETWORK_OF(LAYERS), false, 4003);
    check_learning(b, NETWORK_OF(LAYERS), true, 4003);
    /* Four outputs in each whole chunk, and one among the last three frames. */
    check_learning(b, NETWORK_OF(CHAIN_LAYERS), true, 4 * 400 + 1);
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
static double *after_steps(struct backend *b, struct trainer_options training, double rate,
                           int steps)
{
    struct nnet *net = NETWORK_OF(LAYERS);
    struct egs_builder builder = {0};
    struct rng rng = {1};
    add_task(&builder, net, 16 * FRAMES, &rng);
    struct egs egs = egs_view(&builder);
    struct objective_totals totals = {0};
    training.objective = &CROSS_ENTROPY;
    training.chunks = 16;
    training.frames = FRAMES;
    struct trainer *trainer = trainer_new(b, net, &training, &test_error);
    require(trainer);
    int64_t reservations = 0;
    for (int i = 0; i < steps; i++) {
        assert_ok(trainer_train(trainer, &egs, (struct ramp){rate, rate, 0, 0}, &rng, &totals,
                                &test_error));
        require(i < 4 || b->reservations == reservations);
        reservations = b->reservations;
    }
    assert_ok(trainer_save(trainer, &test_error));
    require((unevenness(net) < 1.01) == (steps > 50));
    double *params = widen(net->params, (size_t)net->param_count);
    trainer_free(trainer);
    nnet_free(net);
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
    struct nnet *net = NETWORK_OF(LAYERS);
    int64_t count = net->param_count;
    const double *start = widen(net->params, (size_t)count);
    const double *plain = after_steps(b, (struct trainer_options){0}, 0.01, 1);
    double length = distance(plain, start, 0, count);
    const double *limited = after_steps(
        b, (struct trainer_options){.optimizer = {.change_max = (float)length / 2}}, 0.01, 1);
    assert_near(distance(limited, start, 0, count) / length, 0.5, 1e-3);
    limited =
        after_steps(b, (struct trainer_options){.optimizer = {.layer_change_max = 1e-4F}}, 0.01, 1);
    for (int i = 0; i < net->layer_count; i++)
        assert_near(distance(limited, start, net->layers[i].weights_at, net->layers[i].end_at),
                    1e-4, 1e-6);
    /* To first order, a step back and a longer one forward are the plain step. */
    const double *stitched = after_steps(
        b, (struct trainer_options){.backstitch = 1, .backstitch_interval = 1}, 0.01, 1);
    assert_near(distance(stitched, plain, 0, count) / length, 0.3, 0.29);
    /* Steps that are replayed from a recording still train, and keep the bottleneck orthogonal. */
    require(distance(after_steps(b, (struct trainer_options){0}, 0.01, 60), start, 0,
                     net->layers[0].end_at) > 5 * distance(plain, start, 0, net->layers[0].end_at));
    nnet_free(net);
}

static void shuffled_egs_hold_each_frame_once_with_its_context(void **state)
{
    enum { LENGTH = 95, LEFT = 3, FIRST_CODE = 10 };
    int16_t rows[LENGTH * WIDTH] = {0};
    int32_t labels[LENGTH];
    struct egs_builder builder = {.shape = {WIDTH, LEFT, 1, FRAMES, LENGTH}};
    for (int t = 0; t < LENGTH; t++) {
        labels[t] = t;
        rows[(size_t)t * WIDTH] = input_of_code((int8_t)(t + FIRST_CODE));
    }
    for (int first = 0; first < LENGTH; first += FRAMES)
        cross_entropy_add_chunk(&builder, rows, labels, LENGTH, first, 1);
    struct buffer stored = {0};
    struct egs egs = egs_view(&builder);
    int32_t order[LENGTH];
    rng_permutation(&(struct rng){4}, order, egs.count);
    egs_write(&egs, order, egs.count, &stored);
    struct reader in = reader_of(&stored);
    egs = objective_read_egs(&CROSS_ENTROPY, &in);
    require(!in.failed);
    assert_memory_not_equal(egs.supervision, builder.supervision.items, sizeof labels);
    int seen[LENGTH] = {0};
    for (size_t at = 0; at < (size_t)egs.count * FRAMES; at++) {
        const int8_t *frame =
            egs.input + at / FRAMES * egs_chunk_values(&egs.shape) + at % FRAMES * WIDTH;
        if (egs.supervision[at] < 0)
            continue;
        seen[egs.supervision[at]]++;
        assert_int_equal(frame[0] - FIRST_CODE, MAX(egs.supervision[at] - LEFT, 0));
        assert_int_equal(frame[(size_t)LEFT * WIDTH] - FIRST_CODE, egs.supervision[at]);
    }
    for (int t = 0; t < LENGTH; t++)
        assert_int_equal(seen[t], 1);
    for (int32_t stray = -2; stray <= LENGTH; stray += LENGTH + 2) {
        memcpy(stored.data + stored.size - sizeof stray, &stray, sizeof stray);
        in = reader_of(&stored);
        objective_read_egs(&CROSS_ENTROPY, &in);
        require(in.failed);
    }
    buffer_free(&stored);
    egs_builder_free(&builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(gradients_match_finite_differences),
        ON_EACH_BACKEND(gradients_match_with_strides_and_several_outputs),
        ON_EACH_BACKEND(gradients_match_with_convolutions_and_dropout_by_chunk),
        cmocka_unit_test(a_network_is_read_as_it_was_written),
        cmocka_unit_test(layers_that_make_no_network_are_refused),
        ON_EACH_BACKEND(log_posteriors_match_the_reference),
        ON_EACH_BACKEND(averaged_replicas_learn),
        ON_EACH_BACKEND(the_controls_shape_a_step),
        cmocka_unit_test(shuffled_egs_hold_each_frame_once_with_its_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
