/* The answers about runs, jobs, workers and failures. Each reads a bounded number of rows, or an
 * index. */
#include "base/clock.h"
#include "coordinator/db/overview.h"
#include "monitor/answers.h"
#include "schemas/facts.h"
#include "schemas/recipe/recipe.h"
#include "schemas/recipe/test_sets.h"

#include <string.h>

enum {
    RUNS_LISTED = 200,
    TIMELINE_JOBS = 2000,
    CURVE_POINTS = 400,
    CAUSES_LISTED = 50,
    UTTERANCES_LISTED = 200,
    WORKERS_LISTED = 200
};

json_t *request_run(const struct monitor_request *q)
{
    json_t *run = sql_row(
        q->db,
        "SELECT id, state, coalesce(?2, out) AS out, stage, iteration, json_extract(progress, "
        "'$.iterations') AS iterations, error, error_class, starts, created_at, started_at, "
        "finished_at, json_extract(recipe, '$.\"shell.log\"') AS log, progress "
        "FROM runs WHERE id = ?1 AND ?3 IN (0, id)",
        SQL_INT(q->run), SQL_TEXT(q->source->folder), SQL_INT(q->source->run));
    json_auto_t *progress = json_loads(json_get_text(run, "progress"), 0, NULL);
    json_object_del(run, "progress");
    json_object_set(run, "facts", json_object_get(progress, "facts"));
    json_object_set_new(run, "test_facts", facts_of_test_sets(progress));
    if (!run)
        error_set(q->err, FAULT_INPUT, "there is no such run");
    return run;
}

json_t *request_recipe(const struct monitor_request *q)
{
    json_auto_t *row = sql_row(q->db, "SELECT recipe FROM runs WHERE id = ?", SQL_INT(q->run));
    return json_loads(json_get_text(row, "recipe"), 0, NULL);
}

static int add_runs(const struct monitor_request *q, size_t number, json_t *runs)
{
    const struct monitor_source *source = &q->settings->sources[number];
    struct database *db = database_open_reader(source->database, q->err);
    if (!db)
        return -1;
    database_begin(db);
    json_auto_t *rows = sql_rows(
        db,
        "SELECT id, ?4 AS source, state, coalesce(?3, out) AS out, stage, "
        "json_extract(recipe, '$.\"shell.log\"') AS log FROM runs WHERE ?1 IN (0, id) "
        "ORDER BY state IN ('running', 'paused') DESC, started_at DESC, id DESC LIMIT ?2",
        SQL_INT(source->run), SQL_INT(RUNS_LISTED), SQL_TEXT(source->folder), SQL_INT(number));
    json_array_extend(runs, rows);
    int status = database_commit(db, q->err);
    database_close(db);
    return status;
}

/* A source that cannot be read, such as a folder that was deleted, hides no other. */
json_t *answer_runs(const struct monitor_request *q)
{
    json_t *runs = json_array();
    json_t *sources = json_array();
    for (size_t i = 0; i < q->settings->source_count; i++) {
        const struct monitor_source *source = &q->settings->sources[i];
        json_t *row = json_pack("{s:b}", "is_attended", database_has_writer(source->database));
        json_set_text(row, "folder", source->folder ? source->folder : "");
        json_set_text(row, "coordinator", source->coordinator ? source->coordinator : "");
        json_set_text(row, "trouble", add_runs(q, i, runs) ? q->err->message : "");
        json_array_append_new(sources, row);
    }
    return json_pack("{s:o,s:o}", "runs", runs, "sources", sources);
}

json_t *answer_run(const struct monitor_request *q)
{
    json_t *run = json_incref(q->run_row);
    overview_add(q->db, run);
    json_auto_t *recipe = request_recipe(q);
    json_object_set_new(run, "test_sets", test_set_names(recipe));
    json_set_text(run, "corrected", json_get_text(recipe, "corrected"));
    json_object_update_new(
        run,
        sql_row(q->db,
                "SELECT max(id) AS later_run FROM runs WHERE started_at > ? AND (? OR out = ?)",
                SQL_REAL(json_get_real(run, "started_at")), SQL_INT(q->source->folder != NULL),
                SQL_TEXT(*json_get_text(run, "out") ? json_get_text(run, "out") : NULL)));
    json_object_set_new(
        run, "curves",
        sql_rows(q->db,
                 "SELECT stage, name, iteration, value FROM (SELECT *, max(iteration) OVER "
                 "(PARTITION BY stage) AS last FROM metrics WHERE run = ?1 AND iteration > 0 AND "
                 "name IN ('objective', 'held_out_objective', 'held_out_accuracy')) WHERE (last - "
                 "iteration) % (1 + last / ?2) = 0 ORDER BY iteration",
                 SQL_INT(q->run), SQL_INT(CURVE_POINTS)));
    return run;
}

/* A shell command's keys are left out, since they are no settings and may hold secrets. */
json_t *answer_settings(const struct monitor_request *q)
{
    json_auto_t *recipe = request_recipe(q);
    json_t *settings = json_object();
    json_each_key (key, recipe) {
        if (strncmp(key, "shell.", strlen("shell.")) != 0)
            json_object_set(settings, key, json_object_get(recipe, key));
    }
    json_t *answer = sql_row(q->db, "SELECT backend FROM runs WHERE id = ?", SQL_INT(q->run));
    json_object_set_new(answer, "settings", settings);
    json_object_set_new(answer, "defaults", recipe_defaults());
    return answer;
}

json_t *answer_timeline(const struct monitor_request *q)
{
    json_t *window = sql_row(q->db,
                             "SELECT min(id) AS first, max(id) AS last, count(*) = ?3 AS "
                             "has_earlier FROM (SELECT id FROM jobs INDEXED BY jobs_by_run WHERE "
                             "run = ?1 AND id < ?2 AND attempts > 0 ORDER BY id DESC LIMIT ?3)",
                             SQL_INT(q->run), SQL_INT(q->before > 0 ? q->before : INT64_MAX),
                             SQL_INT(TIMELINE_JOBS));
    struct sql_value first = SQL_INT(json_get_i64(window, "first"));
    struct sql_value last = SQL_INT(json_get_i64(window, "last"));
    json_t *attempts =
        sql_rows(q->db,
                 "SELECT job, stage, iteration, kind, worker, slot, outcome, started_at, ended_at, "
                 "row_number() OVER (PARTITION BY job ORDER BY attempts.id) AS attempt FROM jobs "
                 "INDEXED BY jobs_by_run JOIN attempts ON job = jobs.id WHERE run = ? AND jobs.id "
                 "BETWEEN ? AND ? ORDER BY started_at",
                 SQL_INT(q->run), first, last);
    json_t *workers = sql_rows(
        q->db,
        "SELECT id, host, state, cpu_slots, gpu_slots, megabytes, (SELECT group_concat(name || ', "
        "' || (megabytes / 1000) || ' GB' || iif(set_aside_until > ?5, ' (set aside)', ''), '; ') "
        "FROM gpus WHERE worker = workers.id) AS gpus FROM workers WHERE state = 'present' OR id "
        "IN (SELECT worker FROM jobs INDEXED BY jobs_by_run JOIN attempts ON job = jobs.id WHERE "
        "run = ?1 AND jobs.id BETWEEN ?2 AND ?3) ORDER BY state DESC, id LIMIT ?4",
        SQL_INT(q->run), first, last, SQL_INT(WORKERS_LISTED), SQL_TIME(clock_unix_ms()));
    json_object_set_new(window, "attempts", attempts);
    json_object_set_new(window, "workers", workers);
    return window;
}

json_t *answer_failures(const struct monitor_request *q)
{
    /* The other columns come from the row that max() picks. Numbers in a message do not make
     * another cause. */
    json_t *causes =
        sql_rows(q->db,
                 "SELECT max(failures.id) AS id, class, stage, iteration, job, jobs.state, "
                 "message, remedy, log_tail, host, gpu, at, count(*) AS count, count(DISTINCT job) "
                 "AS jobs, count(DISTINCT host) AS hosts FROM failures JOIN jobs ON jobs.id = job "
                 "WHERE failures.run = ? AND utterance IS NULL GROUP BY class, stage, "
                 "rtrim(substr(message, 1, 40), '0123456789') ORDER BY 1 DESC LIMIT ?",
                 SQL_INT(q->run), SQL_INT(CAUSES_LISTED));
    json_t *utterances = sql_rows(q->db,
                                  "SELECT utterance, message FROM failures WHERE run = ? AND "
                                  "utterance IS NOT NULL ORDER BY utterance LIMIT ?",
                                  SQL_INT(q->run), SQL_INT(UTTERANCES_LISTED));
    return json_pack("{s:o,s:o,s:I}", "causes", causes, "utterances", utterances, "left_out",
                     (json_int_t)sql_run(q->db,
                                         "SELECT count(utterance) FROM failures WHERE run = ?",
                                         SQL_INT(q->run)));
}
