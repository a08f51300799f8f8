/* Real faults and a real Slurm. This program moves into mount, network and process namespaces of
 * its own, so all that it starts ends with it. Where the host forbids that, the tests are skipped.
 */
#include "base/files/file.h"
#include "base/system/process.h"
#include "tests/support/kaldi_models.h"
#include "tests/support/service.h"

#include <signal.h>
#include <sys/mount.h>
#include <unistd.h>

#define INSIDE "DROVER_TEST_NAMESPACES"

static const char *recipe, *local;

static const char *shell(const char *script)
{
    struct buffer output = {0};
    assert_ok(process_run(ARGUMENTS("sh", "-ec", script), "", &output, &test_error));
    const char *text = arena_strdup(&test_arena, buffer_text(&output));
    buffer_free(&output);
    return text;
}

static void need(bool condition, const char *what)
{
    if (condition)
        return;
    print_message("skipped, since it needs %s\n", what);
    skip();
}

static void prepare(void)
{
    need(getenv(INSIDE), "namespaces and iproute2");
    if (recipe)
        return;
    shell("ip link set lo up");
    struct speech speech = speech_make("head/main", 3, 12, 1);
    recipe = small_recipe(&speech);
    local = scratch("local");
    drover_exits(0, "run", recipe, "--out", local, "--gpu", "no");
}

static void resize(const char *folder, const char *size, unsigned long flags)
{
    assert_ok(folder_make(folder, &test_error));
    require(mount("tmpfs", folder, "tmpfs", flags, size) == 0);
}

static void a_full_store_pauses_the_run(void **state)
{
    prepare();
    const char *out = scratch("full");
    const char *store = output_file(out, "artifacts");
    resize(store, "size=1m", 0);
    assert_contains(drover_exits(1, "run", recipe, "--out", out, "--gpu", "no"), "No space left");
    assert_string_equal(query_text(out, "SELECT state FROM runs"), "paused");
    assert_string_equal(query_text(out, "SELECT group_concat(DISTINCT stage) FROM jobs"), "check");
    resize(store, "size=200m", MS_REMOUNT);
    drover_exits(0, "resume", out, "--gpu", "no");
    expect_same_files(out, local);
    require(umount(store) == 0);
}

static void a_coordinator_outlives_a_full_disk(void **state)
{
    prepare();
    const char *out = scratch("outlived");
    resize(scratch("disk"), "size=100m", 0);
    struct service s = service_start("disk/state");
    write_text(scratch("worker.log"), "");
    pid_t worker = worker_start(&s, "../../worker.log", "--slots", "2", "--files", "fetch");
    drover_exits(0, "submit", recipe, "--out", out);
    await_query(s.state, "SELECT count(*) FROM jobs WHERE stage = 'mono'");
    pid_t filler = command_start(
        scratch("filler.log"),
        ARGUMENTS("sh", "-c", "for _ in $(seq 40); do cat /dev/zero >>\"$0\"; sleep 0.05; done",
                  scratch("disk/filler")));
    program_wait(filler);
    assert_contains(drover_exits(0, "status", "1"), "mono");
    require(unlink(scratch("disk/filler")) == 0);
    /* The pause may be committed only now that there is room. */
    while (program_run(ARGUMENTS("wait", "1")).status != 0) {
        assert_string_equal(query_text(s.state, "SELECT state FROM runs"), "paused");
        drover_exits(0, "resume", "1");
    }
    expect_same_files(out, local);
    stop_cleanly(worker);
    service_stop(&s);
    require(umount(scratch("disk")) == 0);
}

static void a_worker_needs_no_shared_folder(void **state)
{
    prepare();
    const char *out = scratch("head/out");
    struct service s = service_start("head/state");
    pid_t worker = command_start(
        scratch("apart.log"),
        ARGUMENTS(
            "unshare", "--mount", "sh", "-ec",
            "mount -t tmpfs tmpfs \"$0\"; exec \"$DROVER\" worker --gpu no --cache \"$0/cache\"",
            scratch("head")));
    drover_exits(0, "submit", recipe, "--out", out, "--wait");
    expect_same_files(out, local);

    /* The egs stage fetches the recordings again, and the noises. */
    const char *noisy = arena_printf(&test_arena, "augment={speed: 0.1, noise: '%s'}",
                                     speech_make_rasps("head/rasps", 3));
    const char *model = output_file(out, "model.drover");
    const char *tuning = write_text(scratch("head/main/tuning.yaml"),
                                    "corpus: corpus\nlexicon: lexicon.txt\nnnet: {epochs: 1}\n");
    drover_exits(0, "submit", tuning, "--out", scratch("head/noisy"), "--start-from", model,
                 "--set", noisy, "--wait");
    drover_exits(0, "run", tuning, "--out", scratch("noisy"), "--start-from", model, "--set", noisy,
                 "--gpu", "no");
    expect_same_files(scratch("head/noisy"), scratch("noisy"));

    /* Kaldi's model is a folder of files, and MFA's an archive. */
    const char *imported[] = {scratch("head/kaldi"), NULL};
    require(rename(kaldi_model_copy("sat"), imported[0]) == 0);
    imported[1] = zip_folder(imported[0], "model/");
    const char *aligning =
        write_text(scratch("head/main/aligning.yaml"), "corpus: corpus\nlexicon: lexicon.txt\n");
    for (size_t i = 0; i < COUNT_OF(imported); i++)
        drover_exits(0, "submit", aligning, "--out", scratch("head/imported%zu", i), "--set",
                     arena_printf(&test_arena, "model=%s", imported[i]), "--wait");
    assert_int_equal(query_number(s.state, "SELECT count(*) FROM failures"), 0);
    stop_cleanly(worker);
    service_stop(&s);
}

static void slurm_replaces_a_cancelled_worker_and_lets_idle_ones_go(void **state)
{
    prepare();
    const char *inside = getenv(INSIDE);
    need(inside && strcmp(inside, "root") == 0 && *shell("command -v slurmctld || true"),
         "root and Debian's Slurm");
    const char *out = scratch("slurm-out");
    const char *logs = scratch("it's a log folder");
    assert_int_equal(program_wait(command_start(
                         scratch("slurm.log"),
                         ARGUMENTS(output_file(getenv("DROVER_DOCS"), "../scripts/private-slurm"),
                                   scratch("slurm")))),
                     0);
    setenv("SLURM_CONF", scratch("slurm/slurm.conf"), 1);
    struct service s = service_start("slurm-state");
    drover_exits(0, "submit", recipe, "--out", out);
    assert_contains(drover_exits(1, "slurm", "--partition", "absent", "--logs", logs),
                    "nvalid partition");

    /* The first workers hang in one stage, so the scancel is sure to come in the middle of a job.
     */
    setenv("TMPDIR", scratch("slurm"), 1);
    setenv("DROVER_FAULT", "stalled@tri", 1);
    const char *const *keep =
        ARGUMENTS("slurm", "--partition", "main", "--time", "10", "--cpus", "1", "--max-workers",
                  "2", "--idle", "3", "--logs", logs, "--exit-when-done");
    pid_t keeper = program_start(scratch("keeper.log"), keep);
    await_query(s.state, "SELECT count(*) = 2 FROM jobs WHERE stage = 'tri' AND state = 'running'");
    stop_cleanly(keeper);
    unsetenv("DROVER_FAULT");
    /* The next keeper must find those workers, whatever the user's own squeue would show. */
    setenv("SQUEUE_ACCOUNT", "other", 1);
    keeper = program_start(scratch("keeper.log"), keep);
    unsetenv("SQUEUE_ACCOUNT");
    await_text(scratch("keeper.log"), "keeping up to 2");
    assert_int_equal(count_of(shell("squeue --noheader --states=PD,R"), "\n"), 2);
    shell("scancel --partition main");
    drover_exits(0, "wait", "1");
    expect_same_files(out, local);
    require(query_number(s.state, "SELECT count(*) FROM failures WHERE class = 'lost'") >= 2);
    require(query_number(s.state, "SELECT count(DISTINCT slurm_job) FROM workers") > 2);
    assert_int_equal(program_wait(keeper), 0);
    shell("for _ in $(seq 150); do [ -n \"$(squeue --noheader)\" ] || exit 0; sleep 0.2; done; "
          "exit 1");
    stop_cleanly(s.pid);
}

static void enter_namespaces(const char *self)
{
    const char *as = geteuid() == 0 ? "--fork" : "--map-root-user";
    const char *trial[] = {
        "unshare", as,    "--mount",           "--net", "--pid", "--mount-proc", "--kill-child",
        "sh",      "-ec", "ip link set lo up", NULL,    NULL};
    struct buffer ignored = {0};
    if (getenv(INSIDE) || process_run(trial, "", &ignored, &test_error))
        return;
    buffer_free(&ignored);
    setenv(INSIDE, geteuid() == 0 ? "root" : "user", 1);
    /* The shell stays as the first process, which adopts the daemons. */
    trial[COUNT_OF(trial) - 3] = "\"$0\"; exit";
    trial[COUNT_OF(trial) - 2] = self;
    execvp(trial[0], (char *const *)trial);
}

int main(int argc, char **argv)
{
    enter_namespaces(argv[0]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_store_pauses_the_run),
        cmocka_unit_test(a_coordinator_outlives_a_full_disk),
        cmocka_unit_test(a_worker_needs_no_shared_folder),
        cmocka_unit_test(slurm_replaces_a_cancelled_worker_and_lets_idle_ones_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
