/* The commands that list jobs, failures and attempts. */
#include "base/memory.h"
#include "cli/connection.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "coordinator/db/overview.h"
#include "coordinator/db/queries.h"

#include <string.h>

struct listing {
    const char *query;
    void (*add_page)(struct buffer *out, const json_t *rows, bool is_first);
    const char *stage;
    int32_t state; /* in JOB_STATES, or -1 for any */
};

/* Page by page, so that a million rows need no more memory than a thousand. */
static int list(struct connection *connection, const struct listing *listing, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    int64_t after = 0;
    size_t count = QUERY_PAGE_ROWS;
    bool failed = false;
    while (count == QUERY_PAGE_ROWS && !ferror(stdout)) {
        json_t *request = connection_request(connection, listing->query);
        json_set_text(request, "stage", listing->stage);
        json_set_text(request, "state", listing->state < 0 ? "" : JOB_STATES[listing->state]);
        json_set_int(request, "after", after);
        json_auto_t *page = connection_ask(connection, request, err);
        const json_t *rows = json_object_get(page, "rows");
        count = json_array_size(rows);
        failed = !page;
        for (size_t i = 0; connection->wants_json && i < count; i++) {
            putchar(after == 0 && i == 0 ? '[' : ',');
            terminal_print_json(json_array_get(rows, i));
        }
        buffer_clear(&text);
        if (page && !connection->wants_json)
            listing->add_page(&text, rows, after == 0);
        terminal_print(stdout, "%s", buffer_text(&text));
        after = count ? json_get_i64(json_array_get(rows, count - 1), "id") : after;
    }
    if (connection->wants_json && !failed)
        puts(after ? "]" : "[]");
    return failed ? -1 : 0;
}

static void add_jobs(struct buffer *out, const json_t *rows, bool is_first)
{
    static struct column columns[] = {{"JOB", "id", 0},      {"RUN", "run", 0},
                                      {"STAGE", "stage", 0}, {"ITERATION", "iteration", 0},
                                      {"SHARD", "shard", 0}, {"KIND", "kind", 0},
                                      {"STATE", "state", 0}, {"ATTEMPTS", "attempts", 0},
                                      {"ON", "backend", 0},  {"SECONDS", "seconds", 0},
                                      {"HOST", "host", 0},   {0}};
    table_add(out, columns, rows, is_first);
}

static int run_jobs(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    struct listing listing = {"jobs", add_jobs, "", -1};
    bool failed = parse_options(argc, argv, err, QUERY_OPTIONS(&connection),
                                OPTION("stage", .text = &listing.stage),
                                OPTION("state", .number = &listing.state, .choices = JOB_STATES)) ||
                  connection_open_operand(&connection, argc, argv, false, err) ||
                  list(&connection, &listing, err);
    return connection_close(&connection, failed ? -1 : 0);
}

static void add_lines(struct buffer *out, const char *margin, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        buffer_printf(out, "%s%.*s\n", margin, (int)length, text);
        text += length + (text[length] != '\0');
    }
}

/* Ends the heading of a failure or an attempt, and adds its body. */
static void add_details(struct buffer *out, const json_t *row, const char *log)
{
    const char *host = json_get_text(row, "host");
    const char *gpu = json_get_text(row, "gpu");
    buffer_printf(out, "%s%s%s%s\n", *host ? " on " : "", host, *gpu ? ", " : "", gpu);
    add_lines(out, "    ", json_get_text(row, "message"));
    add_lines(out, "    | ", json_get_text(row, log));
    add_lines(out, "    ", json_get_text(row, "remedy"));
}

static void add_failures(struct buffer *out, const json_t *rows, bool is_first)
{
    if (is_first && json_array_size(rows) == 0)
        buffer_add_text(out, "There are no failures.\n");
    json_each_item (row, rows) {
        const char *utterance = json_get_text(row, "utterance");
        buffer_printf(out, "%s  run %d, job %lld (%s:%d): %s%s%s",
                      time_text(json_get_real(row, "at")).text, json_get_int(row, "run"),
                      (long long)json_get_i64(row, "job"), json_get_text(row, "stage"),
                      json_get_int(row, "iteration"), json_get_text(row, "class"),
                      *utterance ? " " : "", utterance);
        add_details(out, row, "log_tail");
    }
}

static int run_failures(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    bool failed = parse_options(argc, argv, err, QUERY_OPTIONS(&connection)) ||
                  connection_open_operand(&connection, argc, argv, false, err) ||
                  list(&connection, &(struct listing){"failures", add_failures, "", -1}, err);
    return connection_close(&connection, failed ? -1 : 0);
}

static void print_logs(const json_t *logs)
{
    const json_t *job = json_object_get(logs, "job");
    const json_t *attempts = json_object_get(logs, "attempts");
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "Job %lld of run %d (%s:%d, %s, shard %d) is %s.\n",
                  (long long)json_get_i64(job, "id"), json_get_int(job, "run"),
                  json_get_text(job, "stage"), json_get_int(job, "iteration"),
                  json_get_text(job, "kind"), json_get_int(job, "shard"),
                  json_get_text(job, "state"));
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        const json_t *row = json_array_get(attempts, i);
        double started = json_get_real(row, "started_at");
        buffer_printf(&text, "%s  attempt %zu: ", time_text(started).text, i + 1);
        if (*json_get_text(row, "outcome"))
            buffer_printf(&text, "%s after %s", json_get_text(row, "outcome"),
                          duration_text(json_get_real(row, "ended_at") - started).text);
        else
            buffer_add_text(&text, "running");
        add_details(&text, row, "log");
    }
    terminal_print(stdout, "%s", buffer_text(&text));
}

/* A job's id, a folder, or both in either order. */
static int open_job(struct connection *connection, int argc, char **argv, int64_t *job,
                    struct error *err)
{
    const char *folder = NULL;
    for (int i = optind; i < argc; i++) {
        char *end = NULL;
        int64_t number = strtoll(argv[i], &end, 10);
        if (*end || number <= 0)
            folder = argv[i];
        else
            *job = number;
    }
    return expect_operands(argc, argv, MAX((*job != 0) + (folder != NULL), 1),
                           "JOB, OUT, or OUT JOB", err) ||
                   connection_open(connection, folder, err)
               ? -1
               : 0;
}

static int run_logs(int argc, char **argv, struct error *err)
{
    struct connection connection = {0};
    int64_t job = 0;
    if (parse_options(argc, argv, err, QUERY_OPTIONS(&connection)) ||
        open_job(&connection, argc, argv, &job, err))
        return connection_close(&connection, -1);
    json_t *request = connection_request(&connection, "logs");
    json_set_int(request, "job", job);
    json_auto_t *logs = connection_ask(&connection, request, err);
    if (logs)
        (connection.wants_json ? terminal_print_json : print_logs)(logs);
    return connection_close(&connection, logs ? 0 : -1);
}

const struct command JOBS_COMMAND = {
    "jobs", "list jobs",
    "usage: drover jobs [RUN] [OPTIONS]\n\n" RUN_HELP
    "  --stage STAGE       only those of a stage\n"
    "  --state STATE       only those that are waiting, ready, running, done, failed or cancelled\n"
    "  --json              an array of objects\n" CONNECTION_HELP
    "\nexample: drover jobs 1 --state failed\n",
    run_jobs};

const struct command FAILURES_COMMAND = {
    "failures", "list failures, with their remedies",
    "usage: drover failures [RUN] [OPTIONS]\n\n"
    "Lists each failure's class, host, GPU, cause, last output and remedy.\n" RUN_HELP
    "  --json              an array of objects\n" CONNECTION_HELP
    "\nexample: drover failures out/\n",
    run_failures};

const struct command LOGS_COMMAND = {"logs", "show a job's attempts and what they printed",
                                     "usage: drover logs [OUT] JOB [OPTIONS]\n\n"
                                     "OUT is a run's output folder, for which no coordinator need "
                                     "be running. OUT alone shows the job\n"
                                     "that failed last.\n\n"
                                     "  --json              one object\n" CONNECTION_HELP
                                     "\nexample: drover logs out/ 412\n",
                                     run_logs};
