/* Keys that can have no effect beside the others. */
#include "schemas/recipe/recipe.h"
#include "tests/support/testing.h"

#define TRAIN "corpus=/c lexicon=/l "
#define SAVED TRAIN "model=/m "
#define DECODE "lexicon=/l model=/m test.corpus=/t test.lm=/g "
#define IMPORT "kaldi.egs=/e "

/* The settings are parted by spaces. */
static int check(const char *settings)
{
    json_t *recipe = recipe_defaults();
    char *rest = arena_strdup(&test_arena, settings);
    for (const char *setting = NULL; (setting = strsep(&rest, " "));)
        assert_ok(recipe_assign(recipe, setting, &test_error));
    int status = recipe_check_effects(recipe, recipe, "here", &test_error);
    json_decref(recipe);
    return status;
}

/* In each case the last key is the one to be named. */
static void idle_keys_are_refused(void **state)
{
    static const char *const cases[] = {SAVED "nnet.epochs=3",
                                        SAVED "seed=1",
                                        SAVED "features.dither=0",
                                        SAVED "sat.iterations=0",
                                        SAVED "optional.cough.examples=/x",
                                        SAVED "optional.noise.estimate=true",
                                        SAVED "phones.unknown=x",
                                        SAVED "pronunciations.estimate=true",
                                        TRAIN "final_model=gmm egs.held_out=0.1",
                                        TRAIN "final_model=gmm nnet.replicas=4",
                                        SAVED "final_model=gmm exact_scores=true",
                                        TRAIN "test.beam=20",
                                        TRAIN "graph.seconds=5",
                                        TRAIN "tri.iterations=0 tri.states=50",
                                        TRAIN "sat.iterations=0 sat.gaussians=50",
                                        TRAIN "tri.iterations=0 sat.iterations=0 tri.gaussians=50",
                                        TRAIN "kaldi.pdfs=5",
                                        TRAIN "fillers.probability=0.1",
                                        TRAIN "skippable.probability=0.1",
                                        TRAIN "nnet.backstitch_interval=4",
                                        TRAIN "nnet.schedule=constant nnet.final_learning_rate=0.1",
                                        TRAIN "nnet.replicas=1 nnet.sync_minibatches=2",
                                        TRAIN "input.features=true features.dither=0",
                                        DECODE "export.kaldi=text",
                                        DECODE "skippable.words=all",
                                        IMPORT "lexicon=/l",
                                        IMPORT "mono.iterations=3",
                                        IMPORT "input.channel=1",
                                        IMPORT "nnet.realignments=2",
                                        IMPORT "final_model=gmm"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *last = strrchr(cases[i], ' ') + 1;
        if (check(cases[i]) == 0)
            fail_test("%s is accepted", cases[i]);
        assert_contains(test_error.message, arena_printf(&test_arena, "%.*s can have no effect",
                                                         (int)strcspn(last, "="), last));
    }
}

static void defaults_and_keys_that_act_are_accepted(void **state)
{
    static const char *const cases[] = {
        SAVED "nnet.replicas=auto optional.noise.estimate=false",
        SAVED "final_model=gmm optional.noise.probability=0 optional.silence.label=_ "
              "cut.above_seconds=20",
        TRAIN "final_model=gmm seed=4 mono.iterations=5",
        TRAIN "tri.iterations=0 tri.gaussians=50",
        TRAIN "input.features=true features.cepstra=10",
        DECODE "test.beam=20 input.channel=1",
        IMPORT
        "input.folder=/f nnet.epochs=2 egs.held_out=0.1 nnet.realignments=0 seed=3 kaldi.pdfs=9"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ok(check(cases[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(idle_keys_are_refused),
                                       cmocka_unit_test(defaults_and_keys_that_act_are_accepted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
