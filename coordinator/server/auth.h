/* Who may talk to the coordinator: CURVE, and a ZAP handler that admits listed keys alone. The list
 * is also consulted for each message, so revoking a key cuts off a peer that is already connected.
 */
#ifndef DROVER_COORDINATOR_SERVER_AUTH_H
#define DROVER_COORDINATOR_SERVER_AUTH_H

#include "schemas/wire/keys.h"

#include <zmq.h>

struct gate {
    void *zap;
    json_t *roles; /* {PUBLIC KEY: role} */
    int64_t read_ms;
};

/* Call before the socket is bound. Makes the keys at the first start. */
int gate_open(struct gate *gate, void *context, void *socket, struct error *err);
void gate_close(struct gate *gate);
/* Answers the handshakes that wait. */
void gate_serve(struct gate *gate);
enum key_role gate_role_of(struct gate *gate, const zmq_msg_t *frame);

#endif
