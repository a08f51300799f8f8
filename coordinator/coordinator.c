#include "coordinator/coordinator.h"

#include <string.h>

#include "schemas/migrations.h"
#include "schemas/wire.h"

/* A slot is offered the first few ready jobs, and takes one whose shard it has seen lately. */
enum { CANDIDATES_MAX = 32, WARM_SHARDS = 16 };

struct lease {
    int64_t token, job; /* token 0: none */
    struct run *run;
    int64_t expires_ms;
};

struct slot {
    const char *backend;
    struct lease lease;
    int32_t warm[WARM_SHARDS]; /* shard + 1 */
    size_t next_warm;
};

struct worker {
    int64_t id, heard_ms;
    char name[WIRE_NAME_BYTES];
    size_t slot_count;
    struct slot *slots;
};

struct coordinator {
    struct database *db;
    int64_t now_ms;
    VECTOR(struct run *) runs;
    VECTOR(struct worker) workers;
    struct effects effects;
};

static void send(struct coordinator *c, const char *worker, json_t *message)
{
    json_array_append_new(c->effects.messages, json_pack("[s,o]", worker, message));
}

static void send_token(struct coordinator *c, const char *worker, const char *type, int64_t token)
{
    json_t *message = wire_message(type);
    json_set_int(message, "token", token);
    send(c, worker, message);
}

static void close_attempt(struct coordinator *c, struct lease *lease, const char *outcome)
{
    sql_run(c->db, "UPDATE attempts SET outcome = ?, ended_at = ? WHERE id = ?", SQL_TEXT(outcome),
            SQL_TIME(c->now_ms), SQL_INT(lease->token));
    *lease = (struct lease){0};
}

static void fail_attempt(struct coordinator *c, struct lease *lease, const json_t *failure)
{
    enum fault fault = FAULT_CRASHED;
    fault_from_name(json_get_text(failure, "class"), &fault);
    if (run_job_failed(lease->run, c->db, lease->job, lease->token, failure, c->now_ms))
        json_array_append_new(c->effects.notices,
                              json_sprintf("job %lld will run again (%s: %s)",
                                           (long long)lease->job, fault_name(fault),
                                           json_get_text(failure, "message")));
    close_attempt(c, lease, fault_name(fault));
}

static void lose_attempt(struct coordinator *c, struct lease *lease, const char *why)
{
    json_t *failure = json_pack("{s:s,s:s}", "class", fault_name(FAULT_LOST), "message", why);
    fail_attempt(c, lease, failure);
    json_decref(failure);
}

static struct worker *find_worker(struct coordinator *c, const char *name)
{
    for (size_t i = 0; i < c->workers.count; i++) {
        if (strcmp(c->workers.items[i].name, name) == 0)
            return &c->workers.items[i];
    }
    return NULL;
}

static struct worker *add_worker(struct coordinator *c, const char *name, const json_t *report)
{
    const json_t *slots = json_object_get(report, "slots");
    struct worker worker = {.slot_count = MIN(json_array_size(slots), (size_t)WIRE_SLOTS_MAX)};
    snprintf(worker.name, sizeof worker.name, "%s", name);
    worker.slots = mem_alloc(worker.slot_count, sizeof *worker.slots);
    size_t gpus = 0;
    for (size_t i = 0; i < worker.slot_count; i++) {
        bool gpu = strcmp(json_get_text(json_array_get(slots, i), "backend"), "cuda") == 0;
        worker.slots[i].backend = gpu ? "cuda" : "cpu";
        gpus += gpu;
    }
    worker.id = sql_run(c->db,
                        "INSERT INTO workers (name, host, pid, cpu_slots, gpu_slots, state, "
                        "joined_at) VALUES (?, ?, ?, ?, ?, 'present', ?) ON CONFLICT (name) "
                        "DO UPDATE SET state = 'present', left_at = NULL RETURNING id",
                        SQL_TEXT(name), SQL_TEXT(json_get_text(report, "host")),
                        SQL_INT(json_get_i64(report, "pid")), SQL_INT(worker.slot_count - gpus),
                        SQL_INT(gpus), SQL_TIME(c->now_ms));
    vector_push(&c->workers, worker);
    return &c->workers.items[c->workers.count - 1];
}

static void drop_worker(struct coordinator *c, struct worker *worker, const char *why)
{
    for (size_t i = 0; i < worker->slot_count; i++) {
        if (worker->slots[i].lease.token)
            lose_attempt(c, &worker->slots[i].lease, why);
    }
    sql_run(c->db, "UPDATE workers SET state = 'gone', left_at = ? WHERE id = ?",
            SQL_TIME(c->now_ms), SQL_INT(worker->id));
    free(worker->slots);
    *worker = c->workers.items[--c->workers.count];
}

static void on_report(struct coordinator *c, const char *name, const json_t *report)
{
    struct worker *worker = find_worker(c, name);
    worker = worker ? worker : add_worker(c, name, report);
    worker->heard_ms = c->now_ms;
    for (size_t i = 0; i < worker->slot_count; i++) {
        int64_t token = json_get_i64(json_array_get(json_object_get(report, "slots"), i), "token");
        if (token != 0 && token == worker->slots[i].lease.token)
            worker->slots[i].lease.expires_ms = c->now_ms + LEASE_MS;
        else if (token != 0)
            send_token(c, name, "revoke", token);
    }
}

/* Only the holder of a job's present token can end it; any other result is acknowledged unread. */
static void on_result(struct coordinator *c, const char *name, const json_t *message)
{
    int64_t token = json_get_i64(message, "token");
    struct worker *worker = find_worker(c, name);
    send_token(c, name, "ack", token);
    for (size_t i = 0; worker && token != 0 && i < worker->slot_count; i++) {
        struct lease *lease = &worker->slots[i].lease;
        const json_t *result = json_object_get(message, "result");
        if (lease->token != token)
            continue;
        if (job_digests_are_valid(json_object_get(result, "outputs"))) {
            run_job_done(lease->run, c->db, lease->job, result);
            close_attempt(c, lease, "done");
        } else {
            fail_attempt(c, lease, json_object_get(message, "failure"));
        }
    }
}

void coordinator_receive(struct coordinator *c, const char *worker, const json_t *message)
{
    if (json_get_int(message, "version") != WIRE_VERSION) {
        json_t *refusal = wire_message("refuse");
        json_object_set_new(refusal, "reason",
                            json_sprintf("the coordinator speaks protocol %d and this worker %d; "
                                         "run the same release of drover on both",
                                         WIRE_VERSION, json_get_int(message, "version")));
        send(c, worker, refusal);
    } else if (wire_is(message, "report")) {
        on_report(c, worker, message);
    } else if (wire_is(message, "result")) {
        on_result(c, worker, message);
    }
}

void coordinator_worker_ended(struct coordinator *c, const char *worker)
{
    struct worker *found = find_worker(c, worker);
    if (found)
        drop_worker(c, found, "its worker ended");
}

static void expire(struct coordinator *c)
{
    for (size_t i = c->workers.count; i > 0; i--) {
        struct worker *worker = &c->workers.items[i - 1];
        for (size_t s = 0; s < worker->slot_count; s++) {
            struct lease *lease = &worker->slots[s].lease;
            if (lease->token && c->now_ms >= lease->expires_ms)
                lose_attempt(c, lease, "its lease ran out");
        }
        if (c->now_ms >= worker->heard_ms + LEASE_MS)
            drop_worker(c, worker, "its worker went silent");
    }
}

static struct run *find_run(struct coordinator *c, int64_t id)
{
    for (size_t i = 0; i < c->runs.count; i++) {
        if (c->runs.items[i]->id == id && c->runs.items[i]->state == RUN_RUNNING)
            return c->runs.items[i];
    }
    return NULL;
}

/* Fills the slot's lease, but for its token. */
static bool choose_job(struct coordinator *c, struct slot *slot)
{
    sqlite3_stmt *row =
        sql_select(c->db,
                   "SELECT id, run, shard FROM jobs INDEXED BY jobs_ready "
                   "WHERE state = 'ready' AND backend = ? AND not_before <= ? "
                   "ORDER BY id LIMIT ?",
                   SQL_TEXT(slot->backend), SQL_TIME(c->now_ms), SQL_INT(CANDIDATES_MAX));
    int32_t chosen_shard = 0;
    bool warm = false;
    while (!warm && database_next(c->db, row)) {
        struct run *run = find_run(c, sqlite3_column_int64(row, 1));
        int32_t shard = sqlite3_column_int(row, 2);
        for (size_t i = 0; run && i < WARM_SHARDS; i++)
            warm |= slot->warm[i] == shard + 1;
        if (run && (warm || !slot->lease.run)) {
            slot->lease =
                (struct lease){0, sqlite3_column_int64(row, 0), run, c->now_ms + LEASE_MS};
            chosen_shard = shard;
        }
    }
    sqlite3_reset(row);
    if (slot->lease.run && !warm)
        slot->warm[slot->next_warm++ % WARM_SHARDS] = chosen_shard + 1;
    return slot->lease.run != NULL;
}

static void grant_lease(struct coordinator *c, struct worker *worker, size_t index)
{
    struct slot *slot = &worker->slots[index];
    struct lease *lease = &slot->lease;
    lease->token = sql_run(c->db,
                           "INSERT INTO attempts (job, worker, slot, backend, started_at) "
                           "VALUES (?, ?, ?, ?, ?) RETURNING id",
                           SQL_INT(lease->job), SQL_INT(worker->id), SQL_INT(index),
                           SQL_TEXT(slot->backend), SQL_TIME(c->now_ms));
    json_t *message = wire_message("lease");
    json_set_int(message, "slot", (int64_t)index);
    json_set_int(message, "token", lease->token);
    json_set_real(message, "stall_seconds",
                  json_get_real(lease->run->recipe, "jobs.stall_seconds"));
    json_set_int(message, "setbacks",
                 run_count_failures(lease->run, c->db, lease->job, FAULT_DIVERGED));
    sqlite3_stmt *row = sql_select(c->db,
                                   "UPDATE jobs SET state = 'running', attempts = attempts + 1 "
                                   "WHERE id = ? RETURNING spec",
                                   SQL_INT(lease->job));
    if (database_next(c->db, row))
        json_object_set_new(message, "spec", json_loads(database_text(row, 0), 0, NULL));
    sqlite3_reset(row);
    send(c, worker->name, message);
}

static void assign(struct coordinator *c)
{
    for (size_t i = 0; i < c->workers.count; i++) {
        struct worker *worker = &c->workers.items[i];
        for (size_t s = 0; s < worker->slot_count; s++) {
            if (!worker->slots[s].lease.run && choose_job(c, &worker->slots[s]))
                grant_lease(c, worker, s);
        }
    }
}

void coordinator_begin(struct coordinator *c, int64_t now_ms)
{
    c->now_ms = now_ms;
    json_array_clear(c->effects.spent);
    json_array_clear(c->effects.messages);
    json_array_clear(c->effects.notices);
    database_begin(c->db);
}

int coordinator_commit(struct coordinator *c, struct effects *effects, struct error *err)
{
    expire(c);
    for (size_t i = 0; i < c->runs.count; i++)
        run_advance(c->runs.items[i], c->db, c->now_ms, c->effects.spent);
    assign(c);
    *effects = c->effects;
    return database_commit(c->db, err);
}

const struct run *coordinator_submit(struct coordinator *c, json_t *recipe, const char *out,
                                     const char *backend)
{
    struct run *run = run_start(c->db, recipe, out, backend, c->now_ms);
    c->runs.items = mem_grow(c->runs.items, &c->runs.capacity, c->runs.count + 1, sizeof(void *));
    c->runs.items[c->runs.count++] = run;
    return run;
}

/* Leaves no worker present and no job running. */
static int settle(struct coordinator *c, int64_t now_ms, struct error *err)
{
    database_begin(c->db);
    sql_run(c->db,
            "INSERT INTO failures (run, start, job, attempt, class, message, at) "
            "SELECT run, starts, job, attempts.id, 'lost', 'the coordinator stopped', ? "
            "FROM attempts JOIN jobs ON jobs.id = job JOIN runs ON runs.id = run "
            "WHERE outcome IS NULL",
            SQL_TIME(now_ms));
    sql_run(
        c->db,
        "UPDATE jobs SET state = ? WHERE id IN (SELECT job FROM attempts WHERE outcome IS NULL)",
        SQL_TEXT("waiting"));
    sql_run(c->db, "UPDATE attempts SET outcome = 'lost', ended_at = ? WHERE outcome IS NULL",
            SQL_TIME(now_ms));
    sql_run(c->db, "UPDATE workers SET state = 'gone', left_at = ? WHERE state = 'present'",
            SQL_TIME(now_ms));
    return database_commit(c->db, err);
}

struct coordinator *coordinator_open(const char *database_path, int64_t now_ms, struct error *err)
{
    struct database *db = database_open(database_path, MIGRATIONS, err);
    if (!db)
        return NULL;
    struct coordinator *c = mem_alloc(1, sizeof *c);
    c->db = db;
    c->effects = (struct effects){json_array(), json_array(), json_array()};
    if (settle(c, now_ms, err) == 0)
        return c;
    coordinator_close(c, now_ms);
    return NULL;
}

void coordinator_close(struct coordinator *c, int64_t now_ms)
{
    if (!c)
        return;
    /* If this fails, the next coordinator does it. */
    struct error ignored;
    settle(c, now_ms, &ignored);
    for (size_t i = 0; i < c->runs.count; i++)
        run_free(c->runs.items[i]);
    for (size_t i = 0; i < c->workers.count; i++)
        free(c->workers.items[i].slots);
    free(c->runs.items);
    free(c->workers.items);
    json_decref(c->effects.spent);
    json_decref(c->effects.messages);
    json_decref(c->effects.notices);
    database_close(c->db);
    free(c);
}
