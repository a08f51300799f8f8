/* The spectral update, on changes whose singular vectors and values are known. */
#include "nnet/spectral_update.h"
#include "tests/support/backends.h"

enum { INPUTS = 16, CLASSES = 24 };
/* Their matrices are wide, tall, square and wide. */
static const struct layer_spec LAYERS[] = {{.dim = 32, .taps = 3, .offsets = {-1, 0, 1}},
                                           {.dim = 64, .taps = 1},
                                           {.dim = 64, .taps = 1},
                                           {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

static struct nnet *make_network(void)
{
    return nnet_new(INPUTS, LAYERS, COUNT_OF(LAYERS), 0, 3);
}

static void update(struct backend *b, struct nnet *net, const struct nnet *before, float gain)
{
    struct pass *pass = pass_new(b, net, 2, 4, PASS_TRAIN, &test_error);
    require(pass);
    size_t bytes = (size_t)net->param_count * sizeof(float);
    float *placed = b->ops->alloc(b, bytes);
    b->ops->upload(b, placed, before->params, bytes);
    spectral_update(pass, placed, gain);
    b->ops->download(b, net->params, placed, bytes);
    b->ops->release(b, placed);
    assert_ok(b->ops->finish(b, &test_error));
    pass_free(pass);
}

static int32_t columns_of(const struct nnet_layer *layer)
{
    return layer->spec.taps * layer->in_dim;
}

static int32_t rank_of(const struct nnet_layer *layer)
{
    return MIN(layer->spec.dim, columns_of(layer));
}

/* Cosines of these frequencies are orthonormal. */
static double cosine(int32_t frequency, int64_t at, int32_t length)
{
    return sqrt(2.0 / length) * cos(M_PI / length * ((double)at + 0.5) * (frequency + 0.5));
}

/* An element of the outer product of a pair of singular vectors. */
static double direction(const struct nnet_layer *layer, int32_t pair, int64_t at)
{
    int64_t index = at - layer->weights_at;
    return cosine(pair, index / columns_of(layer), layer->spec.dim) *
           cosine(rank_of(layer) - 1 - pair, index % columns_of(layer), columns_of(layer));
}

static double singular_value(int32_t pair, double largest)
{
    return largest * pow(0.7, pair);
}

static void check_layer(const struct nnet_layer *layer, const float *after, const float *before,
                        double largest, double gain)
{
    double mean_square = 0;
    for (int32_t pair = 0; pair < rank_of(layer); pair++)
        mean_square += pow(singular_value(pair, largest), 2) / rank_of(layer);
    double ceiling = sqrt(gain * mean_square);
    double elsewhere = 0;
    for (int64_t at = layer->weights_at; at < layer->bias_at; at++)
        elsewhere += pow(after[at] - before[at], 2);
    for (int32_t pair = 0; pair < rank_of(layer); pair++) {
        double value = 0;
        for (int64_t at = layer->weights_at; at < layer->bias_at; at++)
            value += (after[at] - before[at]) * direction(layer, pair, at);
        elsewhere -= value * value;
        double raised = gain * singular_value(pair, largest);
        if (raised < ceiling / 4)
            assert_near(value, raised, 0.02 * raised + 0.005 * ceiling);
        else if (raised > 1.1 * ceiling)
            assert_near(value / ceiling, 0.9, 0.11);
        else
            assert_near(value / raised, 0.87, 0.13);
    }
    assert_near(elsewhere / mean_square, 0, 0.01);
}

static void weak_directions_gain_and_strong_ones_are_capped(void **state)
{
    static const struct {
        float largest, gain;
    } cases[] = {{0.01F, 1.5F}, {1, 3}, {100, 3}, {1, 10}};
    struct backend *b = backend_of(state);
    struct nnet *before = make_network();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct nnet *net = make_network();
        const struct nnet_layer *end = net->layers + net->layer_count;
        for (const struct nnet_layer *layer = net->layers; layer < end; layer++) {
            for (int64_t at = layer->weights_at; at < layer->bias_at; at++) {
                for (int32_t pair = 0; pair < rank_of(layer); pair++)
                    net->params[at] += (float)(singular_value(pair, cases[i].largest) *
                                               direction(layer, pair, at));
            }
            net->params[layer->bias_at] = 0.25F;
        }
        update(b, net, before, cases[i].gain);
        for (const struct nnet_layer *layer = net->layers; layer < end; layer++) {
            check_layer(layer, net->params, before->params, cases[i].largest, cases[i].gain);
            assert_near(net->params[layer->bias_at], 0.25, 0);
        }
        nnet_free(net);
    }
    nnet_free(before);
}

static void a_network_that_did_not_change_stays(void **state)
{
    struct backend *b = backend_of(state);
    struct nnet *before = make_network();
    struct nnet *after = make_network();
    update(b, after, before, 3);
    assert_memory_equal(after->params, before->params, (size_t)before->param_count * sizeof(float));
    nnet_free(after);
    nnet_free(before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(weak_directions_gain_and_strong_ones_are_capped),
        ON_EACH_BACKEND(a_network_that_did_not_change_stays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
