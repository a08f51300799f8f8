/* A peer's connection to the coordinator. It waits for the key file and for the coordinator to
 * appear, and starts afresh after a silence, since a cut connection may never say so. */
#ifndef DROVER_SCHEMAS_WIRE_LINK_H
#define DROVER_SCHEMAS_WIRE_LINK_H

#include "schemas/wire/wire.h"

#include <zmq.h>

enum { LINK_POLL_ITEMS = 2, LINK_FOR_EVER = -1 };

/* Start from {address, key_path}, which are borrowed. */
struct link {
    const char *address;
    const char *key_path; /* NULL for the private socket of a local run */
    /* If set, this is called with the reason when the coordinator has been silent for some seconds.
     */
    void (*on_waiting)(const char *trouble);
    char name[WIRE_NAME_BYTES]; /* random, unless set */

    void *context, *socket, *monitor;
    bool connected, has_warned;
    int32_t failed_handshakes;
    int64_t heard_ms, opened_ms, timeout_ms, requests;
};

/* Call before each wait. Returns 1 when a connection was just made, so that whatever went
 * unanswered should be sent again; -1 if the key is bad or refused; otherwise 0. */
int link_maintain(struct link *link, struct error *err);
/* Fills items to poll, and returns their number. */
int link_poll_items(const struct link *link, zmq_pollitem_t items[LINK_POLL_ITEMS]);
/* Gives what was sent `linger_ms` to leave. */
void link_close(struct link *link, int linger_ms);

/* Never blocks; a message that cannot go now is dropped. Payloads may be NULL. */
void link_send(struct link *link, json_t *message, const struct buffer *payload);
/* The next message, or NULL if none waits. */
json_t *link_receive(struct link *link, struct buffer *payload);

/* Takes over a request, repeats it until it is answered, and returns the reply. `payload` goes with
 * the request and `answer` receives the reply's. NULL for a failure that the reply reports, or
 * after `wait_ms` with no connection. */
json_t *link_ask(struct link *link, json_t *request, const struct buffer *payload,
                 struct buffer *answer, int64_t wait_ms, struct error *err);

#endif
