/* Replicas that average as they go. Each test runs on two made-up GPUs, and through NCCL on a real
 * one, which two workers then share. */
#include "exchange/model_file.h"
#include "tests/support/backends.h"
#include "tests/support/service.h"

#include <signal.h>
#include <unistd.h>

static const char *recipe;

static int prepare(void **state)
{
    struct speech speech = speech_make("main", 3, 12, 1);
    recipe = small_recipe(&speech);
    return 0;
}

struct cluster {
    struct service service;
    pid_t workers[2];
};

/* `second` is a variable for the second worker, which takes the place of the usual value. */
static struct cluster start_cluster_with(void **state, const char *name, const char *second)
{
    if (*state)
        need_gpu();
    struct cluster c = {
        service_start(arena_printf(&test_arena, "%s-%s", name, *state ? "real" : "fake")), {0}};
    const char *plugin =
        arena_printf(&test_arena, "DROVER_CUDA_PLUGIN=%s", shim_file("libcuda.so.1"));
    const char *libraries = arena_printf(&test_arena, "LD_LIBRARY_PATH=%s", shim_file(""));
    const char *meeting = arena_printf(&test_arena, "TMPDIR=%s", c.service.state);
    for (int i = 0; i < 2; i++) {
        const char *own = i && second ? second : "FAKE_GPUS=g";
        /* NCCL takes two ranks on one GPU only if they seem to be on different hosts. */
        const char *const *real =
            ARGUMENTS("env", i ? "NCCL_HOSTID=b" : "NCCL_HOSTID=a", "NCCL_SOCKET_IFNAME=lo",
                      "NCCL_IB_DISABLE=1", "NCCL_RAS_ENABLE=0", own, getenv("DROVER"), "worker",
                      "--gpu=0", "--slots=1", "--files=shared");
        const char *const *fake =
            ARGUMENTS("env", plugin, libraries, meeting, "NCCL_SOCKET_IFNAME=lo", "FAKE_GPUS=g",
                      own, getenv("DROVER"), "worker", "--gpu=0", "--slots=1", "--files=shared");
        c.workers[i] = command_start(output_file(c.service.state, i ? "b.log" : "a.log"),
                                     *state ? real : fake);
    }
    await_query(c.service.state, "SELECT count(*) = 2 FROM gpus");
    return c;
}

static struct cluster start_cluster(void **state, const char *name)
{
    return start_cluster_with(state, name, NULL);
}

static void stop_cluster(struct cluster *c)
{
    stop_cleanly(c->workers[0]);
    stop_cleanly(c->workers[1]);
    service_stop(&c->service);
}

static double model_distance(const char *out, const char *other)
{
    struct model models[2] = {0};
    assert_ok(model_read_file(output_file(out, "model.drover"), &models[0], &test_error));
    assert_ok(model_read_file(output_file(other, "model.drover"), &models[1], &test_error));
    size_t count = (size_t)models[0].nnet->param_count;
    double *expected = arena_new(&test_arena, double, count);
    for (size_t i = 0; i < count; i++)
        expected[i] = models[1].nnet->params[i];
    double error = relative_error(models[0].nnet->params, expected, count);
    model_free(&models[0]);
    model_free(&models[1]);
    return error;
}

#define SUBMIT(out, ...)                                                                           \
    "submit", recipe, "--out", out, "--set", "nnet.realignments=0", "--set", __VA_ARGS__

static void one_averaging_gives_what_the_store_gives(void **state)
{
    struct cluster c = start_cluster(state, "same");
    const char *outs[] = {output_file(c.service.state, "store"),
                          output_file(c.service.state, "once"),
                          output_file(c.service.state, "often")};
    static const char *const settings[] = {
        "nnet.sync_minibatches=0", "nnet.sync_minibatches=1000000", "nnet.sync_minibatches=3"};
    for (size_t i = 0; i < COUNT_OF(outs); i++)
        drover_exits(0, SUBMIT(outs[i], "nnet.epochs=0.1", "--set", settings[i], "--set",
                               "nnet.block_momentum=0", "--wait"));
    double error = model_distance(outs[1], outs[0]);
    print_message("relative difference of the parameters: %.2g\n", error);
    assert_near(error, 0, 1e-3);
    require(model_distance(outs[2], outs[0]) > 10 * error);
    stop_cluster(&c);
}

static void a_killed_rank_costs_one_iteration(void **state)
{
    struct cluster c = start_cluster(state, "killed");
    const char *db = c.service.state;
    drover_exits(0, SUBMIT(output_file(db, "out"), "nnet.sync_minibatches=4", "--set",
                           "nnet.shards_per_iteration=8", "--set", "nnet.epochs=8"));
    await_query(db, "SELECT count(*) = 2 FROM jobs WHERE kind = 'nnet-train' AND state = 'running' "
                    "AND iteration = 2");
    usleep(*state ? 300000 : 20000);
    /* The GPU's executor was started last. */
    const char *children = read_text(arena_printf(&test_arena, "/proc/%d/task/%d/children",
                                                  (int)c.workers[1], (int)c.workers[1]));
    require(kill((pid_t)strtol(strchr(children, ' '), NULL, 10), SIGKILL) == 0);
    drover_exits(0, "wait", "1");
    assert_string_equal(query_text(db, "SELECT group_concat(outcome) FROM (SELECT outcome FROM "
                                       "attempts WHERE outcome != 'done' ORDER BY 1)"),
                        "cancelled,crashed");
    assert_string_equal(
        query_text(
            db,
            "SELECT count(*) || ' in ' || count(DISTINCT iteration) FROM jobs WHERE attempts > 1"),
        "2 in 1");
    stop_cluster(&c);
}

static void a_set_up_error_is_not_blamed_on_the_gpu(void **state)
{
    const char *mended = scratch("mended");
    const char *leaves = write_text(scratch("leaves"), "");
    setenv("FAKE_MENDED", mended, 1);
    setenv("FAKE_LEAVES", leaves, 1);
    struct cluster c =
        start_cluster_with(state, "set-up", *state ? "NCCL_HOSTID=a" : "FAKE_GPUS=j");
    const char *db = c.service.state;
    const char *said =
        drover_exits(1, SUBMIT(output_file(db, "out"), "nnet.sync_minibatches=4", "--set",
                               "nnet.epochs=0.1", "--set", "jobs.attempts=1", "--wait"));
    assert_contains(said, *state ? "the GPU itself works" : "invalid device ordinal");
    assert_string_equal(query_text(db, "SELECT group_concat(DISTINCT class) FROM failures"),
                        "system");
    assert_int_equal(query_number(db, "SELECT sum(faults) FROM gpus"), 0);
    if (!*state) {
        assert_string_equal(read_text(leaves), "1\n");
        /* The executor whose back end failed goes on, and no rank aborts after success. */
        write_text(mended, "");
        write_text(leaves, "");
        drover_exits(0, "resume", "1");
        drover_exits(0, "wait", "1");
        assert_contains(read_text(leaves), "0\n0\n");
        assert_int_equal(count_of(read_text(leaves), "1"), 0);
    }
    stop_cluster(&c);
}

static const char *iterations_of(const char *db, int run)
{
    return query_text(
        db, arena_printf(&test_arena,
                         "SELECT group_concat(jobs, ' ') FROM (SELECT count(*) || iif(max("
                         "json_extract(spec, '$.gang')), 'g', '') AS jobs FROM jobs WHERE run = %d "
                         "AND kind IN ('nnet-train', 'nnet-average') AND state = 'done' "
                         "GROUP BY iteration)",
                         run));
}

static void each_gpu_gets_a_replica_and_the_run_outlives_one(void **state)
{
    struct cluster c = start_cluster(state, "auto");
    const char *db = c.service.state;
    drover_exits(0, SUBMIT(output_file(db, "out"), "nnet.shards_per_iteration=2", "--set",
                           "egs.shard_frames=100000", "--set", "nnet.epochs=12", "--wait"));
    assert_string_equal(iterations_of(db, 1), "2g 2g 2g");
    stop_cleanly(c.workers[1]);
    drover_exits(0, "resume", "1", "--from", "nnet:3", "--wait");
    /* The last iteration has run again, as two replicas and their averaging. */
    assert_string_equal(iterations_of(db, 1), "2g 2g 5g");
    stop_cleanly(c.workers[0]);
    service_stop(&c.service);
}

static void replicas_use_the_store_if_nccl_fails_unasked(void **state)
{
    unsetenv("FAKE_MENDED");
    struct cluster c =
        start_cluster_with(state, "unasked", *state ? "NCCL_HOSTID=a" : "FAKE_GPUS=j");
    const char *db = c.service.state;
    drover_exits(0, SUBMIT(output_file(db, "out"), "nnet.shards_per_iteration=2", "--set",
                           "egs.shard_frames=100000", "--set", "nnet.epochs=12", "--set",
                           "jobs.attempts=1", "--wait"));
    assert_string_equal(iterations_of(db, 1), "3 3 3");
    assert_int_equal(query_number(db, "SELECT count(*) FROM failures"), 1);
    stop_cluster(&c);
}

static void too_few_gpus_are_named(void **state)
{
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("none"), "--gpu", "no", "--set",
                                 "nnet.sync_minibatches=4"),
                    "needs a GPU for each of the 2 replicas");
    struct cluster c = start_cluster(state, "few");
    drover_exits(0,
                 SUBMIT(scratch("few-out"), "nnet.sync_minibatches=4", "--set", "nnet.replicas=3"));
    await_query(c.service.state,
                "SELECT count(*) = 3 FROM jobs WHERE kind = 'nnet-train' AND state = 'ready'");
    assert_contains(drover_exits(0, "status"), "as many free GPUs as it has replicas");
    stop_cluster(&c);
}

#define FAKE_AND_REAL(test)                                                                        \
    cmocka_unit_test(test),                                                                        \
    {                                                                                              \
#test " (nccl)", test, NULL, NULL, "real"                                                  \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_AND_REAL(one_averaging_gives_what_the_store_gives),
        FAKE_AND_REAL(a_killed_rank_costs_one_iteration),
        FAKE_AND_REAL(a_set_up_error_is_not_blamed_on_the_gpu),
        FAKE_AND_REAL(each_gpu_gets_a_replica_and_the_run_outlives_one),
        FAKE_AND_REAL(replicas_use_the_store_if_nccl_fails_unasked),
        cmocka_unit_test(too_few_gpus_are_named)};
    return cmocka_run_group_tests(tests, prepare, NULL);
}
