/* One task of `drover cmd`: a command for bash, with a log as Kaldi's scripts expect it. */
#ifndef DROVER_WORKER_SHELL_H
#define DROVER_WORKER_SHELL_H

#include "base/files/file.h"
#include "schemas/job_kinds.h"

#include <sys/types.h>

struct shell_task {
    struct shell_params params; /* its texts are borrowed */
    struct file_path log;
    pid_t pid;
    int64_t started_ms;
};

/* A new string, with the task's number for each `name` in the text. */
char *shell_expand(const char *text, const char *name, int32_t task);

struct shell_setting {
    const char *prelude;  /* for bash to run first */
    int32_t gpu_failures; /* earlier attempts in which CUDA did not start */
};

/* The task and all that it starts are killed when the calling thread ends, however it ends. */
int shell_start(struct shell_task *task, const struct shell_params *params,
                struct shell_setting setting, struct error *err);
/* Kills a running task, and all that it started. */
void shell_kill(const struct shell_task *task);
/* Ends the log of a task with that wait status. A failure's class follows from the end of the log,
 * which is put in `tail`. */
int shell_finish(struct shell_task *task, int status, struct buffer *tail, struct error *err);

enum shell_log_status { SHELL_INCOMPLETE, SHELL_SUCCEEDED, SHELL_FAILED };

/* What a log of an earlier task says, be it drover's or run.pl's. */
enum shell_log_status shell_read_log_status(const char *path);

/* Appends the text as one word for bash. */
void shell_quote(struct buffer *out, const char *text);

#endif
