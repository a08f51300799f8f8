/* A lease from its grant to its end. Only the holder of an open lease on a job can end the job. */
#include "coordinator/core/core.h"
#include "coordinator/core/retry.h"
#include "coordinator/plan/phases.h"

#include <string.h>

enum {
    SET_ASIDE_FAULTS = 2,
    SET_ASIDE_MS = 600000,
    BUSY_BACKOFF_MS = 2000,
    FAULT_BACKOFF_MS = 500,
    LOG_BYTES_MAX = 16384
};

json_t *token_message(const char *type, int64_t token)
{
    json_t *message = wire_message(type);
    json_set_int(message, "token", token);
    return message;
}

struct slot *lease_holder(const struct worker *worker, int64_t token)
{
    for (size_t i = 0; worker && token != 0 && i < worker->slot_count; i++) {
        if (worker->slots[i].lease.token == token)
            return &worker->slots[i];
    }
    return NULL;
}

bool slot_is_set_aside(const struct slot *slot, int64_t now_ms)
{
    return slot->faults >= SET_ASIDE_FAULTS && now_ms < slot->backoff_until_ms;
}

static void hold(struct coordinator *c, struct worker *worker, struct slot *slot,
                 struct lease lease)
{
    lease.granted_ms = c->now_ms;
    lease.expires_ms = c->now_ms + LEASE_MS;
    lease.megabytes = lease.task->megabytes;
    lease.task->leases++;
    slot->lease = lease;
    worker->reserved_megabytes += lease.megabytes;
    worker->busy_count++;
}

/* The ranks of a gang must all take the same remedy. */
static int64_t count_failures(struct coordinator *c, const struct lease *lease, enum fault fault)
{
    const struct step *step = &lease->run->step;
    if (!step->is_gang)
        return run_count_failures(lease->run, c->db, lease->task->job, fault);
    int64_t count = 0;
    for (size_t i = 0; i < step->tasks.count; i++)
        count += run_count_failures(lease->run, c->db, step->tasks.items[i].job, fault);
    return count;
}

static bool will_borrow(const struct coordinator *c, const struct slot *slot)
{
    for (size_t i = 0; slot->can_borrow && i < c->runs.count; i++) {
        if (c->runs.items[i]->accelerated != ON_CPU && plan_will_batch(&c->runs.items[i]->plan))
            return true;
    }
    return false;
}

/* Tells a slot which egs and training it may keep between jobs. The name covers the recipe too,
 * since another network may need that memory. */
static void add_egs_set(json_t *message, const struct plan *plan)
{
    const json_t *egs = corpus_artifacts(&plan->training, FORMAT_EGS);
    enum job_kind kind = PHASES[plan->phase].kind;
    if (kind != JOB_NNET_TRAIN && kind != JOB_NNET_AVERAGE && kind != JOB_NNET_COMBINE)
        return;
    json_t *named = json_pack("[O,O?]", plan->recipe, json_array_get(egs, 0));
    json_object_set_new(message, "egs_set",
                        json_pack("{s:s,s:i}", "name", json_digest(named).hex, "shards",
                                  (int)json_array_size(egs)));
    json_decref(named);
}

void lease_send(struct coordinator *c, const struct worker *worker, struct slot *slot)
{
    struct lease *lease = &slot->lease;
    json_t *message = token_message("lease", lease->token);
    json_set_int(message, "slot", slot - worker->slots);
    json_set_text(message, "realm", c->database_id);
    json_set_text(message, "store", c->store);
    json_object_set(message, "roots", lease->run->inputs);
    json_set_real(message, "stall_seconds",
                  json_get_real(lease->run->plan.recipe, "jobs.stall_seconds"));
    json_set_int(message, "gpu_megabytes", json_get_int(lease->run->plan.recipe, "gpu.megabytes"));
    json_object_set_new(message, "borrows", json_boolean(lease->borrows));
    json_object_set_new(message, "will_borrow", json_boolean(will_borrow(c, slot)));
    sqlite3_stmt *row = sql_select(c->db, "SELECT spec, attempts FROM jobs WHERE id = ?",
                                   SQL_INT(lease->task->job));
    if (!database_next(c->db, row)) {
        json_decref(message);
        return;
    }
    json_object_set_new(message, "spec", database_json(row, 0));
    add_egs_set(message, &lease->run->plan);
    /* A GPU would stand idle while a checkpoint is written, where a core has that to do. */
    if (slot->is_gpu)
        json_object_set_new(message, "next_spec",
                            plan_next_training(&lease->run->plan, lease->task->shard));
    if (sqlite3_column_int(row, 1) > 1) {
        json_set_int(message, "divergences", count_failures(c, lease, FAULT_DIVERGED));
        json_set_int(message, "gpu_failures", count_failures(c, lease, FAULT_GPU_INIT));
        json_set_int(message, "memory_failures", count_failures(c, lease, FAULT_OUT_OF_MEMORY));
    }
    lease->sent_ms = c->now_ms;
    core_send(c, worker->name, message);
}

void lease_grant(struct coordinator *c, struct worker *worker, struct slot *slot, struct run *run,
                 struct task *task)
{
    bool borrows = slot->can_borrow && run->step.borrows;
    sql_run(c->db,
            "INSERT INTO attempts (job, start, worker, slot, backend, started_at) VALUES (?, ?, ?, "
            "?, ?, ?)",
            SQL_INT(task->job), SQL_INT(run->start), SQL_INT(worker->id),
            SQL_INT(slot - worker->slots), SQL_TEXT(slot->is_gpu || borrows ? "cuda" : "cpu"),
            SQL_TIME(c->now_ms));
    int64_t token = sql_run(c->db, "SELECT last_insert_rowid()");
    step_start_task(&run->step, c->db, task);
    hold(c, worker, slot,
         (struct lease){
             .token = token, .start = run->start, .run = run, .task = task, .borrows = borrows});
    lease_send(c, worker, slot);
}

static void close_attempt(struct coordinator *c, struct worker *worker, struct slot *slot,
                          const char *outcome, const char *log)
{
    struct lease *lease = &slot->lease;
    sql_run(c->db,
            "UPDATE attempts SET outcome = ?, log = nullif(?, ''), ended_at = ? WHERE id = ?",
            SQL_TEXT(outcome), SQL_TEXT(log), SQL_TIME(c->now_ms), SQL_INT(lease->token));
    lease->run->served_ms += MAX(c->now_ms - lease->granted_ms, 1);
    lease->run->changed = true;
    lease->task->leases--;
    worker->reserved_megabytes -= lease->megabytes;
    worker->busy_count--;
    *lease = (struct lease){0};
}

static void note_faults(struct coordinator *c, const struct worker *worker, struct slot *slot,
                        int32_t faults)
{
    slot->faults = faults;
    slot->backoff_until_ms = c->now_ms + (faults == 0                 ? 0
                                          : faults < SET_ASIDE_FAULTS ? FAULT_BACKOFF_MS
                                                                      : SET_ASIDE_MS);
    sql_run(c->db,
            "UPDATE gpus SET faults = ?1, set_aside_until = iif(?2, ?3, NULL) WHERE worker = ?4 "
            "AND slot = ?5",
            SQL_INT(faults), SQL_INT(faults >= SET_ASIDE_FAULTS), SQL_TIME(slot->backoff_until_ms),
            SQL_INT(worker->id), SQL_INT(slot - worker->slots));
    if (faults == SET_ASIDE_FAULTS)
        core_notice(
            c, json_sprintf("a GPU of worker %lld keeps failing, and is set aside for %d minutes",
                            (long long)worker->id, SET_ASIDE_MS / 60000));
}

static void fail_attempt(struct coordinator *c, struct worker *worker, struct slot *slot,
                         const json_t *failure, const char *log)
{
    struct lease *lease = &slot->lease;
    struct error cause;
    wire_failure_read(failure, &cause);
    struct failed_attempt failed = {
        lease->token, lease->start, worker->id, (int32_t)(slot - worker->slots), failure, log};
    struct run *run = lease->run;
    const struct task *task = lease->task;
    /* After a borrowed GPU fails, the rest of the step runs without borrowing. */
    run->step.borrows &=
        !(lease->borrows && (cause.fault == FAULT_GPU_BUSY || cause.fault == FAULT_GPU_INIT ||
                             cause.fault == FAULT_GPU_FAULT || cause.fault == FAULT_OUT_OF_MEMORY));
    /* While another attempt runs, the job's fate is left to that one. */
    if (task->leases > 1)
        run_record_failure(run, c->db, task, &failed, c->now_ms);
    else if (run_task_failed(run, c->db, lease->task, &failed, c->now_ms))
        core_notice(c, json_sprintf("job %lld will run again (%s: %s)", (long long)lease->task->job,
                                    fault_name(cause.fault), cause.message));
    close_attempt(c, worker, slot, fault_name(cause.fault), log);
    if (run->step.is_gang)
        core_revoke_leases(c, run);
    if (run->step.is_gang && task->state == TASK_READY)
        step_move_all(&run->step, c->db, TASK_WAITING, TASK_READY);
    /* NCCL that fails from the start is taken to be missing, or unable to reach the others. */
    if (run->step.is_gang && cause.fault == FAULT_SYSTEM)
        core_give_up_gang(c, run, run->plan.iteration == 1, cause.message);
    /* A GPU backs off after a failure, so that any other gets the job first. */
    if (slot->is_gpu && (cause.fault == FAULT_GPU_INIT || cause.fault == FAULT_GPU_FAULT))
        note_faults(c, worker, slot, slot->faults + 1);
    else if (slot->is_gpu && cause.fault == FAULT_GPU_BUSY)
        slot->backoff_until_ms = MAX(slot->backoff_until_ms, c->now_ms + BUSY_BACKOFF_MS);
}

void lease_lose(struct coordinator *c, struct worker *worker, struct slot *slot, const char *why)
{
    json_t *failure = json_pack("{s:s,s:s}", "class", fault_name(FAULT_LOST), "message", why);
    fail_attempt(c, worker, slot, failure, "");
    json_decref(failure);
}

void lease_revoke(struct coordinator *c, struct worker *worker, struct slot *slot)
{
    core_send(c, worker->name, token_message("revoke", slot->lease.token));
    if (slot->lease.task->leases == 1)
        step_set_state(&slot->lease.run->step, c->db, slot->lease.task, TASK_WAITING);
    close_attempt(c, worker, slot, "cancelled", "");
}

/* A worker that is found slow gets one row among the failures, so that its owner can see why. */
static void end_overtaken(struct coordinator *c, struct worker *worker, struct slot *slot)
{
    bool is_silent = c->now_ms >= worker->heard_ms + QUIET_MS;
    struct error why;
    error_set(&why, is_silent ? FAULT_LOST : FAULT_STALLED,
              "its worker was %s, and a backup attempt finished first",
              is_silent ? "silent" : "far slower than the others");
    core_notice(c, json_sprintf("job %lld: %s", (long long)slot->lease.task->job, why.message));
    core_send(c, worker->name, token_message("revoke", slot->lease.token));
    json_t *failure = wire_failure(&why);
    fail_attempt(c, worker, slot, failure, "");
    json_decref(failure);
}

static void end_other_attempt(struct coordinator *c, struct worker *winner, const struct lease *won)
{
    for (size_t i = 0; i < c->workers.count && won->task->leases > 1; i++) {
        struct worker *worker = c->workers.items[i];
        for (struct slot *slot = worker->slots; slot < worker->slots + worker->slot_count; slot++) {
            if (slot->lease.task != won->task || &slot->lease == won)
                continue;
            if (straggler_judge(winner, won, worker, &slot->lease, c->now_ms))
                end_overtaken(c, worker, slot);
            else
                lease_revoke(c, worker, slot);
        }
    }
}

void leases_on_result(struct coordinator *c, const char *name, const json_t *message)
{
    int64_t token = json_get_i64(message, "token");
    struct worker *worker = fleet_find(c, name);
    struct slot *slot = lease_holder(worker, token);
    core_send(c, name, token_message("ack", token));
    if (!slot || strcmp(json_get_text(message, "realm"), c->database_id) != 0)
        return;
    const json_t *result = json_object_get(message, "result");
    const char *log = json_get_text(message, "log");
    log = strlen(log) <= LOG_BYTES_MAX ? log : "";
    struct error err;
    if (!result || job_result_check(PHASES[slot->lease.run->plan.phase].kind, result, &err)) {
        err.fault = FAULT_CRASHED; /* another worker may do better */
        json_t *failure =
            result ? wire_failure(&err) : json_incref(json_object_get(message, "failure"));
        fail_attempt(c, worker, slot, failure, log);
        json_decref(failure);
        return;
    }
    end_other_attempt(c, worker, &slot->lease);
    step_finish_task(&slot->lease.run->step, c->db, slot->lease.task, result);
    straggler_note_success(worker, &slot->lease, c->now_ms);
    close_attempt(c, worker, slot, "done", log);
    if (slot->faults > 0)
        note_faults(c, worker, slot, 0);
}

void leases_on_meet(struct coordinator *c, const char *name, const json_t *request)
{
    const struct slot *slot = lease_holder(fleet_find(c, json_get_text(request, "worker")),
                                           json_get_i64(request, "token"));
    json_t *reply = wire_reply(request);
    char *id = slot ? slot->lease.run->step.gang_id : NULL;
    const char *told = json_get_text(request, "gang");
    if (id && strlen(told) == GANG_ID_CHARS)
        memcpy(id, told, GANG_ID_CHARS + 1);
    json_set_text(reply, "gang", id ? id : "");
    core_send(c, name, reply);
}

static struct task *find_running(const struct run *run, int64_t job)
{
    for (size_t i = 0; run && i < run->step.tasks.count; i++) {
        if (run->step.tasks.items[i].job == job && run->step.tasks.items[i].state == TASK_RUNNING)
            return &run->step.tasks.items[i];
    }
    return NULL;
}

static void mark_attempt_lost(struct coordinator *c, int64_t token)
{
    sql_run(c->db,
            "INSERT INTO failures (run, start, job, attempt, class, message, remedy, at, host, "
            "gpu) SELECT run, start, job, attempts.id, 'lost', 'the coordinator stopped', ?, ?, "
            "host, gpus.name FROM attempts JOIN jobs ON jobs.id = job JOIN workers ON workers.id = "
            "attempts.worker LEFT JOIN gpus USING (worker, slot) WHERE attempts.id = ?",
            SQL_TEXT(retry_remedy(FAULT_LOST)), SQL_TIME(c->now_ms), SQL_INT(token));
    sql_run(c->db,
            "UPDATE jobs SET state = 'waiting' WHERE id = (SELECT job FROM attempts WHERE id = ?)",
            SQL_INT(token));
    sql_run(c->db, "UPDATE attempts SET outcome = 'lost', ended_at = ? WHERE id = ?",
            SQL_TIME(c->now_ms), SQL_INT(token));
}

void leases_load(struct coordinator *c)
{
    json_t *rows =
        sql_rows(c->db, "SELECT attempts.id, job, run, start, name, slot FROM attempts "
                        "INDEXED BY attempts_open JOIN jobs ON jobs.id = job JOIN workers "
                        "ON workers.id = worker WHERE outcome IS NULL");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct worker *worker = fleet_find(c, json_get_text(row, "name"));
        size_t slot = (size_t)json_get_int(row, "slot");
        struct lease lease = {.token = json_get_i64(row, "id"),
                              .start = json_get_i64(row, "start"),
                              .run = core_find_run(c, json_get_i64(row, "run"))};
        lease.task = find_running(lease.run, json_get_i64(row, "job"));
        if (lease.task && worker && slot < worker->slot_count) {
            hold(c, worker, &worker->slots[slot], lease);
            continue;
        }
        mark_attempt_lost(c, lease.token);
        if (lease.task)
            step_set_state(&lease.run->step, c->db, lease.task,
                           lease.task->leases > 0 ? TASK_RUNNING : TASK_READY);
    }
    json_decref(rows);
}
