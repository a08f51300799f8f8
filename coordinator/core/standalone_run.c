#include "coordinator/core/standalone_run.h"

#include "base/clock.h"
#include "base/system/host.h"
#include "schemas/wire/wire.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static void close_run(struct database *db, int64_t run, int64_t worker, const char *outcome)
{
    struct sql_value now = SQL_TIME(clock_unix_ms());
    sql_run(db,
            "UPDATE attempts SET outcome = ?, ended_at = ? WHERE worker = ? AND outcome IS NULL",
            SQL_TEXT(outcome), now, SQL_INT(worker));
    sql_run(db,
            "UPDATE jobs SET state = 'cancelled' WHERE run = ? AND state IN ('waiting', 'ready', "
            "'running')",
            SQL_INT(run));
    sql_run(
        db,
        "UPDATE runs SET state = 'cancelled', finished_at = ? WHERE id = ? AND state = 'running'",
        now, SQL_INT(run));
    sql_run(db, "UPDATE workers SET state = 'gone', left_at = ? WHERE id = ?", now,
            SQL_INT(worker));
}

/* Closes the runs of calls that were killed. A call's worker is named after its run. */
static void close_abandoned(struct database *db, const char *host)
{
    json_t *rows = sql_rows(db,
                            "SELECT id, pid, CAST(substr(name, 5) AS INTEGER) AS run FROM workers "
                            "WHERE state = 'present' AND host = ?",
                            SQL_TEXT(host));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (kill(MAX(json_get_int(row, "pid"), 1), 0) != 0 && errno == ESRCH)
            close_run(db, json_get_i64(row, "run"), json_get_i64(row, "id"),
                      fault_name(FAULT_LOST));
    }
    json_decref(rows);
}

int standalone_run_open(struct standalone_run *standalone, const char *path, const json_t *recipe,
                        int32_t slots, struct error *err)
{
    struct database *db = database_open_shared(path, err);
    *standalone = (struct standalone_run){.db = db};
    if (!db)
        return -1;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    char *text = json_canonical(recipe);
    database_begin(db);
    close_abandoned(db, host);
    int64_t id = sql_run(db,
                         "INSERT INTO runs (state, recipe, out, backend, starts, created_at, "
                         "started_at) VALUES ('running', ?1, '', 'cpu', 1, ?2, ?2) RETURNING id",
                         SQL_TEXT(text), SQL_TIME(clock_unix_ms()));
    free(text);
    standalone->worker = sql_run(
        db,
        "INSERT INTO workers (name, host, pid, cpu_slots, gpu_slots, megabytes, allows_shell, "
        "state, joined_at) VALUES ('cmd-' || ?, ?, ?, ?, 0, ?, 1, 'present', ?) RETURNING id",
        SQL_INT(id), SQL_TEXT(host), SQL_INT(getpid()), SQL_INT(slots), SQL_INT(host_megabytes()),
        SQL_TIME(clock_unix_ms()));
    standalone->run = run_load(db, id);
    if (standalone->run)
        run_advance(standalone->run, standalone->db, clock_unix_ms(), NULL);
    if (database_commit(db, err) == 0)
        return 0;
    standalone_run_close(standalone);
    return -1;
}

void standalone_run_close(struct standalone_run *standalone)
{
    run_free(standalone->run);
    database_close(standalone->db);
    *standalone = (struct standalone_run){0};
}

int64_t standalone_run_start(struct standalone_run *standalone, struct task *task, int32_t slot)
{
    step_start_task(&standalone->run->step, standalone->db, task);
    return sql_run(standalone->db,
                   "INSERT INTO attempts (job, start, worker, slot, backend, started_at) VALUES "
                   "(?, 1, ?, ?, 'cpu', ?) RETURNING id",
                   SQL_INT(task->job), SQL_INT(standalone->worker), SQL_INT(slot),
                   SQL_TIME(clock_unix_ms()));
}

void standalone_run_end(struct standalone_run *standalone, struct task *task, int64_t attempt,
                        const struct error *failure, const char *log)
{
    json_t *outcome = failure ? wire_failure(failure) : json_pack("{s:{}}", "outputs");
    json_set_text(outcome, "log", log);
    log = json_get_text(outcome, "log");
    sql_run(standalone->db,
            "UPDATE attempts SET outcome = ?, log = nullif(?, ''), ended_at = ? WHERE id = ?",
            SQL_TEXT(failure ? fault_name(failure->fault) : "done"), SQL_TEXT(log),
            SQL_TIME(clock_unix_ms()), SQL_INT(attempt));
    if (failure)
        run_task_failed(standalone->run, standalone->db, task,
                        &(struct failed_attempt){attempt, 1, standalone->worker, 0, outcome, log},
                        clock_unix_ms());
    else
        step_finish_task(&standalone->run->step, standalone->db, task, outcome);
    json_decref(outcome);
}

void standalone_run_finish(struct standalone_run *standalone)
{
    standalone->run->changed = true;
    run_advance(standalone->run, standalone->db, clock_unix_ms(), NULL);
    close_run(standalone->db, standalone->run->id, standalone->worker, "cancelled");
}
