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
#define OVERSUBSCRIPTION 1.4

enum { WAIT_NS = 50000000 };

struct task_slot {
    struct task *task; /* NULL while it is free */
    int64_t attempt;
    struct shell_task shell;
};

struct local_call {
    const json_t *request;
    struct standalone_run standalone;
    struct task_slot *slots;
    int32_t slot_count;
    int32_t *gpu_failures; /* of each task */
    bool is_open, has_warned;
};

static void begin(struct local_call *h)
{
    if (!h->is_open)
        database_begin(h->standalone.db);
    h->is_open = true;
}

/* The tasks matter more than their record. */
static void commit(struct local_call *h)
{
    struct error err;
    if (h->is_open && database_commit(h->standalone.db, &err) && !h->has_warned) {
        terminal_print(stderr, "note: the tasks go on, and are not all recorded: %s\n",
                       err.message);
        h->has_warned = true;
    }
    h->is_open = false;
}

static void release(struct local_call *h, struct task_slot *r, const struct error *failure,
                    const char *log)
{
    begin(h);
    h->gpu_failures[r->task - h->standalone.run->step.tasks.items] +=
        failure && failure->fault == FAULT_GPU_INIT;
    standalone_run_end(&h->standalone, r->task, r->attempt, failure, log);
    /* With no record of its failures, a task would be tried for ever. */
    if (h->has_warned && r->task->state == TASK_READY)
        step_set_state(&h->standalone.run->step, h->standalone.db, r->task, TASK_FAILED);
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

static void start_ready(struct local_call *h)
{
    struct step *step = &h->standalone.run->step;
    for (struct task_slot *r = h->slots; r < h->slots + h->slot_count; r++) {
        struct error err;
        if (r->task || !(r->task = next_ready(step)))
            continue;
        begin(h);
        r->attempt = standalone_run_start(&h->standalone, r->task, (int32_t)(r - h->slots));
        struct shell_params params = shell_params_of(h->standalone.run->recipe, r->task->shard);
        if (shell_start(&r->shell, &params,
                        (struct shell_setting){"", h->gpu_failures[r->task - step->tasks.items]},
                        &err))
            release(h, r, &err, "");
    }
}

/* Returns whether any had ended. */
static bool reap(struct local_call *h, bool kills)
{
    bool any = false;
    for (struct task_slot *r = h->slots; r < h->slots + h->slot_count; r++) {
        int status = 0;
        if (r->task && kills)
            shell_kill(&r->shell);
        if (!r->task || waitpid(r->shell.pid, &status, kills ? 0 : WNOHANG) != r->shell.pid)
            continue;
        SCOPED(buffer_free) struct buffer tail = {0};
        struct error err;
        /* An interrupted task's log gets no last line, so that --pick incomplete reruns it. */
        bool is_cut_short = kills && status != 0;

        bool failed = is_cut_short || shell_finish(&r->shell, status, &tail, &err);
        if (!kills)
            release(h, r, failed ? &err : NULL, buffer_text(&tail));
        any = true;
    }
    return any;
}

static void work(struct local_call *h)
{
    const size_t *counts = h->standalone.run->step.counts;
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

/* nvidia-smi is asked, as by run.pl, since drover may have no plug-in for the tasks' CUDA. */
static int32_t count_gpus(void)
{
    SCOPED(buffer_free) struct buffer list = {0};
    struct error absent;
    int32_t count = 0;
    if (process_run((const char *[]){"nvidia-smi", "-L", NULL}, "", &list, &absent) == 0) {
        for (char *rest = list.data; rest;)
            count += strncmp(strsep(&rest, "\n"), "GPU ", strlen("GPU ")) == 0;
    }
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int32_t listed = 1;
    for (const char *at = visible; at && *at; at++)
        listed += *at == ',';
    return visible ? MIN(count, listed) : count;
}

static int32_t count_slots(const json_t *recipe)
{
    int32_t tasks = json_get_int(recipe, "shell.tasks");
    int32_t given = json_get_int(recipe, "shell.running_max");
    int32_t gpus_each = json_get_int(recipe, "shell.gpus");
    if (given > 0 || tasks == 1)
        return CLAMP(given, 1, tasks);
    int32_t room = gpus_each > 0 ? count_gpus() / gpus_each
                                 : host_cores() / json_get_int(recipe, "shell.threads");
    return gpus_each == 0 && tasks < OVERSUBSCRIPTION * room ? tasks : CLAMP(room, 1, tasks);
}

static int open_standalone_run(struct local_call *h, struct error *err)
{
    json_auto_t *recipe = shell_recipe(h->request);
    h->slot_count = count_slots(recipe);
    bool failed =
        folder_make(CMD_FOLDER, err) ||
        standalone_run_open(&h->standalone, CMD_FOLDER "/jobs.db", recipe, h->slot_count, err);
    if (failed) {
        terminal_print(stderr, "note: the tasks run, and are not recorded: %s\n", err->message);
        failed =
            standalone_run_open(&h->standalone, DATABASE_IN_MEMORY, recipe, h->slot_count, err);
    }
    return failed ? -1 : 0;
}

int cmd_run_local(const struct cmd_call *call, struct cmd_outcome *outcome, struct error *err)
{
    struct local_call h = {.request = call->request};
    if (open_standalone_run(&h, err))
        return -1;
    const struct step *step = &h.standalone.run->step;
    h.slots = mem_alloc((size_t)h.slot_count, sizeof *h.slots);
    h.gpu_failures = mem_alloc(step->tasks.count, sizeof *h.gpu_failures);
    work(&h);
    for (size_t i = step->tasks.count; i > 0; i--) {
        const struct task *task = &step->tasks.items[i - 1];
        outcome->failed += task->state != TASK_DONE;
        outcome->first_failed = task->state != TASK_DONE ? task->shard : outcome->first_failed;
    }
    *err = h.standalone.run->failure;
    begin(&h);
    standalone_run_finish(&h.standalone);
    commit(&h);
    standalone_run_close(&h.standalone);
    free(h.slots);
    free(h.gpu_failures);
    return 0;
}
