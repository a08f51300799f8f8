/* How a command reaches a job database: through a coordinator, or straight from a folder. */
#ifndef DROVER_CLI_CONNECTION_H
#define DROVER_CLI_CONNECTION_H

#include "cli/arguments.h"
#include "schemas/wire/link.h"

#define CONNECTION_OPTIONS(c)                                                                      \
    OPTION("coordinator", .text = &(c)->given_address), OPTION("key", .text = &(c)->given_key)
#define QUERY_OPTIONS(c) CONNECTION_OPTIONS(c), OPTION("json", .flag = &(c)->wants_json)
#define CONNECTION_HELP                                                                            \
    "  --coordinator ADDR  (default: DROVER_COORDINATOR, or " WIRE_DEFAULT_ADDRESS ")\n"           \
    "  --key FILE          (default: DROVER_KEY, or the key of the coordinator's owner)\n"
#define RUN_HELP                                                                                   \
    "RUN is a run's id, or its output folder, for which no coordinator need be running.\n\n"

/* Start from {0}. */
struct connection {
    const char *given_address, *given_key;
    bool wants_json;
    bool waits_for_ever; /* waits for a coordinator for as long as it takes */

    int64_t run;        /* as in coordinator/db/queries.h */
    int64_t created_ms; /* of that run, or 0 if not known */
    char *folder;       /* the one that was named, if any */
    char *database;     /* if this host can read it */
    bool is_local;      /* the folder is a local run's */
    json_t *run_pointer;
    char *address, *key;
    struct link link;
};

/* The address that was given (may be NULL), or else the default. A new string. */
char *connection_address(const char *given);

/* `operand` is a run's id, a folder, or NULL for all runs. */
int connection_open(struct connection *connection, const char *operand, struct error *err);
/* connection_open() with the command's one operand, if it has one. */
int connection_open_operand(struct connection *connection, int argc, char **argv, bool is_required,
                            struct error *err);
/* Passes `status` through, so that a command can end with this call. */
int connection_close(struct connection *connection, int status);

/* A new request about the connection's run. */
json_t *connection_request(const struct connection *connection, const char *type);
/* Takes over a query or an I/O request, and returns the answer or NULL. */
json_t *connection_ask(struct connection *connection, json_t *request, struct error *err);
/* connection_ask() for a request with no fields of its own. */
json_t *connection_query(struct connection *connection, const char *type, struct error *err);
/* Takes over a request that changes a run, and returns its id or -1. */
int64_t connection_command(struct connection *connection, json_t *request, struct error *err);

/* Whether the database is at hand and has no coordinator. */
bool connection_is_unattended(const struct connection *connection);

#endif
