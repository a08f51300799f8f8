/* Specs, results and facts are held to their declarations. */
#include "schemas/job_kinds.h"
#include "tests/support/testing.h"

#include <string.h>

#define DIGEST "0123456789abcdef0123456789abcdef"

static json_t *update_spec(void)
{
    json_t *spec = json_pack("{s:s,s:{},s:{s:[s],s:[s]}}", "kind", "gmm-update", "params", "inputs",
                             "statistics", DIGEST, "model", DIGEST);
    job_spec_set(spec, update, .gaussians = 40, .mllt = true, .seed = INT64_MAX);
    return spec;
}

static void parameters_arrive_as_they_were_set(void **state)
{
    json_t *json = update_spec();
    struct job_spec spec;
    assert_ok(job_spec_read(json, &test_arena, &spec, &test_error));
    const struct update_params *params = job_spec_get(&spec, update);
    require(params && params->gaussians == 40 && params->mllt && !params->adapted);
    require(params->seed == INT64_MAX);
    assert_null(job_spec_get(&spec, egs));
    json_decref(json);
}

static void a_spec_that_does_not_fit_its_kind_is_refused(void **state)
{
    static const struct {
        const char *part, *dropped, *added, *message;
    } cases[] = {{"params", "gaussians", "{}", "'gaussians' is missing"},
                 {"params", "gaussians", "{\"gausians\":40}", "no field 'gausians'"},
                 {"params", "", "{\"beam\":1}", "no field 'beam'"},
                 {"params", "", "{\"gaussians\":\"40\"}", "'gaussians' has the wrong type"},
                 {"params", "", "{\"gaussians\":1.5}", "'gaussians' has the wrong type"},
                 {"params", "", "{\"gaussians\":4294967336}", "'gaussians' has the wrong type"},
                 {"params", "", "{\"mllt\":1}", "'mllt' has the wrong type"},
                 {"params", "", "{\"seed\":null}", "'seed' has the wrong type"},
                 {"inputs", "model", "{}", "given no model"},
                 {"inputs", "", "{\"statistics\":[]}", "given no statistics"},
                 {"inputs", "model", "{\"modle\":[\"" DIGEST "\"]}", "input 'modle'"},
                 {"inputs", "", "{\"egs\":[\"" DIGEST "\"]}", "input 'egs'"},
                 {"inputs", "", "{\"model\":[\"../x\"]}", "input 'model'"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *json = update_spec();
        json_t *part = json_object_get(json, cases[i].part);
        json_object_del(part, cases[i].dropped);
        json_object_update_new(part, json_loads(cases[i].added, 0, NULL));
        require(job_spec_read(json, &test_arena, &(struct job_spec){0}, &test_error) != 0);
        assert_contains(test_error.message, cases[i].message);
        json_decref(json);
    }
}

static void a_result_that_does_not_fit_its_kind_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"{\"outputs\":{\"model\":[\"" DIGEST "\"]},\"facts\":{\"adapted\":true}}", NULL},
        {"{\"outputs\":{\"egs\":[\"" DIGEST "\"]}}", "output 'egs'"},
        {"{\"outputs\":{\"model\":[7]}}", "output 'model'"},
        {"{\"outputs\":{},\"facts\":{\"adpated\":true}}", "no fact 'adpated'"},
        {"{\"outputs\":{},\"facts\":{\"adapted\":\"yes\"}}", "'adapted' has the wrong type"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *result = json_loads(cases[i][0], 0, NULL);
        assert_int_equal(job_result_check(JOB_GMM_UPDATE, result, &test_error),
                         cases[i][1] ? -1 : 0);
        if (cases[i][1])
            assert_contains(test_error.message, cases[i][1]);
        json_decref(result);
    }
}

/* A kind's records share one JSON object. */
static void no_kind_has_two_fields_of_one_name(void **state)
{
    for (const struct job_declaration *kind = JOB_KINDS; kind < JOB_KINDS + JOB_KIND_COUNT;
         kind++) {
        for (size_t i = 0; i < JOB_PARAMS_MAX && kind->params[i]; i++) {
            for (const struct field *field = kind->params[i](&(size_t){0}); field->name; field++) {
                for (size_t j = 0; j < i; j++)
                    assert_null(record_find(kind->params[j](&(size_t){0}), field->name));
            }
        }
    }
}

static void commands_are_asked_for_by_the_parameters_alone(void **state)
{
    json_t *json = json_pack("{s:s,s:{s:{}},s:{s:[s]}}", "kind", "features", "params", "features",
                             "inputs", "recordings", DIGEST);
    for (int commands = 0; commands < 2; commands++) {
        struct job_spec spec;
        job_spec_set(json, features, .commands = commands);
        assert_ok(job_spec_read(json, &test_arena, &spec, &test_error));
        assert_int_equal(spec.placement, JOB_BATCHED | (commands ? JOB_RUNS_COMMANDS : 0));
    }
    json_decref(json);
}

static void facts_are_summed_or_replaced_as_their_table_says(void **state)
{
    json_t *step = json_object();
    for (int32_t i = 1; i <= 3; i++) {
        json_t *job = json_object();
        facts_state(job, aligned, i);
        facts_state(job, classes, i);
        facts_merge(step, job);
        json_decref(job);
    }
    struct facts facts = facts_read(step);
    require(facts.aligned == 6 && facts.classes == 3);
    require(facts.decoded == 0 && !*facts.scorer && !facts.optional && isnan(facts.wer));
    json_decref(step);
}

static void the_first_releases_progress_gives_each_corpus_its_facts(void **state)
{
    json_t *progress =
        json_loads("{\"facts\":{\"utterances\":9.0,\"long\":0.0,\"test_utterances\":4.0,"
                   "\"test_wer\":12.5,\"lacking_phone\":\"x\"}}",
                   0, NULL);
    json_t *stated = facts_of_test_sets(progress);
    struct facts test = facts_read(json_array_get(stated, 0));
    require(test.utterances == 4 && test.wer == 12.5 && strcmp(test.lacking_phone, "x") == 0);
    assert_int_equal(facts_read(json_object_get(progress, "facts")).utterances, 9);
    json_decref(stated);
    json_decref(progress);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_arrive_as_they_were_set),
        cmocka_unit_test(a_spec_that_does_not_fit_its_kind_is_refused),
        cmocka_unit_test(a_result_that_does_not_fit_its_kind_is_refused),
        cmocka_unit_test(no_kind_has_two_fields_of_one_name),
        cmocka_unit_test(commands_are_asked_for_by_the_parameters_alone),
        cmocka_unit_test(facts_are_summed_or_replaced_as_their_table_says),
        cmocka_unit_test(the_first_releases_progress_gives_each_corpus_its_facts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
