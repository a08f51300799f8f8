/* The coordinator's core: events and the time go in; SQL and messages come out. It reads no clock
 * and touches no socket, so tests drive the very code that runs.
 *
 * Events are taken in rounds: coordinator_begin(), any events, coordinator_commit(). A round is one
 * transaction, and its effects may be carried out only after the commit. */
#ifndef DROVER_COORDINATOR_COORDINATOR_H
#define DROVER_COORDINATOR_COORDINATOR_H

#include "coordinator/run.h"

struct coordinator;

/* Arrays that belong to the coordinator, good until the next round. */
struct effects {
    json_t *spent;    /* digests of artifacts to delete, before any message is sent */
    json_t *messages; /* [worker's name, message] */
    json_t *notices;  /* sentences about retries, for a person */
};

/* Attempts that the last coordinator left open are recorded as lost. */
struct coordinator *coordinator_open(const char *database_path, int64_t now_ms, struct error *err);
void coordinator_close(struct coordinator *c, int64_t now_ms);

/* `now_ms` is since 1970, and never falls. */
void coordinator_begin(struct coordinator *c, int64_t now_ms);
/* Expires leases, advances runs and hands out jobs. After a failure, close the coordinator. */
int coordinator_commit(struct coordinator *c, struct effects *effects, struct error *err);

/* The run belongs to the coordinator. */
const struct run *coordinator_submit(struct coordinator *c, json_t *recipe, const char *out,
                                     const char *backend);
/* Any JSON may arrive here. */
void coordinator_receive(struct coordinator *c, const char *worker, const json_t *message);
/* For a worker known to have ended, whose leases need not wait to expire. */
void coordinator_worker_ended(struct coordinator *c, const char *worker);

#endif
