/* The 8-bit pass and the interpolated network, against the float pass. */
#include "base/random.h"
#include "nnet/int8_pass.h"
#include "nnet/interpolation.h"
#include "nnet/pass.h"
#include "tests/support/backends.h"

enum { INPUTS = 16, CLASSES = 21, FRAMES = 120, MARGIN = 32 };

static const struct layer_spec PLAIN[] = {{.dim = 48, .taps = 5, .offsets = {-2, -1, 0, 1, 2}},
                                          {.dim = 144, .taps = 3, .offsets = {-1, 0, 1}},
                                          {.dim = 40, .taps = 3, .offsets = {-1, 0, 1}},
                                          {.dim = 48, .taps = 3, .offsets = {-2, 0, 2}},
                                          {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

/* Convolutions, uneven taps, a factorised layer, and both kinds of bypass. */
static const struct layer_spec FACTORISED[] = {
    {.dim = 48, .taps = 3, .offsets = {-2, 0, 2}, .height = 3},
    {.dim = 48, .taps = 3, .offsets = {-3, 0, 1}, .bypass = 0.5F, .height = 3},
    {.dim = 16, .taps = 2, .offsets = {-1, 0}, .kind = LAYER_LINEAR},
    {.dim = 48, .taps = 2, .offsets = {0, 2}, .bypass = 0.66F},
    {.dim = 48, .taps = 2, .offsets = {-1, 1}, .bypass = 0.5F},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT}};

/* A stride, a bypass from a linear layer, and two heads. */
static const struct layer_spec STRIDED[] = {
    {.dim = 48, .taps = 3, .offsets = {-2, 0, 2}},
    {.dim = 16, .taps = 2, .offsets = {-3, 0}, .kind = LAYER_LINEAR, .stride = 3},
    {.dim = 48, .taps = 2, .offsets = {0, 3}, .bypass = 0.66F},
    {.dim = 48, .taps = 1, .kind = LAYER_LINEAR, .is_branch_point = true},
    {.dim = 48, .taps = 1, .bypass = 0.5F},
    {.dim = CLASSES, .taps = 1, .kind = LAYER_OUTPUT},
    {.dim = 11, .taps = 1, .kind = LAYER_OUTPUT}};

#define NETWORK_OF(layers) make_network(layers, COUNT_OF(layers))

static struct nnet *make_network(const struct layer_spec *layers, int32_t count)
{
    struct nnet *net = nnet_new(INPUTS, layers, count, 0, 3);
    require(net);
    struct rng rng = {5};
    for (int64_t i = 0; i < net->param_count; i++)
        net->params[i] += (float)(0.1 * rng_normal(&rng));
    for (int64_t i = 0; i < net->moment_count; i++)
        net->moments[i] = (float)(0.2 + rng_uniform(&rng));
    return net;
}

/* A sine for each input, of about `pace` radians a frame. Returns frame 0, which has margins. */
static const int16_t *make_input(double pace)
{
    int16_t *input = arena_new(&test_arena, int16_t, ((FRAMES + 2 * MARGIN) * INPUTS));
    for (int32_t t = 0; t < FRAMES + 2 * MARGIN; t++) {
        for (int32_t i = 0; i < INPUTS; i++)
            input[t * INPUTS + i] = (int16_t)(INPUT_SCALE * sin(pace * (1 + 0.1 * i) * t + i));
    }
    return input + MARGIN * INPUTS;
}

/* At every `period`-th frame. */
static float *float_outputs(const struct nnet *net, const int16_t *input, int32_t period)
{
    struct backend *b = backend_open_cpu();
    struct pass *pass = pass_new(b, net, 1, FRAMES, PASS_SCORE, &test_error);
    require(pass);
    float *out = arena_new(&test_arena, float, (FRAMES * CLASSES));
    pass_forward(pass, input - net->left * INPUTS, MOMENTS_STORED);
    pass_log_posteriors(pass, out);
    for (int32_t i = 0; i < FRAMES / period; i++)
        memmove(out + i * CLASSES, out + i * period / net->subsampling * CLASSES,
                CLASSES * sizeof *out);
    pass_free(pass);
    backend_close(b);
    return out;
}

static double mean_of(const float *row)
{
    double mean = 0;
    for (int32_t i = 0; i < CLASSES; i++)
        mean += row[i] / CLASSES;
    return mean;
}

/* The root mean square of the difference, as a share of that of the expected values. Each row is
 * taken about its mean, so logits may be compared with log posteriors. */
static double distance(const float *values, const float *expected, int32_t rows)
{
    double error = 0;
    double spread = 0;
    for (int32_t row = 0; row < rows; row++, values += CLASSES, expected += CLASSES) {
        double means[] = {mean_of(values), mean_of(expected)};
        for (int32_t i = 0; i < CLASSES; i++) {
            error += pow(values[i] - means[0] - (expected[i] - means[1]), 2);
            spread += pow(expected[i] - means[1], 2);
        }
    }
    return sqrt(error / spread);
}

/* Frees the network. */
static void check_pass(struct nnet *net)
{
    const int16_t *input = make_input(1);
    for (int32_t period = net->subsampling; period <= 6; period += net->subsampling) {
        int32_t rows = FRAMES / period;
        struct int8_pass *pass = int8_pass_new(net, rows, period);
        if (!pass) {
            nnet_free(net);
            skip();
        }
        const struct nnet *computed = int8_pass_network(pass);
        const int16_t *first = input - computed->left * INPUTS;
        float whole[FRAMES * CLASSES];
        int8_pass_run(pass, first, rows, whole);
        assert_near(distance(whole, float_outputs(computed, input, period), rows), 0, 0.06);
        /* A frame's result is the same wherever it falls in a block. */
        float part[FRAMES * CLASSES];
        int8_pass_run(pass, first + 5 * period * INPUTS, 7, part);
        assert_memory_equal(part, whole + 5 * CLASSES, sizeof(float) * 7 * CLASSES);
        int8_pass_free(pass);
    }
    nnet_free(net);
}

static void eight_bits_come_near_the_float_pass_at_any_period(void **state)
{
    check_pass(NETWORK_OF(PLAIN));
    check_pass(NETWORK_OF(FACTORISED));
    check_pass(NETWORK_OF(STRIDED));
}

/* Frees the network. */
static void check_interpolation(struct nnet *net)
{
    const int16_t *input = make_input(0.01);
    for (int32_t period = 2; period <= 3; period++) {
        struct nnet *made = nnet_interpolated(net, period);
        require(made);
        for (int32_t i = 2; i < made->layer_count; i++) {
            for (int32_t tap = 0; tap < made->layers[i].spec.taps; tap++)
                assert_int_equal(made->layers[i].spec.offsets[tap] % period, 0);
        }
        assert_near(distance(float_outputs(made, input, 1), float_outputs(net, input, 1), FRAMES),
                    0, 0.01);
        nnet_free(made);
    }
    nnet_free(net);
}

static void an_interpolated_network_follows_a_slow_input(void **state)
{
    check_interpolation(NETWORK_OF(PLAIN));
    check_interpolation(NETWORK_OF(FACTORISED));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_bits_come_near_the_float_pass_at_any_period),
        cmocka_unit_test(an_interpolated_network_follows_a_slow_input)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
