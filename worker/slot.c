#include "worker/slot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/system/host.h"
#include "base/system/process.h"
#include "base/text.h"
#include "schemas/job_kinds.h"

enum { LOG_TAIL_BYTES = 4096, READ_BYTES = 1 << 16, EXIT_WAIT_MS = 5000, STOPPED_MS_MAX = 5000 };

static void release(struct slot *slot)
{
    close(slot->channel);
    close(slot->log);
    if (slot->progress != MAP_FAILED)
        munmap(slot->progress, sizeof *slot->progress);
    buffer_clear(&slot->unsent);
    buffer_clear(&slot->received);
    slot->pid = 0;
}

int slot_start(struct slot *slot, struct error *err)
{
    if (slot->pid)
        return 0;
    int channel[2] = {-1, -1};
    int log[2] = {-1, -1};
    int shared = memfd_create("progress", MFD_CLOEXEC);
    slot->progress = MAP_FAILED;
    if (shared >= 0 && ftruncate(shared, sizeof *slot->progress) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) == 0 &&
        pipe2(log, O_CLOEXEC) == 0)
        slot->progress = mmap(NULL, sizeof *slot->progress, PROT_READ, MAP_SHARED, shared, 0);
    slot->channel = channel[0];
    slot->log = log[0];

    const struct executor_settings *s = slot->settings;
    struct arena text = {0};
    const char *argv[] = {"drover",
                          "executor",
                          s->coordinator,
                          s->key ? s->key : "",
                          s->worker,
                          arena_printf(&text, "%d", s->files),
                          s->cache ? s->cache : "",
                          arena_printf(&text, "%d", s->cache_megabytes),
                          arena_printf(&text, "%d", slot->gpu),
                          arena_printf(&text, "%d", slot->borrows || slot->is_lent),
                          arena_printf(&text, "%d", slot->gpu_failures),
                          NULL};
    _Static_assert(COUNT_OF(argv) == EXECUTOR_ARGUMENTS + 2, "the executor's arguments");
    slot->memory_kills = host_memory_kills();
    slot->stopped_ms = 0;
    const struct inherited_fd fds[] = {{channel[1], EXECUTOR_CHANNEL_FD},
                                       {shared, EXECUTOR_PROGRESS_FD},
                                       {log[1], STDOUT_FILENO},
                                       {log[1], STDERR_FILENO}};
    slot->pid = slot->progress == MAP_FAILED
                    ? fail_errno(err, FAULT_SYSTEM, "cannot prepare an executor")
                    : process_spawn_self(argv, fds, COUNT_OF(fds), err);
    arena_free(&text);
    close(shared);
    close(channel[1]);
    close(log[1]);
    if (slot->pid < 0) {
        release(slot);
        return -1;
    }
    fcntl(slot->channel, F_SETFL, O_NONBLOCK);
    fcntl(slot->log, F_SETFL, O_NONBLOCK);
    return 0;
}

/* Reads what is there. False once the other end has closed. */
static bool drain(int fd, struct buffer *into)
{
    char block[READ_BYTES];
    ssize_t got = read(fd, block, sizeof block);
    if (got > 0)
        buffer_add(into, block, (size_t)got);
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

static void read_log(struct slot *slot)
{
    struct buffer *tail = &slot->log_tail;
    drain(slot->log, tail);
    if (tail->size > LOG_TAIL_BYTES) {
        const char *kept = text_skip_partial(tail->data + tail->size - LOG_TAIL_BYTES);
        tail->size -= (size_t)(kept - tail->data);
        memmove(tail->data, kept, tail->size + 1);
    }
}

/* Returns the wait status. A process that has begun to exit keeps its own. */
static int stop(struct slot *slot)
{
    int status = process_kill(slot->pid);
    read_log(slot);
    release(slot);
    return status;
}

void slot_kill(struct slot *slot)
{
    if (slot->pid)
        stop(slot);
    slot->token = 0;
}

void slot_close(struct slot *slot)
{
    if (slot->pid && !slot->token) {
        /* Whatever it says on the way out, such as a sanitizer's report, is passed on. */
        shutdown(slot->channel, SHUT_WR);
        buffer_clear(&slot->log_tail);
        struct pollfd log = {slot->log, POLLIN, 0};
        while (poll(&log, 1, EXIT_WAIT_MS) > 0 && drain(slot->log, &slot->log_tail))
            continue;
        fputs(buffer_text(&slot->log_tail), stderr);
    }
    slot_kill(slot);
    buffer_free(&slot->unsent);
    buffer_free(&slot->received);
    buffer_free(&slot->log_tail);
}

static json_t *conclude(struct slot *slot, json_t *outcome)
{
    json_t *failure = json_object_get(outcome, "failure");
    json_set_int(outcome, "token", slot->token);
    slot->token = 0;
    if (slot->log_tail.size > 0)
        json_set_text(outcome, "log", buffer_text(&slot->log_tail));
    if (!failure)
        return outcome;
    /* CUDA's errors last as long as the process, and memory is best freed by a new start. */
    enum fault fault = FAULT_CRASHED;
    fault_from_name(json_get_text(failure, "class"), &fault);
    slot->gpu_failures += fault == FAULT_GPU_INIT;
    if (fault == FAULT_GPU_BUSY || fault == FAULT_GPU_INIT || fault == FAULT_GPU_FAULT ||
        fault == FAULT_OUT_OF_MEMORY)
        slot_kill(slot);
    return outcome;
}

json_t *slot_run(struct slot *slot, const json_t *lease)
{
    bool lends = slot->gpu >= 0 && !slot->borrows &&
                 strcmp(json_get_text(json_object_get(lease, "spec"), "kind"),
                        JOB_KINDS[JOB_SHELL].name) == 0;
    if (slot->token || lends != slot->is_lent)
        slot_kill(slot);
    slot->is_lent = lends;
    /* An executor that died while idle is no fault of this job. */
    json_decref(slot_service(slot));
    struct error err;
    slot->token = slot->newest_token = json_get_i64(lease, "token");
    buffer_clear(&slot->log_tail);
    if (slot_start(slot, &err))
        return conclude(slot, job_failure(&err));
    slot->quiet_ms = 0;
    slot->stall_ms = (int64_t)(1000 * json_get_real(lease, "stall_seconds"));
    char *text = json_canonical(lease);
    buffer_printf(&slot->unsent, "%s\n", text);
    free(text);
    return slot_service(slot);
}

static void explain_exit(const struct slot *slot, int status, struct error *err)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL &&
        host_memory_kills() > slot->memory_kills)
        error_set(err, FAULT_OUT_OF_MEMORY, "the kernel killed the executor for lack of memory");
    else if (WIFSIGNALED(status))
        error_set(err, FAULT_CRASHED, "the executor was ended by signal %d (%s)", WTERMSIG(status),
                  strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) == EXIT_OUT_OF_MEMORY)
        error_set(err, FAULT_OUT_OF_MEMORY, "the executor ran out of memory");
    else
        error_set(err, FAULT_CRASHED, "the executor exited with status %d", WEXITSTATUS(status));
}

static void send_some(struct slot *slot)
{
    struct buffer *unsent = &slot->unsent;
    ssize_t sent = unsent->size ? send(slot->channel, unsent->data, unsent->size, MSG_NOSIGNAL) : 0;
    if (sent > 0) {
        unsent->size -= (size_t)sent;
        memmove(unsent->data, unsent->data + sent, unsent->size + 1);
    }
}

json_t *slot_service(struct slot *slot)
{
    if (!slot->pid)
        return NULL;
    send_some(slot);
    read_log(slot);
    bool open = drain(slot->channel, &slot->received);
    if (slot->token && slot->received.size &&
        slot->received.data[slot->received.size - 1] == '\n') {
        json_t *outcome = json_loads(slot->received.data, 0, NULL);
        buffer_clear(&slot->received);
        if (outcome)
            return conclude(slot, outcome);
        open = false;
    }
    if (open)
        return NULL;
    struct error err;
    explain_exit(slot, stop(slot), &err);
    return slot->token ? conclude(slot, job_failure(&err)) : NULL;
}

json_t *slot_watch(struct slot *slot, int64_t elapsed_ms)
{
    if (!slot->pid)
        return NULL;
    uint64_t progress = atomic_load_explicit(&slot->progress->ticks, memory_order_relaxed);
    slot->quiet_ms = progress == slot->progress_seen ? slot->quiet_ms + elapsed_ms : 0;
    slot->progress_seen = progress;
    slot->percent_seen = slot->progress->percent;
    siginfo_t change = {0};
    waitid(P_PID, (id_t)slot->pid, &change, WSTOPPED | WNOHANG | WNOWAIT);
    slot->stopped_ms = change.si_pid ? slot->stopped_ms + elapsed_ms : 0;

    struct error err;
    if (slot->stopped_ms > STOPPED_MS_MAX)
        error_set(&err, FAULT_STALLED, "the executor was stopped by a signal, and not continued");
    else if (slot->token && slot->quiet_ms > slot->stall_ms)
        error_set(&err, FAULT_STALLED, "the executor made no progress for %g s",
                  (double)slot->stall_ms / 1000);
    else
        return NULL;
    stop(slot);
    return slot->token ? conclude(slot, job_failure(&err)) : NULL;
}
