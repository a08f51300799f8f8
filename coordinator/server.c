#include "coordinator/server.h"

#include <zmq.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/store.h"

enum { ROUND_MESSAGES_MAX = 4096 };

/* The calendar as it stood at the start, moved on by the steady clock. */
static int64_t now_ms(const struct server *server)
{
    return clock_steady_ms() + server->clock_offset_ms;
}

int server_open(struct server *server, const char *state_folder, const char *address,
                struct error *err)
{
    *server = (struct server){.store = mem_printf("%s/artifacts", state_folder),
                              .clock_offset_ms = clock_unix_ms() - clock_steady_ms()};
    char *database = mem_printf("%s/jobs.db", state_folder);
    if (folder_make(state_folder, err) == 0)
        server->coordinator = coordinator_open(database, now_ms(server), err);
    free(database);
    if (server->coordinator && store_prepare(server->store, err) == 0 &&
        wire_listen(&server->wire, address, err) == 0)
        return 0;
    server_close(server);
    return -1;
}

void server_close(struct server *server)
{
    wire_close(&server->wire);
    coordinator_close(server->coordinator, now_ms(server));
    free(server->store);
    *server = (struct server){0};
}

void server_begin(struct server *server, int wait_ms)
{
    zmq_pollitem_t item = {server->wire.socket, 0, ZMQ_POLLIN, 0};
    zmq_poll(&item, 1, wait_ms);
    coordinator_begin(server->coordinator, now_ms(server));
    for (int i = 0; i < ROUND_MESSAGES_MAX; i++) {
        char worker[WIRE_NAME_BYTES];
        json_t *message = wire_receive(&server->wire, worker);
        if (!message)
            break;
        coordinator_receive(server->coordinator, worker, message);
        json_decref(message);
    }
}

int server_commit(struct server *server, struct effects *effects, struct error *err)
{
    if (coordinator_commit(server->coordinator, effects, err))
        return -1;
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (effects->spent, index, item) {
        struct digest digest;
        if (digest_parse(json_string_value(item), &digest))
            store_remove(server->store, &digest);
    }
    json_array_foreach (effects->messages, index, item)
        wire_send(&server->wire, json_string_value(json_array_get(item, 0)),
                  json_array_get(item, 1));
    return 0;
}
