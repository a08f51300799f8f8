/* Which run a folder belongs to, and what a rerun, a resume or a second submit gives. */
#include "tests/support/service.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define LOCAL "--gpu", "no", "--workers", "1"
#define TRAIN small_recipe(&voices), "--out", trained, LOCAL, "--set", "final_model=gmm"

static struct speech voices;
static const char *trained;

static int prepare(void **state)
{
    voices = speech_make("voices", 3, 12, 1);
    trained = scratch("trained");
    assert_contains(drover_exits(0, "run", TRAIN), "keys that are not used: egs.");
    assert_int_equal(script_run("cp \"$1/trained/model.drover\" \"$1/model\"").status, 0);
    return 0;
}

/* A recipe that aligns the corpus NAME/corpus, of four utterances, with the saved model. */
static const char *aligning(const char *name)
{
    speech_make(name, 2, 2, 1);
    return write_text(scratch("%s/recipe.yaml", name),
                      "corpus: corpus\nlexicon: lexicon.txt\nmodel: ../model\n");
}

static void shell(const char *script)
{
    struct outcome outcome = script_run(arena_printf(&test_arena, "set -e; cd \"$1\"; %s", script));
    if (outcome.status != 0)
        fail_test("%s: %s", script, outcome.output);
}

/* Stops the coordinator, runs the script, and starts it again. */
static void while_stopped(struct service *s, const char *script)
{
    stop_cleanly(s->pid);
    s->pid = 0;
    shell(script);
    service_restart(s);
}

static void a_submitted_run_keeps_others_out_of_its_folder(void **state)
{
    const char *recipe = aligning("busy");
    const char *out = scratch("busy/out");
    struct service first = service_start("busy/first");
    assert_string_equal(drover_exits(0, "submit", recipe, "--out", scratch("busy/./out/")), "1\n");
    shell("ln -s out busy/link; cp -r busy/out busy/copy");
    assert_string_equal(drover_exits(0, "submit", recipe, "--out", scratch("busy/link")), "1\n");
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("busy/link"), LOCAL),
                    "run 1 is writing");
    assert_contains(drover_exits(2, "cancel", scratch("busy/copy")), "has no run of its own");
    struct service second = service_start("busy/second");
    assert_contains(drover_exits(2, "submit", recipe, "--out", out), "run 1 is writing");
    assert_int_equal(query_number(second.state, "SELECT count(*) FROM runs"), 0);

    /* The first coordinator would go on with it. */
    stop_cleanly(first.pid);
    assert_contains(drover_exits(2, "submit", recipe, "--out", out), "run 1 is writing");
    assert_contains(drover_exits(2, "run", recipe, "--out", out, LOCAL), "run 1 is writing");
    drover_exits(0, "cancel", out);
    drover_exits(0, "run", recipe, "--out", out, LOCAL);
    assert_contains(drover_exits(0, "wait", out), "Aligned 4 of 4");
    service_stop(&second);
}

static void a_local_run_keeps_a_submitted_one_out(void **state)
{
    const char *recipe = aligning("local");
    const char *out = scratch("local/out");
    struct service s = service_start("local/state");
    setenv("DROVER_FAULT", "stalled@features", 1);
    pid_t local =
        program_start(scratch("local/log"), ARGUMENTS("run", recipe, "--out", out, LOCAL));
    unsetenv("DROVER_FAULT");
    await_query(out, "SELECT count(*) FROM jobs WHERE stage = 'features'");
    assert_contains(drover_exits(2, "submit", recipe, "--out", out), "in use by another drover");
    kill(local, SIGTERM);
    program_wait(local);
    assert_contains(drover_exits(0, "submit", recipe, "--out", out), "'drover wait 1' tells");
    service_stop(&s);
}

static void a_restored_state_keeps_its_workers_and_confuses_no_folders(void **state)
{
    const char *recipe = aligning("restored");
    const char *reused = scratch("restored/reused");
    const char *lost = scratch("restored/lost");
    struct service s = service_start("restored/state");
    drover_exits(0, "submit", recipe, "--out", reused);
    while_stopped(&s, "cp -a restored/state restored/backup");
    pid_t worker = worker_start(&s, "worker", "--slots", "1");
    drover_exits(0, "wait", "1");
    drover_exits(0, "submit", recipe, "--out", lost, "--wait");
    drover_exits(0, "submit", recipe, "--out", reused, "--set", "optional.silence.label=_",
                 "--wait");

    while_stopped(&s, "rm -r restored/state; mv restored/backup restored/state");
    assert_contains(drover_exits(2, "wait", "1"), "another run has taken");
    assert_contains(read_text(output_file(reused, "words.ctm")), " _ ");
    assert_string_equal(drover_exits(0, "submit", recipe, "--out", scratch("restored/new")), "2\n");
    drover_exits(0, "wait", "2");
    static const char *const commands[] = {"status", "resume", "wait", "cancel", "gc", "view"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_contains(drover_exits(2, commands[i], lost), "no longer has");
    /* As on a host that cannot see the database. */
    shell("sed -i s/jobs.db/absent.db/ restored/lost/.drover-run");
    assert_contains(drover_exits(2, "status", lost), "no longer has");
    assert_contains(drover_exits(2, "gc", lost), "no longer has");
    stop_cleanly(worker);
    service_stop(&s);
}

static void every_submit_reads_the_inputs_as_they_are(void **state)
{
    const char *recipe = aligning("edited");
    const char *out = scratch("edited/out");
    struct service s = service_start("edited/state");
    setenv("DROVER_FAULT", "stalled@features", 1);
    pid_t worker = worker_start(&s, "stalling", "--slots", "1");
    unsetenv("DROVER_FAULT");
    drover_exits(0, "submit", recipe, "--out", out);
    await_query(s.state, "SELECT count(*) FROM jobs WHERE stage = 'features'");
    shell("rm edited/corpus/s0/u00.*");
    assert_string_equal(drover_exits(0, "submit", recipe, "--out", out), "1\n");
    stop_cleanly(worker);
    worker = worker_start(&s, "worker", "--slots", "1");
    assert_contains(drover_exits(0, "wait", "1"), "Aligned 3 of 3");
    shell("rm edited/corpus/s0/u01.*");
    assert_contains(drover_exits(0, "submit", recipe, "--out", scratch("edited/other"), "--wait"),
                    "Aligned 2 of 2");
    stop_cleanly(worker);
    service_stop(&s);
}

static void a_read_error_is_not_remembered(void **state)
{
    const char *recipe = aligning("away");
    const char *out = scratch("away/out");
    setenv("DROVER_FAULT", "input@features", 1);
    drover_exits(2, "run", recipe, "--out", out, LOCAL);
    unsetenv("DROVER_FAULT");
    shell("mv away/corpus/s1 away/s1");
    assert_contains(drover_exits(3, "resume", out, LOCAL, "--from", "features"),
                    "keeps the inputs as they were read");
    shell("mv away/s1 away/corpus/s1");
    assert_contains(drover_exits(0, "resume", out, LOCAL), "Aligned 4 of 4");

    shell("mv away/corpus away/archive");
    assert_contains(drover_exits(0, "resume", out, LOCAL), "is kept as it is");
}

static void resume_reads_a_mended_file(void **state)
{
    const char *recipe = aligning("mended");
    const char *out = scratch("mended/out");
    shell("cd mended; mv corpus/s0/u00.wav kept; echo junk >corpus/s0/u00.wav");
    drover_exits(3, "run", recipe, "--out", out, LOCAL);
    shell("cd mended; mv kept corpus/s0/u00.wav");
    assert_contains(drover_exits(0, "resume", out, LOCAL), "Aligned 4 of 4");
    assert_contains(drover_exits(2, "resume", out, LOCAL, "--set", "nnet.epochs=2"), "no effect");
    assert_contains(drover_exits(2, "run", recipe, "--out", out, "--set", "nnet.epochs=2"),
                    "no effect");
}

static void the_first_command_gives_its_own_result_after_a_revision(void **state)
{
    drover_exits(0, "resume", trained, LOCAL, "--from", "tri:4", "--set", "tri.iterations=5");
    assert_contains(drover_exits(0, "resume", trained, LOCAL), "keeps the revision --from tri:4");
    shell("! cmp -s model trained/model.drover");
    drover_exits(0, "run", TRAIN);
    shell("cmp model trained/model.drover");
}

static void keys_without_effect_are_refused_or_named(void **state)
{
    const char *recipe = aligning("keys");
    assert_contains(drover_exits(0, "run", recipe, "--out", scratch("keys/out"), LOCAL, "--set",
                                 "input.features=true"),
                    "had no effect: input.features");
    assert_contains(
        drover_exits(2, "lang", voices.lexicon, scratch("keys/lang"), "--set", "tri.states=9"),
        "no effect");
    shell("echo 'seed: 5' >>keys/recipe.yaml");
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("keys/out")),
                    "recipe.yaml: seed can have no effect");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_submitted_run_keeps_others_out_of_its_folder),
        cmocka_unit_test(a_local_run_keeps_a_submitted_one_out),
        cmocka_unit_test(a_restored_state_keeps_its_workers_and_confuses_no_folders),
        cmocka_unit_test(every_submit_reads_the_inputs_as_they_are),
        cmocka_unit_test(a_read_error_is_not_remembered),
        cmocka_unit_test(keys_without_effect_are_refused_or_named),
        cmocka_unit_test(resume_reads_a_mended_file),
        cmocka_unit_test(the_first_command_gives_its_own_result_after_a_revision)};
    return cmocka_run_group_tests(tests, prepare, NULL);
}
