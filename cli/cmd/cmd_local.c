/* `drover cmd` with no coordinator. */
#include "base/clock.h"
#include "base/files/file.h"
#include "base/system/host.h"
#include "base/system/process.h"
#include "cli/arguments.h"
#include "cli/cmd/cmd_call.h"
#include "cli/terminal.h"
#include "coordinator/core/standalone_run.h"
#include "schemas/wire/shell.h"
#include "worker/shell.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

/* A few more tasks than cores end sooner all at once than in two rounds. */
#define CROWDING 1.4

enum { WAIT_NS = 50000000 };

struct runner {
    struct task *task; /* NULL while it is free */
    int64_t attempt;
    json_t *params;
    struct shell_task shell;
};

struct here {
    const json_t *request;
    struct standalone_run standalone_run;
    struct runner *runners;
    int32_t runner_count;
    int32_t *gpu_failures; /* of each task */
    bool is_open, has_complained;
};

static void begin(struct here *h)
{
    if (!h->is_open)
        database_begin(h->standalone_run.db);
    h->is_open = true;
}

/* The tasks matter more than their record. */
static void commit(struct here *h)
{
    struct error err;
    if (h->is_open && database_commit(h->standalone_run.db, &err) && !h->has_complained) {
        terminal_print(stderr, "note: the tasks go on, and are not all recorded: %s\n",
                       err.message);
        h->has_complained = true;
    }
    h->is_open = false;
}

static void release(struct here *h, struct runner *r, const struct error *failure, const char *log)
{
    begin(h);
    h->gpu_failures[r->task - h->standalone_run.run->step.tasks.items] +=
        failure && failure->fault == FAULT_GPU_INIT;
    standalone_run_end(&h->standalone_run, r->task, r->attempt, failure, log);
    /* With no record of its failures, a task would be tried for ever. */
    if (h->has_complained && r->task->state == TASK_READY)
        step_set_state(&h->standalone_run.run->step, h->standalone_run.db, r->task, TASK_FAILED);
    json_decref(r->params);
    r->task = NULL;
}

static struct task *next_ready(struct step *step)
{
    for (size_t i = step->first_ready; i < step->tasks.count && step->counts[TASK_READY] > 0; i++) {
        struct task *task = &step->tasks.items[i];
        step->first_ready += i == step->first_ready && task->state != TASK_READY;
        if (task->state == TASK_READY && task->not_before_ms <= clock_unix_ms())
            return task;
    }
    return NULL;
}

static void start_ready(struct here *h)
{
    struct step *step = &h->standalone_run.run->step;
    for (struct runner *r = h->runners; r < h->runners + h->runner_count; r++) {
        struct error err;
        if (r->task || !(r->task = next_ready(step)))
            continue;
        begin(h);
        r->attempt = standalone_run_start(&h->standalone_run, r->task, (int32_t)(r - h->runners));
        r->params = json_copy((json_t *)h->request);
        json_set_int(r->params, "task", r->task->shard);
        if (shell_start(&r->shell, r->params,
                        (struct shell_setting){"", h->gpu_failures[r->task - step->tasks.items]},
                        &err))
            release(h, r, &err, "");
    }
}

/* Returns whether any had ended. */
static bool reap(struct here *h, bool kills)
{
    bool any = false;
    for (struct runner *r = h->runners; r < h->runners + h->runner_count; r++) {
        int status = 0;
        if (r->task && kills)
            shell_kill(&r->shell);
        if (!r->task || waitpid(r->shell.pid, &status, kills ? 0 : WNOHANG) != r->shell.pid)
            continue;
        struct buffer tail = {0};
        struct error err;
        /* The log of a task that was cut short gets no last line, so that --pick incomplete runs
         * it. */
        bool is_cut_short = kills && status != 0;
        if (is_cut_short)
            shell_abandon(&r->shell);
        bool failed = is_cut_short || shell_finish(&r->shell, status, &tail, &err);
        if (kills)
            json_decref(r->params);
        else
            release(h, r, failed ? &err : NULL, buffer_text(&tail));
        buffer_free(&tail);
        any = true;
    }
    return any;
}

static void work(struct here *h)
{
    const size_t *counts = h->standalone_run.run->step.counts;
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    while (counts[TASK_READY] + counts[TASK_RUNNING] > 0 && !interruption()) {
        start_ready(h);
        commit(h);
        /* A library's thread may take the signal, so the wait is a short one. */
        for (long wait_ns = WAIT_NS / 64; !reap(h, false) && wait_ns <= WAIT_NS && !interruption();
             wait_ns += wait_ns / 2)
            sigtimedwait(&ending, NULL, &(struct timespec){0, wait_ns});
    }
    reap(h, true);
}

/* nvidia-smi is asked, as by run.pl, since the tasks may have a CUDA that drover has no plug-in
 * for.
 */
static int32_t count_gpus(void)
{
    struct buffer list = {0};
    struct error absent;
    int32_t count = 0;
    if (process_run((const char *[]){"nvidia-smi", "-L", NULL}, "", &list, &absent) == 0) {
        for (char *rest = list.data; rest;)
            count += strncmp(strsep(&rest, "\n"), "GPU ", strlen("GPU ")) == 0;
    }
    buffer_free(&list);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int32_t listed = 1;
    for (const char *at = visible; at && *at; at++)
        listed += *at == ',';
    return visible ? MIN(count, listed) : count;
}

static int32_t count_runners(const json_t *recipe)
{
    int32_t tasks = json_get_int(recipe, "shell.tasks");
    int32_t given = json_get_int(recipe, "shell.running_max");
    int32_t gpus_each = json_get_int(recipe, "shell.gpus");
    if (given > 0 || tasks == 1)
        return CLAMP(given, 1, tasks);
    int32_t room = gpus_each > 0 ? count_gpus() / gpus_each
                                 : host_cores() / json_get_int(recipe, "shell.threads");
    return gpus_each == 0 && tasks < CROWDING * room ? tasks : CLAMP(room, 1, tasks);
}

static int open_standalone_run(struct here *h, struct error *err)
{
    json_t *recipe = shell_recipe(h->request);
    h->runner_count = count_runners(recipe);
    bool failed = folder_make(CMD_FOLDER, err) ||
                  standalone_run_open(&h->standalone_run, CMD_FOLDER "/jobs.db", recipe,
                                      h->runner_count, err);
    if (failed) {
        terminal_print(stderr, "note: the tasks run, and are not recorded: %s\n", err->message);
        failed = standalone_run_open(&h->standalone_run, DATABASE_IN_MEMORY, recipe,
                                     h->runner_count, err);
    }
    json_decref(recipe);
    return failed ? -1 : 0;
}

int cmd_run_here(const struct cmd_call *call, struct cmd_outcome *outcome, struct error *err)
{
    struct here h = {.request = call->request};
    if (open_standalone_run(&h, err))
        return -1;
    const struct step *step = &h.standalone_run.run->step;
    h.runners = mem_alloc((size_t)h.runner_count, sizeof *h.runners);
    h.gpu_failures = mem_alloc(step->tasks.count, sizeof *h.gpu_failures);
    work(&h);
    for (size_t i = step->tasks.count; i > 0; i--) {
        const struct task *task = &step->tasks.items[i - 1];
        outcome->failed += task->state != TASK_DONE;
        outcome->first_failed = task->state != TASK_DONE ? task->shard : outcome->first_failed;
    }
    *err = h.standalone_run.run->failure;
    begin(&h);
    standalone_run_finish(&h.standalone_run);
    commit(&h);
    standalone_run_close(&h.standalone_run);
    free(h.runners);
    free(h.gpu_failures);
    return 0;
}
