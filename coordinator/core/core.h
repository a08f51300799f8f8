/* What the parts of the coordinator's core share. Nothing outside coordinator/ includes this. */
#ifndef DROVER_COORDINATOR_CORE_CORE_H
#define DROVER_COORDINATOR_CORE_CORE_H

#include "coordinator/core/coordinator.h"
#include "coordinator/core/out_locks.h"
#include "coordinator/core/run.h"
#include "schemas/wire/wire.h"

enum {
    WARM_SHARDS = 16,
    /* A worker that has missed its heartbeats gets no more jobs. */
    QUIET_MS = 3 * HEARTBEAT_MS
};

struct lease {
    int64_t token, start; /* token 0: none */
    struct run *run;
    struct task *task;
    int64_t granted_ms, sent_ms, expires_ms;
    int32_t megabytes;
    bool borrows;
};

struct slot {
    bool is_gpu;
    bool can_borrow; /* a CPU slot that may share one of its host's GPUs */
    int32_t gpu_megabytes;
    int32_t faults; /* of the GPU, in a row */
    int64_t backoff_until_ms;
    struct lease lease;
    int64_t newest_token;      /* the highest that the slot has reported */
    int64_t warm[WARM_SHARDS]; /* the shards that it has worked on lately */
    size_t next_warm;
};

struct worker {
    int64_t id, heard_ms, probed_ms;
    int64_t slow_until_ms; /* see stragglers.c */
    int32_t late_jobs;     /* in a row */
    bool has_reported;     /* to this coordinator, and not only to the one before */
    bool allows_shell, has_nccl_network;
    char name[WIRE_NAME_BYTES];
    uint64_t name_hash;
    int64_t megabytes, reserved_megabytes;
    size_t slot_count, busy_count;
    struct slot *slots;
};

struct coordinator {
    struct database *db;
    char database_id[32];
    char *store;
    struct out_locks *locks; /* may be NULL */
    bool is_service, is_loaded;
    int64_t now_ms, expired_ms, backed_up_ms;
    VECTOR(struct run *) runs;
    VECTOR(struct worker *) workers;
    struct effects effects;
};

/* coordinator.c. Both take over the JSON. */
void core_send(struct coordinator *c, const char *peer, json_t *message);
void core_notice(struct coordinator *c, json_t *sentence);
/* NULL unless the run is running. */
struct run *core_find_run(const struct coordinator *c, int64_t id);
/* Takes back a run's leases, and leaves their jobs waiting. */
void core_revoke_leases(struct coordinator *c, struct run *run);
/* If its recipe allows, a run's replicas use the store for the present iteration, or for good. */
void core_give_up_gang(struct coordinator *c, struct run *run, bool for_good, const char *why);
void core_load_run(struct coordinator *c, int64_t id);
/* Takes back a run's leases, and frees it. */
void core_unload_run(struct coordinator *c, struct run *run);

/* fleet.c: the workers that are present. */
struct worker *fleet_find(const struct coordinator *c, const char *name);
void fleet_load(struct coordinator *c);
void fleet_free(struct coordinator *c);
void fleet_drop(struct coordinator *c, struct worker *worker, const char *why);
void fleet_on_report(struct coordinator *c, const char *name, const json_t *report);
void fleet_expire(struct coordinator *c);
struct fleet_gpus fleet_count_gpus(const struct coordinator *c);

/* leases.c */
void lease_grant(struct coordinator *c, struct worker *worker, struct slot *slot, struct run *run,
                 struct task *task);
void lease_send(struct coordinator *c, const struct worker *worker, struct slot *slot);
void lease_lose(struct coordinator *c, struct worker *worker, struct slot *slot, const char *why);
void lease_revoke(struct coordinator *c, struct worker *worker, struct slot *slot);
void leases_on_result(struct coordinator *c, const char *name, const json_t *message);
void leases_on_meet(struct coordinator *c, const char *name, const json_t *request);
/* Restores leases from the open attempts, after the runs and workers are loaded. */
void leases_load(struct coordinator *c);
/* NULL if the worker (which may be NULL) holds no such token. */
struct slot *lease_holder(const struct worker *worker, int64_t token);
/* Whether a GPU has failed so often that only the lack of any other gets it a job. */
bool slot_is_set_aside(const struct slot *slot, int64_t now_ms);
json_t *token_message(const char *type, int64_t token);

/* stragglers.c */
bool worker_is_slow(const struct worker *worker, int64_t now_ms);
/* When a lease's job should get a backup attempt, or INT64_MAX for never. */
int64_t straggler_due_ms(const struct worker *worker, const struct lease *lease, int64_t now_ms);
/* Learns from a job that has succeeded. */
void straggler_note_success(struct worker *worker, const struct lease *lease, int64_t now_ms);
/* Judges the workers of a job's two attempts. Returns whether the loser is newly found slow. */
bool straggler_judge(struct worker *winner, const struct lease *won, struct worker *loser,
                     const struct lease *lost, int64_t now_ms);

/* dispatch.c. Returns whether jobs are left over that wait for a slot or a time. */
bool dispatch_jobs(struct coordinator *c);

#endif
