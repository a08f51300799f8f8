/* The recipe's training controls reach the trainer. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

static struct speech speech;
static const char *recipe;

static int prepare(void **state)
{
    speech = speech_make("main", 3, 12, 1);
    recipe = small_recipe(&speech);
    return 0;
}

static void each_control_changes_the_network(void **state)
{
    static const char *const settings[] = {"nnet.l2=0",
                                           "nnet.l2=0.1",
                                           "nnet.momentum=0.5",
                                           "nnet.max_gradient_norm=0.01",
                                           "nnet.max_param_change=0.1",
                                           "nnet.max_layer_change=0.1",
                                           "nnet.dropout=0.1",
                                           "nnet.backstitch=0.3",
                                           "nnet.shuffle_buffer=1",
                                           "nnet.levelling=1",
                                           "nnet.levelling=3",
                                           "nnet.block_momentum=0",
                                           "nnet.schedule=exponential",
                                           "nnet.schedule=cosine",
                                           "nnet.schedule=constant",
                                           "nnet.final_learning_rate=0.002"};
    const char *out = scratch("controls");
    const char *digests[COUNT_OF(settings)];
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        drover_exits(0, "run", recipe, "--out", out, "--gpu", "no", "--set", "nnet.epochs=1.5",
                     "--set", "nnet.realignments=0", "--set", settings[i]);
        digests[i] = read_text(output_file(out, "model.drover"));
        for (size_t before = 0; before < i; before++) {
            if (strcmp(digests[i], digests[before]) == 0)
                fail_test("%s gives the model of %s", settings[i], settings[before]);
        }
    }
}

static void a_factorised_network_trains_and_is_saved(void **state)
{
    const char *out = scratch("factorised");
    const char *layers =
        "nnet.layers=[{offsets: [-1, 0, 1], dim: 64}, {offsets: [-1, 0, 1], dim: 64, bottleneck: "
        "16}, {offsets: [-2, 0, 2], dim: 64, bottleneck: 16, bypass: 0.5}]";
    drover_exits(0, "run", recipe, "--out", out, "--gpu", "no", "--set", "final_model=nnet",
                 "--set", "nnet.dropout=0.1", "--set", layers);
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.015);
    require(query_number(out, "SELECT value FROM metrics WHERE name = 'networks_combined'") >= 1);
    drover_exits(0, "align", speech.corpus, speech.lexicon, scratch("again"), "--gpu", "no",
                 "--model", output_file(out, "model.drover"));
    assert_near(speech_boundary_error(&speech, scratch("again/words.ctm")), 0, 0.015);
    assert_contains(
        drover_exits(2, "run", recipe, "--out", out, "--set",
                     "nnet.layers=[{offsets: [0], dim: 64}, {offsets: [0], dim: 32, bypass: 0.5}]"),
        "a layer below it of the same dim");
    assert_contains(drover_exits(2, "run", recipe, "--out", out, "--set",
                                 "nnet.layers=[{offsets: [0], dim: 64, bottleneck: 8}]"),
                    "at least that wide");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_control_changes_the_network),
                                       cmocka_unit_test(a_factorised_network_trains_and_is_saved)};
    return cmocka_run_group_tests(tests, prepare, NULL);
}
