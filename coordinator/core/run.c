#include "coordinator/core/run.h"

#include "base/files/inputs.h"
#include "coordinator/core/disk_space.h"
#include "coordinator/core/retry.h"
#include "coordinator/plan/nnet_schedule.h"
#include "coordinator/plan/phases.h"
#include "schemas/recipe/recipe.h"
#include "schemas/wire/wire.h"

#include <string.h>

enum { WALK_JOBS_MAX = 5000, TASK_MEGABYTES_MAX = 1 << 29, SNAPSHOT_BYTES_A_JOB = 512 };

/* A corpus that is a table or one recording needs the files beside it. */
static void add_inputs(struct run *run, const json_t *recipe)
{
    recipe_add_paths(recipe, run->inputs);
    json_each_key (key, recipe) {
        const char *path = json_get_text(recipe, key);
        struct input_info info;
        if ((strcmp(key, "corpus") == 0 || strcmp(path_extension(key), ".corpus") == 0) &&
            input_inspect(path, &info) == 0 && !info.is_folder)
            json_array_append_new(run->inputs, json_string(input_root_of(path).text));
    }
}

/* The plan may depend on the workers only through this record, so that walking it again repeats. */
static void settle_gpus(struct run *run)
{
    int32_t count = run->accelerated == ON_CPU ? 0 : run->fleet_gpus.count;
    json_object_set_new(run->progress, "gpus",
                        json_pack("{s:i,s:b}", "count", MAX(count, run->accelerated == ON_GPU),
                                  "nccl", run->fleet_gpus.may_use_nccl));
    run->plan.gpus = json_object_get(run->progress, "gpus");
}

static void open_step(struct run *run, struct database *db)
{
    if (!run->plan.gpus && PHASES[run->plan.phase].kind == JOB_NNET_START)
        settle_gpus(run);
    if (!step_open(&run->step, db, run->id, &run->plan, run->accelerated, run->missing))
        error_set(
            &run->failure, FAULT_INPUT,
            "a step of the stage %s has over %d jobs; raise jobs.shard_seconds or egs.shard_frames",
            plan_position(&run->plan).stage, STEP_JOBS_MAX);
}

static void rewind_plan(struct run *run, struct database *db)
{
    /* By SQL, since ready jobs that another release planned are not in run->step. */
    sql_run(db, "UPDATE jobs SET state = 'waiting' WHERE run = ? AND state = 'ready'",
            SQL_INT(run->id));
    step_close(&run->step);
    plan_rewind(&run->plan);
    json_t *permit = json_incref(json_object_get(run->progress, "permit"));
    json_t *gpus = json_incref(json_object_get(run->progress, "gpus"));
    json_object_clear(run->progress);
    json_object_set_new(run->progress, "gpus", gpus);
    json_object_set_new(run->progress, "permit", permit);
    sql_run(db, "DELETE FROM metrics WHERE run = ?", SQL_INT(run->id));
    sql_run(db, "DELETE FROM failures WHERE run = ? AND utterance IS NOT NULL", SQL_INT(run->id));
    run->rewinds = false;
    run->jobs_to_snapshot = 0;
}

/* `rival` is when another run last started in the folder, which must then be reserved again.
 * `inherited_until` is when the last job ended that wrote there with no stamp, as 0.1.0's did; a
 * local run's folder may have been moved since. */
static json_t *load_permit(const struct run *run, struct database *db)
{
    if (!*run->out)
        return NULL;
    json_t *permit = sql_row(
        db,
        "WITH here AS (SELECT id, started_at FROM runs WHERE out = ?2 OR ?2 || '/jobs.db' = "
        "(SELECT file FROM pragma_database_list WHERE name = 'main')) "
        "SELECT ?1 AS run, (SELECT max(started_at) FROM here WHERE id != ?1) AS rival, "
        "(SELECT max(coalesce(ended_at, 1e11)) FROM here CROSS JOIN jobs ON run = here.id "
        "CROSS JOIN attempts ON job = jobs.id WHERE stage IN ('export', 'score') "
        "AND json_extract(spec, '$.params.stamp') IS NULL) AS inherited_until",
        SQL_INT(run->id), SQL_TEXT(run->out));
    json_object_update(permit, json_object_get(run->progress, "permit"));
    return permit;
}

static void catch_up(struct run *run, struct database *db);

struct run *run_load(struct database *db, int64_t id)
{
    sqlite3_stmt *row = sql_select(db,
                                   "SELECT recipe, revisions, progress, out, backend, starts, "
                                   "readings, error_class, error, snapshot "
                                   "FROM runs LEFT JOIN plans ON run = id WHERE id = ?",
                                   SQL_INT(id));
    if (!database_next(db, row))
        return NULL;
    struct run *run = mem_alloc(1, sizeof *run);
    *run = (struct run){.id = id,
                        .recipe = recipe_defaults(),
                        .revisions = database_json(row, 1),
                        .progress = database_json(row, 2),
                        .out = mem_strdup(database_text(row, 3)),
                        .start = sqlite3_column_int64(row, 5),
                        .inputs = json_array(),
                        .missing = json_object(),
                        .usual_ms = mem_alloc(PHASE_COUNT, sizeof *run->usual_ms),
                        .changed = true};
    /* A recipe stored by an earlier release lacks the newer keys. */
    json_object_update_new(run->recipe, database_json(row, 0));
    add_inputs(run, run->recipe);
    for (size_t i = 0; i < json_array_size(run->revisions); i++)
        add_inputs(run, json_object_get(json_array_get(run->revisions, i), "set"));
    placement_from_name(database_text(row, 4), &run->accelerated);
    if (fault_from_name(database_text(row, 7), &run->failure.fault))
        error_set(&run->failure, run->failure.fault, "%s", database_text(row, 8));
    run->plan = (struct plan){.submitted = run->recipe,
                              .revisions = run->revisions,
                              .out = run->out,
                              .gpus = json_object_get(run->progress, "gpus"),
                              .reading = sqlite3_column_int64(row, 6)};
    json_t *snapshot = database_json(row, 9);
    sqlite3_reset(row);
    run->plan.permit = run->permit = load_permit(run, db);
    if (!plan_restore(&run->plan, snapshot))
        rewind_plan(run, db);
    else if (!plan_is_finished(&run->plan))
        catch_up(run, db);
    json_decref(snapshot);
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    plan_free(&run->plan);
    step_close(&run->step);
    json_decref(run->recipe);
    json_decref(run->revisions);
    json_decref(run->inputs);
    json_decref(run->progress);
    json_decref(run->permit);
    json_decref(run->missing);
    free(run->usual_ms);
    free(run->out);
    free(run);
}

static void record_result(struct run *run, struct database *db, int64_t job, const json_t *result,
                          int64_t now_ms)
{
    const char *stage = plan_position(&run->plan).stage;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(result, "metrics"), name, value) {
        if (strcmp(json_get_text(run->progress, "metrics_stage"), stage) != 0) {
            json_set_text(run->progress, "metrics_stage", stage);
            json_object_set_new(run->progress, "metrics", json_object());
        }
        json_set_real(json_object_get(run->progress, "metrics"), name, json_number_value(value));
        sql_run(db, "INSERT OR REPLACE INTO metrics VALUES (?, ?, ?, ?, ?)", SQL_INT(run->id),
                SQL_TEXT(stage), SQL_INT(run->plan.iteration), SQL_TEXT(name),
                SQL_REAL(json_number_value(value)));
    }
    json_object_foreach (json_object_get(result, "left_out"), name, value)
        sql_run(db,
                "INSERT OR IGNORE INTO failures (run, start, job, class, utterance, message, "
                "remedy, at, host) "
                "VALUES (?1, ?2, ?3, 'utterance', ?4, ?5, ?6, ?7, (SELECT host FROM attempts "
                "JOIN workers ON workers.id = worker WHERE job = ?3 AND outcome = 'done'))",
                SQL_INT(run->id), SQL_INT(run->start), SQL_INT(job), SQL_TEXT(name),
                SQL_TEXT(json_string_value(value)), SQL_TEXT(retry_remedy(FAULT_UTTERANCE)),
                SQL_TIME(now_ms));
}

static void close_step(struct run *run, struct database *db, int64_t now_ms, json_t *obsolete)
{
    json_t *results = json_array();
    for (size_t i = 0; i < run->step.jobs.count; i++) {
        int64_t job = run->step.jobs.items[i];
        sqlite3_stmt *row = sql_select(db, "SELECT result FROM jobs WHERE id = ?", SQL_INT(job));
        json_t *result = database_next(db, row) ? database_json(row, 0) : NULL;
        record_result(run, db, job, result, now_ms);
        json_array_append_new(results, result);
    }
    plan_advance(&run->plan, results, obsolete);
    json_decref(results);
    run->jobs_to_snapshot -= (int64_t)run->step.jobs.count;
    step_close(&run->step);
}

/* A snapshot lists the artifacts of every shard, so a large one is not written at every step. */
static void save_snapshot(struct run *run, struct database *db)
{
    json_t *snapshot = plan_snapshot(&run->plan);
    char *text = json_canonical(snapshot);
    sql_run(db, "INSERT OR REPLACE INTO plans VALUES (?, ?)", SQL_INT(run->id), SQL_TEXT(text));
    run->jobs_to_snapshot = (int64_t)strlen(text) / SNAPSHOT_BYTES_A_JOB;
    free(text);
    json_decref(snapshot);
}

static void save_position(struct run *run, struct database *db)
{
    struct plan_position at = plan_position(&run->plan);
    json_object_update_new(run->progress,
                           json_pack("{s:i,s:i,s:i,s:i,s:O,s:o}", "iterations", at.iterations,
                                     "step", at.step, "steps", at.steps, "jobs",
                                     (int)run->step.tasks.count, "facts", run->plan.training.stated,
                                     "test_sets", plan_test_facts(&run->plan)));
    json_object_set_new(run->progress, "ahead", plan_stages_ahead(&run->plan));
    char *progress = json_canonical(run->progress);
    sql_run(db,
            "UPDATE runs SET stage = coalesce(?, stage), iteration = ?, progress = ? WHERE id = ?",
            SQL_TEXT(plan_is_finished(&run->plan) ? NULL : at.stage), SQL_INT(at.iteration),
            SQL_TEXT(progress), SQL_INT(run->id));
    free(progress);
    if (run->jobs_to_snapshot <= 0)
        save_snapshot(run, db);
}

static void save_failure(const struct run *run, struct database *db)
{
    bool failed = *run->failure.message;
    sql_run(db, "UPDATE runs SET error = ?, error_class = ? WHERE id = ?",
            SQL_TEXT(failed ? run->failure.message : NULL),
            SQL_TEXT(failed ? fault_name(run->failure.fault) : NULL), SQL_INT(run->id));
}

static bool is_out_of_space(const struct run *run)
{
    return *run->failure.message && run->failure.fault == FAULT_DISK_FULL;
}

static void finish(struct run *run, struct database *db, int64_t now_ms)
{
    bool failed = *run->failure.message;
    run->has_ended = true;
    save_failure(run, db);
    sql_run(db, "UPDATE runs SET state = ?, finished_at = ? WHERE id = ?",
            SQL_TEXT(!failed                ? "done"
                     : is_out_of_space(run) ? "paused"
                                            : "failed"),
            SQL_TIME(now_ms), SQL_INT(run->id));
    if (!failed)
        sql_run(db, "UPDATE jobs SET state = 'cancelled' WHERE run = ? AND state = 'waiting'",
                SQL_INT(run->id));
}

static bool step_is_done(const struct step *step)
{
    return step->counts[TASK_DONE] == step->tasks.count;
}

/* Walks from the snapshot to the step of any running jobs, so that their leases can be restored.
 * The steps on the way have been closed before, and so have nothing left to record or delete. */
static void catch_up(struct run *run, struct database *db)
{
    bool is_running = sql_run(db, "SELECT count(*) FROM jobs WHERE run = ? AND state = 'running'",
                              SQL_INT(run->id));
    json_t *obsolete = json_array();
    open_step(run, db);
    while (is_running && run->step.is_open && step_is_done(&run->step)) {
        close_step(run, db, 0, obsolete);
        if (!plan_is_finished(&run->plan))
            open_step(run, db);
    }
    json_decref(obsolete);
}

static bool is_checking(const struct run *run)
{
    return !plan_is_finished(&run->plan) && strcmp(PHASES[run->plan.phase].stage, "check") == 0;
}

static void walk(struct run *run, struct database *db, int64_t now_ms, json_t *obsolete)
{
    size_t walked = 0;
    while (step_is_done(&run->step) && !plan_is_finished(&run->plan) && !*run->failure.message) {
        if (run->step.is_open && walked >= WALK_JOBS_MAX) {
            run->changed = true;
            break;
        }
        bool was_checking = is_checking(run);
        if (run->step.is_open)
            close_step(run, db, now_ms, obsolete);
        else if (plan_check(&run->plan, &run->failure) == 0)
            open_step(run, db);
        if (was_checking && !is_checking(run) && run->store)
            disk_space_check(run, db, &run->failure);
        walked += 1 + run->step.tasks.count;
    }
    if (walked > 0)
        save_position(run, db);
}

void run_advance(struct run *run, struct database *db, int64_t now_ms, json_t *obsolete)
{
    if (run->has_ended || !run->changed)
        return;
    run->changed = false;
    if (is_out_of_space(run))
        step_move_all(&run->step, db, TASK_READY, TASK_WAITING);
    /* The rest of a step runs to its end first, whether the run is to fail or to go back. */
    if (run->step.counts[TASK_READY] + run->step.counts[TASK_RUNNING] > 0)
        return;
    if (run->rewinds && !*run->failure.message)
        rewind_plan(run, db);
    walk(run, db, now_ms, obsolete);
    if (plan_is_finished(&run->plan) && json_object_get(run->recipe, "corpus") &&
        run->plan.training.facts.aligned == 0)
        error_set(&run->failure, FAULT_INPUT,
                  "no utterance could be aligned; %s/utterances.tsv gives the reasons", run->out);
    if (*run->failure.message || plan_is_finished(&run->plan))
        finish(run, db, now_ms);
}

int64_t run_count_failures(const struct run *run, struct database *db, int64_t job,
                           enum fault fault)
{
    return sql_run(db, "SELECT count(*) FROM failures WHERE job = ? AND start = ? AND class = ?",
                   SQL_INT(job), SQL_INT(run->start), SQL_TEXT(fault_name(fault)));
}

/* The plan will be walked again, and the jobs that promised these artifacts will run again. They in
 * turn report any of their own inputs that were deleted. */
static bool note_missing(struct run *run, const json_t *missing)
{
    bool any = false;
    for (size_t i = 0; i < json_array_size(missing); i++) {
        struct digest digest;
        if (digest_parse(json_string_value(json_array_get(missing, i)), &digest))
            any |= json_object_set_new(run->missing, digest.hex, json_true()) == 0;
    }
    run->rewinds |= any;
    return any;
}

static void fail_run(struct run *run, struct database *db, int64_t job, const struct error *cause,
                     int64_t count)
{
    struct plan_position at = plan_position(&run->plan);
    if (cause->fault == FAULT_INPUT)
        error_set(&run->failure, FAULT_INPUT, "%s",
                  *cause->message ? cause->message : "a job failed");
    else
        error_set(&run->failure, cause->fault,
                  "job %lld (%s, iteration %d) failed %lld time%s as %s: %s\n%s", (long long)job,
                  at.stage, at.iteration, (long long)count, count == 1 ? "" : "s",
                  fault_name(cause->fault), cause->message, retry_remedy(cause->fault));
    save_failure(run, db);
}

void run_record_failure(const struct run *run, struct database *db, const struct task *task,
                        const struct failed_attempt *failed, int64_t now_ms)
{
    struct error cause;
    wire_failure_read(failed->failure, &cause);
    sql_run(db,
            "INSERT INTO failures (run, start, job, attempt, class, message, remedy, log_tail, at, "
            "host, gpu) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, nullif(?8, ''), ?9, (SELECT host FROM workers "
            "WHERE id = ?10), "
            "(SELECT name FROM gpus WHERE worker = ?10 AND slot = ?11))",
            SQL_INT(run->id), SQL_INT(failed->start), SQL_INT(task->job), SQL_INT(failed->attempt),
            SQL_TEXT(fault_name(cause.fault)), SQL_TEXT(cause.message),
            SQL_TEXT(retry_remedy(cause.fault)), SQL_TEXT(failed->log), SQL_TIME(now_ms),
            SQL_INT(failed->worker), SQL_INT(failed->slot));
}

bool run_task_failed(struct run *run, struct database *db, struct task *task,
                     const struct failed_attempt *failed, int64_t now_ms)
{
    struct error cause;
    wire_failure_read(failed->failure, &cause);
    run_record_failure(run, db, task, failed, now_ms);
    int64_t count = run_count_failures(run, db, task->job, cause.fault);
    int64_t delay_ms =
        retry_delay_ms(cause.fault, count, json_get_int(run->plan.recipe, "jobs.attempts"));
    enum task_state state = TASK_READY;
    if (delay_ms < 0) {
        state = cause.fault == FAULT_DISK_FULL ? TASK_WAITING : TASK_FAILED;
        if (!*run->failure.message)
            fail_run(run, db, task->job, &cause, count);
    } else if (note_missing(run, json_object_get(failed->failure, "missing"))) {
        state = TASK_WAITING;
    }
    if (cause.fault == FAULT_OUT_OF_MEMORY)
        task->megabytes = 2 * MIN(task->megabytes, TASK_MEGABYTES_MAX);
    task->not_before_ms = now_ms + delay_ms;
    task->failed_on =
        cause.fault == FAULT_LOST || cause.fault == FAULT_ARTIFACT ? 0 : failed->worker;
    step_set_state(&run->step, db, task, state);
    run->changed = true;
    return delay_ms >= 0;
}

bool run_give_up_gang(struct run *run, struct database *db, bool for_good)
{
    if (!schedule_nccl_is_optional(&run->plan))
        return false;
    json_array_append_new(json_array_at(json_object_get(run->progress, "gpus"), "nccl_gaps"),
                          json_pack("{s:i,s:i}", "first", run->plan.iteration, "last",
                                    for_good ? INT32_MAX : run->plan.iteration));
    step_move_all(&run->step, db, TASK_READY, TASK_WAITING);
    step_move_all(&run->step, db, TASK_FAILED, TASK_WAITING);
    step_close(&run->step);
    run->failure = (struct error){0};
    save_failure(run, db);
    save_position(run, db);
    run->changed = true;
    return true;
}

void run_retry(struct run *run, struct database *db)
{
    run->start = sql_run(db, "UPDATE runs SET starts = starts + 1 WHERE id = ? RETURNING starts",
                         SQL_INT(run->id));
    run->failure = (struct error){0};
    save_failure(run, db);
    step_move_all(&run->step, db, TASK_FAILED, TASK_READY);
    step_move_all(&run->step, db, TASK_WAITING, TASK_READY);
    run->changed = true;
}
