#include "coordinator/server/auth.h"

#include "base/clock.h"
#include "base/memory.h"
#include "schemas/wire/wire.h"

#include <string.h>

enum {
    LIST_LIFE_MS = 500,
    /* An unknown key may have just been added, but strangers must not keep the disk busy. */
    LIST_LIFE_MS_MIN = 10,
    HANDSHAKES_PER_ROUND = 256,
    KEY_BYTES = 32,
    FIELD_BYTES = 64,
};

/* The frames of a ZAP request (ZeroMQ RFC 27). */
enum {
    ZAP_VERSION,
    ZAP_REQUEST,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_IDENTITY,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FIELDS
};

/* A list that cannot be read admits no one new, and keeps those that it had. */
static void read_list(struct auth *auth, int64_t life_ms)
{
    if (auth->roles && clock_steady_ms() < auth->read_ms + life_ms)
        return;
    struct error unreadable;
    json_auto_t *allowed = keys_allowed(&unreadable);
    auth->read_ms = clock_steady_ms();
    if (!allowed)
        return;
    json_decref(auth->roles);
    auth->roles = json_object();
    json_each_key (name, allowed) {
        json_t *entry = json_object_get(allowed, name);
        if (strlen(json_get_text(entry, "public")) == KEY_CHARS)
            json_set_int(auth->roles, json_get_text(entry, "public"),
                         role_from_name(json_get_text(entry, "role")));
    }
}

static enum key_role role_of_key(struct auth *auth, const char *key)
{
    read_list(auth, json_object_get(auth->roles, key) ? LIST_LIFE_MS : LIST_LIFE_MS_MIN);
    return (enum key_role)json_get_int(auth->roles, key);
}

int auth_open(struct auth *auth, void *context, void *socket, struct error *err)
{
    static const char domain[] = "drover";
    struct key_file own;
    if (keys_prepare(&own, err))
        return -1;
    auth->zap = wire_socket(context, ZMQ_REP);
    if (!auth->zap || zmq_bind(auth->zap, "inproc://zeromq.zap.01") != 0 ||
        wire_set_option(socket, ZMQ_CURVE_SERVER, 1) != 0 ||
        zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, own.secret, KEY_CHARS) != 0 ||
        zmq_setsockopt(socket, ZMQ_ZAP_DOMAIN, domain, strlen(domain)) != 0)
        return fail(err, FAULT_SYSTEM,
                    "cannot set up CURVE (%s); install a ZeroMQ built with libsodium",
                    zmq_strerror(zmq_errno()));
    return 0;
}

void auth_close(struct auth *auth)
{
    if (auth->zap)
        zmq_close(auth->zap);
    json_decref(auth->roles);
    *auth = (struct auth){0};
}

static bool answer_handshake(struct auth *auth)
{
    char fields[ZAP_FIELDS][FIELD_BYTES] = {""};
    int sizes[ZAP_FIELDS] = {0};
    for (int at = 0, more = 1; more; at = MIN(at + 1, ZAP_KEY)) {
        size_t size = sizeof more;
        sizes[at] = zmq_recv(auth->zap, fields[at], FIELD_BYTES - 1, ZMQ_DONTWAIT);
        if (sizes[at] < 0 || zmq_getsockopt(auth->zap, ZMQ_RCVMORE, &more, &size) != 0)
            return false;
    }
    char key[KEY_CHARS + 1] = "";
    if (strcmp(fields[ZAP_MECHANISM], "CURVE") == 0 && sizes[ZAP_KEY] == KEY_BYTES)
        zmq_z85_encode(key, (const uint8_t *)fields[ZAP_KEY], KEY_BYTES);
    bool admitted = role_of_key(auth, key) != ROLE_NONE;
    const char *reply[] = {"1.0", fields[ZAP_REQUEST], admitted ? "200" : "400", "", key, ""};
    for (size_t i = 0; i < COUNT_OF(reply); i++)
        zmq_send(auth->zap, reply[i], strlen(reply[i]), i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0);
    return true;
}

void auth_serve(struct auth *auth)
{
    for (int i = 0; auth->zap && i < HANDSHAKES_PER_ROUND && answer_handshake(auth); i++)
        continue;
}

enum key_role auth_role_of(struct auth *auth, const zmq_msg_t *frame)
{
    const char *key = zmq_msg_gets(frame, "User-Id");
    return key ? role_of_key(auth, key) : ROLE_NONE;
}
