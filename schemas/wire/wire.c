#include "schemas/wire/wire.h"

#include "base/digest.h"
#include "base/memory.h"

#include <string.h>
#include <zmq.h>

enum { KEEPALIVE_SECONDS = 60 };

json_t *wire_message(const char *type)
{
    return json_pack("{s:s,s:i}", "type", type, "version", WIRE_VERSION);
}

bool wire_is(const json_t *message, const char *type)
{
    return strcmp(json_get_text(message, "type"), type) == 0;
}

json_t *wire_reply(const json_t *request)
{
    json_t *reply = wire_message("reply");
    json_set_int(reply, "id", json_get_i64(request, "id"));
    return reply;
}

json_t *wire_failure(const struct error *err)
{
    json_t *failure = json_pack("{s:s}", "class", fault_name(err->fault));
    json_set_text(failure, "message", err->message);
    return failure;
}

void wire_failure_read(const json_t *failure, struct error *err)
{
    enum fault fault = FAULT_CRASHED;
    fault_from_name(json_get_text(failure, "class"), &fault);
    error_set(err, fault, "%s", json_get_text(failure, "message"));
}

void wire_encode(json_t *message, const struct buffer *payload, struct buffer *frame)
{
    bool loaded = payload && payload->size > 0;
    if (loaded)
        json_set_text(message, "check", digest_of(payload->data, payload->size).hex);
    SCOPED_FREE char *text = json_canonical(message);
    buffer_clear(frame);
    buffer_add(frame, text, strlen(text) + loaded);
    if (loaded)
        buffer_add(frame, payload->data, payload->size);
}

json_t *wire_decode(const void *frame, size_t bytes, struct buffer *payload)
{
    size_t length = bytes ? strnlen(frame, bytes) : 0;
    json_auto_t *message = length ? json_loadb(frame, length, 0, NULL) : NULL;
    size_t size = bytes - MIN(length + 1, bytes);
    const char *data = size ? (const char *)frame + length + 1 : "";
    const char *check = json_get_text(message, "check");
    if (!json_is_object(message) || size > WIRE_CHUNK_BYTES ||
        ((size || *check) && strcmp(check, digest_of(data, size).hex) != 0))
        return NULL;
    if (payload) {
        buffer_clear(payload);
        buffer_add(payload, data, size);
    }
    return json_incref(message);
}

int wire_set_option(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value);
}

void *wire_socket(void *context, int type)
{
    int64_t bytes_max = WIRE_MESSAGE_BYTES_MAX;
    void *socket = context ? zmq_socket(context, type) : NULL;
    if (!socket)
        return NULL;
    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &bytes_max, sizeof bytes_max);
    wire_set_option(socket, ZMQ_LINGER, 0);
    wire_set_option(socket, ZMQ_TCP_KEEPALIVE, 1);
    wire_set_option(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_SECONDS);
    return socket;
}

char *wire_address(const char *text)
{
    const char *port = strrchr(text, ':');
    if (strstr(text, "://"))
        return mem_strdup(text);
    return mem_printf("tcp://%s%s", text,
                      port && !strchr(port, ']') ? "" : strrchr(WIRE_DEFAULT_ADDRESS, ':'));
}
