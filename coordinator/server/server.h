/* Joins the coordinator's core to the world: a socket, the clock and the store. */
#ifndef DROVER_COORDINATOR_SERVER_SERVER_H
#define DROVER_COORDINATOR_SERVER_SERVER_H

#include "coordinator/core/coordinator.h"

struct server;

struct server_settings {
    const char *state; /* an absolute folder, for jobs.db and by default the store, artifacts/ */
    const char *store; /* an absolute folder, or NULL */
    const char *address;
    /* A service admits listed keys. Otherwise the address is ipc://, for this user's workers alone.
     */
    bool is_service;
};

/* In a service's state folder: the address at which others reach it. */
#define SERVER_ADDRESS_FILE "address"

struct server *server_open(const struct server_settings *settings, struct error *err);
void server_close(struct server *server);
struct coordinator *server_core(const struct server *server);
const char *server_address(const struct server *server);

/* A round: server_begin() waits for messages, for at most `wait_ms`, and feeds them to the core;
 * the caller may add events; server_commit() commits and carries out the effects. A round that
 * fails has not happened, and another may follow. */
void server_begin(struct server *server, int wait_ms);
int server_commit(struct server *server, struct effects *effects, struct error *err);

#endif
