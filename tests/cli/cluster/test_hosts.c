/* Hosts unlike the one that runs the tests: other toolkits, tight limits, and systemd. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <unistd.h>

static const char *source_file(const char *name)
{
    const char *path = arena_printf(&test_arena, "%s/../%s", getenv("DROVER_DOCS"), name);
    if (access(path, R_OK) != 0) {
        print_message("skipped, since it needs the source\n");
        skip();
    }
    return path;
}

/* How make would compile a kernel with an nvcc of that release, which knows sm_90. */
static const char *plan_build(const char *release)
{
    source_file("scripts/compile.mk");
    write_text(
        scratch("nvcc"),
        arena_printf(&test_arena, "#!/bin/sh\necho \"release %s, 'sm_80','sm_90'\"\n", release));
    return script_run("chmod +x \"$1/nvcc\"; unset MAKEFLAGS CUDA_ARCHS; cd \"$DROVER_DOCS/..\"\n"
                      "make -n -f scripts/compile.mk BUILD=\"$1\" NVCC=\"$1/nvcc\" "
                      "\"$1/obj/compute/cuda/taps.cu.o\"")
        .output;
}

static void hoppers_own_instructions_need_cuda_12(void **state)
{
    assert_contains(plan_build("11.8"), "arch=compute_90,code=sm_90 ");
    assert_contains(plan_build("12.0"), "arch=compute_90a,code=sm_90a ");
}

static void the_workers_unit_loads_the_driver_as_root(void **state)
{
    assert_contains(read_text(source_file("systemd/drover-worker.service")),
                    "\nExecStartPre=-+nvidia-modprobe -u ");
}

/* One of OpenBLAS's buffers alone is 128 MB. */
static void a_command_starts_in_little_address_space(void **state)
{
#ifdef __SANITIZE_ADDRESS__
    print_message("skipped, since ASan reserves terabytes\n");
    skip();
#endif
    struct outcome outcome =
        script_run("ulimit -v 100000; OPENBLAS_NUM_THREADS=64 timeout 20 $DROVER --version");
    assert_contains(outcome.output, "drover ");
    assert_int_equal(outcome.status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hoppers_own_instructions_need_cuda_12),
        cmocka_unit_test(the_workers_unit_loads_the_driver_as_root),
        cmocka_unit_test(a_command_starts_in_little_address_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
