/* Averaging replicas, the outer step and combining, on networks whose weights are chosen here. */
#include "base/digest.h"
#include "nnet/averaging.h"
#include "nnet/spectral_update.h"
#include "tests/support/backends.h"

enum { WIDTH = 8, CLASSES = 2, FRAMES = 4 };

static const struct trainer_options OPTIONS = {
    .objective = &CROSS_ENTROPY, .chunks = 2, .frames = FRAMES};

/* Every parameter is `value`. */
static struct nnet *make_network(int32_t dim, float value)
{
    const struct layer_spec layers[] = {{.dim = dim, .taps = 1},
                                        {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};
    struct nnet *net = nnet_new(WIDTH, layers, COUNT_OF(layers), 0, 1);
    for (int64_t i = 0; i < net->param_count; i++)
        net->params[i] = value;
    return net;
}

struct replica {
    float value; /* of its change; 0 for one that cannot be loaded */
    double objective;
};

static const uint16_t *load_change(void *context, size_t index, double *objective)
{
    static uint16_t change[2];
    const struct replica *r = (const struct replica *)context + index;
    change[0] = bfloat16_of(r->value);
    change[1] = bfloat16_of(-2 * r->value);
    *objective = r->objective;
    return r->value != 0 ? change : NULL;
}

static void the_mean_leaves_out_stragglers(void **state)
{
    struct replica replicas[] = {{100, -3}, {1, -1.5}, {6, -1}, {2, -1.7}};
    struct replica_mean mean = {2, .change = (float[2]){NAN}};
    assert_ok(averaging_mean(load_change, replicas, COUNT_OF(replicas), &mean, &test_error));
    assert_int_equal(mean.count, 3);
    assert_near(mean.objective, -1.4, 1e-9);
    assert_near(mean.change[0], 3, 1e-6);
    assert_near(mean.change[1], -6, 1e-6);
}

static void a_missing_replica_is_an_error(void **state)
{
    struct replica replicas[] = {{1, -1}, {0, -1}};
    struct replica_mean mean = {2, .change = (float[2]){0}};
    assert_int_equal(averaging_mean(load_change, replicas, 2, &mean, &test_error), -1);
}

/* Each mean change is 1, and half of the last whole move is added again. */
static const float WITH_MOMENTUM[] = {1.5F, 3.25F, 5.125F};

static void block_momentum_carries_on_through_a_checkpoint(void **state)
{
    struct checkpoint checkpoint = {make_network(8, 0), NULL};
    struct nnet *change = make_network(8, 1);
    for (size_t i = 0; i < COUNT_OF(WITH_MOMENTUM); i++) {
        averaging_outer_step(&checkpoint, change->params, 0.5F);
        struct buffer stored = {0};
        checkpoint_write(&checkpoint, &stored);
        checkpoint_free(&checkpoint);
        struct reader in = reader_of(&stored);
        checkpoint = checkpoint_read(&in);
        assert_near(checkpoint.net->params[change->param_count - 1], WITH_MOMENTUM[i], 0);
        buffer_free(&stored);
    }
    checkpoint_free(&checkpoint);
    nnet_free(change);
}

static void a_back_end_takes_the_same_steps_from_rounded_changes(void **state)
{
    struct backend *b = backend_of(state);
    float *memory = b->ops->alloc(b, 4 * sizeof *memory);
    struct bfloat16_op op = {1, memory, (uint16_t *)(memory + 1), memory + 2, memory + 3, 0.5F};
    float value = 0;
    for (size_t i = 0; i < COUNT_OF(WITH_MOMENTUM); i++) {
        value += 1.001F;
        b->ops->upload(b, op.values, &value, sizeof value);
        b->ops->to_bfloat16(b, &op);
        b->ops->from_bfloat16(b, &op);
        b->ops->download(b, &value, op.values, sizeof value);
        assert_near(value, WITH_MOMENTUM[i], 0);
    }
    b->ops->release(b, memory);
}

/* As if every rank had changed each weight by 1, and none were still training. */
static void pretend_to_average(struct backend *b, uint16_t *values, int64_t count)
{
    uint16_t *means = arena_new(&test_arena, uint16_t, count);
    for (int64_t i = 0; i + 1 < count; i++)
        means[i] = bfloat16_of(1);
    b->ops->upload(b, values, means, (size_t)count * sizeof *means);
}

static void the_spectral_update_leaves_a_gangs_move_alone(void **state)
{
    struct backend *b = backend_of(state);
    static struct backend_ops ops;
    static const struct gang_ops gang = {.average = pretend_to_average};
    ops = *b->ops;
    ops.gang = &gang;
    b->ops = &ops;
    struct nnet *net = make_network(8, 0);
    struct trainer_options options = OPTIONS;
    options.optimizer =
        (struct optimizer_settings){.levelling = 9, .has_anchor = true, .gang_momentum = 0.5F};
    struct trainer *trainer = trainer_new(b, net, &options, &test_error);
    struct optimizer *optimizer = trainer_optimizer(trainer, &test_error);
    optimizer_set_anchor(optimizer);
    for (size_t i = 0; i < COUNT_OF(WITH_MOMENTUM); i++) {
        require(!optimizer_average(optimizer, false));
        spectral_update(trainer_pass(trainer), optimizer->levelled, options.optimizer.levelling);
        assert_ok(trainer_save(trainer, &test_error));
        assert_near(net->params[0], WITH_MOMENTUM[i], 0);
    }
    trainer_free(trainer);
    nnet_free(net);
}

static int averagings;

/* As in a gang of one. */
static void count_averaging(struct backend *b, uint16_t *values, int64_t count)
{
    averagings++;
}

/* Two shards of 7 minibatches, with an averaging every `sync_steps`. */
static struct digest train_rank(struct backend *b, int32_t sync_steps, bool starts_unjoined)
{
    enum { CHUNKS = 14 };
    static int8_t input[CHUNKS * FRAMES * WIDTH];
    static int32_t labels[CHUNKS * FRAMES];
    struct rng rng = {5};
    for (size_t i = 0; i < COUNT_OF(input); i++)
        input[i] = (int8_t)rng_below(&rng, 64);
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        labels[i] = rng_below(&rng, CLASSES);
    struct egs egs = {{WIDTH, 0, 0, FRAMES, CLASSES}, CHUNKS, FRAMES, input, labels, false};
    const struct layer_spec layers[] = {{.dim = 8, .taps = 1},
                                        {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};
    struct nnet *net = nnet_new(WIDTH, layers, COUNT_OF(layers), 0, 1);
    struct trainer_options options = OPTIONS;
    options.optimizer = (struct optimizer_settings){true, 0.9F, .has_anchor = true};
    options.sync_steps = sync_steps;
    struct trainer *trainer = trainer_new(b, net, &options, &test_error);
    struct optimizer *optimizer = trainer_optimizer(trainer, &test_error);
    optimizer_set_anchor(optimizer);
    struct ramp ramp = {0.01, 0.001, 0.2, 0.1};
    int done = averagings = 0;
    for (bool is_held = false; starts_unjoined && !is_held; done += !is_held)
        assert_ok(trainer_train_unjoined(trainer, &egs, ramp, &rng, NULL, &is_held, &test_error));
    assert_int_equal(averagings, 0);
    assert_int_equal(optimizer->steps, starts_unjoined ? sync_steps - 1 : 0);
    for (; done < 2; done++)
        assert_ok(trainer_train(trainer, &egs, ramp, &rng, NULL, &test_error));
    assert_int_equal(averagings, CHUNKS / sync_steps);
    assert_ok(trainer_await_gang(trainer, &test_error));
    assert_ok(trainer_save(trainer, &test_error));
    struct digest digest = digest_of(net->params, (size_t)net->param_count * sizeof(float));
    trainer_free(trainer);
    nnet_free(net);
    return digest;
}

static void a_rank_that_starts_before_it_joins_trains_the_same_weights(void **state)
{
    struct backend *b = backend_of(state);
    static struct backend_ops ops;
    static const struct gang_ops gang = {.average = count_averaging};
    ops = *b->ops;
    ops.gang = &gang;
    b->ops = &ops;
    static const int32_t intervals[] = {1, 4, 8, 10};
    for (size_t i = 0; i < COUNT_OF(intervals); i++)
        assert_string_equal(train_rank(b, intervals[i], true).hex,
                            train_rank(b, intervals[i], false).hex);
}

/* A network that ignores its input; `context` lists by how much each one's logit favours class 0.
 */
static struct nnet *load_snapshot(void *context, size_t age)
{
    struct nnet *net = make_network(8, 0);
    net->params[net->layers[1].bias_at] = ((const float *)context)[age];
    return net;
}

static void combining_stops_when_the_objective_falls(void **state)
{
    struct backend *b = backend_of(state);
    /* The classes are equally common, so 0 is best. The running means are 3, 1, 0.5, 2 and 0. */
    float logits[] = {3, -1, -0.5F, 6.5F, -8};
    static const int8_t input[FRAMES * WIDTH];
    static const int32_t labels[FRAMES] = {0, 1, 0, 1};
    struct egs egs = {{WIDTH, 0, 0, FRAMES, CLASSES}, 1, FRAMES, input, labels, false};
    struct nnet *net = load_snapshot(logits, 0);
    struct validation v = {&egs, egs, .shard_count = 1};
    struct trainer *trainer = trainer_new(b, net, &OPTIONS, &test_error);
    require(trainer);
    assert_int_equal(averaging_combine(trainer, net, load_snapshot, logits, COUNT_OF(logits), &v,
                                       FRAMES, &test_error),
                     3);
    assert_near(net->params[net->layers[1].bias_at], 0.5, 1e-6);
    assert_ok(trainer_validate(trainer, &v, FRAMES, &test_error));
    assert_near(v.totals.log_probability / v.totals.frames, 0.25 - log(1 + exp(0.5)), 1e-4);
    trainer_free(trainer);
    nnet_free(net);
}

static void a_collapsed_or_infinite_network_has_diverged(void **state)
{
    struct nnet *net = make_network(8, 1);
    assert_ok(objective_check_divergence(&CROSS_ENTROPY, net, -log(CLASSES), &test_error));
    require(objective_check_divergence(&CROSS_ENTROPY, net, -3 * log(CLASSES), &test_error));
    require(objective_check_divergence(&CROSS_ENTROPY, net, NAN, &test_error));
    net->params[0] = INFINITY;
    require(objective_check_divergence(&CROSS_ENTROPY, net, -0.1, &test_error));
    assert_int_equal(test_error.fault, FAULT_DIVERGED);
    nnet_free(net);
}

static void a_divergence_lowers_the_rate_and_not_the_dropout(void **state)
{
    struct ramp part = ramp_part((struct ramp){8, 4, 0, 0.4}, 0.25, 0.5, 1);
    assert_near(part.first_rate, 7.0 / 4, 1e-12);
    assert_near(part.last_rate, 6.0 / 4, 1e-12);
    assert_near(part.first_dropout, 0.1, 1e-12);
    assert_near(part.last_dropout, 0.2, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mean_leaves_out_stragglers),
        cmocka_unit_test(a_missing_replica_is_an_error),
        cmocka_unit_test(block_momentum_carries_on_through_a_checkpoint),
        ON_EACH_BACKEND(a_back_end_takes_the_same_steps_from_rounded_changes),
        ON_EACH_BACKEND(the_spectral_update_leaves_a_gangs_move_alone),
        ON_EACH_BACKEND(a_rank_that_starts_before_it_joins_trains_the_same_weights),
        ON_EACH_BACKEND(combining_stops_when_the_objective_falls),
        cmocka_unit_test(a_collapsed_or_infinite_network_has_diverged),
        cmocka_unit_test(a_divergence_lowers_the_rate_and_not_the_dropout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
