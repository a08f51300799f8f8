/* Messages between a coordinator (ROUTER) and its workers (DEALER). Each is one frame of JSON with
 * a `type` and the protocol's `version`. A worker's routing id is its name, random at each start.
 *
 *   worker       report {host, pid, slots: [{backend, token, progress}]}   its heartbeat
 *                result {token, result} or {token, failure}                repeated until ack
 *   coordinator  lease  {slot, token, spec, stall_seconds, setbacks}
 *                revoke {token}
 *                ack    {token}
 *                refuse {reason}                                           the worker should exit
 *
 * Any message may be lost or repeated. A report states the worker's whole condition (token 0 is an
 * idle slot) and renews the leases that it names, so a lost lease simply expires. `setbacks` counts
 * the job's diverged attempts. schemas/job_kinds.h describes spec, result and failure. */
#ifndef DROVER_SCHEMAS_WIRE_H
#define DROVER_SCHEMAS_WIRE_H

#include "base/error.h"
#include "base/json.h"

enum {
    WIRE_VERSION = 1,
    WIRE_MESSAGE_BYTES_MAX = 64 << 20,
    WIRE_NAME_BYTES = 64,
    WIRE_SLOTS_MAX = 1024,
    HEARTBEAT_MS = 1000,
    LEASE_MS = 30000,
};

struct wire {
    void *context, *socket;
    bool is_router;
};

/* An ipc:// address admits only processes of the same user. */
int wire_listen(struct wire *wire, const char *address, struct error *err);
int wire_connect(struct wire *wire, const char *address, const char *name, struct error *err);
void wire_close(struct wire *wire);

/* A new message with its type and version set. */
json_t *wire_message(const char *type);
bool wire_is(const json_t *message, const char *type);

/* Never blocks; a message that cannot be queued is dropped. `peer` is NULL on a worker. */
void wire_send(struct wire *wire, const char *peer, const json_t *message);
/* The next well-formed message, or NULL if none waits. `peer` is NULL on a worker. */
json_t *wire_receive(struct wire *wire, char peer[WIRE_NAME_BYTES]);

#endif
