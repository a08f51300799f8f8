#include "base/system/process.h"

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/memory.h"

/* This path still works after the program's file was replaced by a newer build. */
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
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status;
}

static void read_back(int fd, struct buffer *into)
{
    off_t end = lseek(fd, 0, SEEK_END);
    size_t bytes = (size_t)MAX(end, 0);
    buffer_clear(into);
    if (file_read_at(fd, 0, buffer_extend(into, bytes), bytes) != (int64_t)bytes)
        buffer_clear(into);
}

static int run_with(const char *const *argv, const int streams[3], struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    pid_t child = 0;
    int cause = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (cause != 0)
        return fail(err, FAULT_INPUT, "cannot run %s: %s; put it on PATH", argv[0],
                    strerror(cause));
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (status == 0)
        return 0;
    SCOPED(buffer_free) struct buffer complaint = {0};
    read_back(streams[STDERR_FILENO], &complaint);
    int length = (int)MIN(complaint.size, (size_t)ERROR_MESSAGE_BYTES);
    while (length > 0 && complaint.data[length - 1] == '\n')
        length--;
    error_set(err, FAULT_SYSTEM, "%s failed: %.*s", argv[0], length, buffer_text(&complaint));
    return -1;
}

int process_run(const char *const *argv, const char *input, struct buffer *output,
                struct error *err)
{
    int streams[3];
    int status = 0;
    for (int i = 0; i < 3; i++) {
        streams[i] = memfd_create("stream", MFD_CLOEXEC);
        if (streams[i] < 0 ||
            (i == STDIN_FILENO && file_write_at(streams[i], 0, input, strlen(input))))
            status = fail_errno(err, FAULT_SYSTEM, "cannot prepare to run %s", argv[0]);
    }
    if (status == 0)
        status = run_with(argv, streams, err);
    if (status == 0)
        read_back(streams[STDOUT_FILENO], output);
    for (int i = 0; i < 3; i++) {
        if (streams[i] >= 0)
            close(streams[i]);
    }
    return status;
}

char *process_program(void)
{
    char path[PATH_MAX];
    return mem_strdup(realpath(SELF, path) ? path : SELF);
}

/* The file that holds this code: the program, or the shared library. The loader knows the library's
 * folder as it was before any change of the working one. */
static char *own_file(void)
{
    Dl_info info;
    struct link_map *map = NULL;
    char folder[PATH_MAX];
    char path[PATH_MAX];
    if (!dladdr1(SELF, &info, (void **)&map, RTLD_DL_LINKMAP) || !*map->l_name ||
        dlinfo(map, RTLD_DI_ORIGIN, folder) != 0)
        return process_program();
    const char *slash = strrchr(map->l_name, '/');
    SCOPED_FREE char *named = mem_printf("%s/%s", folder, slash ? slash + 1 : map->l_name);
    return mem_strdup(realpath(named, path) ? path : named);
}

char *process_companion(const char *name, const char *installed)
{
    SCOPED_FREE char *file = own_file();
    char *folder = dirname(file);
    SCOPED_FREE char *beside = mem_printf("%s/%s", folder, name);
    SCOPED_FREE char *below = mem_printf("%s/%s/%s", dirname(folder), installed, name);
    return mem_strdup(access(beside, F_OK) != 0 && access(below, F_OK) == 0 ? below : beside);
}
