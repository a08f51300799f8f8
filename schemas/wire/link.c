#include "schemas/wire/link.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/system/host.h"
#include "schemas/wire/keys.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    WARN_AFTER_MS = 3000,
    TIMEOUT_MS = 10000,
    TIMEOUT_MS_MAX = 320000,
    CONNECT_MS = 3000,
    RECONNECT_MS_MAX = 500,
    ASK_POLL_MS = 200,
    BUSY_PAUSE_US = 50000,
    HANDSHAKES_SUSPECT = 3,
};

static void close_socket(struct link *link)
{
    if (link->socket) {
        zmq_socket_monitor(link->socket, NULL, 0);
        zmq_close(link->socket);
    }
    if (link->monitor)
        zmq_close(link->monitor);
    link->socket = link->monitor = NULL;
    link->connected = false;
}

void link_close(struct link *link, int linger_ms)
{
    if (link->connected)
        wire_set_option(link->socket, ZMQ_LINGER, linger_ms);
    close_socket(link);
    if (link->context)
        zmq_ctx_term(link->context);
    link->context = NULL;
}

static bool set_text(struct link *link, int option, const char *text)
{
    return zmq_setsockopt(link->socket, option, text, strlen(text)) == 0;
}

static bool watch(struct link *link)
{
    char address[64];
    snprintf(address, sizeof address, "inproc://events-%016" PRIx64, host_random());
    int events = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                 ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                 ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL;
    link->monitor = wire_socket(link->context, ZMQ_PAIR);
    return link->monitor && zmq_socket_monitor(link->socket, address, events) == 0 &&
           zmq_connect(link->monitor, address) == 0;
}

static int open_socket(struct link *link, struct error *err)
{
    struct key_file key;
    if (link->key_path && access(link->key_path, F_OK) != 0)
        return 0;
    if (link->key_path && keys_read(link->key_path, &key, err))
        return -1;
    link->context = link->context ? link->context : zmq_ctx_new();
    link->socket = wire_socket(link->context, ZMQ_DEALER);
    link->opened_ms = clock_steady_ms();
    if (link->socket && watch(link) && set_text(link, ZMQ_ROUTING_ID, link->name) &&
        (!link->key_path || (set_text(link, ZMQ_CURVE_SERVERKEY, key.coordinator) &&
                             set_text(link, ZMQ_CURVE_PUBLICKEY, key.public_key) &&
                             set_text(link, ZMQ_CURVE_SECRETKEY, key.secret))) &&
        wire_set_option(link->socket, ZMQ_IPV6, strchr(link->address, '[') != NULL) == 0 &&
        wire_set_option(link->socket, ZMQ_CONNECT_TIMEOUT, CONNECT_MS) == 0 &&
        wire_set_option(link->socket, ZMQ_RECONNECT_IVL_MAX, RECONNECT_MS_MAX) == 0 &&
        zmq_connect(link->socket, link->address) == 0)
        return 0;
    error_set(err, FAULT_INPUT, "cannot connect to %s (%s); write the address as tcp://HOST:PORT",
              link->address, zmq_strerror(zmq_errno()));
    close_socket(link);
    return -1;
}

static void explain_silence(const struct link *link, struct error *err)
{
    if (!link->socket)
        error_set(
            err, FAULT_LOST,
            "there is no key at %s; a coordinator's first start makes it, or name one with --key",
            link->key_path);
    else if (link->key_path && link->failed_handshakes >= HANDSHAKES_SUSPECT)
        error_set(err, FAULT_LOST,
                  "what listens at %s is not the coordinator that %s was made for; ask its owner "
                  "for a key, and name it with --key",
                  link->address, link->key_path);
    else
        error_set(err, FAULT_LOST,
                  "no coordinator answers at %s; start one, or name it with --coordinator",
                  link->address);
}

/* An event is a frame that starts with its number, and then one with an address. */
static int take_events(struct link *link, struct error *err)
{
    int outcome = 0;
    uint16_t event = 0;
    while (link->monitor && zmq_recv(link->monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        char ignored = 0;
        zmq_recv(link->monitor, &ignored, sizeof ignored, ZMQ_DONTWAIT);
        if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
            return fail(err, FAULT_SYSTEM,
                        "the coordinator at %s does not admit the key %s; its owner can make you "
                        "one with 'drover keys add'",
                        link->address, link->key_path);
        link->connected = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
        link->failed_handshakes =
            link->connected ? 0 : link->failed_handshakes + (event != ZMQ_EVENT_DISCONNECTED);
        outcome = link->connected;
    }
    return outcome;
}

int link_maintain(struct link *link, struct error *err)
{
    int64_t now_ms = clock_steady_ms();
    if (!link->timeout_ms) {
        link->timeout_ms = TIMEOUT_MS;
        link->heard_ms = now_ms;
    }
    if (!*link->name)
        snprintf(link->name, sizeof link->name, "%016" PRIx64, host_random());
    if (link->socket && now_ms > MAX(link->heard_ms, link->opened_ms) +
                                     (link->connected ? link->timeout_ms : TIMEOUT_MS)) {
        /* The answer may be only slow, so the next try gets longer. */
        link->timeout_ms = MIN(link->timeout_ms << link->connected, TIMEOUT_MS_MAX);
        close_socket(link);
    }
    if (!link->socket && open_socket(link, err))
        return -1;
    int outcome = take_events(link, err);
    if (outcome == 0 && link->on_waiting && !link->connected && !link->has_warned &&
        now_ms > link->heard_ms + WARN_AFTER_MS) {
        struct error trouble;
        explain_silence(link, &trouble);
        link->on_waiting(trouble.message);
        link->has_warned = true;
    }
    return outcome;
}

int link_poll_items(const struct link *link, zmq_pollitem_t items[LINK_POLL_ITEMS])
{
    items[0] = (zmq_pollitem_t){link->socket, 0, ZMQ_POLLIN, 0};
    items[1] = (zmq_pollitem_t){link->monitor, 0, ZMQ_POLLIN, 0};
    return link->socket ? LINK_POLL_ITEMS : 0;
}

void link_send(struct link *link, json_t *message, const struct buffer *payload)
{
    SCOPED(buffer_free) struct buffer frame = {0};
    wire_encode(message, payload, &frame);
    /* An oversize frame would cut the connection. */
    if (link->connected && frame.size <= WIRE_MESSAGE_BYTES_MAX)
        zmq_send(link->socket, frame.data, frame.size, ZMQ_DONTWAIT);
}

json_t *link_receive(struct link *link, struct buffer *payload)
{
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    json_t *message = NULL;
    while (!message && link->socket && zmq_msg_recv(&frame, link->socket, ZMQ_DONTWAIT) >= 0)
        message = wire_decode(zmq_msg_data(&frame), zmq_msg_size(&frame), payload);
    zmq_msg_close(&frame);
    if (message) {
        link->heard_ms = clock_steady_ms();
        link->timeout_ms = TIMEOUT_MS;
        link->has_warned = false;
    }
    return message;
}

/* The reply if it has come. Sets `again` if the coordinator was too busy to take the request. */
static json_t *find_reply(struct link *link, struct buffer *answer, bool *again)
{
    for (json_t *message = link_receive(link, answer); message;
         message = link_receive(link, answer)) {
        bool ours = wire_is(message, "reply") && json_get_i64(message, "id") == link->requests;
        if (wire_is(message, "refuse") || (ours && !json_get_bool(message, "busy")))
            return message;
        json_decref(message);
        *again |= ours;
    }
    return NULL;
}

static json_t *await_reply(struct link *link, json_t *request, const struct buffer *payload,
                           struct buffer *answer, int64_t wait_ms, struct error *err)
{
    int64_t connected_ms = link->heard_ms = clock_steady_ms();
    for (bool again = true;;) {
        int fresh = link_maintain(link, err);
        if (fresh < 0)
            return NULL;
        if (fresh || again)
            link_send(link, request, payload);
        connected_ms = link->connected ? clock_steady_ms() : connected_ms;
        if (wait_ms != LINK_FOR_EVER && clock_steady_ms() > connected_ms + wait_ms) {
            explain_silence(link, err);
            return NULL;
        }
        zmq_pollitem_t items[LINK_POLL_ITEMS];
        zmq_poll(items, link_poll_items(link, items), ASK_POLL_MS);
        progress_tick(); /* waiting for the coordinator is no stall */
        again = false;
        json_t *reply = find_reply(link, answer, &again);
        if (reply)
            return reply;
        if (again)
            usleep(BUSY_PAUSE_US);
    }
}

json_t *link_ask(struct link *link, json_t *request, const struct buffer *payload,
                 struct buffer *answer, int64_t wait_ms, struct error *err)
{
    json_set_int(request, "id", ++link->requests);
    json_auto_t *reply = await_reply(link, request, payload, answer, wait_ms, err);
    json_decref(request);
    if (!json_object_get(reply, "failure"))
        return json_incref(reply);
    wire_failure_read(json_object_get(reply, "failure"), err);
    return NULL;
}
