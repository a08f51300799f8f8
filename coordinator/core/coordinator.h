/* The coordinator's core: events and the time go in; SQL and messages come out. It reads no clock
 * and touches no socket, and no file but for the locks on output folders and the disks' free space,
 * so a simulator drives the very code that runs.
 *
 * Events are taken in rounds: coordinator_begin(), any events, coordinator_commit(). A round is one
 * transaction, and its effects may be carried out only after the commit. */
#ifndef DROVER_COORDINATOR_CORE_COORDINATOR_H
#define DROVER_COORDINATOR_CORE_COORDINATOR_H

#include "coordinator/db/database.h"
#include "schemas/wire/keys.h"

struct coordinator;

struct coordinator_settings {
    const char *database, *store;
    /* A service goes on with the runs and leases that it finds. A local run's coordinator knows
     * that its workers have ended, and runs only what it is given. */
    bool is_service;
    bool shares_store;  /* other coordinators use that folder too, so this one takes a part of it */
    bool locks_outputs; /* see coordinator/core/out_locks.h */
};

/* Arrays that belong to the coordinator, good until the next round. */
struct effects {
    json_t *obsolete; /* digests of artifacts to delete, before any message is sent */
    json_t *messages; /* [peer's name, message] */
    json_t *notices;  /* sentences for a person */
    int wait_ms;      /* the next round is due by then, even with no events */
};

struct coordinator *coordinator_open(const struct coordinator_settings *settings, int64_t now_ms,
                                     struct error *err);
void coordinator_close(struct coordinator *c, int64_t now_ms);
/* Sets a service's address, for the run pointers (out_locks.h) written from now on. */
void coordinator_set_address(struct coordinator *c, const char *address);
const char *coordinator_database_id(const struct coordinator *c);
const char *coordinator_store(const struct coordinator *c);
/* The database may be read between rounds. */
struct database *coordinator_database(const struct coordinator *c);

/* `now_ms` is since 1970, and never falls. */
void coordinator_begin(struct coordinator *c, int64_t now_ms);
/* Expires leases, advances runs and hands out jobs. After a failure the round has not happened, and
 * the next one starts from what the database holds. */
int coordinator_commit(struct coordinator *c, struct effects *effects, struct error *err);

/* Any JSON may arrive here. */
void coordinator_receive(struct coordinator *c, const char *peer, enum key_role role,
                         const json_t *message);
/* Carries out a user's request (requests.c). Returns the run's id (0 for all), or -1. */
int64_t coordinator_request(struct coordinator *c, const json_t *request, struct error *err);
/* Takes back the leases of a worker that is known to have ended, before they expire. */
void coordinator_worker_ended(struct coordinator *c, const char *worker, const char *why);

/* What the holder of a lease may touch outside the store, as a new {inputs: [PATH...], out}. `out`
 * is there for the jobs that write the outputs. NULL if the worker holds no such lease. */
json_t *coordinator_permissions(const struct coordinator *c, const char *worker, int64_t token);

#endif
