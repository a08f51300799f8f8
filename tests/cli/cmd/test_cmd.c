/* `drover cmd`, by itself and through a coordinator. */
#include <signal.h>
#include <unistd.h>

#include "tests/support/service.h"

static void enter(const char *folder)
{
    write_text(scratch("%s/path.sh", folder), "export FROM_PATH=yes\n");
    require(chdir(scratch("%s", folder)) == 0);
}

static void check_the_contract(const char *database)
{
    setenv("CALLER", "it's mine", 1);
    drover_exits(0, "cmd", "--mem", "1G", "-V", "-pe", "smp", "1", "N=2:4", "--config", "x",
                 "log/a.N.log", "echo", "$[N+1]", "xNx", "a  $CALLER", "\"$q\" r", "", "--help",
                 "|", "tr", "x", "y", ";", "false", "|", "true");
    const char *log = read_text("log/a.3.log");
    assert_contains(log, "# echo $[3+1] x3x \"a  $CALLER\" '\"$q\" r' \"\" --help | tr x y ; false "
                         "| true \n# Started at ");
    assert_contains(log, "\n#\n4 y3y a  it's mine \"$q\" r  --help\n# Accounting: time=0 "
                         "threads=1\n# Ended (code 0) at ");
    assert_contains(log, ", elapsed time 0 seconds\n");
    assert_int_equal(
        query_number(database,
                     "SELECT sum(shard) FROM jobs WHERE stage = 'cmd' AND state = 'done'"),
        9);

    assert_contains(
        drover_exits(1, "cmd", "J=1:3", "log/b.J.log", "echo", "tried", ";", "exit", "$[J/2]"),
        "2 / 3 failed, log is in log/b.2.log");
    assert_int_equal(count_of(read_text("log/b.2.log"), "\ntried\n"), 1);
    assert_contains(read_text("log/b.2.log"), "# Ended (code 1)");
    assert_string_equal(query_text(database, "SELECT count(*) || min(log_tail) FROM failures"),
                        "6tried\n");

    drover_exits(0, "cmd", "--gpu", "0", "log/c.log", "test", "$CUDA_CACHE_DISABLE", "||", "{",
                 "echo", "CUBLAS_STATUS_NOT_INITIALIZED", ";", "exit", "1", ";", "}");
    assert_int_equal(
        query_number(database, "SELECT count(*) FROM failures WHERE class = 'gpu-init'"), 2);
    drover_exits(1, "cmd", "--attempts", "1", "log/d.log", "kill", "-9", "$$");
    assert_contains(read_text("log/d.log"), "(code 0; signal 9)");
    drover_exits(0, "cmd", "--attempts", "1", "--max-jobs-run", "1", "-tc", "3", "J=1:3",
                 "log/e.J.log", "mkdir", "lock", "&&", "sleep", "0.05", "&&", "rmdir", "lock");
}

#define PICK(which)                                                                                \
    "cmd", "--attempts", "1", "--pick", which, "J=2:6", "log/p.J.log", "echo", "J", ">>ran"

static void check_picking(void)
{
    write_text("log/p.2.log", "# Ended (code 1) of a call within\n# Ended (code 0) at noon\n");
    write_text("log/p.3.log", "# Ended (code 0; signal 9) at noon\n");
    write_text("log/p.4.log", "# Started at noon\n");
    write_text("log/p.5.log", "no line end# Ended (code 2) at noon\n");
    assert_contains(drover_exits(1, PICK("incomplete")), "2 / 5 failed, log is in log/p.3.log");
    assert_string_equal(script_run("sort ran; rm ran").output, "4\n6\n");
    drover_exits(0, PICK("failed"));
    drover_exits(0, PICK("failed"));
    assert_string_equal(script_run("sort ran; rm ran").output, "3\n5\n");
    drover_exits(0, PICK("all"));
    assert_int_equal(count_of(read_text("ran"), "\n"), 5);
    assert_contains(drover_exits(1, PICK("some")), "all, failed or incomplete");
}

static void gpu_tasks_are_no_more_than_the_gpus(void **state)
{
    enter("gpus");
    write_text("nvidia-smi", "#!/bin/sh\nprintf 'GPU 0: A\\n  MIG 1g\\nGPU 1: B\\nGPU 2: C\\n'\n");
    const char *script = "chmod +x nvidia-smi; PATH=$PWD:$PATH; unset CUDA_VISIBLE_DEVICES\n"
                         "call() { $DROVER cmd \"$@\" J=1:4 J.log true; }\n"
                         "call --gpu 1; call --gpu 2; call --gpu 1 --max-jobs-run 4\n"
                         "export CUDA_VISIBLE_DEVICES=2,0; call --gpu 1\n"
                         "echo 'exit 1' >>nvidia-smi; call --gpu 1";
    assert_int_equal(script_run(script).status, 0);
    assert_string_equal(query_text(".drover", "SELECT group_concat(cpu_slots) FROM workers"),
                        "3,1,4,2,1");
}

static pid_t start_sleeper(void)
{
    write_text("started", "");
    pid_t call =
        program_start(scratch("call.log"), ARGUMENTS("cmd", "log/f.log", "sleep", "600", "&",
                                                     "echo", "$!", ">started", ";", "wait"));
    await_text("started", "\n");
    return call;
}

static void with_no_coordinator_tasks_run_here(void **state)
{
    enter("here");
    check_the_contract(".drover");
    check_picking();
    assert_contains(drover_exits(1, "cmd", "J=1:2", "log/same.log", "true"), "put J in its name");
    assert_contains(drover_exits(1, "cmd", "J=2:1", "log/J.log", "true"), "must rise");
    assert_contains(drover_exits(0, "status", ".drover"), "cmd");
    assert_int_equal(script_run("for i in 1 2 3 4 5 6; do mkdir -p many; (cd many; $DROVER cmd "
                                "J=1:5 $i.J.log true) & done; wait")
                         .status,
                     0);
    assert_int_equal(query_number("many/.drover",
                                  "SELECT count(*) FROM jobs JOIN runs ON runs.id = run WHERE "
                                  "jobs.state = 'done' AND runs.state = 'done'"),
                     30);
}

static void tasks_end_with_their_caller(void **state)
{
    enter("killed");
    for (int i = 0; i < 2; i++) {
        pid_t call = start_sleeper();
        kill(call, i ? SIGTERM : SIGKILL);
        assert_int_equal(program_wait(call), 128 + (i ? SIGTERM : SIGKILL));
        expect_no_processes();
        assert_int_equal(count_of(read_text("log/f.log"), "# Ended"), 0);
    }
    assert_string_equal(query_text(".drover", "SELECT group_concat(outcome) FROM attempts"),
                        "lost,cancelled");
}

static void workers_run_tasks_only_if_they_allow_it(void **state)
{
    enter("there");
    unsetenv("DROVER_KEY");
    struct service service = service_start("state");
    pid_t closed = worker_start(&service, "closed.log", "--slots", "1");
    pid_t call =
        program_start(scratch("call.log"), ARGUMENTS("cmd", "log/p.log", "echo", "$FROM_PATH"));
    await_text(scratch("call.log"), "needs a worker that was started with --allow-shell");
    require(access("log/p.log", F_OK) != 0);
    pid_t open = worker_start(&service, "open.log", "--slots", "2", "--allow-shell");
    assert_int_equal(program_wait(call), 0);
    assert_contains(read_text("log/p.log"), "\nyes\n");
    assert_int_equal(script_run("test $(ls .drover | wc -l) = 0").status, 0);

    call = start_sleeper();
    kill(call, SIGTERM);
    program_wait(call);
    await_query(service.state, "SELECT state = 'cancelled' FROM runs WHERE id = 2");
    stop_cleanly(closed);
    stop_cleanly(open);
    service_stop(&service);
}

static void the_contract_holds_through_a_coordinator(void **state)
{
    enter("again");
    struct service service = service_start("state2");
    pid_t worker = worker_start(&service, "worker.log", "--slots", "2", "--allow-shell");
    check_the_contract(service.state);
    check_picking();
    stop_cleanly(worker);
    service_stop(&service);
    assert_contains(drover_exits(0, "cmd", "log/g.log", "true"), "the tasks run on this host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_coordinator_tasks_run_here),
        cmocka_unit_test(gpu_tasks_are_no_more_than_the_gpus),
        cmocka_unit_test(tasks_end_with_their_caller),
        cmocka_unit_test(workers_run_tasks_only_if_they_allow_it),
        cmocka_unit_test(the_contract_holds_through_a_coordinator),
    };
    /* With no key, no coordinator is looked for. */
    unsetenv("DROVER_COORDINATOR");
    setenv("DROVER_KEY", scratch("absent.key"), 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
