/* Joins the coordinator's core to the world: a socket, the clock and the store. */
#ifndef DROVER_COORDINATOR_SERVER_H
#define DROVER_COORDINATOR_SERVER_H

#include "coordinator/coordinator.h"
#include "schemas/wire.h"

struct server {
    struct coordinator *coordinator;
    struct wire wire;
    char *store;
    int64_t clock_offset_ms;
};

/* The state folder holds jobs.db and the store, artifacts/. */
int server_open(struct server *server, const char *state_folder, const char *address,
                struct error *err);
void server_close(struct server *server);

/* A round: server_begin() waits a short while for messages and feeds them to the coordinator; the
 * caller may add events; server_commit() commits and carries out the effects. */
void server_begin(struct server *server, int wait_ms);
int server_commit(struct server *server, struct effects *effects, struct error *err);

#endif
