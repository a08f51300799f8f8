#include "base/process.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

/* This name still works after the file was replaced by a newer build. */
static const char SELF[] = "/proc/self/exe";

/* The parent has threads, so only async-signal-safe calls may run here. */
static _Noreturn void become_child(pid_t parent, const char *const *argv,
                                   const struct inherited_fd *fds, int fd_count)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(127);
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* Moved out of the way first, since one's target may be another's source. */
    int moved[INHERITED_FDS_MAX];
    for (int i = 0; i < fd_count; i++)
        moved[i] = fcntl(fds[i].from, F_DUPFD_CLOEXEC, 16);
    for (int i = 0; i < fd_count; i++) {
        if (dup2(moved[i], fds[i].to) < 0)
            _exit(127);
    }
    execv(SELF, (char *const *)argv);
    _exit(127);
}

pid_t process_spawn_self(const char *const *argv, const struct inherited_fd *fds, int fd_count,
                         struct error *err)
{
    assert(fd_count <= INHERITED_FDS_MAX);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        return fail_errno(err, FAULT_SYSTEM, "cannot start 'drover %s'", argv[1]);
    if (child == 0)
        become_child(parent, argv, fds, fd_count);
    return child;
}

int process_kill(pid_t child)
{
    assert(child > 0);
    int status = 0;
    kill(child, SIGKILL);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

char *process_folder(void)
{
    char *program = path_absolute(NULL, SELF);
    char *folder = path_parent(program);
    free(program);
    return folder;
}
