/* GPUs that will not start, or fail later, as played by tests/shims/driver.c. */
#include "base/files/file.h"
#include "tests/support/service.h"

#include <unistd.h>

static const char *recipe, *on_cpu;

static int prepare(void **state)
{
    struct speech speech = speech_make("main", 2, 8, 1);
    recipe = small_recipe(&speech);
    on_cpu = scratch("cpu");
    drover_exits(0, "run", recipe, "--out", on_cpu, "--gpu", "no");
    write_text(scratch("home/.profile"), "");
    setenv("TMPDIR", scratch("home"), 1);
    setenv("DROVER_CUDA_PLUGIN", shim_file("libcuda.so.1"), 1);
    unsetenv("CUDA_CACHE_PATH");
    unsetenv("CUDA_CACHE_DISABLE");
    return 0;
}

static void install(const char *gpus)
{
    setenv("FAKE_GPUS", gpus, 1);
    setenv("HOME", scratch("home"), 1);
    setenv("LD_LIBRARY_PATH", shim_file(""), 1);
}

static void doctor_names_the_cause_and_the_remedy(void **state)
{
    install("g");
    const char *report = drover_exits(0, "doctor");
    assert_contains(report, "CUDA 99.0, from /");
    assert_contains(report, "compute mode default, 700 of 8000 MB free");
    assert_int_equal(count_of(report, "a small product is right"), 2);
    assert_null(strstr(report, "Remedy"));
    install("c");
    assert_contains(drover_exits(0, "doctor"), "CUDA_CACHE_PATH=");
    install("n");
    assert_contains(drover_exits(0, "doctor"), "CUDA_CACHE_DISABLE=1");
    install("w");
    assert_contains(drover_exits(1, "doctor"), "came out wrong");
    install("b");
    setenv("FAKE_BUSY", recipe, 1);
    assert_contains(drover_exits(1, "doctor"), "gpu-busy: the GPU is in exclusive mode");
    require(!json_get_bool(json_of(drover_exits(1, "doctor", "--json")), "sound"));

    install("c");
    write_text(scratch("locked/.nv"), "not a folder");
    setenv("HOME", scratch("locked"), 1);
    assert_contains(drover_exits(0, "doctor"), "ComputeCache cannot be written\nRemedy");
}

static void another_toolkits_library_is_passed_over(void **state)
{
    struct buffer library = {0};
    assert_ok(file_read(shim_file("libcublasLt.so.99"), SIZE_MAX / 4, &library, &test_error));
    write_bytes(scratch("old/libcublasLt.so.99"), library.data, library.size);
    buffer_free(&library);
    install("g");
    setenv("LD_LIBRARY_PATH", arena_printf(&test_arena, "%s:%s", scratch("old"), shim_file("")), 1);
    const char *report = drover_exits(0, "doctor");
    assert_contains(report, "/old/libcublasLt.so.99 does not go with");
    assert_contains(report, "DROVER_CUBLASLT=");
    assert_contains(drover_exits(0, "run", recipe, "--out", scratch("library"), "--gpu", "yes"),
                    "cuda (1 x Fake)");
    assert_int_equal(query_number(scratch("library"), "SELECT count(*) FROM failures"), 0);
}

static void a_worker_mends_what_it_can_and_sets_a_faulty_gpu_aside(void **state)
{
    struct service s = service_start("aside");
    install("fwn");
    assert_contains(drover_exits(1, "worker", "--gpu", "1"), "came out wrong");
    assert_contains(drover_exits(1, "worker", "--gpu", "0,7"), "this host lacks");
    pid_t worker = worker_start(&s, "worker", "--slots", "1", "--gpu", "auto");
    assert_contains(read_text(output_file(s.state, "worker")), "using CUDA_CACHE_DISABLE=1");
    assert_contains(read_text(output_file(s.state, "worker")), "GPU 1 is left out");
    drover_exits(0, "submit", recipe, "--out", scratch("aside-out"), "--gpu", "yes", "--set",
                 "nnet.epochs=40", "--set", "jobs.attempts=4");
    await_query(s.state, "SELECT count(*) FROM gpus WHERE set_aside_until");
    assert_contains(drover_exits(0, "status"), "Fake (GPU-0) on");
    assert_string_equal(
        query_text(s.state, "SELECT group_concat(class || ' ' || gpu) FROM failures"),
        "gpu-fault Fake (GPU-0),gpu-fault Fake (GPU-0)");
    drover_exits(0, "wait", "1");
    assert_string_equal(
        query_text(s.state, "SELECT group_concat(DISTINCT attempts.backend) FROM attempts JOIN "
                            "jobs ON jobs.id = job WHERE kind = 'nnet-train'"),
        "cuda");
    stop_cleanly(worker);
    service_stop(&s);
}

static void a_busy_gpu_is_waited_for(void **state)
{
    const char *out = scratch("busy");
    install("b");
    setenv("FAKE_BUSY", write_text(scratch("in-use"), ""), 1);
    pid_t run = program_start(scratch("busy.log"),
                              ARGUMENTS("run", recipe, "--out", out, "--gpu", "yes", "--set",
                                        "jobs.attempts=1", "--set", "nnet.replicas=2", "--set",
                                        "nnet.shards_per_iteration=1"));
    await_query(out, "SELECT count(*) > 1 FROM failures WHERE class = 'gpu-busy'");
    unlink(scratch("in-use"));
    assert_int_equal(program_wait(run), 0);
    expect_same_files(out, on_cpu);
}

static void a_full_gpu_gets_smaller_minibatches(void **state)
{
    const char *out = scratch("small");
    install("s");
    drover_exits(0, "run", recipe, "--out", out, "--gpu", "yes", "--set", "nnet.epochs=1");
    require(query_number(out, "SELECT count(*) FROM failures WHERE class = 'out-of-memory'") > 0);
}

static void a_borrowed_gpu_is_given_up_once_after_its_last_batch(void **state)
{
    const char *out = scratch("borrowed");
    install("g");
    setenv("FAKE_STOPS", write_text(scratch("stops"), ""), 1);
    drover_exits(0, "run", recipe, "--out", out, "--gpu", "yes", "--workers", "1", "--set",
                 "gpu.batches=always");
    assert_string_equal(read_text(scratch("stops")), "0\n");
    assert_int_equal(query_number(out, "SELECT count(*) FROM failures"), 0);
    unsetenv("FAKE_STOPS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doctor_names_the_cause_and_the_remedy),
        cmocka_unit_test(another_toolkits_library_is_passed_over),
        cmocka_unit_test(a_worker_mends_what_it_can_and_sets_a_faulty_gpu_aside),
        cmocka_unit_test(a_busy_gpu_is_waited_for),
        cmocka_unit_test(a_full_gpu_gets_smaller_minibatches),
        cmocka_unit_test(a_borrowed_gpu_is_given_up_once_after_its_last_batch),
    };
    return cmocka_run_group_tests(tests, prepare, NULL);
}
