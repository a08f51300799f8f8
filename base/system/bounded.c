#include "base/system/bounded.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/system/kernel_table.h"

enum { WATCH_MS = 10, READ_BYTES = 1 << 16 };

static double resident_megabytes(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)process);
    return (double)kernel_table_number(path, "VmRSS:") * 1024 / 1e6;
}

/* The child sends its result and exits with 0, or its error and exits with 1. */
static _Noreturn void send_and_exit(int fd, const char *bytes, size_t size, int status)
{
    while (size > 0) {
        ssize_t sent = write(fd, bytes, size);
        if (sent < 0)
            _exit(2);
        bytes += sent;
        size -= (size_t)sent;
    }
    _exit(status);
}

/* Reads until the child closes its end or passes a limit. */
static enum bounded_outcome watch(pid_t child, int fd, double megabytes_before, struct usage limits,
                                  struct buffer *received, struct usage *used)
{
    double started = clock_seconds(CLOCK_MONOTONIC);
    char block[READ_BYTES];
    for (;;) {
        used->seconds = clock_seconds(CLOCK_MONOTONIC) - started;
        if (used->seconds > limits.seconds)
            return BOUNDED_OUT_OF_TIME;
        if (resident_megabytes(child) - megabytes_before > limits.megabytes)
            return BOUNDED_OUT_OF_MEMORY;
        progress_tick();
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, WATCH_MS) <= 0)
            continue;
        ssize_t length = read(fd, block, sizeof block);
        if (length <= 0)
            return BOUNDED_DONE;
        buffer_add(received, block, (size_t)length);
    }
}

enum bounded_outcome
bounded_run(int (*compute)(void *context, struct buffer *out, struct error *err), void *context,
            struct usage limits, struct buffer *out, struct usage *used, struct error *err)
{
    int ends[2] = {-1, -1};
    pid_t parent = getpid();
    double megabytes_before = resident_megabytes(parent);
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        struct buffer result = {0};
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
            _exit(2);
        if (compute(context, &result, err))
            send_and_exit(ends[1], (const char *)err, sizeof *err, 1);
        send_and_exit(ends[1], result.data, result.size, 0);
    }
    if (child < 0)
        error_set_errno(err, FAULT_SYSTEM, "cannot start a process");
    close(ends[1]);
    size_t start = out->size;
    enum bounded_outcome outcome =
        child < 0 ? BOUNDED_FAILED : watch(child, ends[0], megabytes_before, limits, out, used);
    close(ends[0]);
    if (child < 0)
        return outcome;

    int status = 0;
    struct rusage spent = {0};
    if (outcome != BOUNDED_DONE)
        kill(child, SIGKILL);
    wait4(child, &status, 0, &spent);
    used->megabytes = MAX((double)spent.ru_maxrss * 1024 / 1e6 - megabytes_before, 0);
    if (outcome != BOUNDED_DONE || status == 0)
        return outcome;
    if (WIFEXITED(status) && WEXITSTATUS(status) == 1 && out->size - start == sizeof *err)
        memcpy(err, out->data + start, sizeof *err);
    else if (WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL
                                 : WEXITSTATUS(status) == EXIT_OUT_OF_MEMORY)
        error_set(err, FAULT_OUT_OF_MEMORY, "the host ran out of memory");
    else
        error_set(err, FAULT_CRASHED, "a child process ended with wait status %d", status);
    return BOUNDED_FAILED;
}
