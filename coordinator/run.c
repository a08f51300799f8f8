#include "coordinator/run.h"

#include <string.h>

#include "coordinator/retry.h"

struct run *run_start(struct database *db, json_t *recipe, const char *out, const char *backend,
                      int64_t now_ms)
{
    struct run *run = mem_alloc(1, sizeof *run);
    run->recipe = json_incref(recipe);
    run->out = mem_strdup(out);
    run->backend = mem_strdup(backend);
    char *text = json_canonical(recipe);
    run->id = sql_run(db, "SELECT id FROM runs WHERE recipe = ? AND out = ?", SQL_TEXT(text),
                      SQL_TEXT(out));
    if (run->id == 0)
        run->id = sql_run(db,
                          "INSERT INTO runs (state, recipe, out, created_at) "
                          "VALUES ('running', ?, ?, ?) RETURNING id",
                          SQL_TEXT(text), SQL_TEXT(out), SQL_TIME(now_ms));
    free(text);
    int64_t start = sql_run(db,
                            "UPDATE runs SET state = 'running', starts = starts + 1, error = NULL, "
                            "finished_at = NULL WHERE id = ? RETURNING starts",
                            SQL_INT(run->id));
    /* An unfinished run of another recipe would write to the same folder. */
    sql_run(db,
            "UPDATE runs SET state = 'cancelled' WHERE state = 'running' AND out = ? AND id != ?",
            SQL_TEXT(out), SQL_INT(run->id));
    sql_run(db,
            "UPDATE jobs SET state = iif(run = ?1, 'waiting', 'cancelled') "
            "WHERE run IN (SELECT id FROM runs WHERE out = ?2) "
            "AND (state IN ('waiting', 'ready') OR (state = 'failed' AND run = ?1))",
            SQL_INT(run->id), SQL_TEXT(out));
    sql_run(db, "DELETE FROM failures WHERE run = ? AND utterance IS NOT NULL", SQL_INT(run->id));
    run->plan = (struct plan){.recipe = run->recipe, .out = run->out, .start = start};
    run->metrics_stage = "";
    run->changed = run->rewinds = true;
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    plan_free(&run->plan);
    json_decref(run->recipe);
    json_decref(run->metrics);
    json_decref(run->producers);
    free(run->step.items);
    free(run->out);
    free(run->backend);
    free(run);
}

/* Finds or adds the row for a spec. A new row takes over the result of any other run's job with
 * the same key. */
static int64_t place_job(struct run *run, struct database *db, const json_t *spec)
{
    struct digest key = job_key(spec);
    const char *backend = json_get_bool(spec, "accelerated") ? run->backend : "cpu";
    int64_t job = sql_run(db, "SELECT id FROM jobs WHERE key = ? AND run = ?", SQL_TEXT(key.hex),
                          SQL_INT(run->id));
    if (job == 0) {
        char *text = json_canonical(spec);
        job = sql_run(db,
                      "INSERT INTO jobs (run, stage, iteration, shard, kind, key, spec, backend, "
                      "state, result) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, "
                      "iif(known IS NULL, 'waiting', 'done'), known FROM (SELECT (SELECT result "
                      "FROM jobs WHERE key = ?6 AND state = 'done' ORDER BY id DESC) AS known) "
                      "RETURNING id",
                      SQL_INT(run->id), SQL_TEXT(json_get_text(spec, "stage")),
                      SQL_INT(json_get_int(spec, "iteration")),
                      SQL_INT(json_get_int(spec, "shard")), SQL_TEXT(json_get_text(spec, "kind")),
                      SQL_TEXT(key.hex), SQL_TEXT(text), SQL_TEXT(backend));
        free(text);
    }
    sql_run(db,
            "UPDATE jobs SET state = 'ready', backend = ?, not_before = 0 "
            "WHERE id = ? AND state IN ('waiting', 'cancelled')",
            SQL_TEXT(backend), SQL_INT(job));
    return job;
}

static void open_step(struct run *run, struct database *db)
{
    json_t *specs = plan_jobs(&run->plan);
    for (size_t i = 0; i < json_array_size(specs); i++) {
        int64_t job = place_job(run, db, json_array_get(specs, i));
        bool done = sql_run(db, "SELECT state = 'done' FROM jobs WHERE id = ?", SQL_INT(job));
        vector_push(&run->step, job);
        run->jobs_left += !done;
    }
    json_decref(specs);
}

static void record_result(struct run *run, struct database *db, int64_t job, const json_t *result,
                          int64_t now_ms)
{
    struct plan_position at = plan_position(&run->plan);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(result, "outputs"), name, value) {
        for (size_t i = 0; i < json_array_size(value); i++)
            json_set_int(run->producers, json_string_value(json_array_get(value, i)), job);
    }
    json_object_foreach (json_object_get(result, "metrics"), name, value) {
        if (strcmp(run->metrics_stage, at.stage) != 0)
            json_object_clear(run->metrics);
        run->metrics_stage = at.stage;
        json_object_set(run->metrics, name, value);
        sql_run(db, "INSERT OR REPLACE INTO metrics VALUES (?, ?, ?, ?, ?)", SQL_INT(run->id),
                SQL_TEXT(at.stage), SQL_INT(at.iteration), SQL_TEXT(name),
                SQL_REAL(json_number_value(value)));
    }
    json_object_foreach (json_object_get(result, "left_out"), name, value)
        sql_run(db,
                "INSERT OR IGNORE INTO failures (run, start, job, class, utterance, message, at) "
                "VALUES (?, ?, ?, 'utterance', ?, ?, ?)",
                SQL_INT(run->id), SQL_INT(run->plan.start), SQL_INT(job), SQL_TEXT(name),
                SQL_TEXT(json_string_value(value)), SQL_TIME(now_ms));
}

static void close_step(struct run *run, struct database *db, int64_t now_ms, json_t *spent)
{
    json_t *results = json_array();
    for (size_t i = 0; i < run->step.count; i++) {
        int64_t job = run->step.items[i];
        sqlite3_stmt *row = sql_select(db, "SELECT result FROM jobs WHERE id = ?", SQL_INT(job));
        json_t *result = database_next(db, row) ? json_loads(database_text(row, 0), 0, NULL) : NULL;
        record_result(run, db, job, result, now_ms);
        json_array_append_new(results, result);
    }
    plan_advance(&run->plan, results, spent);
    json_decref(results);
    run->step.count = 0;
}

static void finish(struct run *run, struct database *db, enum run_state state, int64_t now_ms)
{
    run->state = state;
    sql_run(db, "UPDATE runs SET state = ?, error = ?, finished_at = ? WHERE id = ?",
            SQL_TEXT(state == RUN_DONE ? "done" : "failed"),
            SQL_TEXT(state == RUN_DONE ? NULL : run->failure.message), SQL_TIME(now_ms),
            SQL_INT(run->id));
    if (state == RUN_DONE)
        sql_run(db, "UPDATE jobs SET state = 'cancelled' WHERE run = ? AND state = 'waiting'",
                SQL_INT(run->id));
}

static bool has_active_jobs(const struct run *run, struct database *db)
{
    return sql_run(db, "SELECT 1 FROM jobs WHERE run = ? AND state IN ('ready', 'running') LIMIT 1",
                   SQL_INT(run->id));
}

static void rewind_plan(struct run *run)
{
    plan_rewind(&run->plan);
    json_decref(run->producers);
    json_decref(run->metrics);
    run->producers = json_object();
    run->metrics = json_object();
    run->step.count = run->jobs_left = 0;
    run->rewinds = false;
}

void run_advance(struct run *run, struct database *db, int64_t now_ms, json_t *spent)
{
    if (run->state != RUN_RUNNING || !run->changed)
        return;
    run->changed = false;
    /* The rest of a step runs to its end first, whether the run is to fail or to go back. */
    bool failed = *run->failure.message;
    if ((failed || (run->rewinds && run->step.count > 0)) && has_active_jobs(run, db))
        return;
    if (failed) {
        finish(run, db, RUN_FAILED, now_ms);
        return;
    }
    if (run->rewinds)
        rewind_plan(run);
    while (run->jobs_left == 0 && !plan_is_finished(&run->plan)) {
        if (run->step.count == 0)
            open_step(run, db);
        if (run->jobs_left == 0)
            close_step(run, db, now_ms, spent);
    }
    if (!plan_is_finished(&run->plan))
        return;
    if (json_object_get(run->recipe, "corpus") && json_get_real(run->plan.facts, "aligned") == 0)
        error_set(&run->failure, FAULT_INPUT,
                  "no utterance could be aligned; %s/utterances.tsv gives the reasons", run->out);
    finish(run, db, *run->failure.message ? RUN_FAILED : RUN_DONE, now_ms);
}

void run_job_done(struct run *run, struct database *db, int64_t job, const json_t *result)
{
    char *text = json_canonical(result);
    sql_run(db, "UPDATE jobs SET state = 'done', result = ? WHERE id = ?", SQL_TEXT(text),
            SQL_INT(job));
    free(text);
    for (size_t i = 0; i < run->step.count; i++)
        run->jobs_left -= run->step.items[i] == job;
    run->changed = true;
}

int64_t run_count_failures(const struct run *run, struct database *db, int64_t job,
                           enum fault fault)
{
    return sql_run(db, "SELECT count(*) FROM failures WHERE job = ? AND start = ? AND class = ?",
                   SQL_INT(job), SQL_INT(run->plan.start), SQL_TEXT(fault_name(fault)));
}

/* Forgets the results that promised these artifacts. The plan then meets their jobs again on its
 * way back, and they in turn report any of their own inputs that were deleted. */
static bool forget_producers(struct run *run, struct database *db, const json_t *missing)
{
    bool any = false;
    for (size_t i = 0; i < json_array_size(missing); i++) {
        const char *digest = json_string_value(json_array_get(missing, i));
        int64_t producer = digest ? json_get_i64(run->producers, digest) : 0;
        sql_run(db,
                "UPDATE jobs SET state = 'waiting', result = NULL WHERE id = ? AND state = 'done'",
                SQL_INT(producer));
        any |= producer != 0;
    }
    run->rewinds |= any;
    return any;
}

static void blame(struct run *run, struct database *db, int64_t job, enum fault fault,
                  const char *message, int64_t count)
{
    sqlite3_stmt *row =
        sql_select(db, "SELECT stage, iteration FROM jobs WHERE id = ?", SQL_INT(job));
    if (fault == FAULT_INPUT || !database_next(db, row)) {
        error_set(&run->failure, fault, "%s", *message ? message : "a job failed");
        return;
    }
    error_set(&run->failure, fault, "job %lld (%s, iteration %d) failed %lld time%s as %s: %s\n%s",
              (long long)job, database_text(row, 0), sqlite3_column_int(row, 1), (long long)count,
              count == 1 ? "" : "s", fault_name(fault), message, retry_advice(fault));
}

bool run_job_failed(struct run *run, struct database *db, int64_t job, int64_t attempt,
                    const json_t *failure, int64_t now_ms)
{
    enum fault fault = FAULT_CRASHED;
    fault_from_name(json_get_text(failure, "class"), &fault);
    const char *message = json_get_text(failure, "message");
    sql_run(db,
            "INSERT INTO failures (run, start, job, attempt, class, message, log_tail, at) "
            "VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''), ?)",
            SQL_INT(run->id), SQL_INT(run->plan.start), SQL_INT(job), SQL_INT(attempt),
            SQL_TEXT(fault_name(fault)), SQL_TEXT(message),
            SQL_TEXT(json_get_text(failure, "log_tail")), SQL_TIME(now_ms));
    int64_t count = run_count_failures(run, db, job, fault);
    int64_t delay_ms = retry_delay_ms(fault, count, json_get_int(run->recipe, "jobs.attempts"));
    const char *state = delay_ms < 0 ? "failed" : "ready";
    if (delay_ms < 0 && !*run->failure.message)
        blame(run, db, job, fault, message, count);
    if (delay_ms >= 0 && forget_producers(run, db, json_object_get(failure, "missing")))
        state = "waiting";
    sql_run(db, "UPDATE jobs SET state = ?, not_before = ? WHERE id = ?", SQL_TEXT(state),
            SQL_TIME(now_ms + delay_ms), SQL_INT(job));
    run->changed = true;
    return delay_ms >= 0;
}
