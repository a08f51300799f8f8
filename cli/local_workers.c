#include "cli/local_workers.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/system/host.h"
#include "base/system/process.h"
#include "cli/arguments.h"
#include "worker/supervisor.h"

enum { FAILED_STARTS_MAX = 10, STOP_WAIT_MS = 10000, STOP_POLL_US = 2000 };

struct local_workers local_workers_new(int32_t count, const json_t *gpus)
{
    struct local_workers workers = {.gpus = gpus, .count = count};
    workers.members = mem_alloc((size_t)count, sizeof *workers.members);
    /* An abstract socket leaves no file behind, whatever happens to the process. */
    snprintf(workers.address, sizeof workers.address, "ipc://@drover-%016" PRIx64, host_random());
    return workers;
}

static int run_member(int argc, char **argv, struct error *err)
{
    int32_t index = 0;
    if (expect_operands(argc, argv, 4, "ADDRESS NAME GPUS INDEX", err) ||
        parse_whole_number("INDEX", argv[4], 0, INT16_MAX, &index, err))
        return -1;
    json_auto_t *gpus = json_loads(argv[3], 0, NULL);
    struct supervisor_options options = {
        .executor = {.coordinator = argv[1], .worker = argv[2], .files = FILES_SHARED},
        .cpu_slots = 1,
        .megabytes = (int32_t)host_megabytes(),
        .gpus = gpus,
        .allows_shell = true,
        .first_cpu_slot = index,
        .lends_only = index > 0};
    return supervisor_main(&options, err);
}

const struct command LOCAL_WORKER_COMMAND = {"local-worker", NULL, "Started by 'drover run'.\n",
                                             run_member};

static int start_member(struct local_workers *workers, int32_t index, struct error *err)
{
    struct local_worker *member = &workers->members[index];
    snprintf(member->name, sizeof member->name, "local-%d-%016" PRIx64, index, host_random());
    SCOPED_FREE char *gpus = json_canonical(workers->gpus);
    char number[16];
    snprintf(number, sizeof number, "%d", index);
    const char *argv[] = {
        "drover", LOCAL_WORKER_COMMAND.name, workers->address, member->name, gpus, number, NULL};
    pid_t pid = process_spawn_self(argv, NULL, 0, err);
    member->pid = MAX(pid, 0);
    return pid < 0 ? -1 : 0;
}

int local_workers_keep(struct local_workers *workers, struct coordinator *coordinator,
                       struct error *err)
{
    for (int32_t i = 0; i < workers->count; i++) {
        struct local_worker *member = &workers->members[i];
        int status = 0;
        if (member->pid && waitpid(member->pid, &status, WNOHANG) == member->pid) {
            member->pid = 0;
            coordinator_worker_ended(coordinator, member->name, "its worker ended");
            /* One that was killed or told to stop is no sign that the next will fail. */
            workers->failed_starts +=
                WIFSIGNALED(status) ? WTERMSIG(status) != SIGKILL : WEXITSTATUS(status) != 0;
        }
        if (workers->failed_starts > FAILED_STARTS_MAX)
            return fail(err, FAULT_SYSTEM,
                        "the workers keep failing; their messages above say why");
        if (!member->pid && start_member(workers, i, err))
            return -1;
    }
    return 0;
}

void local_workers_free(struct local_workers *workers)
{
    for (int32_t i = 0; i < workers->count; i++) {
        if (workers->members[i].pid)
            kill(workers->members[i].pid, SIGTERM);
    }
    int64_t deadline_ms = clock_steady_ms() + STOP_WAIT_MS;
    for (int32_t i = 0; i < workers->count; i++) {
        pid_t pid = workers->members[i].pid;
        while (pid && waitpid(pid, NULL, WNOHANG) == 0) {
            if (clock_steady_ms() > deadline_ms) {
                process_kill(pid);
                break;
            }
            usleep(STOP_POLL_US);
        }
    }
    free(workers->members);
    workers->members = NULL;
    workers->count = 0;
}
