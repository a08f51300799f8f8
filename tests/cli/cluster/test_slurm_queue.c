/* `drover slurm` on a site with several clusters, hidden partitions and a filter that renames jobs.
 * Scripts stand in for Slurm, since several clusters need its accounting database. */
#include "tests/support/service.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static void install(const char *name, const char *body)
{
    const char *script =
        arena_printf(&test_arena,
                     "#!/bin/sh\ncd '%s'\nenv | grep -q '^SQUEUE_\\|^SCANCEL_\\|^SLURM_MEM' && "
                     "exit\n%s\necho \"$*\" >>%s.calls\n",
                     scratch("bin"), body, name);
    require(chmod(write_text(scratch("bin/%s", name), script), 0755) == 0);
    write_text(scratch("bin/%s.calls", name), "");
}

static void a_job_is_followed_by_its_id_on_its_cluster(void **state)
{
    install("sbatch", "echo 'Welcome'; echo '41;far'");
    install("scancel", "");
    install("squeue", "case \"$*\" in --all*'--jobs 41 --clusters far')\n"
                      "    if [ -e ended ]; then echo 'Invalid job id specified' >&2; exit 1; fi\n"
                      "    printf 'CLUSTER: far\\nJOBID\\n41\\n'; touch ended ;;\n"
                      "--all*'--clusters near,far') printf 'CLUSTER: near\\nJOBID\\n7\\nCLUSTER: "
                      "far\\nJOBID\\n' ;;\n"
                      "esac");
    require(chdir(scratch("bin")) == 0);
    struct service s = service_start("state");
    pid_t call = program_start(scratch("call.log"), ARGUMENTS("cmd", "J=1:4", "J.log", "true"));
    const char *log = scratch("keeper.log");
    pid_t keeper = command_start(
        log,
        ARGUMENTS("env", arena_printf(&test_arena, "PATH=%s:%s", scratch("bin"), getenv("PATH")),
                  "SQUEUE_PARTITION=other", "SCANCEL_INTERACTIVE=true", "SLURM_MEM_PER_NODE=1",
                  getenv("DROVER"), "slurm", "--cpus=1", "--allow-shell", "--max-workers=2",
                  "--sbatch=-M", "--sbatch=near,far", "--logs", scratch("logs")));
    await_text(scratch("bin/squeue.calls"), "--jobs 41");
    await_text(log, "Slurm job 41 ended before");
    stop_cleanly(keeper);
    /* Job 7 was there already, and 41 was not replaced while its id was listed. */
    assert_int_equal(count_of(read_text(scratch("bin/sbatch.calls")), "\n"), 1);
    assert_contains(read_text(scratch("bin/scancel.calls")), "--clusters near\n");
    kill(call, SIGTERM);
    program_wait(call);
    service_stop(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_followed_by_its_id_on_its_cluster)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
