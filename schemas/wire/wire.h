/* Messages between a coordinator (ROUTER) and its peers (DEALER). docs/architecture.md lists them.
 *
 * A message is one frame: a JSON object with a `type` and the protocol's `version`. A NUL and a
 * payload of any bytes may follow, and then the object has their digest as `check`. A peer's
 * routing id is its name, random at each start. Any message may be lost, late or repeated.
 *
 * realm: the id of one job database. Tokens are unique within it. */
#ifndef DROVER_SCHEMAS_WIRE_WIRE_H
#define DROVER_SCHEMAS_WIRE_WIRE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

enum {
    WIRE_VERSION = 1,
    WIRE_MESSAGE_BYTES_MAX = 64 << 20,
    WIRE_CHUNK_BYTES = 512 << 10,
    WIRE_NAME_BYTES = 64,
    WIRE_SLOTS_MAX = 1024,
    HEARTBEAT_MS = 1000,
    LEASE_MS = 30000,
};

#define WIRE_DEFAULT_ADDRESS "tcp://127.0.0.1:7710"

/* A new message with its type and version set. */
json_t *wire_message(const char *type);
bool wire_is(const json_t *message, const char *type);
/* A new reply to a request, with its `id`. */
json_t *wire_reply(const json_t *request);

/* {class, message}, as a job's outcome and a reply carry it under `failure`. */
json_t *wire_failure(const struct error *err);
/* An unknown class is read as a crash. */
void wire_failure_read(const json_t *failure, struct error *err);

/* Replaces the contents of `frame`. `payload` may be NULL. */
void wire_encode(json_t *message, const struct buffer *payload, struct buffer *frame);
/* NULL unless the frame is a whole message. Replaces the contents of `payload`, if given. */
json_t *wire_decode(const void *frame, size_t bytes, struct buffer *payload);

/* A ZeroMQ socket with the settings that both ends need, or NULL. */
void *wire_socket(void *context, int type);
int wire_set_option(void *socket, int option, int value);
/* ZeroMQ's form of an address, which may also be given as HOST:PORT. A new string. */
char *wire_address(const char *text);

#endif
