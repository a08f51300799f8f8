/* Averaging replicas, the outer step and combining, on networks whose weights are chosen here. */
#include "nnet/averaging.h"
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
    int32_t dim; /* 0 for one that cannot be loaded */
    float value;
    double objective;
};

static struct checkpoint *load_replica(void *context, size_t index, double *objective)
{
    const struct replica *r = (const struct replica *)context + index;
    if (r->dim == 0)
        return NULL;
    struct checkpoint *checkpoint = checkpoint_new(make_network(r->dim, r->value), OPTIMIZER_ADAM);
    checkpoint->state[0] = 2 * r->value;
    checkpoint->state[checkpoint->state_count - 1] = 3 * r->value;
    checkpoint->steps = (int64_t)r->value;
    *objective = r->objective;
    return checkpoint;
}

static void the_mean_leaves_out_stragglers(void **state)
{
    struct replica replicas[] = {{8, 100, -3}, {8, 1, -1.5}, {8, 6, -1}, {8, 2, -1.7}};
    struct replica_mean mean = {0};
    assert_ok(averaging_mean(load_replica, replicas, COUNT_OF(replicas), &mean, &test_error));
    const struct checkpoint *c = mean.checkpoint;
    assert_int_equal(mean.count, 3);
    assert_near(mean.objective, -1.4, 1e-9);
    assert_near(c->net->params[c->net->param_count - 1], 3, 1e-6);
    assert_near(c->state[0], 6, 1e-6);
    assert_near(c->state[c->state_count - 1], 9, 1e-6);
    assert_int_equal(c->steps, 6);
    checkpoint_free(mean.checkpoint);
}

static void a_missing_replica_is_an_error(void **state)
{
    struct replica replicas[] = {{8, 1, -1}, {0, 1, -1}};
    struct replica_mean mean = {0};
    assert_int_equal(averaging_mean(load_replica, replicas, 2, &mean, &test_error), -1);
    checkpoint_free(mean.checkpoint);
}

static void block_momentum_carries_on_earlier_moves(void **state)
{
    struct backend *b = backend_of(state);
    struct checkpoint *before = checkpoint_new(make_network(8, 0), OPTIMIZER_SGD);
    /* Each iteration's mean moves by 1, and half of the last whole move is added again. */
    static const float expected[] = {1.5F, 3.25F, 5.125F};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct checkpoint *mean =
            checkpoint_new(make_network(8, before->net->params[0] + 1), OPTIMIZER_SGD);
        struct trainer *trainer = trainer_new(b, mean, &OPTIONS, &test_error);
        require(trainer);
        assert_ok(averaging_outer_step(trainer, mean, before, 0.5F, 1, &test_error));
        float placed = 0;
        b->ops->download(b, &placed, trainer_pass(trainer)->params, sizeof placed);
        assert_near(mean->net->params[0], expected[i], 0);
        assert_near(placed, expected[i], 0);
        trainer_free(trainer);
        checkpoint_free(before);
        before = mean;
    }
    checkpoint_free(before);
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
    static const int16_t input[FRAMES * WIDTH];
    static const int32_t labels[FRAMES] = {0, 1, 0, 1};
    struct egs egs = {{WIDTH, 0, 0, FRAMES, CLASSES}, 1, FRAMES, input, labels, false};
    struct nnet *net = load_snapshot(logits, 0);
    struct checkpoint *checkpoint = checkpoint_new(net, OPTIMIZER_SGD);
    struct validation v = {&egs, egs, .shard_count = 1};
    struct trainer *trainer = trainer_new(b, checkpoint, &OPTIONS, &test_error);
    require(trainer);
    assert_int_equal(averaging_combine(trainer, net, load_snapshot, logits, COUNT_OF(logits), &v,
                                       FRAMES, &test_error),
                     3);
    assert_near(net->params[net->layers[1].bias_at], 0.5, 1e-6);
    assert_ok(trainer_validate(trainer, &v, FRAMES, &test_error));
    assert_near(v.totals.log_probability / v.totals.frames, 0.25 - log(1 + exp(0.5)), 1e-4);
    trainer_free(trainer);
    checkpoint_free(checkpoint);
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
        ON_EACH_BACKEND(block_momentum_carries_on_earlier_moves),
        ON_EACH_BACKEND(combining_stops_when_the_objective_falls),
        cmocka_unit_test(a_collapsed_or_infinite_network_has_diverged),
        cmocka_unit_test(a_divergence_lowers_the_rate_and_not_the_dropout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
