#include "worker/shell.h"

#include "base/clock.h"
#include "base/files/file.h"
#include "base/memory.h"
#include "base/system/host.h"
#include "base/text.h"
#include "compute/kernel_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TAIL_BYTES = 4000, CANNOT_RUN = 126, NOT_FOUND = 127 };

void shell_quote(struct buffer *out, const char *text)
{
    buffer_add_text(out, "'");
    for (; *text; text++)
        buffer_add(out, *text == '\'' ? "'\\''" : text, *text == '\'' ? strlen("'\\''") : 1);
    buffer_add_text(out, "'");
}

char *shell_expand(const char *text, const char *name, int32_t task)
{
    struct buffer out = {0};
    for (const char *found = NULL; *name && (found = strstr(text, name));
         text = found + strlen(name))
        buffer_printf(&out, "%.*s%d", (int)(found - text), text, task);
    buffer_add_text(&out, text);
    return out.data;
}

static void print_date(int fd)
{
    char text[64] = "";
    time_t now = time(NULL);
    struct tm local;
    strftime(text, sizeof text, "%a %b %e %H:%M:%S %Z %Y", localtime_r(&now, &local));
    dprintf(fd, "%s", text);
}

static void add_cache_remedy(struct buffer *script, int32_t gpus, int32_t remedy)
{
    char *usual = gpus > 0 ? kernel_cache_folder() : NULL;
    remedy += usual && kernel_cache_trouble(usual);
    free(usual);
    struct error unusable;
    char *folder = remedy == KERNEL_CACHE_PRIVATE ? host_private_folder("cuda", &unusable) : NULL;
    if (folder) {
        buffer_add_text(script, "export CUDA_CACHE_PATH=");
        shell_quote(script, folder);
        buffer_add_text(script, "\n");
    } else if (remedy > 0) {
        buffer_add_text(script, "export CUDA_CACHE_DISABLE=1\n");
    }
    free(folder);
}

static void kill_group(int number)
{
    (void)number;
    kill(0, SIGKILL);
}

/* Runs bash as a child, kills the whole process group if the parent ends, and exits as bash did.
 * The parent has threads, so only async-signal-safe calls may run here. */
static _Noreturn void lead_process_group(pid_t parent, const char *folder, int script, int log)
{
    setpgid(0, 0);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, number == SIGUSR1 ? kill_group : SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGUSR1) != 0 || getppid() != parent || chdir(folder) != 0 ||
        dup2(script, STDIN_FILENO) < 0 || dup2(log, STDOUT_FILENO) < 0 ||
        dup2(log, STDERR_FILENO) < 0)
        _exit(CANNOT_RUN);
    pid_t child = fork();
    if (child == 0) {
        execlp("bash", "bash", (char *)NULL);
        _exit(NOT_FOUND);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        raise(WTERMSIG(status));
    _exit(child < 0 ? EXIT_FAILURE : WEXITSTATUS(status));
}

static int spawn(struct shell_task *task, const char *command, struct shell_setting setting,
                 int log, struct error *err)
{
    struct buffer text = {0};
    buffer_add_text(&text, setting.prelude);
    add_cache_remedy(&text, task->params.gpus, setting.gpu_failures);
    buffer_printf(&text, "( %s\n)\n", command);
    int script = memfd_create("task", MFD_CLOEXEC);
    const char *folder = task->params.folder;
    pid_t parent = getpid();
    task->pid = script < 0 || file_write_at(script, 0, text.data, text.size) ? -1 : fork();
    if (task->pid == 0)
        lead_process_group(parent, folder, script, log);
    int status = task->pid < 0 ? fail_errno(err, FAULT_SYSTEM, "cannot start the task") : 0;
    if (script >= 0)
        close(script);
    buffer_free(&text);
    return status;
}

int shell_start(struct shell_task *task, const struct shell_params *params,
                struct shell_setting setting, struct error *err)
{
    const char *folder = params->folder;
    if (access(folder, X_OK) != 0)
        return fail_errno(err, FAULT_SYSTEM,
                          "this host must share the caller's folder, and cannot enter %s", folder);
    char *name = shell_expand(params->log, params->name, params->task);
    char *command = shell_expand(params->command, params->name, params->task);
    *task = (struct shell_task){.params = *params,
                                .log = *name == '/' ? path_printf("%s", name)
                                                    : path_printf("%s/%s", folder, name),
                                .started_ms = clock_steady_ms()};
    int status = folder_make(path_parent(task->log.text).text, err);
    int log = status
                  ? -1
                  : open(task->log.text, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    if (status == 0 && (log < 0 || dprintf(log, "# %s\n# Started at ", command) < 0))
        status = fail_errno(err, FAULT_SYSTEM, "cannot write %s", task->log.text);
    if (status == 0) {
        print_date(log);
        dprintf(log, "\n#\n");
        status = spawn(task, command, setting, log, err);
    }
    if (log >= 0)
        close(log);

    free(command);
    free(name);
    return status;
}

void shell_kill(const struct shell_task *task)
{
    kill(task->pid, SIGUSR1);
}

static enum fault class_of(int code, const char *tail)
{
    static const struct {
        const char *sign;
        enum fault fault;
    } signs[] = {{"CUBLAS_STATUS_NOT_INITIALIZED", FAULT_GPU_INIT},
                 {"busy or unavailable", FAULT_GPU_BUSY},
                 {"std::bad_alloc", FAULT_OUT_OF_MEMORY},
                 {"out of memory", FAULT_OUT_OF_MEMORY},
                 {"cudaError_t", FAULT_GPU_FAULT}};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strstr(tail, signs[i].sign))
            return signs[i].fault;
    }
    return code == CANNOT_RUN || code == NOT_FOUND ? FAULT_INPUT : FAULT_CRASHED;
}

/* Reads the end of the command's output, without the log's header. */
static void read_tail(int log, struct buffer *tail)
{
    char text[TAIL_BYTES + 1] = "";
    int64_t got = file_read_at(log, MAX(lseek(log, 0, SEEK_END) - TAIL_BYTES, 0), text, TAIL_BYTES);
    for (int64_t i = 0; i < got; i++)
        text[i] = (char)(text[i] ? text[i] : '?');
    const char *header = strstr(text, "\n# Started at ");
    header = header ? strstr(header, "\n#\n") : NULL;
    buffer_clear(tail);
    buffer_add_text(tail, header ? header + strlen("\n#\n") : text_skip_partial(text));
}

int shell_finish(struct shell_task *task, int status, struct buffer *tail, struct error *err)
{
    int code = WIFSIGNALED(status) ? 0 : WEXITSTATUS(status);
    long long seconds = (clock_steady_ms() - task->started_ms + 500) / 1000;
    char ending[64];
    if (WIFSIGNALED(status))
        snprintf(ending, sizeof ending, "code 0; signal %d", WTERMSIG(status));
    else
        snprintf(ending, sizeof ending, "code %d", code);
    int log = open(task->log.text, O_RDWR | O_APPEND | O_CLOEXEC);
    buffer_clear(tail);
    if (log >= 0) {
        if (status != 0)
            read_tail(log, tail);
        dprintf(log, "# Accounting: time=%lld threads=%d\n# Ended (%s) at ", seconds,
                MAX(task->params.threads, 1), ending);
        print_date(log);
        dprintf(log, ", elapsed time %lld seconds\n", seconds);
        close(log);
    }
    if (status != 0)
        error_set(err, class_of(code, buffer_text(tail)),
                  "the command ended with %s; its log is %s", ending, task->log.text);

    return status == 0 ? 0 : -1;
}

enum shell_log_status shell_read_log_status(const char *path)
{
    struct buffer tail = {0};
    int log = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (log >= 0) {
        read_tail(log, &tail);
        close(log);
    }
    enum shell_log_status ending = SHELL_INCOMPLETE;
    for (const char *at = buffer_text(&tail); (at = strstr(at, "# Ended (code ")); at++)
        ending = strncmp(at, "# Ended (code 0)", strlen("# Ended (code 0)")) == 0 ? SHELL_SUCCEEDED
                                                                                  : SHELL_FAILED;
    buffer_free(&tail);
    return ending;
}
