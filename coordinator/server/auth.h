/* Authentication: CURVE, and a ZAP handler that admits listed keys alone. The list is also
 * consulted for each message, so revoking a key cuts off a connected peer. */
#ifndef DROVER_COORDINATOR_SERVER_AUTH_H
#define DROVER_COORDINATOR_SERVER_AUTH_H

#include "schemas/wire/keys.h"

#include <zmq.h>

struct auth {
    void *zap;
    json_t *roles; /* {PUBLIC KEY: role} */
    int64_t read_ms;
};

/* Call before the socket is bound. Makes the keys at the first start. */
int auth_open(struct auth *auth, void *context, void *socket, struct error *err);
void auth_close(struct auth *auth);
/* Answers the handshakes that wait. */
void auth_serve(struct auth *auth);
enum key_role auth_role_of(struct auth *auth, const zmq_msg_t *frame);

#endif
