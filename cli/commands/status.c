#include "base/memory.h"
#include "base/text.h"
#include "cli/connection.h"
#include "cli/display.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <string.h>
#include <unistd.h>

enum { WORKERS_LISTED_MAX = 20, WATCH_US = 1000000 };

static void add_runs(struct buffer *out, const json_t *runs)
{
    struct column columns[] = {{"RUN", "id", 0},      {"STATE", "state", 0},
                               {"AT", "at", 0},       {"LEFT", "left", 0},
                               {"DONE", "done", 0},   {"RUNNING", "running", 0},
                               {"READY", "ready", 0}, {"FAILED", "failed", 0},
                               {"OUT", "out", 0},     {0}};
    json_auto_t *rows = json_deep_copy(runs);
    json_each_item (row, rows) {
        const char *stage = run_is(row, "done") ? "" : json_get_text(row, "stage");
        int32_t iterations = *stage ? json_get_int(row, "iterations") : 0;
        json_object_set_new(
            row, "at",
            iterations ? json_sprintf("%s:%d/%d", stage, json_get_int(row, "iteration"), iterations)
                       : json_string(stage));
        json_object_update(row, json_object_get(row, "jobs"));
        if (json_object_get(row, "seconds_left"))
            json_set_text(row, "left", duration_text(json_get_real(row, "seconds_left")).text);
    }
    if (json_array_size(rows) > 0)
        table_add(out, columns, rows, true);
    else
        buffer_add_text(out, "There are no runs.\n");
}

static int64_t largest(const json_t *rows, const char *key)
{
    int64_t most = 0;
    json_each_item (row, rows)
        most = MAX(most, json_get_i64(row, key));
    return most;
}

static const char *reason_to_wait(const json_t *run, const json_t *workers)
{
    const json_t *jobs = json_object_get(run, "jobs");
    bool needs_gpu = strcmp(json_get_text(run, "ready_backend"), "cuda") == 0;
    bool needs_cpu = strcmp(json_get_text(run, "ready_backend"), "cpu") == 0;
    if (json_get_int(jobs, "ready") == 0 || json_get_int(jobs, "running") > 0)
        return NULL;
    if (json_array_size(workers) == 0)
        return "a worker; start one with 'drover worker' or 'drover slurm'";
    if (json_get_int(run, "ready_shell") && largest(workers, "allows_shell") == 0)
        return "a worker that was started with --allow-shell";
    if (needs_gpu && largest(workers, "gpu_slots") == 0)
        return "a worker with a GPU; start one, or resume it with --gpu auto";
    if (json_get_int(run, "ready_gang"))
        return "as many free GPUs as it has replicas, since nnet.sync_minibatches is set";
    if (needs_cpu && largest(workers, "cpu_slots") == 0)
        return "a worker with a CPU slot";
    return json_get_i64(run, "ready_megabytes") > largest(workers, "megabytes")
               ? "a worker with as much memory as jobs.megabytes"
               : NULL;
}

static void add_notes(struct buffer *out, const json_t *run, const json_t *workers,
                      bool is_abandoned)
{
    int32_t id = json_get_int(run, "id");
    const char *reason = run_is(run, "running") ? reason_to_wait(run, workers) : NULL;
    if (*json_get_text(run, "error") && !run_is(run, "cancelled"))
        buffer_printf(out, "\nRun %d: %s\n", id, json_get_text(run, "error"));
    if (run_is(run, "running") && is_abandoned)
        buffer_printf(out, "\nRun %d has no coordinator; 'drover resume' goes on with it.\n", id);
    else if (reason)
        buffer_printf(out, "\nRun %d waits for %s.\n", id, reason);
}

static void add_workers(struct buffer *out, const json_t *workers, const json_t *gpus)
{
    struct column columns[] = {{"WORKER", "id", 0},
                               {"HOST", "host", 0},
                               {"PID", "pid", 0},
                               {"SLURM", "slurm_job", 0},
                               {"CPUS", "cpu_slots", 0},
                               {"GPUS", "gpu_slots", 0},
                               {"MB", "megabytes", 0},
                               {"JOBS", "running", 0},
                               {"A MINUTE", "jobs_a_minute", 0},
                               {0}};
    buffer_add_text(out, "\n");
    if (json_array_size(workers) > 0 && json_array_size(workers) <= WORKERS_LISTED_MAX)
        table_add(out, columns, workers, true);
    else
        buffer_printf(out, "Workers: %zu. GPUs: %zu.\n", json_array_size(workers),
                      json_array_size(gpus));
    json_each_item (gpu, gpus) {
        if (json_array_size(gpus) <= WORKERS_LISTED_MAX)
            buffer_printf(out, "Worker %d has %s, with %d MB.\n", json_get_int(gpu, "worker"),
                          json_get_text(gpu, "name"), json_get_int(gpu, "megabytes"));
        if (json_get_real(gpu, "set_aside_until") > 0)
            buffer_printf(out, "%s on %s keeps failing, and is set aside until %s.\n",
                          json_get_text(gpu, "name"), json_get_text(gpu, "host"),
                          time_text(json_get_real(gpu, "set_aside_until")).text);
    }
}

static json_t *draw_bar(double share)
{
    enum { WIDTH = 20 };
    int filled = (int)(CLAMP(share, 0, 1) * WIDTH);
    return json_sprintf("%.*s%.*s %3.0f%%", filled, "####################", WIDTH - filled,
                        "....................", 100 * share);
}

static void add_stages(struct buffer *out, const json_t *run)
{
    struct column columns[] = {
        {"STAGE", "stage", 0},     {"PROGRESS", "bar", 0},    {"TIME", "time", 0},
        {"DONE", "done", 0},       {"RUNNING", "running", 0}, {"READY", "ready", 0},
        {"WAITING", "waiting", 0}, {"FAILED", "failed", 0},   {0}};
    json_auto_t *rows = json_deep_copy(json_object_get(run, "stages"));
    bool is_behind = true;
    json_each_item (row, rows) {
        bool is_present = strcmp(json_get_text(row, "stage"), json_get_text(run, "stage")) == 0;
        json_object_set_new(row, "bar",
                            draw_bar(is_present ? json_get_real(run, "share") : is_behind));
        is_behind &= !is_present;
        if (json_get_real(row, "seconds") > 0)
            json_set_text(row, "time", duration_text(json_get_real(row, "seconds")).text);
    }
    buffer_add_text(out, "\n");
    table_add(out, columns, rows, true);
    const json_t *metrics = json_object_get(run, "metrics");
    if (!json_object_get(metrics, "objective"))
        return;
    buffer_printf(out, "\nLatest objective of %s: %.3f", json_get_text(run, "metrics_stage"),
                  json_get_real(metrics, "objective"));
    if (json_object_get(metrics, "held_out_objective"))
        buffer_printf(out, "; held out %.3f, with %.1f%% of frames right",
                      json_get_real(metrics, "held_out_objective"),
                      100 * json_get_real(metrics, "held_out_accuracy"));
    buffer_add_text(out, ".\n");
}

static void describe(struct buffer *out, const struct connection *connection, const json_t *status)
{
    const json_t *runs = json_object_get(status, "runs");
    const json_t *workers = json_object_get(status, "workers");
    bool is_abandoned = connection_is_unattended(connection);
    add_runs(out, runs);
    if (connection->run) {
        const json_t *run = json_array_get(runs, 0);
        add_stages(out, run);
        if (json_get_int(run, "failures") > 0)
            buffer_printf(out, "\nFailures so far: %d. 'drover failures' lists them.\n",
                          json_get_int(run, "failures"));
    }
    if (!is_abandoned)
        add_workers(out, workers, json_object_get(status, "gpus"));
    json_each_item (run, runs)
        add_notes(out, run, workers, is_abandoned);
}

static void show(const struct connection *connection, const json_t *status, bool watches)
{
    if (connection->wants_json) {
        terminal_print_json(status);
        return;
    }
    SCOPED(buffer_free) struct buffer text = {0};
    describe(&text, connection, status);
    if (watches)
        fputs(terminal_is_capable(stdout) ? "\033[H\033[J" : "\n", stdout);
    char *cursor = text.data;
    for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor)) {
        bool is_heading = *line && !line[strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ ")];
        if (is_heading)
            terminal_tone(stdout, TONE_BOLD);
        terminal_print(stdout, "%s\n", line);
        if (is_heading)
            terminal_tone(stdout, TONE_PLAIN);
    }
    fflush(stdout);
}

static int show_status(struct connection *connection, bool watches, struct error *err)
{
    connection->waits_for_ever = watches;
    for (json_auto_t *before = NULL;; usleep(WATCH_US)) {
        bool is_unattended = connection->is_local && connection_is_unattended(connection);
        json_t *status = connection_query(connection, "status", err);
        json_each_item (run, is_unattended ? json_object_get(status, "runs") : NULL)
            json_object_set_new(run, "interrupted", json_boolean(run_is(run, "running")));
        if (status && !json_equal(status, before))
            show(connection, status, watches);
        json_decref(before);
        before = status;
        bool has_ended = connection->run &&
                         !run_is(json_array_get(json_object_get(status, "runs"), 0), "running");
        if (!status)
            return -1;
        if (!watches || has_ended || ferror(stdout) || is_unattended)
            return 0;
    }
}

static int run_status(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    bool watches = false;
    bool failed = parse_options(argc, argv, err, QUERY_OPTIONS(&connection),
                                OPTION("watch", .flag = &watches)) ||
                  connection_open_operand(&connection, argc, argv, false, err) ||
                  show_status(&connection, watches, err);
    return connection_close(&connection, failed ? -1 : 0);
}

const struct command STATUS_COMMAND = {
    "status", "show runs and workers",
    "usage: drover status [RUN] [OPTIONS]\n\n"
    "Shows the runs, or one run's stages, the workers, and what any run is waiting for.\n" RUN_HELP
    "  --watch             show each change, until the run ends; outlives a coordinator's restart\n"
    "  --json              one object on a line\n" CONNECTION_HELP
    "\nexample: drover status 1 --watch\n",
    run_status};
