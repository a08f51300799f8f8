/* The automatic sizes of a network's training, on corpora too large for a test to train on. */
#include "coordinator/plan/hyperparameters.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/testing.h"

#define HOUR_FRAMES 360000.0

static struct plan plan_of(double hours, int32_t replicas)
{
    struct plan plan = {.recipe = recipe_defaults(),
                        .training.facts.training_frames = hours * HOUR_FRAMES};
    json_set_int(plan.recipe, "nnet.replicas", replicas);
    return plan;
}

static void replicas_share_a_large_minibatch_until_each_has_speech_enough(void **state)
{
    (void)state;
    static const struct {
        double hours;
        int32_t replicas, chunks;
    } cases[] = {{30, 1, 256}, {30, 2, 128},  {30, 4, 64}, {30, 16, 64},
                 {60, 4, 128}, {120, 4, 256}, {5, 4, 64},  {0.25, 4, 8}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct plan plan = plan_of(cases[i].hours, cases[i].replicas);
        assert_int_equal(hyper_minibatch_chunks(&plan), cases[i].chunks);
        json_set_int(plan.recipe, "nnet.minibatch_chunks", 512);
        assert_int_equal(hyper_minibatch_chunks(&plan), 512);
        plan_free(&plan);
    }
}

static void more_replicas_are_averaged_more_often_on_the_same_frames(void **state)
{
    (void)state;
    static const struct {
        double hours;
        int32_t replicas, iterations;
    } cases[] = {{5, 2, 8}, {5, 4, 32}, {20, 8, 32}, {30, 3, 27}, {30, 4, 48}, {60, 8, 48}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct plan plan = plan_of(cases[i].hours, cases[i].replicas);
        json_set_int(plan.recipe, "nnet.epochs", 1);
        assert_int_equal(hyper_nnet_iterations(&plan), cases[i].iterations);
        assert_near(hyper_egs_frames(&plan) * cases[i].replicas * cases[i].iterations,
                    cases[i].hours * HOUR_FRAMES, 1);
        plan_free(&plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_share_a_large_minibatch_until_each_has_speech_enough),
        cmocka_unit_test(more_replicas_are_averaged_more_often_on_the_same_frames)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
