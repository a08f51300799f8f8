/* Runs through a coordinator end with the bytes of a local run, whatever happens to its processes.
 */
#include "tests/support/service.h"

#include <glob.h>
#include <signal.h>
#include <unistd.h>

static struct speech speech;
static const char *recipe, *local;

static int run_locally(void **state)
{
    speech = speech_make("main", 3, 12, 1);
    recipe = small_recipe(&speech);
    local = scratch("local");
    drover_exits(0, "run", recipe, "--out", local, "--gpu", "no");
    return 0;
}

static void await_done(const struct service *s, int jobs)
{
    await_query(
        s->state,
        arena_printf(&test_arena, "SELECT count(*) >= %d FROM jobs WHERE state = 'done'", jobs));
}

static size_t count_artifacts(const char *store)
{
    glob_t found = {0};
    glob(output_file(store, "*/????????????????????????????????"), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void a_run_is_submitted_watched_and_freed(void **state)
{
    struct service s = service_start("plain");
    const char *out = scratch("plain-out");
    assert_string_equal(drover_exits(0, "submit", recipe, "--out", out), "1\n");
    assert_contains(drover_exits(0, "status"), "Run 1 waits for a worker");
    assert_contains(drover_exits(2, "submit", recipe, "--out", out, "--set", "seed=5"),
                    "run 1 is writing to");
    assert_contains(
        drover_exits(2, "submit", recipe, "--out", scratch("never"), "--set", "lexicon=/absent"),
        "/absent");
    assert_contains(drover_exits(2, "gc", "1"), "is running");
    assert_contains(drover_exits(2, "wait", "9"), "no such run");
    assert_contains(
        drover_exits(1, "coordinator", "--state", s.state, "--listen", "tcp://127.0.0.1:*"),
        "in use by another drover");
    pid_t worker = worker_start(&s, "worker", "--slots", "2");
    assert_contains(drover_exits(0, "wait", "1"), "Aligned 36 of 36");
    expect_same_files(out, local);

    int64_t jobs = query_number(s.state, "SELECT count(*) FROM jobs");
    assert_int_equal(json_array_size(json_of(drover_exits(0, "jobs", "1", "--json"))), jobs);
    assert_int_equal(count_of(drover_exits(0, "jobs", "--stage", "check"), "\n"), 3);
    assert_int_equal(json_array_size(json_of(drover_exits(0, "failures", "--json"))), 0);
    assert_contains(drover_exits(0, "logs", "2"), "attempt 1: done");
    const json_t *run = json_array_get(
        json_object_get(json_of(drover_exits(0, "status", "1", "--json")), "runs"), 0);
    assert_int_equal(json_get_int(json_object_get(run, "jobs"), "done"), jobs);

    /* A second run of the same recipe takes over the first one's work, and keeps it from being
     * freed. */
    drover_exits(0, "submit", recipe, "--out", scratch("plain-again"), "--wait");
    assert_int_equal(
        query_number(s.state, "SELECT sum(attempts) FROM jobs WHERE run = 2 AND stage = 'nnet'"),
        0);
    drover_exits(0, "gc", "1");
    require(count_artifacts(output_file(s.state, "artifacts")) > 10);
    drover_exits(0, "gc");
    assert_int_equal(count_artifacts(output_file(s.state, "artifacts")), 0);
    stop_cleanly(worker);
    service_stop(&s);
    assert_contains(drover_exits(0, "status", out), "done");
    expect_same_files(out, local);
}

static void long_listings_come_whole(void **state)
{
    struct service s = service_start("pages");
    pid_t worker = worker_start(&s, "worker", "--slots", "4");
    assert_contains(drover_exits(0, "bench", "jobs", "--jobs", "2000"), "2000 empty jobs");
    assert_int_equal(json_array_size(json_of(drover_exits(0, "jobs", "--json"))), 2000);
    assert_int_equal(count_of(drover_exits(0, "jobs"), "\n"), 2001);
    stop_cleanly(worker);
    service_stop(&s);
}

static void kills_change_nothing_and_watchers_outlive_them(void **state)
{
    struct service s = service_start("kills");
    const char *out = scratch("kills-out");
    drover_exits(0, "submit", recipe, "--out", out);
    pid_t waiter = program_start(scratch("wait.log"), ARGUMENTS("wait", "1"));
    pid_t watcher = program_start(scratch("watch.log"), ARGUMENTS("status", "1", "--watch"));
    pid_t worker = worker_start(&s, "worker", "--slots", "2", "--files", "fetch");
    for (int round = 1; round <= 5; round++) {
        await_done(&s, 20 * round);
        if (round % 2) {
            service_restart(&s);
            continue;
        }
        kill(worker, SIGKILL);
        program_wait(worker);
        worker = worker_start(&s, "worker", "--slots", "2", "--files",
                              round == 2 ? "auto" : "fetch", "--cache-limit", "1");
    }
    assert_int_equal(program_wait(waiter), 0);
    assert_int_equal(program_wait(watcher), 0);
    assert_contains(read_text(scratch("watch.log")), "done");
    expect_same_files(out, local);
    assert_int_equal(query_number(s.state, "SELECT max(n) FROM (SELECT count(*) AS n FROM attempts "
                                           "WHERE outcome = 'done' GROUP BY job)"),
                     1);
    stop_cleanly(worker);
    service_stop(&s);
}

static pid_t start_faulty(const struct service *s, const char *fault)
{
    setenv("DROVER_FAULT", fault, 1);
    pid_t worker = worker_start(s, "faulty", "--slots", "1");
    unsetenv("DROVER_FAULT");
    return worker;
}

static void a_stopped_worker_hands_back_and_a_stopped_executor_is_replaced(void **state)
{
    static const char held[] =
        "SELECT count(*) FROM jobs WHERE stage = 'features' AND state = 'running'";
    struct service s = service_start("stops");
    const char *out = scratch("stops-out");
    drover_exits(0, "submit", recipe, "--out", out);
    pid_t worker = start_faulty(&s, "stalled@features");
    await_query(s.state, held);
    stop_cleanly(worker);
    await_query(s.state, "SELECT count(*) FROM failures");
    assert_contains(drover_exits(0, "failures", "1"), "handed it back");

    worker = start_faulty(&s, "stalled@features");
    await_query(s.state, held);
    drover_exits(0, "cancel", "1");
    assert_contains(drover_exits(1, "wait", "1"), "cancelled");
    assert_int_equal(query_number(s.state, held), 0);
    stop_cleanly(worker);

    worker = worker_start(&s, "worker", "--slots", "1");
    require(kill(child_of(worker), SIGSTOP) == 0);
    drover_exits(0, "resume", "1", "--wait");
    assert_contains(query_text(s.state, "SELECT message FROM failures WHERE class = 'stalled'"),
                    "stopped by a signal");
    expect_same_files(out, local);
    stop_cleanly(worker);
    service_stop(&s);
}

static void every_class_is_recorded_with_its_remedy(void **state)
{
    static const char *const classes[] = {"utterance",     "input",    "lost",     "stalled",
                                          "crashed",       "gpu-busy", "gpu-init", "gpu-fault",
                                          "out-of-memory", "diverged", "disk-full"};
    struct service s = service_start("classes");
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        pid_t worker = start_faulty(&s, arena_printf(&test_arena, "%s@check", classes[i]));
        const char *run = arena_printf(&test_arena, "%zu", i + 1);
        drover_exits(0, "submit", recipe, "--out", scratch("class-%zu", i), "--set",
                     "jobs.stall_seconds=1", "--set", "jobs.attempts=1");
        await_query(s.state,
                    arena_printf(&test_arena, "SELECT count(*) FROM failures WHERE run = %s", run));
        const json_t *failure =
            json_array_get(json_of(drover_exits(0, "failures", run, "--json")), 0);
        assert_string_equal(json_get_text(failure, "class"), classes[i]);
        require(*json_get_text(failure, "host") && *json_get_text(failure, "remedy"));
        drover_exits(0, "cancel", run);
        stop_cleanly(worker);
    }
    service_stop(&s);
}

static void resume_retries_the_failed_jobs_alone(void **state)
{
    struct service s = service_start("resume");
    const char *out = scratch("resume-out");
    pid_t worker = start_faulty(&s, "crashed@nnet:2");
    assert_contains(drover_exits(1, "submit", recipe, "--out", out, "--wait"), "drover resume 1");
    assert_contains(drover_exits(0, "logs", out), "| DROVER_FAULT asked");
    stop_cleanly(worker);
    worker = start_faulty(&s, "disk-full@align");
    assert_contains(drover_exits(1, "resume", "1", "--wait"), "Nothing is lost");
    assert_string_equal(query_text(s.state, "SELECT state FROM runs"), "paused");
    stop_cleanly(worker);
    service_stop(&s);

    /* With no coordinator, the folder is enough. */
    drover_exits(0, "resume", out, "--gpu", "no");
    expect_same_files(out, local);
    assert_string_equal(
        query_text(
            s.state,
            "SELECT group_concat(DISTINCT stage || ':' || iteration) FROM jobs WHERE attempts > 1"),
        "nnet:2,align:0");
}

static void resume_from_an_iteration_keeps_what_came_before(void **state)
{
    const char *out = scratch("from");
    drover_exits(0, "run", recipe, "--out", out, "--gpu", "no");
    int64_t before = query_number(out, "SELECT max(id) FROM attempts");
    assert_contains(drover_exits(2, "resume", out, "--gpu", "no", "--from", "nnet:3", "--set",
                                 "mono.iterations=5"),
                    "use --from mono");
    assert_contains(drover_exits(2, "resume", out, "--gpu", "no", "--from", "nnet:999"),
                    "no iteration 999");
    assert_contains(drover_exits(2, "resume", out, "--gpu", "no", "--from", "net"),
                    "no stage 'net'");
    drover_exits(0, "resume", out, "--gpu", "no", "--from", "nnet:3", "--set",
                 "nnet.learning_rate=0.001");
    assert_string_equal(
        query_text(out, arena_printf(&test_arena,
                                     "SELECT stage || ':' || iteration FROM attempts JOIN jobs ON "
                                     "jobs.id = job WHERE attempts.id > %d ORDER BY job",
                                     (int)before)),
        "nnet:3");
    require(strcmp(read_text(output_file(out, "model.drover")),
                   read_text(output_file(local, "model.drover"))) != 0);
    drover_exits(0, "resume", out, "--gpu", "no", "--from", "nnet:2", "--set",
                 "nnet.learning_rate=0.005");
    expect_same_files(out, local);
    drover_exits(0, "gc", out);
    assert_int_equal(count_artifacts(output_file(out, "artifacts")), 0);
    drover_exits(0, "resume", out, "--gpu", "no", "--from", "align");
    expect_same_files(out, local);
}

static void a_network_file_system_holds_a_local_run_but_no_service(void **state)
{
    const char *out = scratch("nfs/out");
    setenv("LD_PRELOAD", shim_file("nfs.so"), 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    struct outcome refused = program_run(
        ARGUMENTS("coordinator", "--state", scratch("nfs/state"), "--listen", "tcp://127.0.0.1:*"));
    pid_t run =
        program_start(scratch("nfs.log"), ARGUMENTS("run", recipe, "--out", out, "--gpu", "no"));
    unsetenv("LD_PRELOAD");
    assert_int_equal(refused.status, 2);
    assert_contains(refused.output, "put --state on a local disk");
    await_query(out, "SELECT count(*) FROM jobs");
    require(access(output_file(out, "jobs.db-wal"), F_OK) != 0);
    drover_exits(0, "wait", out);
    assert_int_equal(program_wait(run), 0);
    expect_same_files(out, local);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_is_submitted_watched_and_freed),
        cmocka_unit_test(long_listings_come_whole),
        cmocka_unit_test(kills_change_nothing_and_watchers_outlive_them),
        cmocka_unit_test(a_stopped_worker_hands_back_and_a_stopped_executor_is_replaced),
        cmocka_unit_test(every_class_is_recorded_with_its_remedy),
        cmocka_unit_test(resume_retries_the_failed_jobs_alone),
        cmocka_unit_test(resume_from_an_iteration_keeps_what_came_before),
        cmocka_unit_test(a_network_file_system_holds_a_local_run_but_no_service),
    };
    return cmocka_run_group_tests(tests, run_locally, NULL);
}
