#include "schemas/wire.h"

#include <string.h>
#include <unistd.h>
#include <zmq.h>

#include "base/text.h"

static int set_int(struct wire *wire, int option, int value)
{
    return zmq_setsockopt(wire->socket, option, &value, sizeof value);
}

static int open_socket(struct wire *wire, int type)
{
    int64_t bytes_max = WIRE_MESSAGE_BYTES_MAX;
    *wire = (struct wire){.context = zmq_ctx_new(), .is_router = type == ZMQ_ROUTER};
    wire->socket = wire->context ? zmq_socket(wire->context, type) : NULL;
    return !wire->socket || set_int(wire, ZMQ_LINGER, 0) ||
           zmq_setsockopt(wire->socket, ZMQ_MAXMSGSIZE, &bytes_max, sizeof bytes_max);
}

static int give_up(struct wire *wire, const char *action, const char *address, struct error *err)
{
    error_set(err, FAULT_SYSTEM, "cannot %s %s: %s", action, address, zmq_strerror(zmq_errno()));
    wire_close(wire);
    return -1;
}

int wire_listen(struct wire *wire, const char *address, struct error *err)
{
    uid_t user = geteuid();
    if (open_socket(wire, ZMQ_ROUTER) || set_int(wire, ZMQ_ROUTER_MANDATORY, 1) ||
        set_int(wire, ZMQ_ROUTER_HANDOVER, 1) ||
        zmq_setsockopt(wire->socket, ZMQ_IPC_FILTER_UID, &user, sizeof user) ||
        zmq_bind(wire->socket, address))
        return give_up(wire, "listen at", address, err);
    return 0;
}

int wire_connect(struct wire *wire, const char *address, const char *name, struct error *err)
{
    if (open_socket(wire, ZMQ_DEALER) ||
        zmq_setsockopt(wire->socket, ZMQ_ROUTING_ID, name, strlen(name)) ||
        zmq_connect(wire->socket, address))
        return give_up(wire, "connect to", address, err);
    return 0;
}

void wire_close(struct wire *wire)
{
    if (wire->socket)
        zmq_close(wire->socket);
    if (wire->context)
        zmq_ctx_term(wire->context);
    *wire = (struct wire){0};
}

json_t *wire_message(const char *type)
{
    return json_pack("{s:s,s:i}", "type", type, "version", WIRE_VERSION);
}

bool wire_is(const json_t *message, const char *type)
{
    return strcmp(json_get_text(message, "type"), type) == 0;
}

void wire_send(struct wire *wire, const char *peer, const json_t *message)
{
    char *text = json_canonical(message);
    size_t bytes = strlen(text);
    /* An oversize frame would cut the link for good. */
    if (bytes <= WIRE_MESSAGE_BYTES_MAX &&
        (!peer || zmq_send(wire->socket, peer, strlen(peer), ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0))
        zmq_send(wire->socket, text, bytes, ZMQ_DONTWAIT);
    free(text);
}

static bool copy_name(zmq_msg_t *frame, char *peer)
{
    size_t bytes = zmq_msg_size(frame);
    if (bytes == 0 || bytes >= WIRE_NAME_BYTES)
        return false;
    memcpy(peer, zmq_msg_data(frame), bytes);
    peer[bytes] = '\0';
    return strlen(peer) == bytes && text_is_valid(peer);
}

json_t *wire_receive(struct wire *wire, char peer[WIRE_NAME_BYTES])
{
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    json_t *message = NULL;
    int index = 0;
    bool named = !wire->is_router;
    while (!message && zmq_msg_recv(&frame, wire->socket, ZMQ_DONTWAIT) >= 0) {
        bool last = !zmq_msg_more(&frame);
        if (wire->is_router && index == 0)
            named = copy_name(&frame, peer);
        else if (named && last && index == wire->is_router)
            message = json_loadb(zmq_msg_data(&frame), zmq_msg_size(&frame), 0, NULL);
        index = last ? 0 : index + 1;
    }
    zmq_msg_close(&frame);
    return message;
}
