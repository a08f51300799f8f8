/* Plans are walked with fake jobs, and every spec is read as a worker would read it. */
#include "coordinator/plan/phases.h"
#include "schemas/recipe/recipe.h"
#include "schemas/recipe/recipe_keys.h"
#include "schemas/wire/shell.h"
#include "tests/support/fake_jobs.h"
#include "tests/support/testing.h"

static bool was_planned[JOB_KIND_COUNT];
static int32_t exported_parts;
static double corrected_spans, dropped_share;

static void run_step(struct plan *plan, json_t *store)
{
    json_t *specs = plan_jobs(plan, &(unsigned){0});
    json_t *results = json_array();
    json_t *freed = json_array();
    for (size_t i = 0; i < json_array_size(specs); i++) {
        struct job_spec spec;
        assert_ok(job_spec_read(json_array_get(specs, i), &test_arena, &spec, &test_error));
        was_planned[spec.kind] = true;
        exported_parts += spec.kind == JOB_EXPORT && job_spec_get(&spec, export)->part > 0;
        json_t *outcome = fake_job_run(json_array_get(specs, i), store);
        json_t *result = json_object_get(outcome, "result");
        json_t *facts = json_object_get(result, "facts");
        if (spec.kind == JOB_CHECK || spec.kind == JOB_TEST_CHECK)
            facts_state(facts, utterances, spec.kind == JOB_CHECK ? 9 : 4);
        if (spec.kind == JOB_CHECK && json_object_get(plan->recipe, "corpus"))
            facts_state(facts, long_utterances, 1);
        if (spec.kind == JOB_CHECK && json_object_get(plan->recipe, "corpus")) {
            facts_state(facts, in_parts, true);
            facts_state(facts, survey_rounds, 1);
            facts_state(facts, file_parts, 2);
        }
        if (spec.kind == JOB_LABEL && job_spec_get(&spec, label)->counts_frames) {
            facts_state(facts, training_frames, 1000);
            facts_state(facts, start_has_gmm, true);
        }
        if (spec.kind == JOB_TEST_CHECK) {
            const char *corpus = json_get_text(job_spec_get(&spec, recipe)->recipe, "test.corpus");
            facts_state(facts, notes, corpus);
            facts_state(facts, in_parts, strcmp(corpus, "/large") == 0);
            facts_state(facts, seconds, strcmp(corpus, "/large") == 0 ? 1500 * 3600.0 : 1);
        }
        if (spec.kind == JOB_CORRECTIONS) {
            facts_state(facts, corrected, 1);
            facts_state(facts, corrected_spans, corrected_spans);
        }
        if (spec.kind == JOB_REFINER_EGS)
            dropped_share = job_spec_get(&spec, refiner_egs)->dropped_share;
        if (spec.kind == JOB_GMM_UPDATE)
            facts_state(facts, adapted, job_spec_get(&spec, update)->adapted);
        assert_ok(job_result_check(spec.kind, result, &test_error));
        json_array_append(results, result);
        json_decref(outcome);
    }
    plan_advance(plan, results, freed);
    json_decref(freed);
    json_decref(results);
    json_decref(specs);
}

/* Takes over the settings. */
static struct plan walk(json_t *settings)
{
    json_t *recipe = recipe_defaults();
    json_t *store = json_object();
    json_object_update_new(recipe, settings);
    struct plan plan = {.submitted = recipe, .out = "/out"};
    for (plan_rewind(&plan); !plan_is_finished(&plan);)
        run_step(&plan, store);
    json_decref(store);
    json_decref(recipe);
    return plan;
}

static void every_kind_is_planned_as_it_is_declared(void **state)
{
    json_t *settings[] = {
        json_pack("{s:s,s:s,s:b,s:s}", "corpus", "/c", "test.corpus", "/t",
                  "pronunciations.estimate", true, "export.kaldi", "text"),
        json_pack("{s:s,s:s}", "corpus", "/c", "gpu.batches", "always"),
        json_pack("{s:s,s:s}", "model", "/m", "test.corpus", "/large"),
        json_pack("{s:s,s:s,s:s}", "corpus", "/c", "start_from", "/m", "nnet.objective", "lf-mmi"),
        json_pack("{s:s,s:s}", "corpus", "/c", "corrected", "/d"),
        json_pack("{s:s}", "kaldi.egs", "/e"),
        json_pack("{s:s,s:s}", "kaldi.features", "/f", "kaldi.alignments", "/a"),
        json_pack("{s:i,s:i}", "drill.steps", 1, "drill.width", 1),
        shell_recipe(NULL)};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct plan plan = walk(settings[i]);
        plan_free(&plan);
    }
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++) {
        /* test_subset.c has the kinds that only a large corpus needs. */
        if (!was_planned[kind] && kind != JOB_SUBSET && kind != JOB_GMM_SUM &&
            kind != JOB_TRI_SUM && kind != JOB_COUNT)
            fail_test("no plan has a '%s' job", JOB_KINDS[kind].name);
    }
}

static void the_test_set_has_its_own_shards_and_facts(void **state)
{
    struct plan plan = walk(json_pack("{s:s,s:s}", "corpus", "/c", "test.corpus", "/t"));
    require(plan.training.facts.utterances == 9 && plan.test.facts.utterances == 4);
    json_t *trained_on = corpus_artifacts(&plan.training, FORMAT_FEATURES);
    json_t *tested_on = corpus_artifacts(&plan.test, FORMAT_FEATURES);
    require(trained_on && tested_on && !json_equal(trained_on, tested_on));
    assert_null(corpus_artifacts(&plan.training, FORMAT_HYPOTHESES));
    plan_free(&plan);
}

static void each_test_set_is_walked_across_snapshots(void **state)
{
    json_auto_t *recipe = recipe_defaults();
    json_auto_t *store = json_object();
    json_object_update_new(recipe,
                           json_pack("{s:s,s:s,s:s,s:s}", "model", "/m", "tests.b.corpus", "/b",
                                     "tests.a.corpus", "/large", "test.corpus", "/t"));
    struct plan plan = {.submitted = recipe, .out = "/out"};
    int scored = 0;
    for (plan_rewind(&plan); !plan_is_finished(&plan);) {
        json_auto_t *specs = plan_jobs(&plan, &(unsigned){0});
        if (strcmp(json_get_text(json_array_get(specs, 0), "kind"), "score-sum") == 0) {
            require(scored < 3);
            assert_string_equal(plan.test_name, ((const char *[]){"", "a", "b"})[scored]);
            assert_string_equal(plan.test.facts.notes,
                                ((const char *[]){"/t", "/large", "/b"})[scored++]);
        }
        run_step(&plan, store);
        json_auto_t *snapshot = plan_snapshot(&plan);
        json_auto_t *stored = json_deep_copy(snapshot);
        require(plan_restore(&plan, stored));
    }
    assert_int_equal(scored, 3);
    plan_free(&plan);
}

static void a_long_test_set_has_its_three_tables_in_parts(void **state)
{
    exported_parts = 0;
    struct plan plan = walk(json_pack("{s:s,s:s}", "model", "/m", "test.corpus", "/large"));
    assert_int_equal(exported_parts, 3 * 2);
    plan_free(&plan);
}

static void only_very_many_corrections_are_sampled(void **state)
{
    const double cases[][2] = {{2e6, 0.75}, {5e5, 0}, {0, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        corrected_spans = cases[i][0];
        struct plan plan =
            walk(json_pack("{s:s,s:s,s:s}", "corpus", "/c", "corrected", "/d", "model", "/m"));
        require(dropped_share == cases[i][1]);
        plan_free(&plan);
    }
}

static void a_limit_on_gpu_memory_holds_for_all_of_decoding(void **state)
{
    for (int is_limited = 0; is_limited <= 1; is_limited++) {
        json_auto_t *recipe = recipe_defaults();
        json_auto_t *store = json_object();
        json_object_update_new(recipe,
                               json_pack("{s:s,s:s}", "model", "/m", "test.corpus", "/large"));
        if (is_limited)
            json_set_int(recipe, "gpu.megabytes", 2000);
        struct plan plan = {.submitted = recipe, .out = "/out"};
        unsigned all = 0;
        for (plan_rewind(&plan); !plan_is_finished(&plan); run_step(&plan, store)) {
            unsigned placement = 0;
            json_decref(plan_jobs(&plan, &placement));
            all |= placement;
            require(!is_limited || !plan_will_batch(&plan));
        }
        assert_int_equal(all & JOB_BATCHED, is_limited ? 0 : JOB_BATCHED);
        plan_free(&plan);
    }
}

static void every_keys_deadline_is_a_stage(void **state)
{
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++)
        require(key->deadline.stage && revisions_place(key->deadline.stage, 0).stage >= 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_is_planned_as_it_is_declared),
        cmocka_unit_test(the_test_set_has_its_own_shards_and_facts),
        cmocka_unit_test(each_test_set_is_walked_across_snapshots),
        cmocka_unit_test(a_long_test_set_has_its_three_tables_in_parts),
        cmocka_unit_test(only_very_many_corrections_are_sampled),
        cmocka_unit_test(a_limit_on_gpu_memory_holds_for_all_of_decoding),
        cmocka_unit_test(every_keys_deadline_is_a_stage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
