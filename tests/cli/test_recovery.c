/* Runs that are killed, damaged or edited end with the bytes of an unbroken run. */
#include <glob.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

static struct speech speech;
static const char *recipe, *unbroken;

#define RUN(out, ...) "run", recipe, "--gpu", "no", "--out", out, "--workers", __VA_ARGS__

static int run_unbroken(void **state)
{
    speech = speech_make("main", 3, 12, 1);
    recipe = small_recipe(&speech);
    unbroken = scratch("unbroken");
    drover_exits(0, RUN(unbroken, "1"));
    return 0;
}

static void expect_same_outputs(const char *out, const char *expected)
{
    expect_same_files(out, expected);
    expect_no_processes();
}

static const char DONE[] = "SELECT count(*) FROM jobs WHERE state = 'done'";

/* False if the run ended first; it is then still to be waited for. */
static bool wait_for_jobs(pid_t pid, const char *out, int64_t count)
{
    for (;; usleep(500)) {
        siginfo_t ended = {0};
        require(waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0);
        if (ended.si_pid != 0 || query_number(out, DONE) >= count)
            return ended.si_pid == 0;
    }
}

static void killing_everything_at_any_moment_changes_nothing(void **state)
{
    const char *out = scratch("killed");
    int64_t total = query_number(unbroken, DONE);
    struct rng rng = {1};
    int kills = 0;
    for (int64_t target = 0; target < total;
         target = query_number(out, DONE) + 1 + rng_below(&rng, 12)) {
        const char *workers = arena_printf(&test_arena, "%d", 1 + rng_below(&rng, 3));
        pid_t pid = program_start(scratch("log"), ARGUMENTS(RUN(out, workers)));
        wait_for_jobs(pid, out, target);
        usleep((useconds_t)rng_below(&rng, 5000));
        kill(pid, SIGKILL);
        kills += program_wait(pid) == 128 + SIGKILL;
        expect_no_processes();
    }
    require(kills >= 4);
    drover_exits(0, RUN(out, "2"));
    expect_same_outputs(out, unbroken);
    /* Nothing that was finished was done again. */
    assert_int_equal(
        query_number(out, "SELECT count(*) FROM attempts JOIN jobs ON jobs.id = job "
                          "WHERE outcome = 'done' AND stage IN ('mono', 'nnet')"),
        query_number(unbroken, "SELECT count(*) FROM jobs WHERE stage IN ('mono', 'nnet')"));
    assert_int_equal(
        query_number(out, "SELECT count(*) FROM jobs WHERE state NOT IN ('done', 'cancelled')"), 0);
    assert_int_equal(rmdir(output_file(out, "artifacts/tmp")), 0);
}

static void killed_workers_and_executors_are_replaced(void **state)
{
    const char *out = scratch("replaced");
    pid_t pid = program_start(scratch("log"), ARGUMENTS(RUN(out, "2")));
    for (int64_t round = 1; round <= 6 && wait_for_jobs(pid, out, 12 * round); round++) {
        pid_t victim = round % 2 ? child_of(pid) : child_of(child_of(pid));
        if (victim > 0)
            kill(victim, SIGKILL);
    }
    assert_int_equal(program_wait(pid), 0);
    expect_same_outputs(out, unbroken);
    require(query_number(out, "SELECT count(*) FROM workers") > 2);
}

static void an_interrupt_stops_cleanly(void **state)
{
    const char *out = scratch("interrupted");
    pid_t pid = program_start(scratch("log"), ARGUMENTS(RUN(out, "2")));
    require(wait_for_jobs(pid, out, 5));
    kill(pid, SIGINT);
    assert_int_equal(program_wait(pid), 128 + SIGINT);
    assert_contains(read_text(scratch("log")), "run the same command again");
    assert_int_equal(query_number(out, "SELECT count(*) FROM jobs WHERE state = 'running'"), 0);
    expect_no_processes();
}

static const char *fail_with(const char *fault, const char *out)
{
    setenv("DROVER_FAULT", fault, 1);
    struct outcome outcome = program_run(
        ARGUMENTS(RUN(out, "2", "--set", "jobs.stall_seconds=2", "--set", "jobs.attempts=2")));
    unsetenv("DROVER_FAULT");
    assert_int_equal(outcome.status, 1);
    return outcome.output;
}

static void a_failed_run_goes_on_once_the_cause_is_gone(void **state)
{
    const char *out = scratch("faults");
    assert_contains(fail_with("disk-full@features", out), "Nothing is lost");
    assert_contains(fail_with("stalled@mono:2", out), "made no progress for 2 s");
    assert_contains(fail_with("crashed@nnet:1", out),
                    "(nnet, iteration 1) failed 2 times as crashed");
    assert_string_equal(
        query_text(out, "SELECT group_concat(attempts) FROM jobs WHERE state = 'failed'"), "2,2");
    assert_contains(query_text(out, "SELECT log_tail FROM failures WHERE class = 'crashed'"),
                    "DROVER_FAULT");
    assert_contains(fail_with("gpu-init@align", out), "--gpu no");
    drover_exits(0, RUN(out, "3"));
    expect_same_outputs(out, unbroken);
}

static void divergence_is_retried_at_a_lower_rate(void **state)
{
    const char *out = scratch("diverged");
    drover_exits(0, RUN(out, "2", "--set", "nnet.learning_rate=30", "--set", "jobs.attempts=10",
                        "--set", "nnet.epochs=1"));
    require(query_number(out, "SELECT count(*) FROM failures WHERE class = 'diverged'") > 0);
}

static void damaged_or_deleted_artifacts_are_rebuilt(void **state)
{
    const char *out = scratch("damaged");
    drover_exits(0, RUN(out, "2"));
    glob_t found;
    require(glob(output_file(out, "artifacts/*/????????*"), 0, NULL, &found) == 0);
    int64_t made =
        query_number(out, "SELECT count(DISTINCT digest.value) FROM jobs, json_each(result, "
                          "'$.outputs') AS list, json_each(list.value) AS digest");
    require((int64_t)found.gl_pathc < 2 * made / 3); /* intermediates were deleted */
    for (size_t i = 0; i < found.gl_pathc; i++)
        require((i % 2 ? truncate(found.gl_pathv[i], 60) : unlink(found.gl_pathv[i])) == 0);
    globfree(&found);
    unlink(output_file(out, "words.ctm"));
    drover_exits(0, RUN(out, "2"));
    expect_same_outputs(out, unbroken);
    require(query_number(out, "SELECT count(*) FROM failures WHERE class = 'artifact'") > 0);
}

static void edits_rerun_only_what_they_change(void **state)
{
    struct speech edited = speech_make("edited", 3, 12, 1);
    const char *own = small_recipe(&edited);
    const char *out = scratch("edited/out");
    static const char stages[] =
        "SELECT group_concat(stage) FROM (SELECT stage FROM jobs WHERE attempts > 0 AND run = "
        "(SELECT max(id) FROM runs) GROUP BY stage ORDER BY min(id))";
    drover_exits(0, "run", own, "--out", out, "--gpu", "no");
    drover_exits(0, "run", own, "--out", out, "--gpu", "no", "--set", "nnet.epochs=1");
    assert_string_equal(query_text(out, stages), "check,nnet,align,export");

    /* One recording is replaced by another of the same name, and one is removed. */
    struct speech other = speech_make("other", 1, 1, 9);
    const char *mine = write_text(output_file(out, "textgrids/s0/mine.TextGrid"), "mine");
    require(rename(output_file(other.corpus, "s0/u00.wav"),
                   output_file(edited.corpus, "s0/u00.wav")) == 0);
    unlink(output_file(edited.corpus, "s2/u11.wav"));
    unlink(output_file(edited.corpus, "s2/u11.lab"));
    drover_exits(0, "run", own, "--out", out, "--gpu", "no");
    drover_exits(0, "run", own, "--out", scratch("edited/fresh"), "--gpu", "no");
    expect_same_outputs(out, scratch("edited/fresh"));
    require(access(output_file(out, "textgrids/s2/u11.TextGrid"), F_OK) != 0);
    assert_string_equal(read_text(mine), "mine");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(killing_everything_at_any_moment_changes_nothing),
        cmocka_unit_test(killed_workers_and_executors_are_replaced),
        cmocka_unit_test(an_interrupt_stops_cleanly),
        cmocka_unit_test(a_failed_run_goes_on_once_the_cause_is_gone),
        cmocka_unit_test(divergence_is_retried_at_a_lower_rate),
        cmocka_unit_test(damaged_or_deleted_artifacts_are_rebuilt),
        cmocka_unit_test(edits_rerun_only_what_they_change),
    };
    return cmocka_run_group_tests(tests, run_unbroken, NULL);
}
