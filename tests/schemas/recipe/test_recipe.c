#include "schemas/job_kinds.h"
#include "schemas/recipe/recipe.h"
#include "schemas/recipe/recipe_keys.h"
#include "schemas/recipe/recipe_schema.h"
#include "tests/support/testing.h"

static void values_are_typed_and_paths_follow_the_file(void **state)
{
    json_t *recipe = recipe_defaults();
    const char *path =
        write_text(scratch("r/recipe.yaml"),
                   "corpus: data\r\nlexicon: /x/lex\r\nfinal_model: GMM\r\n"
                   "optional:\r\n\u00a0 noise:\u00a0{probability: 0, label: \"<n>\"}\r\n"
                   "mono:\r\nnnet.layers: [{offsets: [-3, 1], dim: 9}]\r\n");
    assert_ok(recipe_read_file(recipe, path, &test_error));
    assert_ok(recipe_assign(recipe, "nnet.replicas=5", &test_error));
    assert_ok(recipe_assign(recipe, "egs={held_out: 0.25}", &test_error));
    assert_ok(recipe_validate(recipe, path, &test_error));
    assert_string_equal(json_get_text(recipe, "corpus"), scratch("r/data"));
    assert_string_equal(json_get_text(recipe, "lexicon"), "/x/lex");
    assert_string_equal(json_get_text(recipe, "final_model"), "gmm");
    assert_string_equal(json_get_text(recipe, "optional.noise.label"), "<n>");
    assert_near(recipe_number(recipe, "optional.noise.probability", 9), 0, 0);
    assert_near(recipe_number(recipe, "nnet.replicas", 9), 5, 0);
    assert_near(recipe_number(recipe, "egs.held_out", 9), 0.25, 0);
    assert_near(recipe_number(recipe, "nnet.epochs", 9), 9, 0);
    char *layers = json_canonical(json_object_get(recipe, "nnet.layers"));
    assert_string_equal(layers, "[{\"dim\":9,\"offsets\":[-3,1]}]");
    free(layers);
    json_decref(recipe);
}

static void mistakes_get_a_line_and_a_remedy(void **state)
{
    static const char *const cases[][2] = {
        {"corpus: a\nlexcon: b\n", "bad.yaml:2: unknown key 'lexcon'; did you mean 'lexicon'?"},
        {"nnet:\n  replica: 2\n", ":2: unknown key 'nnet.replica'; did you mean 'nnet.replicas'?"},
        {"replicas: 2\n", "did you mean 'nnet.replicas'?"},
        {"optonal: {}\n", "did you mean 'optional'?"},
        {"\n\nnnet: {replicas: 1.5}\n",
         ":3: nnet.replicas is '1.5'; make it auto or a whole number from 1"},
        {"optional: {noise: {probability: nan}}", "make it a number from 0 to 1"},
        {"final_model: hmm", "make it one of auto, gmm, nnet"},
        {"seed: 1\nseed: 2\n", ":2: seed is given twice"},
        {"corpus: [a, b]", "corpus is a list or a section"},
        {"nnet: 3", ":1: nnet holds keys"},
        {"- a\n", "a recipe holds keys"},
        {"nnet:\n\treplicas: 2\n", ":2: not YAML"},
        {"a: &x [*x]\n", "unknown key 'a'"},
        {"nnet:\n  layers:\n  - {offsets: [1, 0], dim: 8}", ":3: make offsets a list"},
        {"nnet: {layers: [{dim: 8}]}", "write a layer as"},
        {"nnet: {layers: [{dims: 8}]}", "'dims' is out of place"},
        {"corpus: a\n", "no lexicon is named"},
        {"corpus: a\nlexicon: b\noptional: {noise: {probability: 0.6}}", "add up to 1.1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *recipe = recipe_defaults();
        const char *path = write_text(scratch("bad.yaml"), cases[i][0]);
        require(recipe_read_file(recipe, path, &test_error) ||
                recipe_validate(recipe, path, &test_error));
        assert_int_equal(test_error.fault, FAULT_INPUT);
        assert_contains(test_error.message, cases[i][1]);
        json_decref(recipe);
    }
}

static void the_manual_lists_every_key_with_its_default(void **state)
{
    require(getenv("DROVER_DOCS"));
    const char *manual =
        read_text(arena_printf(&test_arena, "%s/recipe.md", getenv("DROVER_DOCS")));
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        assert_contains(manual, key->fallback ? arena_printf(&test_arena, "| `%s` | `%s` |",
                                                             key->name, key->fallback)
                                              : arena_printf(&test_arena, "| `%s` |", key->name));
    }
}

/* `drover init` and the schema take each description from the key's row in docs/recipe.md. */
static void every_key_has_a_description(void **state)
{
    json_auto_t *schema = recipe_schema();
    const json_t *named = json_object_get(schema, "properties");
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        const char *meaning = arena_adopt(&test_arena, recipe_key_meaning(key));
        if (!*meaning)
            fail_msg("docs/recipe.md says nothing of %s in its row", key->name);
        if (!strstr(key->name, "NAME") && strcmp(key->name, RECIPE_FLAG_KEY) != 0)
            assert_string_equal(json_get_text(json_object_get(named, key->name), "description"),
                                meaning);
    }
}

static const char *key_of(const char *spec_text)
{
    json_t *spec = json_loads(spec_text, 0, NULL);
    require(spec);
    struct digest key = job_key(spec);
    json_decref(spec);
    return arena_strdup(&test_arena, key.hex);
}

static void a_job_is_keyed_by_what_decides_its_result(void **state)
{
    const char *key = key_of("{\"kind\":\"egs\",\"params\":{\"a\":1,\"b\":2},\"inputs\":{}}");
    assert_string_equal(key,
                        key_of("{\"stage\":\"x\",\"kind\":\"egs\",\"params\":{\"b\":2,\"a\":1},"
                               "\"inputs\":{}}"));
    assert_string_not_equal(
        key, key_of("{\"kind\":\"lang\",\"params\":{\"a\":1,\"b\":2},\"inputs\":{}}"));
    assert_string_not_equal(
        key, key_of("{\"kind\":\"egs\",\"params\":{\"a\":1,\"b\":3},\"inputs\":{}}"));
    assert_string_not_equal(
        key, key_of("{\"kind\":\"egs\",\"params\":{\"a\":1,\"b\":2},\"inputs\":{\"x\":[]}}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_typed_and_paths_follow_the_file),
        cmocka_unit_test(mistakes_get_a_line_and_a_remedy),
        cmocka_unit_test(the_manual_lists_every_key_with_its_default),
        cmocka_unit_test(every_key_has_a_description),
        cmocka_unit_test(a_job_is_keyed_by_what_decides_its_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
