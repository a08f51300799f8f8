/* shell: a task of `drover cmd`, on a worker. */
#include "worker/shell.h"
#include "base/progress.h"
#include "worker/jobs/jobs.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_US_MIN = 500, POLL_US_MAX = 50000 };

/* The ordinal counts among the GPUs that this worker can see. */
static void add_gpu(struct buffer *prelude, int ordinal)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    for (int i = 0; visible && i < ordinal && strchr(visible, ','); i++)
        visible = strchr(visible, ',') + 1;
    char *name = visible ? mem_printf("%.*s", (int)strcspn(visible, ","), visible)
                         : mem_printf("%d", ordinal);
    buffer_add_text(prelude, "export CUDA_VISIBLE_DEVICES=");
    shell_quote(prelude, name);
    buffer_add_text(prelude, "\n");
    free(name);
}

int run_shell(struct job *job)
{
    const struct shell_params *params = job_params(job, shell);
    struct buffer text = {0};
    buffer_add_text(&text, ". ");
    shell_quote(&text, params->environment);
    buffer_add_text(&text, " 2>/dev/null\n[ ! -f path.sh ] || . ./path.sh </dev/null\n");
    if (job->gpu >= 0 && params->gpus == 1)
        add_gpu(&text, job->gpu);
    struct shell_task task;
    int failed =
        shell_start(&task, params, (struct shell_setting){text.data, job->gpu_failures}, job->err);
    int status = 0;
    /* Nothing tells a long task from one that hangs, so it is never taken to have stalled. */
    for (useconds_t pause_us = POLL_US_MIN; !failed && waitpid(task.pid, &status, WNOHANG) == 0;
         pause_us = MIN(pause_us + pause_us / 4, POLL_US_MAX)) {
        progress_tick();
        usleep(pause_us);
    }
    if (!failed) {
        failed = shell_finish(&task, status, &text, job->err);
        fputs(buffer_text(&text), stderr);
    }
    buffer_free(&text);
    return failed;
}
