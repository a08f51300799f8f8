#include "cli/crew.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/process.h"
#include "compute/cpu/vector.h"

enum { FAILED_STARTS_MAX = 10, STOP_WAIT_MS = 10000, STOP_POLL_US = 2000 };

static uint64_t unguessable(void)
{
    uint64_t value = 0;
    if (getrandom(&value, sizeof value, 0) != sizeof value)
        value = (uint64_t)clock_unix_ms() << 22 ^ (uint64_t)getpid();
    return value;
}

struct crew crew_new(int32_t count, const struct gpu_choice *gpus)
{
    struct crew crew = {.gpus = gpus, .count = count};
    crew.members = mem_alloc((size_t)count, sizeof *crew.members);
    /* An abstract socket leaves no file behind, whatever happens to the process. */
    snprintf(crew.address, sizeof crew.address, "ipc://@drover-%016" PRIx64, unguessable());
    vector_prepare_environment();
    return crew;
}

static int start_member(struct crew *crew, int32_t index, struct error *err)
{
    struct crew_member *member = &crew->members[index];
    snprintf(member->name, sizeof member->name, "local-%d-%016" PRIx64, index, unguessable());
    struct buffer gpus = {0};
    for (int32_t i = 0; index == 0 && i < crew->gpus->count; i++)
        buffer_printf(&gpus, "%s%d", i ? "," : "", crew->gpus->ordinals[i]);
    const char *argv[] = {"drover",
                          "worker",
                          "--coordinator",
                          crew->address,
                          "--store",
                          crew->store,
                          "--name",
                          member->name,
                          "--slots",
                          "1",
                          gpus.size ? "--gpu" : NULL,
                          gpus.data,
                          NULL};
    pid_t pid = process_spawn_self(argv, NULL, 0, err);
    buffer_free(&gpus);
    member->pid = MAX(pid, 0);
    return pid < 0 ? -1 : 0;
}

int crew_keep(struct crew *crew, struct coordinator *coordinator, struct error *err)
{
    for (int32_t i = 0; i < crew->count; i++) {
        struct crew_member *member = &crew->members[i];
        int status = 0;
        if (member->pid && waitpid(member->pid, &status, WNOHANG) == member->pid) {
            member->pid = 0;
            coordinator_worker_ended(coordinator, member->name);
            /* One that was killed or told to stop is no sign that the next will fail. */
            crew->failed_starts +=
                WIFSIGNALED(status) ? WTERMSIG(status) != SIGKILL : WEXITSTATUS(status) != 0;
        }
        if (crew->failed_starts > FAILED_STARTS_MAX)
            return fail(err, FAULT_SYSTEM,
                        "the workers keep failing; their messages above say why");
        if (!member->pid && start_member(crew, i, err))
            return -1;
    }
    return 0;
}

void crew_free(struct crew *crew)
{
    for (int32_t i = 0; i < crew->count; i++) {
        if (crew->members[i].pid)
            kill(crew->members[i].pid, SIGTERM);
    }
    int64_t deadline_ms = clock_steady_ms() + STOP_WAIT_MS;
    for (int32_t i = 0; i < crew->count; i++) {
        pid_t pid = crew->members[i].pid;
        while (pid && waitpid(pid, NULL, WNOHANG) == 0) {
            if (clock_steady_ms() > deadline_ms) {
                process_kill(pid);
                break;
            }
            usleep(STOP_POLL_US);
        }
    }
    free(crew->members);
    crew->members = NULL;
    crew->count = 0;
}
