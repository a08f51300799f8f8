#include "coordinator/db/overview.h"

#include "base/memory.h"

#include <string.h>

enum { PACE_JOBS = 400, PACE_ATTEMPTS = 20000 };

const char *const JOB_STATES[] = {"waiting", "ready",     "running", "done",
                                  "failed",  "cancelled", NULL};

/* The inner query follows the index, so a million jobs are counted without a sort. */
static void add_counts(struct database *db, json_t *run)
{

    int64_t id = json_get_i64(run, "id");
    json_t *stages = sql_rows(
        db,
        "SELECT stage, sum(n * (state = 'waiting')) AS waiting, sum(n * (state = 'ready')) AS "
        "ready, sum(n * (state = 'running')) AS running, sum(n * (state = 'done')) AS done, sum(n "
        "* (state = 'failed')) AS failed, sum(n * (state = 'cancelled')) AS cancelled, min(first) "
        "AS first_job FROM (SELECT state, stage, count(*) AS n, min(id) AS first FROM jobs WHERE "
        "run = ? GROUP BY state, stage) GROUP BY stage ORDER BY min(first)",
        SQL_INT(id));
    json_t *jobs = json_object();
    for (size_t s = 0; JOB_STATES[s]; s++) {
        int64_t total = 0;
        json_each_item (stage, stages)
            total += json_get_i64(stage, JOB_STATES[s]);
        json_set_int(jobs, JOB_STATES[s], total);
    }
    json_object_set_new(run, "stages", stages);
    json_object_set_new(run, "jobs", jobs);
    json_set_int(run, "failures",
                 sql_run(db, "SELECT count(*) FROM failures WHERE run = ?", SQL_INT(id)));
    json_object_update_new(
        run, sql_row(db,
                     "SELECT min(megabytes) AS ready_megabytes, backend AS ready_backend, "
                     "json_extract(spec, '$.gang') AS ready_gang, json_extract(spec, '$.shell') AS "
                     "ready_shell FROM jobs WHERE run = ? AND state = 'ready'",
                     SQL_INT(id)));
}

/* A stage's jobs are added together, so it ends with the job before the next stage's first. Of its
 * last jobs, those of each start are timed apart, so that the wait for a resume does not count. */
static void add_times(struct database *db, json_t *run)
{
    json_t *stages = json_object_get(run, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++) {
        json_t *stage = json_array_get(stages, i);
        int64_t first = json_get_i64(stage, "first_job");
        int64_t end = i + 1 < json_array_size(stages)
                          ? json_get_i64(json_array_get(stages, i + 1), "first_job")
                          : INT64_MAX;
        json_object_update_new(
            stage,
            sql_row(
                db,
                "SELECT sum(ended - started) + max(min(started) - coalesce((SELECT min(started_at) "
                "FROM attempts WHERE job = ?1), min(started)), 0) AS seconds FROM (SELECT "
                "min(started_at) AS started, max(ended_at) AS ended FROM (SELECT id, stage FROM "
                "jobs "
                "INDEXED BY jobs_by_run WHERE run = ?2 AND id >= ?1 AND id < ?3 ORDER BY id DESC "
                "LIMIT ?4) AS latest JOIN attempts ON job = latest.id WHERE stage = ?5 GROUP BY "
                "start)",
                SQL_INT(first), SQL_INT(json_get_i64(run, "id")), SQL_INT(end),
                SQL_INT(json_get_int(run, "starts") > 1 ? PACE_ATTEMPTS : PACE_JOBS),
                SQL_TEXT(json_get_text(stage, "stage"))));
        json_object_del(stage, "first_job");
    }
}

static void add_progress(struct database *db, json_t *run)
{
    int64_t id = json_get_i64(run, "id");
    sqlite3_stmt *row = sql_select(db, "SELECT progress FROM runs WHERE id = ?", SQL_INT(id));
    json_auto_t *progress = database_next(db, row) ? database_json(row, 0) : NULL;
    const json_t *counts = json_object_get(run, "jobs");
    const char *stage = json_get_text(run, "stage");
    double jobs = MAX(json_get_real(progress, "jobs"), 1);
    double left = json_get_real(counts, "ready") + json_get_real(counts, "running") +
                  json_get_real(counts, "failed") - json_get_real(progress, "job_percent") / 100;
    double share = (json_get_real(progress, "step") + MAX(1 - left / jobs, 0)) /
                   MAX(json_get_real(progress, "steps"), 1);
    json_set_real(run, "share", strcmp(json_get_text(run, "state"), "done") == 0 ? 1 : share);
    json_object_set(run, "ahead", json_object_get(progress, "ahead"));
    json_object_set(run, "metrics", json_object_get(progress, "metrics"));
    json_object_set(run, "metrics_stage", json_object_get(progress, "metrics_stage"));
    if (strcmp(json_get_text(run, "state"), "running") != 0)
        return;
    double done = 0;
    json_each_item (each, json_object_get(run, "stages"))
        done += strcmp(json_get_text(each, "stage"), stage) == 0 ? json_get_real(each, "done") : 0;
    row = sql_select(
        db,
        "SELECT (max(ended_at) - min(started_at)) / count(*) FROM (SELECT id, stage FROM jobs "
        "INDEXED BY jobs_by_run WHERE run = ? ORDER BY id DESC LIMIT ?) AS latest JOIN attempts ON "
        "job = latest.id WHERE stage = ? AND outcome = 'done' AND started_at >= ?",
        SQL_INT(id), SQL_INT(PACE_JOBS + MIN(jobs, PACE_ATTEMPTS)), SQL_TEXT(stage),
        SQL_REAL(json_get_real(run, "started_at")));
    double each = database_next(db, row) ? sqlite3_column_double(row, 0) : 0;
    /* A stage's set-up steps are quick, so its pace shows only after an iteration. */
    if (each > 0 && share > 0 && json_get_int(run, "iteration") != 1)
        json_set_real(run, "seconds_left", each * done * (1 - share) / share);
}

void overview_add(struct database *db, json_t *run)
{
    add_counts(db, run);
    add_times(db, run);
    add_progress(db, run);
}

void overview_add_pace(struct database *db, json_t *workers)
{
    json_auto_t *paces = json_object();
    sqlite3_stmt *row = sql_select(
        db,
        "WITH latest AS MATERIALIZED (SELECT worker, started_at, ended_at FROM (SELECT * FROM "
        "attempts ORDER BY id DESC LIMIT ?) WHERE outcome = 'done'), span AS MATERIALIZED (SELECT "
        "max(ended_at) AS last, max(min(max(ended_at) - min(started_at), 60), 1) AS seconds FROM "
        "latest) SELECT worker, round(60.0 * count(*) / seconds) FROM latest, span WHERE ended_at "
        ">= last - seconds GROUP BY worker",
        SQL_INT(PACE_ATTEMPTS));
    while (database_next(db, row))
        json_set_int(paces, database_text(row, 0), sqlite3_column_int64(row, 1));
    json_each_item (worker, workers) {
        SCOPED_FREE char *id = mem_printf("%lld", (long long)json_get_i64(worker, "id"));
        json_set_int(worker, "jobs_a_minute", json_get_i64(paces, id));
    }
}
