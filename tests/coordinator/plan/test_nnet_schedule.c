/* The automatic sizes of a network's training, on corpora too large for a test to train on. */
#include "coordinator/plan/nnet_specs.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/testing.h"

#define HOUR_FRAMES 360000.0

/* Artifacts are named by their numbers. */
static void add_artifacts(struct plan *plan, enum format format, int32_t count)
{
    json_t *list = json_array_at(plan->training.artifacts, format_name(format));
    for (int32_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(i));
}

static struct plan plan_of(double hours, int32_t gpus, bool has_nccl)
{
    struct plan plan = {.recipe = recipe_defaults(),
                        .gpus = json_pack("{s:i,s:b}", "count", gpus, "nccl", has_nccl),
                        .training = {json_object(), .facts.training_frames = hours * HOUR_FRAMES}};
    plan.phase = (size_t)revisions_place("nnet", 0).stage;
    add_artifacts(&plan, FORMAT_FEATURES, (int32_t)MAX(4 * hours, 16));
    add_artifacts(&plan, FORMAT_EGS, schedule_egs(&plan).groups * schedule_egs(&plan).parts);
    return plan;
}

static void free_plan(struct plan *plan)
{
    json_decref((json_t *)plan->gpus);
    plan_free(plan);
}

static void each_gpu_gets_a_replica_with_steps_enough(void **state)
{
    static const struct {
        double hours;
        int32_t gpus, replicas, chunks;
    } cases[] = {{100, 1, 1, 256}, {100, 2, 2, 256}, {100, 4, 4, 128}, {100, 16, 16, 64},
                 {100, 0, 2, 32},  {30, 1, 1, 128},  {0.25, 8, 2, 8}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct plan plan = plan_of(cases[i].hours, cases[i].gpus, true);
        assert_int_equal(schedule_replicas(&plan), cases[i].replicas);
        assert_int_equal(schedule_minibatch_chunks(&plan), cases[i].chunks);
        assert_int_equal(schedule_sync_minibatches(&plan) > 0, cases[i].gpus > 1);
        free_plan(&plan);
    }
}

static void replicas_on_gpus_are_levelled_more_unless_the_recipe_says(void **state)
{
    struct plan one = plan_of(5, 1, true);
    struct plan two = plan_of(5, 2, false);
    require(schedule_levelling(&two) > schedule_levelling(&one));
    json_set_real(two.recipe, "nnet.levelling", 2);
    assert_near(schedule_levelling(&two), 2, 0);
    free_plan(&one);
    free_plan(&two);
}

/* Walks the iterations. Returns the share of the shards that one replica alone is given. */
static double check_jobs(struct plan *plan)
{
    struct egs_layout egs = schedule_egs(plan);
    int32_t count = egs.groups * egs.parts;
    struct use {
        int32_t times, replica;
        bool has_moved;
    } *uses = arena_new(&test_arena, struct use, count);
    int32_t iterations = schedule_iterations(plan);
    for (plan->iteration = 1; plan->iteration <= iterations; plan->iteration++) {
        assert_int_equal(schedule_iterations(plan), iterations);
        for (int32_t replica = 0; replica < per_replica(plan); replica++) {
            json_t *spec = json_pack("{s:i,s:{},s:{}}", "shard", replica, "params", "inputs");
            spec_train(plan, spec);
            const json_t *list = json_object_get(json_object_get(spec, "inputs"), "egs");
            double frames = (double)json_array_size(list) * (double)egs.shard_frames;
            require(frames > 0 && frames * schedule_egs_bytes_per_frame(plan) < 3.5e9);
            for (size_t i = 0; i < json_array_size(list); i++) {
                struct use *use = &uses[json_integer_value(json_array_get(list, i))];
                use->has_moved |= use->times++ > 0 && use->replica != replica;
                use->replica = replica;
            }
            json_decref(spec);
        }
        plan->trained = schedule_iteration(plan).after;
    }
    assert_int_equal(schedule_iterations(plan), iterations);
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        assert_int_equal(uses[i].times, 2);
        kept += !uses[i].has_moved;
    }
    assert_near((double)plan->trained.frames / plan->training.facts.training_frames, 2, 1e-4);
    return (double)kept / count;
}

static void jobs_are_bounded_and_a_replica_keeps_its_shards(void **state)
{
    static const struct {
        double hours;
        int32_t gpus;
    } cases[] = {{106, 1}, {106, 2}, {1000, 1}, {1000, 7}, {10000, 64}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        struct plan plan = plan_of(cases[i / 2].hours, cases[i / 2].gpus, i % 2);
        require(check_jobs(&plan) > 0.9);
        free_plan(&plan);
    }
}

static void a_training_that_is_cut_short_still_ends_with_a_network_fit_to_score(void **state)
{
    struct plan plan = plan_of(5, 0, false);
    for (int i = 0; i < 50; i++)
        plan.trained = schedule_iteration(&plan).after;
    require(!plan.trained.can_score);
    json_set_real(plan.recipe, "nnet.epochs", 0.1);
    assert_int_equal(schedule_iterations(&plan), 51);
    require(schedule_iteration(&plan).will_score);
    plan.trained = schedule_iteration(&plan).after;
    assert_int_equal(schedule_iterations(&plan), 51);
    free_plan(&plan);
}

static void lf_mmi_convolves_any_filterbank_but_not_cepstra(void **state)
{
    static const struct {
        const char *given;
        int32_t bins, heights[4];
    } cases[] = {{"", 40, {40, 20, 20, 10}},
                 {"", 80, {40, 20, 20, 10}},
                 {"filterbank", 23, {23, 12, 12, 6}},
                 {"cepstra", 40, {0}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct plan plan = plan_of(5, 1, false);
        json_set_text(plan.recipe, "nnet.objective", "lf-mmi");
        json_auto_t *features =
            json_pack("{s:s,s:i}", "given", cases[i].given, "fbank_bins", cases[i].bins);
        plan.training.facts.features = features;
        json_auto_t *layers = schedule_layers(&plan);
        for (size_t at = 0; at < COUNT_OF(cases[i].heights); at++)
            assert_int_equal(json_get_int(json_array_get(layers, at), "height"),
                             cases[i].heights[at]);
        free_plan(&plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gpu_gets_a_replica_with_steps_enough),
        cmocka_unit_test(replicas_on_gpus_are_levelled_more_unless_the_recipe_says),
        cmocka_unit_test(lf_mmi_convolves_any_filterbank_but_not_cepstra),
        cmocka_unit_test(jobs_are_bounded_and_a_replica_keeps_its_shards),
        cmocka_unit_test(a_training_that_is_cut_short_still_ends_with_a_network_fit_to_score)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
