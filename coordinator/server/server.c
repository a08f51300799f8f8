#include "coordinator/server/server.h"

#include "base/clock.h"
#include "base/files/store.h"
#include "base/system/host.h"
#include "base/text.h"
#include "coordinator/server/auth.h"
#include "coordinator/server/io_pool.h"
#include "coordinator/server/transfers.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { ROUND_MESSAGES_MAX = 4096, BACKLOG = 4096, PARTIAL_LIFE_MS = 600000 };

struct server {
    struct coordinator *core;
    bool is_service;
    void *context, *socket;
    struct auth auth;
    struct io_pool *io_pool;
    char *database, *address;
    int64_t clock_offset_ms, cleared_ms;
    int wait_ms;
    json_t *unreachable; /* workers whose connection is gone, for the next round */
    json_t *asking;      /* [peer, request] of this round's users */
    struct buffer frame;
};

/* Unix time that never falls: the time at the start, moved on by the steady clock. */
static int64_t now_ms(const struct server *server)
{
    return clock_steady_ms() + server->clock_offset_ms;
}

/* The bound address, with its real port, and this host's name in place of a wildcard. */
static char *public_address(void *socket)
{
    char bound[512] = "";
    char host[256] = "";
    size_t size = sizeof bound;
    zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, bound, &size);
    gethostname(host, sizeof host - 1);
    if (strstr(bound, "//0.0.0.0:") || strstr(bound, "//[::]:"))
        return mem_printf("tcp://%s%s", host, strrchr(bound, ':'));
    return mem_strdup(bound);
}

static int listen_at(struct server *server, const char *address, struct error *err)
{
    uid_t user = geteuid();
    server->context = zmq_ctx_new();
    void *socket = server->socket = wire_socket(server->context, ZMQ_ROUTER);
    if (socket && server->is_service && auth_open(&server->auth, server->context, socket, err))
        return -1;
    if (!socket || wire_set_option(socket, ZMQ_ROUTER_MANDATORY, 1) ||
        wire_set_option(socket, ZMQ_ROUTER_HANDOVER, 1) ||
        wire_set_option(socket, ZMQ_BACKLOG, BACKLOG) ||
        wire_set_option(socket, ZMQ_IPV6, strchr(address, '[') != NULL) ||
        (!server->is_service && zmq_setsockopt(socket, ZMQ_IPC_FILTER_UID, &user, sizeof user)) ||
        zmq_bind(socket, address))
        return fail(err, FAULT_SYSTEM,
                    "cannot listen at %s: %s; give --listen a free port and one of this host's IP "
                    "addresses, or tcp://*:PORT",
                    address, zmq_strerror(zmq_errno()));
    server->address = public_address(socket);
    return 0;
}

static int open_parts(struct server *server, const struct server_settings *settings,
                      struct error *err)
{
    struct coordinator_settings core = {
        server->database,
        settings->store ? settings->store : path_printf("%s/artifacts", settings->state).text,
        settings->is_service, settings->store != NULL, true};
    if (!text_is_valid(core.store))
        error_set(err, FAULT_INPUT, "name the folder %s with a path in UTF-8", core.store);
    else if (folder_make(settings->state, err) == 0)
        server->core = coordinator_open(&core, now_ms(server), err);
    if (!server->core)
        return -1;
    const char *store = coordinator_store(server->core);
    const char *database_id = coordinator_database_id(server->core);
    if (store_prepare(store, err) || listen_at(server, settings->address, err))
        return -1;
    if (!settings->is_service) {
        store_clear_partial(store, INT64_MAX);
        return 0;
    }
    coordinator_set_address(server->core, server->address);
    /* On a full disk this fails, and the service must still start. */
    file_write(path_printf("%s/" SERVER_ADDRESS_FILE, settings->state).text, server->address,
               strlen(server->address), NOT_DURABLE, err);
    if (store_mark(store, database_id, err))
        return -1;
    server->io_pool =
        io_pool_start(&(struct io_context){server->database, store, server->address}, err);
    return server->io_pool ? 0 : -1;
}

struct server *server_open(const struct server_settings *settings, struct error *err)
{
    struct server *server = mem_alloc(1, sizeof *server);
    *server = (struct server){.is_service = settings->is_service,
                              .database = mem_printf("%s/jobs.db", settings->state),
                              .clock_offset_ms = clock_unix_ms() - clock_steady_ms(),
                              .unreachable = json_array(),
                              .asking = json_array()};
    host_allow_many_files();
    if (open_parts(server, settings, err) == 0)
        return server;
    server_close(server);
    return NULL;
}

void server_close(struct server *server)
{
    if (!server)
        return;
    io_pool_stop(server->io_pool);
    if (server->socket)
        zmq_close(server->socket);
    auth_close(&server->auth);
    if (server->context)
        zmq_ctx_term(server->context);
    coordinator_close(server->core, now_ms(server));
    json_decref(server->unreachable);
    json_decref(server->asking);
    buffer_free(&server->frame);
    free(server->database);
    free(server->address);
    free(server);
}

struct coordinator *server_core(const struct server *server)
{
    return server->core;
}

const char *server_address(const struct server *server)
{
    return server->address;
}

/* Never blocks. False if there is no connection to the peer. */
static bool send_frame(struct server *server, const char *peer, const struct buffer *frame)
{
    if (frame->size > WIRE_MESSAGE_BYTES_MAX)
        return true;
    if (zmq_send(server->socket, peer, strlen(peer), ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0)
        return zmq_errno() != EHOSTUNREACH;
    zmq_send(server->socket, frame->data, frame->size, ZMQ_DONTWAIT);
    return true;
}

static bool send_message(struct server *server, const char *peer, json_t *message)
{
    wire_encode(message, NULL, &server->frame);
    return send_frame(server, peer, &server->frame);
}

/* With `why` NULL, the peer is told to ask again. */
static void reject(struct server *server, const char *peer, const json_t *request,
                   const struct error *why)
{
    json_auto_t *reply = wire_reply(request);
    json_object_set_new(reply, why ? "failure" : "busy", why ? wire_failure(why) : json_true());
    send_message(server, peer, reply);
}

static void submit_io_request(struct server *server, const char *peer, json_t *request,
                              const struct buffer *payload)
{
    if (io_pool_is_busy(server->io_pool)) {
        reject(server, peer, request, NULL);
        return;
    }
    struct io_request *io = mem_alloc(1, sizeof *io);
    snprintf(io->peer, sizeof io->peer, "%s", peer);
    io->request = json_deep_copy(request);
    io->permissions = coordinator_permissions(server->core, json_get_text(request, "worker"),
                                              json_get_i64(request, "token"));
    buffer_add(&io->payload, payload->data, payload->size);
    io_pool_submit(server->io_pool, io);
}

static void route(struct server *server, const char *peer, enum key_role role, json_t *message,
                  const struct buffer *payload)
{
    bool is_valid = role != ROLE_NONE && json_get_int(message, "version") == WIRE_VERSION;
    bool is_request = is_valid && json_object_get(message, "id");
    const char *database_id = json_get_text(message, "realm");
    if (is_request && *database_id &&
        strcmp(database_id, coordinator_database_id(server->core)) != 0) {
        struct error why;
        error_set(&why, FAULT_LOST,
                  "the coordinator at %s has another database than the one with this run; start it "
                  "with the same --state",
                  server->address);
        reject(server, peer, message, &why);
    } else if (is_request && server->io_pool &&
               (transfers_include(message) ||
                (role == ROLE_USER && io_requests_include_for_user(message)))) {
        submit_io_request(server, peer, message, payload);
    } else {
        if (is_request)
            json_array_append_new(server->asking, json_pack("[s,O]", peer, message));
        coordinator_receive(server->core, peer, role, message);
    }
}

static bool copy_name(zmq_msg_t *frame, char peer[WIRE_NAME_BYTES])
{
    size_t bytes = zmq_msg_size(frame);
    if (bytes == 0 || bytes >= WIRE_NAME_BYTES)
        return false;
    memcpy(peer, zmq_msg_data(frame), bytes);
    peer[bytes] = '\0';
    return strlen(peer) == bytes && text_is_valid(peer);
}

/* Takes one message, and drops it if it is malformed. False if none waits. */
static bool receive(struct server *server, zmq_msg_t *frame, struct buffer *payload)
{
    char peer[WIRE_NAME_BYTES];
    if (zmq_msg_recv(frame, server->socket, ZMQ_DONTWAIT) < 0)
        return false;
    bool named = copy_name(frame, peer);
    int parts = 0;
    while (zmq_msg_more(frame) && zmq_msg_recv(frame, server->socket, ZMQ_DONTWAIT) >= 0)
        parts++;
    json_auto_t *message =
        named && parts == 1 ? wire_decode(zmq_msg_data(frame), zmq_msg_size(frame), payload) : NULL;
    if (message)
        route(server, peer, server->is_service ? auth_role_of(&server->auth, frame) : ROLE_WORKER,
              message, payload);
    return true;
}

static void wait_for_events(struct server *server, int wait_ms)
{
    zmq_pollitem_t items[] = {
        {server->socket, 0, ZMQ_POLLIN, 0},
        {server->auth.zap, 0, ZMQ_POLLIN, 0},
        {NULL, server->io_pool ? io_pool_eventfd(server->io_pool) : -1, ZMQ_POLLIN, 0}};
    zmq_poll(items, server->is_service ? COUNT_OF(items) : 1, wait_ms);
    if (items[1].revents)
        auth_serve(&server->auth);
    for (struct io_request *io = NULL; items[2].revents && (io = io_pool_take(server->io_pool));) {
        send_frame(server, io->peer, &io->frame);
        io_request_free(io);
    }
}

void server_begin(struct server *server, int wait_ms)
{
    wait_for_events(server,
                    json_array_size(server->unreachable) ? 0 : MIN(wait_ms, server->wait_ms));
    coordinator_begin(server->core, now_ms(server));
    json_array_clear(server->asking);
    json_each_item (peer, server->unreachable)
        coordinator_worker_ended(server->core, json_string_value(peer),
                                 "its worker's connection closed");
    json_array_clear(server->unreachable);
    SCOPED(buffer_free) struct buffer payload = {0};
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    for (int i = 0; i < ROUND_MESSAGES_MAX && receive(server, &frame, &payload); i++)
        continue;
    zmq_msg_close(&frame);
}

static void delete_obsolete(struct server *server, const json_t *obsolete)
{
    const char *store = coordinator_store(server->core);
    json_each_item (hex, obsolete) {
        struct digest digest;
        if (digest_parse(json_string_value(hex), &digest))
            store_remove(store, &digest);
    }
    if (now_ms(server) > server->cleared_ms + PARTIAL_LIFE_MS) {
        server->cleared_ms = now_ms(server);
        store_clear_partial(store, clock_unix_ms() - PARTIAL_LIFE_MS);
    }
}

int server_commit(struct server *server, struct effects *effects, struct error *err)
{
    size_t index = 0;
    json_t *item = NULL;
    if (coordinator_commit(server->core, effects, err)) {
        json_array_foreach (server->asking, index, item)
            reject(server, json_string_value(json_array_get(item, 0)), json_array_get(item, 1),
                   err);
        return -1;
    }
    server->wait_ms = effects->wait_ms;
    delete_obsolete(server, effects->obsolete);
    json_array_foreach (effects->messages, index, item) {
        json_t *peer = json_array_get(item, 0);
        json_t *message = json_array_get(item, 1);
        if (!send_message(server, json_string_value(peer), message) && wire_is(message, "probe"))
            json_array_append(server->unreachable, peer);
    }
    return 0;
}
