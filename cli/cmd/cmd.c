#include "cli/arguments.h"
#include "cli/cmd/cmd_call.h"
#include "cli/terminal.h"
#include "worker/shell.h"

#include <stdlib.h>

static char *log_of(const json_t *request, int32_t task)
{
    return shell_expand(json_get_text(request, "log"), json_get_text(request, "name"), task);
}

/* Lists in the request the tasks that --pick leaves to run, and returns their number. Those that it
 * leaves as failed go into `earlier`. */
static size_t pick_tasks(const struct cmd_call *call, struct cmd_outcome *earlier)
{
    json_t *picked = json_array_at(call->request, "picked");
    for (int32_t i = 0; i < json_get_int(call->request, "tasks"); i++) {
        int32_t task = json_get_int(call->request, "first") + i;
        SCOPED_FREE char *log = log_of(call->request, task);
        enum shell_log_status ending = shell_read_log_status(log);
        if (ending == SHELL_INCOMPLETE || (ending == SHELL_FAILED && call->pick == PICK_FAILED))
            json_array_append_new(picked, json_integer(task));
        else if (ending == SHELL_FAILED && earlier->failed++ == 0)
            earlier->first_failed = task;
    }
    return json_array_size(picked);
}

static int run_tasks(const struct cmd_call *call, struct cmd_outcome *outcome, struct error *err)
{
    struct cmd_outcome earlier = {0};
    err->message[0] = '\0';
    int status = 0;
    if (call->pick == PICK_ALL || pick_tasks(call, &earlier) > 0)
        status = cmd_run_remote(call, outcome, err);
    status = status > 0 ? cmd_run_local(call, outcome, err) : status;
    outcome->first_failed = outcome->failed > 0 ? outcome->first_failed : earlier.first_failed;
    outcome->failed += earlier.failed;
    return status;
}

static void report_failures(json_t *request, const struct cmd_outcome *outcome,
                            const struct error *first)
{
    SCOPED_FREE char *log = log_of(request, (int32_t)outcome->first_failed);
    terminal_print(stderr, "drover cmd: %lld / %d failed, log is in %s\n",
                   (long long)outcome->failed, json_get_int(request, "tasks"), log);
    if (*first->message)
        terminal_print(stderr, "drover cmd: %s\n", first->message);
}

static int run_cmd(int argc, char **argv, struct error *err)
{
    struct cmd_call call;
    struct cmd_outcome outcome = {0};
    int status = cmd_call_parse(argc, argv, &call, err);
    catch_interruptions();
    status = status ? -1 : run_tasks(&call, &outcome, err);
    if (status != 0)
        report_error(err);
    else if (outcome.failed > 0)
        report_failures(call.request, &outcome, err);
    json_decref(call.request);
    raise_interruption();
    return status != 0 || outcome.failed > 0 ? STATUS_FAILED : STATUS_DONE;
}

const struct command CMD_COMMAND = {
    "cmd", "stand in for Kaldi's run.pl and queue.pl",
    "usage: drover cmd [OPTIONS] [JOB=1:N] LOG COMMAND...\n\n"
    "Runs the command once for each number, with JOB replaced in it and in LOG. The tasks go to a\n"
    "coordinator's workers if one is running, and otherwise run here and are recorded in\n"
    ".drover/jobs.db. Options that are not listed are passed over.\n\n"
    "  --attempts N        tries of a task that fails (default: 3)\n"
    "  --max-jobs-run N    tasks at once; the least counts (default here: one for each core or "
    "GPU)\n"
    "  --pick WHICH        by their logs: all (default); failed, which is all that have not\n"
    "                      succeeded; or incomplete, which leaves the failed ones as they are\n"
    "  --num-threads N     that a task uses\n"
    "  --mem SIZE          that a task needs, such as 4G\n"
    "  --gpu N             the task needs a GPU\n"
    "  --coordinator ADDR  (default: DROVER_COORDINATOR, or the usual address)\n"
    "  --key FILE          (default: DROVER_KEY, or the key of the coordinator's owner)\n\n"
    "Exit status: 0 if all tasks succeeded, and otherwise 1.\n\n"
    "example: drover cmd JOB=1:4 log/hello.JOB.log echo hello from JOB\n",
    run_cmd};
