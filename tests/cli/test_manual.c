/* What a new user meets: the README, help, ready recipes, and an installed drover. */
#include <unistd.h>

#include "base/text.h"
#include "coordinator/plan/plan.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/service.h"

static const char *source_file(const char *name)
{
    return arena_printf(&test_arena, "%s/../%s", getenv("DROVER_DOCS"), name);
}

static void expect_script(const char *script, const char *part)
{
    struct outcome outcome = script_run(script);
    if (outcome.status != 0)
        fail_test("%s\ngave %d after:\n%s", script, outcome.status, outcome.output);
    assert_contains(outcome.output, part);
}

static void need_checkout(void)
{
    if (access(source_file("Makefile"), F_OK) == 0)
        return;
    print_message("Skipped: this is not a checkout.\n");
    skip();
}

/* `make` would start these tests again, so its targets are only looked for. */
static void the_readmes_commands_work(void **state)
{
    need_checkout();
    speech_make("speech", 2, 5, 1);
    speech_make_lm("news.arpa");
    expect_script("cd $1; ln -s speech/corpus recordings; ln -s recordings more; ln -s recordings "
                  "new; ln -s out/textgrids reference;"
                  "ln -s speech/lexicon.txt english.dict; ln -s $(dirname $DROVER) build;"
                  "ln -s build/demo/talk.wav .; cp build/demo/talk.lab talk.txt",
                  "");
    char *readme = read_text(source_file("README.md"));
    int count = 0;
    bool is_code = false;
    for (char *line = text_next_line(&readme); line; line = text_next_line(&readme)) {
        is_code ^= strncmp(line, "```", 3) == 0;
        if (!is_code || *line == '`')
            continue;
        count++;
        char *make = strstr(line, "make ");
        if (make) {
            assert_contains(
                read_text(source_file("Makefile")),
                arena_printf(&test_arena, "\n%.*s:", (int)strcspn(make + 5, " "), make + 5));
        } else if (strstr(line, "drover view")) {
            pid_t viewer = command_start(
                scratch("view.log"),
                ARGUMENTS("sh", "-c", arena_printf(&test_arena, "cd $0; exec %s", line),
                          scratch(".")));
            await_text(scratch("view.log"), "token=");
            stop_cleanly(viewer);
        } else {
            expect_script(arena_printf(&test_arena, "cd $1; %s", line), "");
        }
    }
    assert_in_range(count, 8, 30);
}

static void every_command_has_help_with_an_example(void **state)
{
    char *overview = arena_strdup(&test_arena, drover_exits(0, "--help"));
    int count = 0;
    for (char *line = text_next_line(&overview); line; line = text_next_line(&overview)) {
        const char *name = *line == ' ' ? text_next_field(&line) : NULL;
        count += name != NULL;
        if (name)
            assert_contains(drover_exits(0, name, "--help"),
                            arena_printf(&test_arena, "example: drover %s", name));
    }
    assert_in_range(count, 20, 40);
}

static void colour_is_for_terminals_that_want_it(void **state)
{
    need_program("script");
    expect_script("NO_COLOR= TERM=xterm script -qc '$DROVER x' /dev/null </dev/null", "\033[31m");
    assert_null(strchr(
        script_run("NO_COLOR=1 TERM=xterm script -qc '$DROVER x' /dev/null </dev/null").output,
        '\033'));
    assert_null(strchr(drover_exits(2, "x"), '\033'));
}

/* Walks the plan with made-up results, and gives its stages. */
static const char *stages_of(const char *path)
{
    json_t *recipe = recipe_defaults();
    assert_ok(recipe_read_file(recipe, path, &test_error));
    assert_ok(recipe_validate(recipe, path, &test_error));
    json_t *results = json_pack("[{s:{s:[s],s:[s]},s:{s:f}}]", "outputs", "transcripts", "", "egs",
                                "", "facts", "training_frames", 1e7);
    json_t *spent = json_array();
    struct plan plan = {.submitted = recipe, .out = ""};
    const char *stages = "";
    const char *last = "";
    for (plan_rewind(&plan); !plan_is_finished(&plan); plan_advance(&plan, results, spent)) {
        json_t *jobs = plan_jobs(&plan, &(unsigned){0});
        require(json_array_size(jobs) > 0);
        json_decref(jobs);
        if (strcmp(last, plan_position(&plan).stage) != 0)
            stages = arena_printf(&test_arena, "%s %s", stages, last = plan_position(&plan).stage);
    }
    plan_free(&plan);
    json_decref(spent);
    json_decref(results);
    json_decref(recipe);
    return stages;
}

#define TRAINING " check lang features mono tri sat egs nnet align export"

static void every_ready_recipe_is_parsed_and_planned(void **state)
{
    static const char *const recipes[][2] = {{"demo", TRAINING},
                                             {"an4", TRAINING " graph decode score"},
                                             {"librispeech", TRAINING " graph decode score"},
                                             {"english", TRAINING},
                                             {"slurm", TRAINING},
                                             {"kaldi", " check egs nnet export"}};
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        drover_exits(0, "init", scratch("ready/%s", recipes[i][0]), "--from", recipes[i][0]);
        assert_string_equal(stages_of(scratch("ready/%s/recipe.yaml", recipes[i][0])),
                            recipes[i][1]);
    }
    assert_int_equal(count_of(script_run("ls $DROVER_DOCS/../recipes").output, "\n"),
                     COUNT_OF(recipes));
    drover_exits(0, "init", scratch("ready/blank"));
    assert_string_equal(stages_of(scratch("ready/blank/recipe.yaml")), TRAINING);
    assert_contains(drover_exits(2, "init", scratch("ready/blank")), "is already there");

    expect_script("sed 's/^\\( *\\)# \\([a-z_.]*: \\)/\\1\\2/' $1/ready/blank/recipe.yaml "
                  ">$1/all.yaml; cat $1/all.yaml",
                  "\n  replicas: auto\n");
    json_t *recipe = json_object();
    assert_ok(recipe_read_file(recipe, scratch("all.yaml"), &test_error));
    assert_in_range(json_object_size(recipe), 80, 200);
    json_decref(recipe);
}

static void the_schema_accepts_and_refuses_as_drover_does(void **state)
{
    if (script_run("/usr/bin/python3 -c 'import jsonschema, yaml'").status != 0) {
        print_message("Skipped: there is no jsonschema.\n");
        skip();
    }
    static const char good[] = "nnet.replicas: 3\noptional: {cough: {probability: 0.1}, "
                               "noise.label: x}\ninput: {channel: 2}";
    static const char *const texts[] = {good,
                                        "nnet: {replica: 3}",
                                        "nnet: {replicas: 0}",
                                        "final_model: best",
                                        "nnet: {layers: [{dim: 8}]}",
                                        "optional: {cough: {probability: 2}}",
                                        "input: {commands: true}"};
    json_t *recipe = json_object();
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(recipe_read_file(recipe,
                                          write_text(scratch("tried/%zu.yaml", i), texts[i]),
                                          &test_error),
                         i ? -1 : 0);
    json_decref(recipe);
    expect_script(
        "cd $1; /usr/bin/python3 -c 'import json, jsonschema, sys, yaml\n"
        "check = "
        "jsonschema.Draft7Validator(json.load(open(sys.argv[1])))\ncheck.check_schema(check.schema)"
        "\n"
        "print(*(int(check.is_valid(yaml.safe_load(open(p)))) for p in sys.argv[2:]), end=\".\")' "
        "ready/blank/recipe.schema.json ready/*/recipe.yaml tried/*",
        "1 1 1 1 1 1 0 0 0 0 0 0.");
}

static void a_recipe_that_is_too_deep_or_too_tangled_is_refused(void **state)
{
    expect_script("cd $1; (echo -n 'a: '; yes [ | head -n 400000 | tr -d '\\n') >deep.yaml; (echo "
                  "'a: &a 1'; yes 'b: *a' | head -n 999) >alias.yaml",
                  "");
    assert_contains(drover_exits(2, "run", scratch("deep.yaml"), "--out", scratch("o")),
                    "deep.yaml:1: over 16 levels");
    assert_contains(drover_exits(2, "run", scratch("alias.yaml"), "--out", scratch("o")),
                    "alias.yaml:257: over 16 levels, or over 256 anchors");
}

static void an_installed_drover_finds_its_parts(void **state)
{
    need_checkout();
    expect_script("$DROVER_DOCS/../scripts/install $(dirname $DROVER) '/opt/my tools' $1/staged; "
                  "mv \"$1/staged/opt/my tools\" $1/moved;"
                  "cat $1/moved/lib/systemd/system/drover-worker.service",
                  "ExecStart=\"/opt/my tools/bin/drover\" worker");
    expect_script("$1/moved/bin/drover init --from demo $1/copy; test -x $1/copy/prepare",
                  "recipe.yaml");
    expect_script("mkdir -p $1/moved/lib/drover; echo >$1/moved/lib/drover/libdrover-cuda.so; "
                  "unset DROVER_CUDA_PLUGIN;"
                  "LD_LIBRARY_PATH=$(dirname $DROVER)/shims $1/moved/bin/drover doctor || true",
                  "moved/lib/drover/libdrover-cuda.so");
    expect_script(
        "bash -c '. $0/moved/share/bash-completion/completions/drover\n"
        "try() { COMP_WORDS=(drover \"$@\") COMP_CWORD=$#; _drover; echo -n \"$COMPREPLY \"; }\n"
        "try ali; try align --mod; try run --set nnet.rep' $1",
        "align --model nnet.replicas= ");
    need_program("groff");
    expect_script("groff -man -Tascii -ww -P-c $1/moved/share/man/man1/drover.1 2>$1/warnings; "
                  "test ! -s $1/warnings",
                  "usage: drover align CORPUS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_readmes_commands_work),
        cmocka_unit_test(every_command_has_help_with_an_example),
        cmocka_unit_test(colour_is_for_terminals_that_want_it),
        cmocka_unit_test(every_ready_recipe_is_parsed_and_planned),
        cmocka_unit_test(the_schema_accepts_and_refuses_as_drover_does),
        cmocka_unit_test(a_recipe_that_is_too_deep_or_too_tangled_is_refused),
        cmocka_unit_test(an_installed_drover_finds_its_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
