#include "coordinator/db/queries.h"

#include "base/memory.h"
#include "coordinator/db/overview.h"
#include "schemas/wire/wire.h"

enum { FINISHED_RUNS_LISTED = 50 };

#define RUN_COLUMNS                                                                                \
    "id, state, out, backend, stage, iteration, json_extract(progress, '$.iterations') AS "        \
    "iterations, "                                                                                 \
    "starts, error, error_class, created_at, started_at, finished_at, collected_at"

struct query {
    struct database *db;
    const json_t *request;
    int64_t run;
    struct error *err;
};

static json_t *answer_run(const struct query *q)
{
    json_t *run = sql_row(q->db,
                          "SELECT " RUN_COLUMNS ", " QUERY_CREATED_MS
                          " AS created_ms, (SELECT count(*) FROM jobs WHERE run = ?1 AND "
                          "state IN ('ready', 'running')) AS jobs_left "
                          "FROM runs WHERE id = ?1",
                          SQL_INT(q->run));
    sqlite3_stmt *row = sql_select(
        q->db, "SELECT progress, recipe, revisions FROM runs WHERE id = ?", SQL_INT(q->run));
    if (database_next(q->db, row)) {
        json_object_set_new(run, "progress", database_json(row, 0));
        json_object_set_new(run, "recipe", database_json(row, 1));
        json_object_set_new(run, "revisions", database_json(row, 2));
    }
    if (!run)
        error_set(q->err, FAULT_INPUT, "name a run; 'drover status' lists them");
    return run;
}

static json_t *list_workers(const struct query *q)
{
    return sql_rows(
        q->db, "SELECT id, host, pid, slurm_job, cpu_slots, gpu_slots, megabytes, allows_shell, "
               "joined_at, coalesce(n, 0) AS running FROM workers LEFT JOIN (SELECT worker, "
               "count(*) AS n FROM attempts INDEXED BY attempts_open WHERE outcome IS NULL "
               "GROUP BY worker) ON worker = id WHERE state = 'present' ORDER BY id");
}

static json_t *answer_status(const struct query *q)
{
    json_t *runs =
        sql_rows(q->db,
                 "SELECT " RUN_COLUMNS
                 " FROM runs WHERE id = ?1 OR (?1 = 0 AND (state IN ('running', 'paused') "
                 "OR id > (SELECT max(id) FROM runs) - ?2)) ORDER BY id",
                 SQL_INT(q->run), SQL_INT(FINISHED_RUNS_LISTED));
    json_each_item (run, runs)
        overview_add(q->db, run);
    json_t *gpus = sql_rows(
        q->db, "SELECT worker, host, gpus.name, gpus.megabytes, faults, set_aside_until FROM "
               "workers JOIN gpus ON worker = id WHERE state = 'present' ORDER BY id, slot");
    json_t *workers = list_workers(q);
    overview_add_pace(q->db, workers);
    return json_pack("{s:o,s:o,s:o}", "runs", runs, "workers", workers, "gpus", gpus);
}

static json_t *answer_jobs(const struct query *q)
{
    return json_pack(
        "{s:o}", "rows",
        sql_rows(q->db,
                 "SELECT jobs.id, run, stage, iteration, shard, kind, jobs.state, attempts, "
                 "coalesce(last.backend, jobs.backend) AS backend, host, round(ended_at - "
                 "started_at, 3) AS seconds FROM jobs LEFT JOIN attempts AS last ON last.id = "
                 "(SELECT id FROM attempts WHERE job = jobs.id ORDER BY coalesce(ended_at, 1e11) "
                 "DESC, outcome = 'done' DESC, id DESC) LEFT JOIN workers ON "
                 "workers.id = worker WHERE jobs.id > ?1 AND ?2 IN (0, run) AND ?3 IN ('', stage) "
                 "AND ?4 IN ('', jobs.state) ORDER BY jobs.id LIMIT ?5",
                 SQL_INT(json_get_i64(q->request, "after")), SQL_INT(q->run),
                 SQL_TEXT(json_get_text(q->request, "stage")),
                 SQL_TEXT(json_get_text(q->request, "state")), SQL_INT(QUERY_PAGE_ROWS)));
}

static json_t *answer_failures(const struct query *q)
{
    return json_pack(
        "{s:o}", "rows",
        sql_rows(
            q->db,
            "SELECT failures.id, failures.run, job, attempt, stage, iteration, class, utterance, "
            "host, gpu, message, remedy, log_tail, at FROM failures JOIN jobs ON jobs.id = job "
            "WHERE failures.id > ?1 AND ?2 IN (0, failures.run) ORDER BY failures.id LIMIT ?3",
            SQL_INT(json_get_i64(q->request, "after")), SQL_INT(q->run), SQL_INT(QUERY_PAGE_ROWS)));
}

static json_t *answer_logs(const struct query *q)
{
    int64_t id = json_get_i64(q->request, "job");
    if (id == 0)
        id = sql_run(
            q->db,
            "SELECT job FROM failures WHERE run = ? AND attempt IS NOT NULL ORDER BY id DESC",
            SQL_INT(q->run));
    json_t *job = sql_row(
        q->db, "SELECT id, run, stage, iteration, shard, kind, state FROM jobs WHERE id = ?",
        SQL_INT(id));
    if (!job) {
        error_set(q->err, FAULT_INPUT, "there is no such job; name one that 'drover jobs' lists");
        return NULL;
    }
    return json_pack(
        "{s:o,s:o}", "job", job, "attempts",
        sql_rows(q->db,
                 "SELECT attempts.id, attempts.worker, workers.host, backend, gpus.name AS gpu, "
                 "outcome, started_at, ended_at, log, message, remedy FROM attempts JOIN workers "
                 "ON workers.id = attempts.worker LEFT JOIN gpus USING (worker, slot) LEFT JOIN "
                 "failures ON failures.job = ?1 AND attempt = attempts.id WHERE attempts.job = ?1 "
                 "ORDER BY attempts.id",
                 SQL_INT(id)));
}

static json_t *answer_demand(const struct query *q)
{
    json_t *jobs =
        sql_rows(q->db, "SELECT backend, sum(state = 'ready') AS ready, sum(state = 'running') AS "
                        "running FROM jobs WHERE run IN (SELECT id FROM runs WHERE state = "
                        "'running') AND state IN ('ready', 'running') GROUP BY backend");
    json_t *answer = sql_row(q->db, "SELECT name AS realm, (SELECT count(*) FROM runs "
                                    "WHERE state = 'running') AS runs FROM realm");
    json_object_set_new(answer, "jobs", jobs);
    json_object_set_new(answer, "workers", list_workers(q));
    return answer;
}

static const struct query_handler {
    const char *type;
    json_t *(*answer)(const struct query *q);
} HANDLERS[] = {{"run", answer_run},   {"status", answer_status},
                {"jobs", answer_jobs}, {"failures", answer_failures},
                {"logs", answer_logs}, {"demand", answer_demand}};

static const struct query_handler *handler_of(const json_t *request)
{
    for (size_t i = 0; i < COUNT_OF(HANDLERS); i++) {
        if (wire_is(request, HANDLERS[i].type))
            return &HANDLERS[i];
    }
    return NULL;
}

bool queries_include(const json_t *request)
{
    return handler_of(request) != NULL;
}

int queries_check_identity(struct database *db, const json_t *request, struct error *err)
{
    int64_t id = json_get_i64(request, "run");
    int64_t created_ms = json_get_i64(request, "created_ms");
    if (created_ms == 0 ||
        created_ms ==
            sql_run(db, "SELECT " QUERY_CREATED_MS " FROM runs WHERE id = ?", SQL_INT(id)))
        return 0;
    return fail(
        err, FAULT_INPUT,
        "the job database no longer has this run, which was run %lld; it was restored from an "
        "older copy or replaced, so submit the recipe again",
        (long long)id);
}

json_t *queries_answer(struct database *db, const json_t *request, struct error *err)
{
    const struct query_handler *query_handler = handler_of(request);
    int64_t named = json_get_i64(request, "run");
    database_begin(db);
    struct query q = {
        db, request,
        sql_run(db,
                "SELECT id FROM runs WHERE ?1 IN (id, ?2) ORDER BY "
                /* A run that was refused the folder does not stand for it. */
                "EXISTS (SELECT 1 FROM jobs WHERE run = runs.id AND kind GLOB 'reserve*' "
                "AND jobs.state = 'failed'), started_at DESC, id DESC",
                SQL_INT(named), SQL_INT(QUERY_LATEST_RUN)),
        err};
    json_auto_t *answer = NULL;
    error_set(err, FAULT_INPUT, "there is no such run; 'drover status' lists them");
    if (query_handler && queries_check_identity(db, request, err) == 0 &&
        (q.run != 0 || named == 0))
        answer = query_handler->answer(&q);
    return database_commit(db, err) ? NULL : json_incref(answer);
}

json_t *queries_answer_at(const char *path, const json_t *request, struct error *err)
{
    struct database *db = database_open_reader(path, err);
    json_t *answer = db ? queries_answer(db, request, err) : NULL;
    database_close(db);
    return answer;
}
