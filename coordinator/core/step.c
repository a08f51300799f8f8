#include "coordinator/core/step.h"

#include <string.h>

static const char *const STATE_NAMES[TASK_STATES] = {"waiting", "ready", "running", "done",
                                                     "failed"};
static const char *const PLACEMENT_NAMES[] = {"cpu", "cuda", "any"};

const char *placement_name(enum placement placement)
{
    return PLACEMENT_NAMES[placement];
}

bool placement_from_name(const char *name, enum placement *placement)
{
    for (size_t i = 0; i < COUNT_OF(PLACEMENT_NAMES); i++) {
        if (strcmp(name, PLACEMENT_NAMES[i]) == 0) {
            *placement = (enum placement)i;
            return true;
        }
    }
    return false;
}

static enum task_state state_from_name(const char *name)
{
    for (enum task_state state = 0; state < TASK_STATES; state++) {
        if (strcmp(name, STATE_NAMES[state]) == 0)
            return state;
    }
    return TASK_WAITING;
}

static void note_state(struct step *step, struct task *task, enum task_state state)
{
    step->counts[task->state]--;
    step->counts[state]++;
    task->state = state;
    if (state == TASK_READY)
        step->first_ready = MIN(step->first_ready, (size_t)(task - step->tasks.items));
}

/* Whether a stored result has any of the missing digests, which are then taken out of the set. */
static bool made_any_missing(sqlite3_stmt *row, int column, json_t *missing)
{
    json_t *result = json_object_size(missing) > 0 ? database_json(row, column) : NULL;
    const char *name = NULL;
    json_t *list = NULL;
    bool any = false;
    json_object_foreach (json_object_get(result, "outputs"), name, list) {
        for (size_t i = 0; i < json_array_size(list); i++)
            any |= json_object_del(missing, json_string_value(json_array_get(list, i))) == 0;
    }
    json_decref(result);
    return any;
}

/* Another run's result will not do for a job that touches the user's files, which may have changed,
 * or for a job of a revision, which the user asked to run again. */
static bool may_reuse_result(const json_t *spec)
{
    return !json_object_get(spec, "reading") && !json_object_get(spec, "revision");
}

static void add_row(const struct step *step, struct database *db, int64_t run, const json_t *spec,
                    const struct digest *key)
{
    char *text = json_canonical(spec);
    sql_run(db,
            "INSERT INTO jobs (run, stage, iteration, shard, kind, key, spec, backend, megabytes, "
            "state, result) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, "
            "iif(known IS NULL, 'ready', 'done'), known FROM (SELECT (SELECT result FROM jobs "
            "JOIN runs ON runs.id = run WHERE key = ?6 AND jobs.state = 'done' "
            "AND ?10 AND NOT " STEP_MET_READ_ERROR " "
            "AND collected_at IS NULL ORDER BY run DESC) AS known)",
            SQL_INT(run), SQL_TEXT(json_get_text(spec, "stage")),
            SQL_INT(json_get_int(spec, "iteration")), SQL_INT(json_get_int(spec, "shard")),
            SQL_TEXT(json_get_text(spec, "kind")), SQL_TEXT(key->hex), SQL_TEXT(text),
            SQL_TEXT(placement_name(step->placement)), SQL_INT(step->memory.megabytes),
            SQL_INT(may_reuse_result(spec)));
    free(text);
}

static sqlite3_stmt *find_row(struct database *db, int64_t run, const struct digest *key)
{
    sqlite3_stmt *row =
        sql_select(db, "SELECT id, state, result, megabytes FROM jobs WHERE key = ? AND run = ?",
                   SQL_TEXT(key->hex), SQL_INT(run));
    return database_next(db, row) ? row : NULL;
}

static int64_t add_task(struct step *step, struct database *db, int64_t run, const json_t *spec,
                        const struct digest *key, json_t *missing)
{
    sqlite3_stmt *row = find_row(db, run, key);
    if (!row) {
        add_row(step, db, run, spec, key);
        row = find_row(db, run, key);
    }
    /* With no row the database has failed, and the round will be undone. */
    struct task task = {.shard = json_get_int(spec, "shard"), .megabytes = step->memory.megabytes};
    if (row) {
        task.job = sqlite3_column_int64(row, 0);
        task.state = state_from_name(database_text(row, 1));
        if (task.state == TASK_DONE && made_any_missing(row, 2, missing))
            task.state = TASK_WAITING;
        if (task.state != TASK_WAITING)
            task.megabytes = sqlite3_column_int(row, 3);
    }
    if (task.state == TASK_WAITING) {
        task.state = TASK_READY;
        sql_run(db,
                "UPDATE jobs SET state = 'ready', result = NULL, backend = ?, megabytes = ? WHERE "
                "id = ?",
                SQL_TEXT(placement_name(step->placement)), SQL_INT(task.megabytes),
                SQL_INT(task.job));
    }
    step->counts[task.state]++;
    vector_push(&step->tasks, task);
    return task.job;
}

bool step_open(struct step *step, struct database *db, int64_t run, const struct plan *plan,
               enum placement accelerated, json_t *missing)
{
    unsigned needs = 0;
    json_t *specs = plan_jobs(plan, &needs);
    if (!specs)
        return false;
    *step = (struct step){.is_open = true,
                          .placement = needs & JOB_GPU ? accelerated : ON_CPU,
                          .memory = memory_estimate_of(plan)};
    step->needs_shell = needs & JOB_RUNS_COMMANDS;
    step->writes_outputs = needs & JOB_WRITES_OUTPUTS;
    step->running_max = (size_t)json_get_int(plan->recipe, "shell.running_max");
    step->borrows = (needs & JOB_BATCHED) && accelerated != ON_CPU;
    step->wants_gang = needs & JOB_GANG;
    step->is_gang = step->wants_gang && accelerated != ON_CPU;
    step->placement = step->is_gang ? ON_GPU : step->placement;
    json_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(specs); i++) {
        const json_t *spec = json_array_get(specs, i);
        struct digest key = job_key(spec);
        if (!json_object_get(seen, key.hex))
            json_set_int(seen, key.hex, add_task(step, db, run, spec, &key, missing));
        vector_push(&step->jobs, json_get_i64(seen, key.hex));
    }
    json_decref(seen);
    json_decref(specs);
    return true;
}

void step_close(struct step *step)
{
    free(step->jobs.items);
    free(step->tasks.items);
    *step = (struct step){0};
}

void step_set_state(struct step *step, struct database *db, struct task *task,
                    enum task_state state)
{
    note_state(step, task, state);
    sql_run(db, "UPDATE jobs SET state = ?, megabytes = ? WHERE id = ?",
            SQL_TEXT(STATE_NAMES[state]), SQL_INT(task->megabytes), SQL_INT(task->job));
}

void step_move_all(struct step *step, struct database *db, enum task_state from, enum task_state to)
{
    for (size_t i = 0; i < step->tasks.count && step->counts[from] > 0; i++) {
        if (step->tasks.items[i].state == from)
            step_set_state(step, db, &step->tasks.items[i], to);
    }
}

void step_start_task(struct step *step, struct database *db, struct task *task)
{
    note_state(step, task, TASK_RUNNING);
    sql_run(db, "UPDATE jobs SET state = 'running', attempts = attempts + 1 WHERE id = ?",
            SQL_INT(task->job));
}

void step_finish_task(struct step *step, struct database *db, struct task *task,
                      const json_t *result)
{
    note_state(step, task, TASK_DONE);
    char *text = json_canonical(result);
    sql_run(db, "UPDATE jobs SET state = 'done', result = ? WHERE id = ?", SQL_TEXT(text),
            SQL_INT(task->job));
    free(text);
}
