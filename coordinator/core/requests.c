/* What users ask of the coordinator. A request may arrive twice, so each has a `nonce`, and a run
 * keeps that of the last one that it obeyed. */
#include "coordinator/core/core.h"
#include "coordinator/db/queries.h"
#include "schemas/recipe/recipe.h"
#include "schemas/wire/shell.h"

#include <string.h>

enum { EMPTY_STEPS_MAX = 1000000 };

/* How a run starts again. Either way its plan is walked anew, and finished jobs are kept. */
enum rerun {
    RERUN_REVISED, /* with the inputs as they were read */
    RERUN_INPUTS,  /* reads the inputs and writes the outputs again */
};

static bool is_repeat(struct coordinator *c, int64_t id, const json_t *request)
{
    return sql_run(c->db, "SELECT request = ?1 AND ?1 != '' FROM runs WHERE id = ?2",
                   SQL_TEXT(json_get_text(request, "nonce")), SQL_INT(id));
}

static void note_request(struct coordinator *c, int64_t id, const json_t *request)
{
    sql_run(c->db, "UPDATE runs SET request = ? WHERE id = ?",
            SQL_TEXT(json_get_text(request, "nonce")), SQL_INT(id));
}

static void stop(struct coordinator *c, int64_t id)
{
    struct run *run = core_find_run(c, id);
    if (run)
        core_unload_run(c, run);
}

static void cancel_run(struct coordinator *c, int64_t id)
{
    stop(c, id);
    out_locks_release(c->locks, id);
    sql_run(c->db, "UPDATE runs SET state = 'cancelled', finished_at = ? WHERE id = ?",
            SQL_TIME(c->now_ms), SQL_INT(id));
    sql_run(c->db,
            "UPDATE jobs SET state = 'cancelled' WHERE run = ? AND state IN ('waiting', 'ready')",
            SQL_INT(id));
}

/* Two runs cannot write to one folder at once. A local run's coordinator has none but its own. */
static int claim_folder(struct coordinator *c, const char *out, int64_t id, struct error *err)
{
    int64_t other = sql_run(
        c->db, "SELECT id FROM runs WHERE out = ?1 AND ?1 != '' AND id != ?2 AND state = 'running'",
        SQL_TEXT(out), SQL_INT(id));
    if (other && c->is_service)
        return fail(err, FAULT_INPUT,
                    "run %lld is writing to %s; wait for it, cancel it, or choose another folder",
                    (long long)other, out);
    if (out_locks_acquire(c->locks, c->db, id, out, err))
        return -1;
    if (other)
        cancel_run(c, other);
    return 0;
}

/* --overwrite holds for one start. Its value is the time, so that each use reserves again. */
static void note_permit(struct coordinator *c, int64_t id, const json_t *request)
{
    sql_run(
        c->db,
        "UPDATE runs SET progress = json_patch(progress, json_object('permit', json_object("
        "'overwrite', nullif(?, 0), 'recipe_file', "
        "coalesce(nullif(?, ''), json_extract(progress, '$.permit.recipe_file'))))) WHERE id = ?",
        SQL_INT(json_get_bool(request, "overwrite") ? c->now_ms : 0),
        SQL_TEXT(json_get_text(request, "recipe_file")), SQL_INT(id));
}

static void start(struct coordinator *c, int64_t id, enum rerun rerun, const json_t *request)
{
    stop(c, id);
    if (sql_run(c->db, "SELECT collected_at IS NOT NULL FROM runs WHERE id = ?", SQL_INT(id))) {
        sql_run(c->db, "UPDATE jobs SET state = 'waiting', result = NULL WHERE run = ?",
                SQL_INT(id));
        rerun = RERUN_INPUTS;
    }
    if (rerun == RERUN_INPUTS)
        sql_run(c->db,
                "UPDATE jobs SET state = 'waiting', result = NULL WHERE run = ? "
                "AND " STEP_MET_READ_ERROR,
                SQL_INT(id));
    sql_run(c->db, "DELETE FROM plans WHERE run = ?", SQL_INT(id));
    enum placement placement = ON_ANY;
    bool placed = placement_from_name(json_get_text(request, "backend"), &placement);
    sql_run(c->db,
            "UPDATE runs SET state = 'running', starts = starts + 1, readings = readings + ?, "
            "backend = coalesce(?, backend), error = NULL, error_class = NULL, finished_at = NULL, "
            "collected_at = NULL, started_at = ? WHERE id = ?",
            SQL_INT(rerun == RERUN_INPUTS), SQL_TEXT(placed ? placement_name(placement) : NULL),
            SQL_TIME(c->now_ms), SQL_INT(id));
    sql_run(c->db,
            "UPDATE jobs SET state = 'waiting' WHERE run = ? AND state IN ('ready', 'failed')",
            SQL_INT(id));
    note_request(c, id, request);
    note_permit(c, id, request);
    core_load_run(c, id);
}

/* Takes over the recipe. The same recipe and folder are the same run, unless that has been revised.
 * A running run starts again, since the inputs may have changed. */
static int64_t submit_recipe(struct coordinator *c, json_t *recipe, const char *out,
                             const json_t *request, struct error *err)
{
    char *text = json_canonical(recipe);
    json_decref(recipe);
    int64_t known = sql_run(
        c->db,
        "SELECT id FROM runs WHERE out = ? AND recipe = ? AND revisions = '[]' ORDER BY id DESC",
        SQL_TEXT(out), SQL_TEXT(text));
    int64_t id = known
                     ? known
                     : sql_run(c->db,
                               "INSERT INTO runs (state, recipe, out, backend, created_at) VALUES "
                               "('running', ?, ?, 'any', ?) RETURNING id",
                               SQL_TEXT(text), SQL_TEXT(out), SQL_TIME(c->now_ms));
    free(text);
    if (is_repeat(c, id, request) || (!*out && core_find_run(c, id)))
        return id;
    if (claim_folder(c, out, id, err)) {
        if (!known)
            sql_run(c->db, "DELETE FROM runs WHERE id = ?", SQL_INT(id));
        return -1;
    }
    start(c, id, RERUN_INPUTS, request);
    return id;
}

static int64_t submit(struct coordinator *c, const json_t *request, struct error *err)
{
    const char *out = json_get_text(request, "out");
    json_t *recipe = recipe_defaults();
    bool refused =
        recipe_set_all(recipe, json_object_get(request, "recipe"), "the recipe", err) ||
        recipe_validate(recipe, "the recipe", err) ||
        (*out != '/' && fail(err, FAULT_INPUT, "name the output folder by its whole path"));
    int64_t id = refused ? -1 : submit_recipe(c, json_incref(recipe), out, request, err);
    json_decref(recipe);
    return id;
}

static int64_t submit_empty_jobs(struct coordinator *c, const json_t *request, struct error *err)
{
    json_t *recipe = json_object();
    json_set_int(recipe, "drill.steps", CLAMP(json_get_int(request, "steps"), 1, EMPTY_STEPS_MAX));
    json_set_int(recipe, "drill.width", CLAMP(json_get_int(request, "width"), 1, STEP_JOBS_MAX));
    json_set_int(recipe, "seed", (int64_t)(digest_hash_text(json_get_text(request, "nonce")) >> 1));
    return submit_recipe(c, recipe, "", request, err);
}

/* A row of `runs`, with its recipe and revisions as JSON. */
static json_t *find_row(struct coordinator *c, const json_t *request, struct error *err)
{
    int64_t id = json_get_i64(request, "run");
    if (queries_check_identity(c->db, request, err))
        return NULL;
    sqlite3_stmt *row = sql_select(
        c->db, "SELECT recipe, revisions, state, out FROM runs WHERE id = ?", SQL_INT(id));
    json_t *found = database_next(c->db, row)
                        ? json_pack("{s:o,s:o,s:s,s:s}", "recipe", database_json(row, 0),
                                    "revisions", database_json(row, 1), "state",
                                    database_text(row, 2), "out", database_text(row, 3))
                        : NULL;
    sqlite3_reset(row);
    if (!found)
        error_set(err, FAULT_INPUT, "there is no run %lld; 'drover status' lists them",
                  (long long)id);
    return found;
}

static int check_iteration(struct coordinator *c, int64_t id, const char *stage, int32_t iteration,
                           struct error *err)
{
    int64_t last = sql_run(c->db, "SELECT max(iteration) FROM jobs WHERE run = ? AND stage = ?",
                           SQL_INT(id), SQL_TEXT(stage));
    if (iteration > last + (last > 0))
        return fail(err, FAULT_INPUT,
                    "this run has no iteration %d of %s, having got to %d; name an earlier one",
                    iteration, stage, (int)last);
    return 0;
}

/* Changes the row's recipe or revisions as the request says, but stores neither. */
static int amend(struct coordinator *c, int64_t id, json_t *row, const json_t *request,
                 struct error *err)
{
    json_t *recipe = json_object_get(row, "recipe");
    json_t *revisions = json_object_get(row, "revisions");
    const char *stage = json_get_text(request, "stage");
    int32_t iteration = json_get_int(request, "iteration");
    json_t *set = json_object();
    bool failed = recipe_set_all(set, json_object_get(request, "set"), "--set", err) ||
                  (*stage && (revisions_add(revisions, stage, iteration, set, err) ||
                              check_iteration(c, id, stage, iteration, err)));
    if (!failed && !*stage) {
        json_object_update(recipe, set);
        revisions_override(revisions, (struct run_place){0, 0}, set);
    }
    json_t *last = json_copy(recipe);
    revisions_apply(revisions, (struct run_place){INT32_MAX, 0}, last);
    json_object_update(last, set);
    failed = failed || recipe_validate(last, "--set", err) ||
             recipe_check_effects(last, set, "--set", err);
    json_decref(set);
    json_decref(last);
    return failed ? -1 : 0;
}

static void store_row(struct coordinator *c, int64_t id, const json_t *row, const char *out)
{
    char *texts[2] = {json_canonical(json_object_get(row, "recipe")),
                      json_canonical(json_object_get(row, "revisions"))};
    sql_run(c->db, "UPDATE runs SET recipe = ?, revisions = ?, out = ? WHERE id = ?",
            SQL_TEXT(texts[0]), SQL_TEXT(texts[1]), SQL_TEXT(out), SQL_INT(id));
    free(texts[0]);
    free(texts[1]);
}

static int resume(struct coordinator *c, int64_t id, json_t *row, const json_t *request,
                  struct error *err)
{
    const char *stage = json_get_text(request, "stage");
    bool amends = *stage || json_object_size(json_object_get(request, "set")) > 0;
    struct run *run = core_find_run(c, id);
    /* A local run's folder may have been moved, with the database in it. */
    const char *out = json_get_text(c->is_service ? row : request, "out");
    bool has_moved = strcmp(out, json_get_text(row, "out")) != 0;
    if ((amends && amend(c, id, row, request, err)) || claim_folder(c, out, id, err))
        return -1;
    store_row(c, id, row, out);
    if (run && !amends && !json_object_get(request, "backend") &&
        !json_get_bool(request, "overwrite")) {
        run_retry(run, c->db);
        note_request(c, id, request);
    } else {
        start(c, id, *stage && !has_moved ? RERUN_REVISED : RERUN_INPUTS, request);
    }
    return 0;
}

static int cancel(struct coordinator *c, int64_t id, const json_t *row, const json_t *request,
                  struct error *err)
{
    if (strcmp(json_get_text(row, "state"), "done") == 0)
        return fail(err, FAULT_INPUT, "run %lld is already done", (long long)id);
    cancel_run(c, id);
    note_request(c, id, request);
    return 0;
}

/* Gives up the artifacts of one run, or with 0 of all that are done or cancelled. */
static int collect(struct coordinator *c, int64_t id, struct error *err)
{
    if (core_find_run(c, id))
        return fail(err, FAULT_INPUT, "run %lld is running; wait for it, or cancel it",
                    (long long)id);
    sql_run(c->db,
            "UPDATE runs SET collected_at = ?1 WHERE collected_at IS NULL "
            "AND (id = ?2 OR (?2 = 0 AND state IN ('done', 'cancelled')))",
            SQL_TIME(c->now_ms), SQL_INT(id));
    return 0;
}

int64_t coordinator_request(struct coordinator *c, const json_t *request, struct error *err)
{
    int64_t id = json_get_i64(request, "run");
    if (wire_is(request, "submit"))
        return submit(c, request, err);
    if (wire_is(request, "shell"))
        return submit_recipe(c, shell_recipe(request), "", request, err);
    if (wire_is(request, "drill"))
        return submit_empty_jobs(c, request, err);
    if (wire_is(request, "collect") && id == 0)
        return collect(c, 0, err);
    if (!wire_is(request, "resume") && !wire_is(request, "cancel") && !wire_is(request, "collect"))
        return fail(
            err, FAULT_INPUT,
            "the coordinator knows no such request; run the same release of drover everywhere");
    json_t *row = find_row(c, request, err);
    int status = !row                         ? -1
                 : is_repeat(c, id, request)  ? 0
                 : wire_is(request, "resume") ? resume(c, id, row, request, err)
                 : wire_is(request, "cancel") ? cancel(c, id, row, request, err)
                                              : collect(c, id, err);
    json_decref(row);
    return status ? -1 : id;
}
