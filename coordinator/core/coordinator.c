#include "coordinator/core/coordinator.h"

#include "base/symbols.h"
#include "base/version.h"
#include "coordinator/core/core.h"
#include "coordinator/plan/phases.h"
#include "schemas/migrations.h"

#include <string.h>

enum { EXPIRY_INTERVAL_MS = 200, BACK_OFF_POLL_MS = 100 };

void core_send(struct coordinator *c, const char *peer, json_t *message)
{
    json_array_append_new(c->effects.messages, json_pack("[s,o]", peer, message));
}

void core_notice(struct coordinator *c, json_t *sentence)
{
    json_array_append_new(c->effects.notices, sentence);
}

struct run *core_find_run(const struct coordinator *c, int64_t id)
{
    for (size_t i = 0; i < c->runs.count; i++) {
        if (c->runs.items[i]->id == id)
            return c->runs.items[i];
    }
    return NULL;
}

void core_give_up_gang(struct coordinator *c, struct run *run, bool for_good, const char *why)
{
    if (run_give_up_gang(run, c->db, for_good))
        core_notice(c, json_sprintf("run %lld averages its replicas without NCCL %s: %s",
                                    (long long)run->id,
                                    for_good ? "from now on" : "in this iteration", why));
}

void core_load_run(struct coordinator *c, int64_t id)
{
    struct run *run = run_load(c->db, id);
    if (!run)
        return;
    run->store = c->locks ? c->store : NULL;
    /* A new run starts with as much slot time as the least served one, so that it starves no other.
     */
    for (size_t i = 0; i < c->runs.count; i++)
        run->served_ms =
            i == 0 ? c->runs.items[i]->served_ms : MIN(run->served_ms, c->runs.items[i]->served_ms);
    vector_push_pointer(&c->runs, run);
}

void core_revoke_leases(struct coordinator *c, struct run *run)
{
    for (size_t i = 0; i < c->workers.count && run->step.counts[TASK_RUNNING] > 0; i++) {
        struct worker *worker = c->workers.items[i];
        for (size_t s = 0; s < worker->slot_count; s++) {
            if (worker->slots[s].lease.run == run)
                lease_revoke(c, worker, &worker->slots[s]);
        }
    }
}

void core_unload_run(struct coordinator *c, struct run *run)
{
    core_revoke_leases(c, run);
    size_t kept = 0;
    for (size_t i = 0; i < c->runs.count; i++) {
        if (c->runs.items[i] != run)
            c->runs.items[kept++] = c->runs.items[i];
    }
    c->runs.count = kept;
    run_free(run);
}

static void forget_all(struct coordinator *c)
{
    for (size_t i = 0; i < c->runs.count; i++)
        run_free(c->runs.items[i]);
    c->runs.count = 0;
    out_locks_release(c->locks, 0);
    fleet_free(c);
    c->is_loaded = false;
}

/* A run whose folder is no longer its own stops before it can write there. */
static void reacquire_folders(struct coordinator *c)
{
    for (size_t i = 0; i < c->runs.count; i++) {
        struct run *run = c->runs.items[i];
        if (out_locks_reacquire(c->locks, c->db, run->id, run->out, &run->failure) == 0)
            continue;
        core_revoke_leases(c, run);
        step_move_all(&run->step, c->db, TASK_READY, TASK_WAITING);
    }
}

static void load(struct coordinator *c)
{
    sqlite3_stmt *row = sql_select(c->db, "SELECT id FROM runs WHERE state = 'running' AND ?",
                                   SQL_INT(c->is_service));
    while (database_next(c->db, row))
        core_load_run(c, sqlite3_column_int64(row, 0));
    if (c->is_service)
        fleet_load(c);
    else
        sql_run(c->db, "UPDATE workers SET state = 'gone', left_at = ? WHERE state = 'present'",
                SQL_TIME(c->now_ms));
    leases_load(c);
    reacquire_folders(c);
    c->is_loaded = true;
}

static void refuse(struct coordinator *c, const char *peer, const struct error *why)
{
    json_t *refusal = wire_message("refuse");
    json_object_set_new(refusal, "failure", wire_failure(why));
    core_send(c, peer, refusal);
}

static void answer_user(struct coordinator *c, const char *peer, const json_t *request)
{
    struct error err;
    int64_t run = coordinator_request(c, request, &err);
    json_t *reply = wire_reply(request);
    json_object_set_new(reply, run < 0 ? "failure" : "run",
                        run < 0 ? wire_failure(&err) : json_integer(run));
    core_send(c, peer, reply);
}

void coordinator_receive(struct coordinator *c, const char *peer, enum key_role role,
                         const json_t *message)
{
    struct error err;
    if (role == ROLE_NONE) {
        error_set(&err, FAULT_SYSTEM,
                  "this key has been revoked; ask the coordinator's owner for another");
        refuse(c, peer, &err);
        coordinator_worker_ended(c, peer, "its worker's key was revoked");
    } else if (json_get_int(message, "version") != WIRE_VERSION) {
        error_set(&err, FAULT_SYSTEM,
                  "the coordinator speaks version %d of the protocol and this drover version %d; "
                  "run the same release of drover on both",
                  WIRE_VERSION, json_get_int(message, "version"));
        refuse(c, peer, &err);
    } else if (wire_is(message, "report") &&
               strcmp(json_get_text(message, "kinds"), job_kinds_digest().hex) != 0) {
        error_set(&err, FAULT_SYSTEM,
                  "this worker's version of drover would compute other results than the "
                  "coordinator's (%s); run the same release of drover on both",
                  DROVER_VERSION);
        refuse(c, peer, &err);
    } else if (wire_is(message, "report")) {
        fleet_on_report(c, peer, message);
    } else if (wire_is(message, "result")) {
        leases_on_result(c, peer, message);
    } else if (wire_is(message, "meet")) {
        leases_on_meet(c, peer, message);
    } else if (wire_is(message, "leave")) {
        coordinator_worker_ended(c, peer, "its worker was told to stop, and handed it back");
    } else if (role == ROLE_USER) {
        answer_user(c, peer, message);
    } else {
        error_set(&err, FAULT_SYSTEM,
                  "a worker's key can only take jobs; name a user's key with --key");
        refuse(c, peer, &err);
    }
}

void coordinator_worker_ended(struct coordinator *c, const char *worker, const char *why)
{
    struct worker *found = fleet_find(c, worker);
    if (found)
        fleet_drop(c, found, why);
}

json_t *coordinator_permissions(const struct coordinator *c, const char *worker, int64_t token)
{
    const struct slot *slot = lease_holder(fleet_find(c, worker), token);
    if (!slot)
        return NULL;
    const struct run *run = slot->lease.run;
    bool writes = JOB_KINDS[PHASES[run->plan.phase].kind].placement & JOB_WRITES_OUTPUTS;
    return json_pack("{s:o,s:s*}", "inputs", json_deep_copy(run->inputs), "out",
                     writes ? run->out : NULL);
}

void coordinator_begin(struct coordinator *c, int64_t now_ms)
{
    c->now_ms = now_ms;
    json_array_clear(c->effects.obsolete);
    json_array_clear(c->effects.messages);
    json_array_clear(c->effects.notices);
    database_begin(c->db);
    if (!c->is_loaded)
        load(c);
}

/* Runs with the same inputs make the same artifacts, so one's garbage may be another's input. */
static void keep_shared_artifacts(struct coordinator *c)
{
    if (json_array_size(c->effects.obsolete) == 0)
        return;
    struct symbols held = {0};
    for (size_t i = 0; i < c->runs.count; i++) {
        const char *name = NULL;
        json_t *list = NULL;
        json_object_foreach (c->runs.items[i]->plan.training.artifacts, name, list) {
            for (size_t at = 0; at < json_array_size(list); at++)
                symbols_add(&held, json_string_value(json_array_get(list, at)));
        }
    }
    for (size_t i = json_array_size(c->effects.obsolete); i > 0; i--) {
        if (symbols_find(&held, json_string_value(json_array_get(c->effects.obsolete, i - 1))) >= 0)
            json_array_remove(c->effects.obsolete, i - 1);
    }
    symbols_free(&held);
}

/* Returns whether any run has more of its plan to walk. */
static bool advance_runs(struct coordinator *c)
{
    bool walking = false;
    for (size_t i = 0; i < c->runs.count; i++) {
        struct run *run = c->runs.items[i];
        if (run->changed && !run->plan.gpus)
            run->fleet_gpus = fleet_count_gpus(c);
        run_advance(run, c->db, c->now_ms, c->effects.obsolete);
    }
    keep_shared_artifacts(c);
    for (size_t i = c->runs.count; i > 0; i--) {
        struct run *run = c->runs.items[i - 1];
        walking |= run->changed;
        if (run->has_ended && c->is_service)
            core_notice(c, *run->failure.message
                               ? json_sprintf("run %lld has stopped: %s", (long long)run->id,
                                              run->failure.message)
                               : json_sprintf("run %lld is done", (long long)run->id));
        if (run->has_ended) {
            out_locks_release(c->locks, run->id);
            core_unload_run(c, run);
        }
    }
    return walking;
}

int coordinator_commit(struct coordinator *c, struct effects *effects, struct error *err)
{
    if (c->now_ms >= c->expired_ms + EXPIRY_INTERVAL_MS) {
        fleet_expire(c);
        c->expired_ms = c->now_ms;
    }
    bool walking = advance_runs(c);
    bool left_over = dispatch_jobs(c);
    c->effects.wait_ms = walking                             ? 0
                         : left_over && c->workers.count > 0 ? BACK_OFF_POLL_MS
                                                             : HEARTBEAT_MS;
    *effects = c->effects;
    if (database_commit(c->db, err) == 0)
        return 0;
    forget_all(c);
    return -1;
}

struct coordinator *coordinator_open(const struct coordinator_settings *settings, int64_t now_ms,
                                     struct error *err)
{
    struct database *db =
        database_open(settings->database, MIGRATIONS,
                      settings->is_service ? NETWORK_REFUSED : NETWORK_WITHOUT_WAL, err);
    if (!db)
        return NULL;
    struct coordinator *c = mem_alloc(1, sizeof *c);
    c->db = db;
    c->is_service = settings->is_service;
    c->effects = (struct effects){json_array(), json_array(), json_array(), 0};
    sqlite3_stmt *row = sql_select(db, "SELECT name FROM realm");
    snprintf(c->database_id, sizeof c->database_id, "%s",
             database_next(db, row) ? database_text(row, 0) : "");
    sqlite3_reset(row);
    c->store = settings->shares_store ? mem_printf("%s/%s", settings->store, c->database_id)
                                      : mem_strdup(settings->store);
    if (settings->locks_outputs)
        c->locks = out_locks_new(settings->database, c->database_id, c->store);
    coordinator_begin(c, now_ms);
    if (database_commit(db, err) == 0)
        return c;
    coordinator_close(c, now_ms);
    return NULL;
}

void coordinator_close(struct coordinator *c, int64_t now_ms)
{
    if (!c)
        return;
    forget_all(c);
    /* Loading records a local run's open attempts as lost. If that fails, the next one does it. */
    if (!c->is_service) {
        struct error ignored;
        coordinator_begin(c, now_ms);
        database_commit(c->db, &ignored);
    }
    out_locks_free(c->locks);
    free(c->runs.items);
    free(c->store);
    json_decref(c->effects.obsolete);
    json_decref(c->effects.messages);
    json_decref(c->effects.notices);
    database_close(c->db);
    free(c);
}

void coordinator_set_address(struct coordinator *c, const char *address)
{
    out_locks_set_address(c->locks, address);
}

const char *coordinator_database_id(const struct coordinator *c)
{
    return c->database_id;
}

const char *coordinator_store(const struct coordinator *c)
{
    return c->store;
}

struct database *coordinator_database(const struct coordinator *c)
{
    return c->db;
}
