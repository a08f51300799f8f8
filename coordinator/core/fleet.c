/* The workers that are present: joining, heartbeats and leaving. */
#include "coordinator/core/core.h"

#include <string.h>

enum {
    WORKERS_MAX = 20000,
    RESEND_MS = 2 * HEARTBEAT_MS,
    /* A worker that is silent this long is sent a message, which shows whether it is still
     * connected. After a restart it gets longer, to find the coordinator again. */
    PROBE_MS = HEARTBEAT_MS * 5 / 4,
    FIRST_PROBE_MS = 15 * HEARTBEAT_MS,
};

/* A bound on reported tokens: far above any real one, and far below SQLite's limit on ids. */
#define TOKEN_MAX (INT64_C(1) << 48)

struct worker *fleet_find(const struct coordinator *c, const char *name)
{
    uint64_t hash = digest_hash_text(name);
    for (size_t i = 0; i < c->workers.count; i++) {
        if (c->workers.items[i]->name_hash == hash && strcmp(c->workers.items[i]->name, name) == 0)
            return c->workers.items[i];
    }
    return NULL;
}

static struct worker *load_worker(struct coordinator *c, int64_t id)
{
    sqlite3_stmt *row =
        sql_select(c->db, "SELECT name, cpu_slots + gpu_slots, megabytes FROM workers WHERE id = ?",
                   SQL_INT(id));
    if (!database_next(c->db, row))
        return NULL;
    struct worker *worker = mem_alloc(1, sizeof *worker);
    *worker =
        (struct worker){.id = id,
                        .heard_ms = c->now_ms,
                        .slot_count = (size_t)CLAMP(sqlite3_column_int(row, 1), 0, WIRE_SLOTS_MAX),
                        .megabytes = sqlite3_column_int64(row, 2)};
    snprintf(worker->name, sizeof worker->name, "%s", database_text(row, 0));
    worker->name_hash = digest_hash_text(worker->name);
    worker->slots = mem_alloc(worker->slot_count, sizeof *worker->slots);
    row = sql_select(c->db,
                     "SELECT slot, megabytes, faults, set_aside_until * 1000 FROM gpus WHERE "
                     "worker = ? AND slot < ?",
                     SQL_INT(id), SQL_INT(worker->slot_count));
    while (database_next(c->db, row))
        worker->slots[sqlite3_column_int(row, 0)] =
            (struct slot){.is_gpu = true,
                          .gpu_megabytes = sqlite3_column_int(row, 1),
                          .faults = sqlite3_column_int(row, 2),
                          .backoff_until_ms = sqlite3_column_int64(row, 3)};
    vector_push_pointer(&c->workers, worker);
    return worker;
}

void fleet_load(struct coordinator *c)
{
    sqlite3_stmt *row = sql_select(c->db, "SELECT id FROM workers WHERE state = 'present'");
    while (database_next(c->db, row))
        load_worker(c, sqlite3_column_int64(row, 0));
}

static void free_worker(struct worker *worker)
{
    free(worker->slots);
    free(worker);
}

void fleet_free(struct coordinator *c)
{
    for (size_t i = 0; i < c->workers.count; i++)
        free_worker(c->workers.items[i]);
    free(c->workers.items);
    c->workers.items = NULL;
    c->workers.count = c->workers.capacity = 0;
}

static struct worker *add_worker(struct coordinator *c, const char *name, const json_t *report)
{
    const json_t *slots = json_object_get(report, "slots");
    size_t count = MIN(json_array_size(slots), (size_t)WIRE_SLOTS_MAX);
    size_t gpus = 0;
    for (size_t i = 0; i < count; i++)
        gpus += *json_get_text(json_array_get(slots, i), "gpu") != '\0';
    int64_t id = sql_run(
        c->db,
        "INSERT INTO workers (name, host, pid, slurm_job, cpu_slots, gpu_slots, megabytes, "
        "allows_shell, state, joined_at) "
        "VALUES (?, substr(?, 1, 255), ?, nullif(substr(?, 1, 32), ''), ?, ?, ?, ?, 'present', ?)  "
        "ON CONFLICT (name) DO UPDATE SET state = 'present', left_at = NULL RETURNING id",
        SQL_TEXT(name), SQL_TEXT(json_get_text(report, "host")),
        SQL_INT(json_get_int(report, "pid")), SQL_TEXT(json_get_text(report, "slurm_job")),
        SQL_INT(count - gpus), SQL_INT(gpus), SQL_INT(MAX(json_get_int(report, "megabytes"), 0)),
        SQL_INT(json_get_bool(report, "allows_shell")), SQL_TIME(c->now_ms));
    for (size_t i = 0; i < count; i++) {
        const json_t *slot = json_array_get(slots, i);
        if (*json_get_text(slot, "gpu"))
            sql_run(c->db,
                    "INSERT OR IGNORE INTO gpus (worker, slot, name, megabytes) VALUES (?, ?, "
                    "substr(?, 1, 255), ?)",
                    SQL_INT(id), SQL_INT(i), SQL_TEXT(json_get_text(slot, "gpu")),
                    SQL_INT(MAX(json_get_int(slot, "megabytes"), 0)));
    }
    return load_worker(c, id);
}

void fleet_drop(struct coordinator *c, struct worker *worker, const char *why)
{
    for (size_t i = 0; i < worker->slot_count; i++) {
        if (worker->slots[i].lease.run)
            lease_lose(c, worker, &worker->slots[i], why);
    }
    sql_run(c->db, "UPDATE workers SET state = 'gone', left_at = ? WHERE id = ?",
            SQL_TIME(c->now_ms), SQL_INT(worker->id));
    size_t at = 0;
    while (c->workers.items[at] != worker)
        at++;
    c->workers.items[at] = c->workers.items[--c->workers.count];
    free_worker(worker);
}

static void send_heartbeat(struct coordinator *c, const char *name, const char *type)
{
    json_t *beat = wire_message(type);
    json_set_text(beat, "realm", c->database_id);
    core_send(c, name, beat);
}

/* A database restored from a backup has forgotten the tokens given out since, and a slot accepts
 * only a newer token than it has seen. So the counter jumps past the slot's token, and any older
 * lease on the slot is lost. */
static void catch_up_with(struct coordinator *c, struct worker *worker, struct slot *slot,
                          int64_t seen)
{
    if (seen <= slot->newest_token || seen > TOKEN_MAX)
        return;
    slot->newest_token = seen;
    sql_run(c->db,
            "INSERT INTO sqlite_sequence SELECT 'attempts', ? WHERE NOT EXISTS "
            "(SELECT * FROM sqlite_sequence WHERE name = 'attempts')",
            SQL_INT(seen));
    sql_run(c->db, "UPDATE sqlite_sequence SET seq = ?1 WHERE name = 'attempts' AND seq < ?1",
            SQL_INT(seen));
    if (slot->lease.run && seen > slot->lease.token)
        lease_lose(c, worker, slot, "the coordinator's state was restored from an older copy");
}

void fleet_on_report(struct coordinator *c, const char *name, const json_t *report)
{
    struct worker *worker = fleet_find(c, name);
    if (!worker && c->workers.count < WORKERS_MAX)
        worker = add_worker(c, name, report);
    if (!worker)
        return;
    worker->heard_ms = c->now_ms;
    worker->has_reported = true;
    worker->allows_shell = json_get_bool(report, "allows_shell");
    worker->has_nccl_network = json_get_bool(report, "has_nccl_network");
    send_heartbeat(c, name, "beat");
    bool is_ours = strcmp(json_get_text(report, "realm"), c->database_id) == 0;
    for (size_t i = 0; i < worker->slot_count; i++) {
        const json_t *state = is_ours ? json_array_get(json_object_get(report, "slots"), i) : NULL;
        worker->slots[i].can_borrow =
            json_get_bool(json_array_get(json_object_get(report, "slots"), i), "borrows");
        struct lease *lease = &worker->slots[i].lease;
        int64_t token = json_get_i64(state, "token");
        catch_up_with(c, worker, &worker->slots[i], json_get_i64(state, "seen"));
        if (token != 0 && token == lease->token)
            lease->expires_ms = c->now_ms + LEASE_MS;
        else if (token != 0)
            core_send(c, name, token_message("revoke", token));
        if (lease->run && token == lease->token && json_get_int(state, "percent") > 0)
            sql_run(c->db,
                    "UPDATE runs SET progress = json_set(progress, '$.job_percent', min(?, 100)) "
                    "WHERE id = ?",
                    SQL_INT(json_get_int(state, "percent")), SQL_INT(lease->run->id));
        if (lease->run && json_get_i64(state, "seen") < lease->token &&
            c->now_ms >= lease->sent_ms + RESEND_MS)
            lease_send(c, worker, &worker->slots[i]);
    }
}

void fleet_expire(struct coordinator *c)
{
    for (size_t i = c->workers.count; i > 0; i--) {
        struct worker *worker = c->workers.items[i - 1];
        int64_t silent_ms = c->now_ms - worker->heard_ms;
        if (silent_ms >= LEASE_MS) {
            fleet_drop(c, worker, "its worker went silent");
            continue;
        }
        if (silent_ms >= (worker->has_reported ? PROBE_MS : FIRST_PROBE_MS) &&
            c->now_ms >= worker->probed_ms + HEARTBEAT_MS) {
            worker->probed_ms = c->now_ms;
            send_heartbeat(c, worker->name, "probe");
        }
        for (size_t s = 0; s < worker->slot_count && worker->busy_count > 0; s++) {
            if (worker->slots[s].lease.run && c->now_ms >= worker->slots[s].lease.expires_ms)
                lease_lose(c, worker, &worker->slots[s], "its lease ran out");
        }
    }
}

struct fleet_gpus fleet_count_gpus(const struct coordinator *c)
{
    int32_t count = 0;
    int32_t workers = 0;
    bool all_have_network = true;
    for (size_t i = 0; i < c->workers.count; i++) {
        const struct worker *worker = c->workers.items[i];
        int32_t before = count;
        for (size_t s = 0; s < worker->slot_count; s++)
            count += worker->slots[s].is_gpu && !slot_is_set_aside(&worker->slots[s], c->now_ms);
        workers += count > before;
        all_have_network &= count == before || worker->has_nccl_network;
    }
    return (struct fleet_gpus){count, workers == 1 || all_have_network};
}
